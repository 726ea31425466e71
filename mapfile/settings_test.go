package mapfile

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile/internal/option"
)

func TestDefaults(t *testing.T) {
	same(t, oneHost("").host(t), Host{
		ID: "web", Name: "web", Profile: "g", Provider: "saltify:saltify", CloudGrain: true, Login: model.Login{Host: "web"},
		Masters: []string{"m"}, Minion: map[string]any{"id": "web", "master": "m"}, KeySize: 4096, RemoveConfigOnDestroy: true,
	})
}

func TestLogin(t *testing.T) {
	home := files{"id": "key"}.write(t, Options{}).ConfigDir
	t.Setenv("HOME", home)
	finger := "SHA256:" + strings.Repeat("a", 43)
	hop := &model.Login{Host: "hop", Port: 2200, User: "j", KeyFile: home + "/id"}
	for settings, want := range map[string]model.Login{
		"ssh_host: '[2001:db8::1]'\nssh_port: '22'": {Host: "2001:db8::1", Port: 22},
		"ssh_host: ' 192.0.2.1 '\nssh_password: ' a '": {Host: "192.0.2.1",
			Password: " a "},
		"ssh_keyfile: ~/id\nsudo: off\nhard_timeout: 1.5": {Host: "web",
			KeyFile: home + "/id", NoSudo: true, Timeout: 1500 * time.Millisecond},
		"ssh_host_key: ssh-ed25519 AAAAC3Nz root@web": {Host: "web",
			HostKey: "ssh-ed25519 AAAAC3Nz"},
		"ssh_host_key: " + finger + "\nknown_hosts_file: /dev/null":                                        {Host: "web", HostKey: finger},
		"gateway: {ssh_gateway: 'hop:2200', ssh_gateway_user: j, ssh_gateway_key: ~/id}":                   {Host: "web", Gateway: hop},
		"ssh_gateway: hop\nssh_gateway_port: 2200\nssh_gateway_username: j\nssh_gateway_private_key: ~/id": {Host: "web", Gateway: hop},
	} {
		same(t, oneHost(settings).host(t).Login, want)
	}
}

func TestMasters(t *testing.T) {
	f := oneHost("minion: {master: [a, 'b:4516', '[::1]:4506', '::2'], master_type: failover}\nscript_args: stable")
	h := f.host(t)
	same(t, h.Masters, []string{"a", "b:4516", "[::1]:4506", "::2"})
	same(t, h.Failover, true)
	f = oneHost("minion: {master: a}\nscript_args: -A b -j '{\"x\":1}'")
	sameYAML(t, f.host(t).Minion, "{id: web, master: b, x: 1}")
	sameYAML(t, f.load(t, Options{Masters: []string{"c", "d"}}).Hosts[0].Minion, "{id: web, master: [c, d], x: 1}")
}

func TestInstall(t *testing.T) {
	for settings, want := range map[string]model.Install{
		"script_args: git v2016.3.1": {Version: "2016.3.1", VersionFromArgs: true},
		"script_args: -XUr -p vim -pjq stable 3006.10": {Version: "3006.10", VersionFromArgs: true, NoStart: true,
			UpgradeSystem: true, HostSources: true, ExtraPackages: []string{"vim", "jq"}},
		"script_args: -I -R m.example/s/ -H p:3128": {SkipTLSVerify: true, Mirror: "https://m.example/s",
			Proxy: "http://p:3128"},
		"script: None\ntmp_dir: /var/tmp/x":                        {ConfigureOnly: true, TmpDir: "/var/tmp/x"},
		"script: curl-bootstrap\nscript_args: onedir 3007":         {Version: "3007", VersionFromArgs: true},
		"script_args: git develop\nsaltstrap: {version: 3006.10}":  {Version: "3006.10"},
		"script_args: stable 3006\nsaltstrap: {version: keep}":     {},
		"script_args: stable 3006\nsaltstrap: {version: master}":   {FollowMaster: true},
		`saltstrap: {health_check: "cmd.run 'a b'"}`:               {HealthCheck: []string{"cmd.run", "a b"}},
		"script_env: {BS_UPGRADE_SYS: 1, https_proxy: 'http://p'}": {UpgradeSystem: true, Proxy: "http://p"},
	} {
		same(t, oneHost(settings).host(t).Install, want)
	}
	same(t, oneHost("script_args: -F").host(t).ForceConfig, true)
}

