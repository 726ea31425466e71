package mapfile

import (
	"testing"

	"saltstrap/internal/model"
)

func TestWaysToAMaster(t *testing.T) {
	t.Setenv("API_PASS", secret)
	f := files{"cloud": `env: {driver: env}
saltstrap:
  masters:
    m1: {api: {url: "https://m1:8000", username: ops, password: sdb://env/API_PASS, eauth: ldap}}
    m2: {exec: podman exec -i salt, config_dir: /opt/etc}
    m3: {api: {}}
    vip: [{api: {url: "http://a", allow_http: true}}, {ssh_host: b}]`}
	same(t, f.load(t, Options{}).Masters, map[string]Master{
		"m1": {Machines: []model.Login{{Host: "m1",
			API: &model.API{URL: "https://m1:8000", Username: "ops", Password: secret, Eauth: "ldap"}}}},
		"m2":  {Machines: []model.Login{{Host: "m2", Exec: "podman exec -i salt", ConfigDir: "/opt/etc"}}},
		"m3":  {Machines: []model.Login{{Host: "m3", API: &model.API{}}}},
		"vip": {Machines: []model.Login{{Host: "vip", API: &model.API{URL: "http://a", AllowHTTP: true}}, {Host: "b"}}},
	})
	f["map"] = "g:\n- a: {saltstrap: {masters: {m3: {api: {}}}}}"
	same(t, len(f.load(t, Options{}).Masters), 4)

	for settings, want := range map[string]string{
		"api: 'https://m'":                    "must be a mapping",
		"api: {url: 'm:8000'}":                "https://HOST:PORT",
		"api: {url: 'http://m'}":              "plain http",
		"api: {url: 'https://ops:hunter2@m'}": "holds a login",
		"api: {pasword: x}":                   `did you mean "password"?`,
		"api: ":                               "api is empty",
		"api: {}}, n: {api: {username: ops}":  "SALTAPI_URL already stands for the master at",
		"api: {}, exec: x":                    "no effect with api",
		"api: {}, fed_by_registry: true":      "no effect with fed_by_registry",
		`exec: "a\nb"`:                        "exec",
		"config_dir: etc":                     "absolute path",
	} {
		oneHost("saltstrap: {masters: {m: {"+settings+"}}}").refused(t, Options{Lenient: true}, want)
	}
}