func TestFlagsAgainstFiles(t *testing.T) {
	version := func(settings string, options Options) string {
		return oneHost(settings).load(t, options).Hosts[0].Install.Version
	}
	same(t, version("", Options{ScriptArgs: "stable 3007"}), "3007")
	same(t, version("script_args: stable 3006", Options{ScriptArgs: "stable 3007"}), "3006")
	same(t, version("script_args: git develop", Options{SaltVersion: "v3007.8"}), "3007.8")
	same(t, version("saltstrap: {version: master}", Options{SaltVersion: "3008"}), "3008")
	same(t, version("saltstrap: {version: 3008}", Options{SaltVersion: "keep"}), "")
}

func TestOwnScript(t *testing.T) {
	f := oneHost("script: mine\nscript_args: a | b\nscript_env: {PIN: 0123}\ngrains: {x: 1}")
	f["cloud.deploy.d/mine.sh"] = "echo {{ vm.name }} {{ vm['grains'].x }} {{ opts.minion.master }}{{ nothing }}\r\n{{ minion }}"
	same(t, f.host(t).Install, model.Install{Script: &model.Script{
		Name: "mine.sh", Args: "a | b", Env: map[string]model.Secret{"PIN": "0123"},
		Text: "echo web 1 m\ngrains:\n  x: 1\nhash_type: sha256\nid: web\nlog_level: info\nmaster: m\n",
	}})
	f["cloud.deploy.d/mine.sh"] = "\necho ${#list}"
	f.refused(t, Options{}, "cloud.deploy.d/mine.sh:2:")
}

func TestHooksAndSwitches(t *testing.T) {
	t.Chdir(files{"a": "", "d/b": ""}.write(t, Options{}).ConfigDir)
	h := oneHost(`file_map: {d: /srv/d, a: /etc/, gone: null}
preflight_cmds: [uptime, true]
inline_script: date
sync_after_install: true
start_action: state.apply base pillar='{"a":1}'
wake_on_lan_mac: 525400AABBCC
wol_sender_node: relay
deploy: no
enable_cloud_grains: false
remove_config_on_destroy: false
shutdown_on_destroy: true
saltstrap: {hold: true, config: enrol-only}`).host(t)
	same(t, h.Hooks, model.Hooks{
		Files: []model.File{{Local: "a", Remote: "/etc/a"}, {Local: "d", Remote: "/srv/d"}}, Preflight: []string{"uptime", "true"},
		Inline: []string{"date"},
		Sync:   "all", StartAction: []string{"state.apply", "base", `pillar={"a":1}`},
	})
	same(t, h.Wake, model.Wake{MAC: "52:54:00:aa:bb:cc", Sender: "relay", BootWait: 30 * time.Second})
	same(t, []bool{h.LoginOnly, !h.CloudGrain, !h.RemoveConfigOnDestroy, h.ShutdownOnDestroy, h.EnrolOnly, h.Hold != ""},
		[]bool{true, true, true, true, true, true})
}

func TestKeys(t *testing.T) {
	var pairs [2]pki.Pair
	for i := range pairs {
		var err error
		if pairs[i], err = pki.Generate(1024); err != nil {
			t.Fatal(err)
		}
	}
	private := "priv_key: " + strconv.Quote(string(pairs[0].Private))
	f := oneHost(private + "\nkeysize: 1024\nmaster_sign_pub_file: DIR/sign\npub_key: " + strconv.Quote(string(pairs[0].Public)))
	f["sign"] = string(pairs[1].Public.File())
	h := f.host(t)
	same(t, []string{string(h.PrivateKey), h.MasterSignKey, strconv.Itoa(h.KeySize)}, []string{string(pairs[0].Private), f["sign"], "2048"})

	f["sign"] = string(pairs[1].Private)
	f.refused(t, Options{}, "does not hold an RSA public key")
	oneHost(private+"\npub_key: "+strconv.Quote(string(pairs[1].Public))).refused(t, Options{}, "not the public half")
	files{"cloud": private, "map": "g: [a, b]"}.refused(t, Options{}, `is also the key of "a"`)
}

func TestRequiresBecomesIDs(t *testing.T) {
	fleet := files{"cloud": "minion: {append_domain: x}",
		"map": "g: [a: {requires: [db, db.x, b]}, b: {map_requires: db}, db: {requires: []}]"}.load(t, Options{})
	same(t, fleet.Hosts[0].Requires, []string{"b.x", "db.x"})
	same(t, fleet.Hosts[1].Requires, []string{"db.x"})
}

func TestOwnSettings(t *testing.T) {
	f := files{
		"cloud": `pool_size: 7
saltstrap:
  masters:
    'm1:4516': {ssh_username: ops}
    vip: [{ssh_host: 192.0.2.2}, {ssh_host: 192.0.2.3, ssh_port: 2}]
  registry:
    etcd: {endpoints: 'a:2379, b:2379', prefix: /k, username: u, password: 0123}`,
		"cloud.profiles": "p: {provider: s, saltstrap: {masters: {far: {fed_by_registry: true}, 'm1:4516': {ssh_username: ops}}}}",
	}.withProfile()
	want := map[string]Master{
		"m1:4516": {Machines: []model.Login{{Host: "m1", User: "ops"}}},
		"vip":     {Machines: []model.Login{{Host: "192.0.2.2"}, {Host: "192.0.2.3", Port: 2}}},
		"far":     {Machines: []model.Login{{Host: "far"}}, FedByRegistry: true},
	}
	fleet := f.load(t, Options{})
	same(t, fleet.Masters, want)
	same(t, fleet.Registry.Etcd, &model.Etcd{Endpoints: []string{"a:2379", "b:2379"}, Prefix: "/k", Username: "u", Password: "0123"})
	same(t, fleet.PoolSize, 7)

	f["map"], want["old"] = "p: [a: {saltstrap: {masters: {old: }}}]", Master{Machines: []model.Login{{Host: "old"}}}
	same(t, f.load(t, Options{}).Masters, want)

	mongo := files{"cloud": "saltstrap: {registry: {mongodb: {uri: 'mongodb://h', database: d, collection: c, id_field: i, field: f}}}"}
	same(t, mongo.load(t, Options{}).Registry.MongoDB,
		&model.MongoDB{URI: "mongodb://h", Database: "d", Collection: "c", IDField: "i", Field: "f"})
}

func TestExplain(t *testing.T) {
	t.Setenv("PW", secret)
	options := files{
		"cloud":           "env: {driver: env}\nminion:\n  master: m\n  mysql.pass: hunter2\n  returners: [{token: hunter2}]",
		"cloud.providers": "s:\n  driver: saltify\n  ssh_username: ops\n  password: hunter2\n  script_args: -H http://u:hunter2@p stable",
		"map": "{# one #}\np:\n{% for n in ['a', 'b'] %}\n- {{ n }}:\n    grains: {pin: sdb://env/PW, rack: 01}\n" +
			"    preflight_cmds: [login --password=hunter2]\n{% endfor %}",
	}.withProfile().write(t, Options{SaltVersion: "3007"})
	fleet, err := Load(options)
	if err != nil {
		t.Fatal(err)
	}
	settings, err := fleet.Explain("b")
	var got strings.Builder
	for _, s := range settings {
		fmt.Fprintf(&got, "%s = %s  %s:%d\n", s.Name, s.Value, strings.TrimPrefix(s.File, options.ConfigDir+"/"), s.Line)
	}
	same(t, err, nil)
	same(t, got.String(), `grains.pin = "sdb://env/PW"  map:5
grains.rack = "01"  map:5
id = b  map:4
minion.id = b  map:4
minion.master = m  cloud:3
minion.mysql.pass = ********  cloud:4
minion.returners = [{token: ********}]  cloud:5
password = ********  cloud.providers:4
preflight_cmds = ["login --password=********"]  map:6
profile = p  map:2
provider = "s:saltify"  cloud.profiles:1
salt version = "3007"  --salt-version:0
script_args = "-H ********@p stable"  cloud.providers:5
ssh_host = b  map:4
ssh_username = ops  cloud.providers:3
`)
	for _, name := range []string{"*", "c"} {
		if _, err := fleet.Explain(name); err == nil {
			t.Errorf("%s was explained", name)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	var docs string
	for _, page := range []string{"../docs/settings.md", "../docs/migrating.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		docs += string(text)
	}
	for _, name := range option.Names() {
		if !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("%s is in neither page", name)
		}
	}
}
