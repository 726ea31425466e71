package mapfile

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"saltstrap/internal/saltyaml"
)

func TestRefusedSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"ssh_port: 70000":                                    "map:3:15: ssh_port must be a whole number from 1 to 65535",
		"ssh_port: [22]":                                     "ssh_port must be a whole number",
		"ssh_host: a:22":                                     "move the port to ssh_port",
		"ssh_host: root:hunter2@a":                           "ssh_host",
		"ssh_host: -oProxyCommand=x":                         "not a host name",
		"ssh_host: 192.168.001.010":                          "leading zeros",
		"ssh_host: 192.0.2.1/24":                             "holds a slash",
		"ssh_username: -l":                                   "not a user name",
		"ssh_host_key: hunter2":                              "neither a public key nor a fingerprint",
		"sudo: hunter2":                                      "sudo must be true or false",
		"password: *hunter2":                                 "map:3:15: a value starts with *",
		"password: !hunter2":                                 "starts with !",
		"password: &hunter2":                                 "starts with &",
		"password: [hunter2]":                                "must be text",
		"password: \"hunter2\\0\"":                           "NUL",
		"password: @hunter2":                                 "quote values",
		"password: a\npassword: hunter2":                     `map:4:5: "password" is given twice, first on line 3`,
		"password: {{ hunter2 + }}":                          "map:3:",
		"key_filename: \"-----BEGIN hunter2\"":               "not its content",
		"priv_key: hunter2":                                  "not an unencrypted RSA private key",
		"pub_key: x":                                         "without priv_key",
		"minion: [master: a]":                                "must be a mapping",
		"minion: {master: }":                                 "master is empty",
		"minion: {master: []}":                               "master is empty",
		"minion: {master: ''}":                               "not a host name",
		"minion: {master: [a, a]}":                           "twice",
		"minion: {master: 'a,b'}":                            "several masters go in a list",
		"minion: {master: '[::1]'}":                          "brackets but no port",
		"minion: {master: 'a:x'}":                            "port",
		"minion: {master: {a: b}}":                           "must be text",
		"minion: {master_type: func}":                        "must be str, failover or distributed",
		"minion: {id: ../x}":                                 "not safe as a minion id",
		"minion: {id: 'a,b'}":                                "not safe as a minion id",
		"minion: {id: \"a\\e[2J\"}":                          `"a\x1b[2J" is not safe`,
		"minion: {append_domain: a/b}":                       "not safe as a minion id",
		"minion: {password: hunter2}":                        "would be written to the host",
		"master_finger: abc":                                 "not a fingerprint",
		"make_master: yes":                                   "make_master",
		"make_minion: no":                                    "make_minion",
		"win_installer: x.exe":                               "Windows",
		"deploy_command: x":                                  "deploy_command",
		"script_args: -M":                                    "-M installs a master",
		"script_args: git develop":                           "--salt-version",
		"script_args: -j hunter2":                            "-j is not a JSON object",
		"script_args: -A 'a b'":                              "master holds a comma or a space",
		"script_env: {BS_SALT_ETC_DIR: /x}":                  "BS_SALT_ETC_DIR",
		"tmp_dir: tmp":                                       "absolute",
		"file_map: {DIR/map: etc}":                           "absolute",
		"preflight_cmds: [echo a: b]":                        "quote a value",
		"start_action: reboot":                               "Salt function",
		"wake_on_lan_mac: 52:54":                             "not a MAC address",
		"gateway: {ssh_gateway_user: a}":                     "has no ssh_gateway",
		"requires: [wbe]":                                    `did you mean "web"?`,
		"requires: web":                                      "requires itself",
		"provider: gone":                                     `provider "gone" is not defined`,
		"password: sdb://nope/x":                             `sdb profile "nope" is not defined`,
		"saltstrap: {hodl: x}":                               `unknown saltstrap setting "hodl" (did you mean "hold"?)`,
		"saltstrap: {config: x}":                             "additive or enrol-only",
		"saltstrap: hold":                                    "must be a mapping",
		"saltstrap: {masters: {m: {user: a}}}":               `did you mean "ssh_username"?`,
		"saltstrap: {masters: {m: [{}, {}]}}":                "needs its ssh_host",
		"saltstrap: {masters: {m: {fed_by_registry: true}}}": "there is no registry",
		"saltstrap: {registry: {}}":                          "either etcd or mongodb",
		"saltstrap: {registry: {etcd: {endpoints: []}}}":     "etcd needs endpoints",
		"saltstrap: {registry: {mongodb: {uri: hunter2}}}":   "must start with mongodb://",
	} {
		oneHost(settings).refused(t, Options{Lenient: true}, want)
	}
}

func TestSettingsWithAWarning(t *testing.T) {
	for settings, want := range map[string]string{
		"ssh_usrname: a":               `map:3:5: unknown setting "ssh_usrname" (did you mean "ssh_username"?)`,
		"SSH_HOST: a":                  `did you mean "ssh_host"?`,
		"host: a":                      `did you mean "ssh_host"?`,
		"{password: a,hunter2}":        "quote a value that holds a comma",
		"{password:hunter2}":           "put a space after each colon",
		"password: #hunter2":           "password is empty",
		"ssh_host:":                    "ssh_host is empty",
		"master: a":                    "master has no effect outside minion",
		"minion: {masters: [a]}":       `did you mean "master"?`,
		"minion: {ssh_host: a}":        "inside minion",
		"ssh_username:":                "ssh_username is empty",
		"password: “hunter2”":          "curly quotes",
		"tty: true":                    "tty has no effect",
		"pool_size: 2":                 "belongs in the cloud file",
		"ssh_gateway_user: a":          "ssh_gateway_user has no effect without ssh_gateway",
		"wol_sender_node: a":           "wol_sender_node has no effect without wake_on_lan_mac",
		"domain: a":                    "domain has no effect without use_fqdn",
		"script_args: -P -I":           "turns off TLS checks",
		"script_env: {TOKEN: hunter2}": `script_env "TOKEN" has no effect`,
		"sync_after_install: module":   `did you mean "modules"?`,
		"minion: {master: ['a:1', b], master_type: failover}": "a port carries over",
	} {
		oneHost(settings).warned(t, Options{}, want)
	}
}

func TestWhatThisMachineLacksIsAWarningOnlyWhenLenient(t *testing.T) {
	for settings, want := range map[string]string{
		"key_filename: DIR/gone":                              "cannot read key_filename gone: no such file",
		"key_filename: DIR/.":                                 "it is a directory",
		"master_sign_pub_file: DIR/gone":                      "cannot read master_sign_pub_file",
		"file_map: {DIR/gone: /x}":                            "of file_map",
		"script: gone":                                        `script "gone" was not found`,
		"password: sdb://env/UNSET":                           `"UNSET" is not set`,
		"ssh_host: sdb://env/UNSET":                           `"UNSET" is not set`,
		"minion: sdb://env/UNSET":                             `"UNSET" is not set`,
		"minion: {master: [sdb://env/UNSET]}":                 `"UNSET" is not set`,
		"grains: {a: [sdb://env/UNSET]}":                      `"UNSET" is not set`,
		"password: {{ salt['environ.get']('UNSET') | json }}": `map:3:37: environment variable "UNSET" is not set`,
		"password: sdb://file/x":                              "cannot read sdb file gone",
		"saltstrap: {registry: {mongodb: {uri: sdb://env/UNSET, database: d, collection: c}}}": `"UNSET" is not set`,
	} {
		f := oneHost(settings)
		f["cloud"] += "\nenv: {driver: env}\nfile: {driver: yaml, files: [DIR/gone]}"
		f.warned(t, Options{Lenient: true}, want)
		f.refused(t, Options{}, want)
	}
}

func TestRefusedFiles(t *testing.T) {
	for want, f := range map[string]files{
		"no hosts are defined":                        {"map": "# none\ng:"},
		"the file is not a mapping":                   {"map": "- a"},
		`host "a" is listed twice, first at map:1`:    {"map": "g: [a]\nh: [a]"},
		`"a" and "b" both have the id "x"`:            {"map": "g: [a, b: {name: x}]", "cloud": "minion: {id: x}"},
		"which in turn waits for it":                  {"map": "g: [a: {requires: b}, b: {requires: a}]"},
		`"a ..." is not safe`:                         {"map": "g:\n- a\n  password:hunter2"},
		"the setting minion stands where a host":      {"map": "g:\n  a:\n  minion: {master: m}"},
		"the setting password stands where a host":    {"map": "g:\n- a\n- password: hunter2"},
		"the setting ssh_host stands where a profile": {"map": "g: [a]\nssh_host: x"},
		"map:3:14: a non-breaking":                    {"map": "g:\n  a:\n    password:\u00a0hunter2"},
		"map:1:1: a Markdown code fence":              {"map": "```yaml\ng: [a]\n```"},
		"read with --roster":                          {"map": "web: {host: 192.0.2.1}"},
		"read with -m":                                {"roster": "g: [a, b]"},
		`the renderer "py" is not supported`:          {"map": "#!py\ndef run(): pass"},
		"gpg comes before yaml":                       {"map": "#!gpg|yaml\ng: -----BEGIN PGP MESSAGE-----"},
		`the included map "gone" does not exist`:      {"map": "include: gone"},
		"map:5:15: ssh_port": {"map": "g:\n{% for i in range(3) %}\n- h{{ i }}:\n    ssh_host: x{{ i }}\n" +
			"    ssh_port: {{ i }}\n{% endfor %}"},
		`did you mean "rack"?`:    files{"map": "rakc: [a]", "cloud.profiles": "rack: {provider: s}"}.withProfile(),
		`did you mean "saltify"?`: files{"map": "p: [a]", "cloud.providers": "s: {driver: saltfy}"}.withProfile(),
		"has no driver":           files{"map": "p: [a]", "cloud.providers": "s: {}"}.withProfile(),
		"has no provider":         files{"map": "p: [a]", "cloud.profiles": "p: {}"}.withProfile(),
		"extends leads back": files{"map": "p: [a]",
			"cloud.profiles": "p: {extends: q}\nq: {extends: p}"}.withProfile(),
		"cloud.conf.d/x.conf:2:": {"cloud.conf.d/x.conf": "a: 1\n\tpassword: hunter2"},
		"is defined differently at cloud:1": {"cloud": "saltstrap: {masters: {m: {password: hunter2}}}",
			"map": "g: [a: {saltstrap: {masters: {m: {}}}}]"},
	} {
		f.refused(t, Options{}, want)
	}
}

func TestRefusedFlags(t *testing.T) {
	for want, options := range map[string]Options{
		"--master: the address holds a comma": {Masters: []string{"a,b"}},
		"--salt-version: neither":             {SaltVersion: "latest"},
		"--health-check: does not start":      {HealthCheck: "uptime"},
		"--script-args: script_args -M":       {ScriptArgs: "-M"},
		"cannot be used together":             {Profile: "p", ProfileHosts: []string{"a"}},
	} {
		oneHost("").refused(t, options, want)
	}
	if _, err := Load(Options{ConfigDir: t.TempDir() + "/gone"}); err == nil {
		t.Error("a missing directory was read")
	}
}

func TestAllMistakesComeInOnePassAndOnceEach(t *testing.T) {
	got, _ := files{
		"cloud.profiles": "p:\n  provider: s\n  ssh_port: x",
		"map":            "p:\n- a: {sudo: 2}\n- b: {tmp_dir: x}\n- a\nqq: [c]",
	}.withProfile().outcome(t, Options{})
	var places []string
	for line := range strings.Lines(got) {
		places = append(places, strings.Fields(line)[0])
	}
	same(t, places, []string{"cloud.profiles:3:13:", "map:2:13:", "map:3:16:", "map:4:3:", "map:5:1:"})
}

func TestTwoIDsOnOneAddress(t *testing.T) {
	files{"map": "g: [a: {ssh_host: x}, b: {ssh_host: X, ssh_port: 22}]"}.warned(t, Options{}, `"b" has the same address and port as "a"`)
	apart := files{"map": "g: [a: {ssh_host: x}, b: {ssh_host: x, ssh_port: 2}, c: {ssh_host: x, ssh_gateway: hop}]"}
	same(t, apart.load(t, Options{Masters: []string{"m"}}).Warnings, nil)
}

func TestLimits(t *testing.T) {
	var chain, names strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&chain, "p%d: {extends: p%d}\n", i, i+1)
		fmt.Fprintf(&names, "- h%d: {ssh_port: x, tty: true}\n", i)
	}
	files{"map": "p0: [a]", "cloud.profiles": chain.String() + "p2000: {provider: s}"}.withProfile().refused(t, Options{}, "limit of 100")
	files{"map": "g: [{% for i in range(2000) %}h{{ i }},{% endfor %}]",
		"cloud": "requires: [" + strings.Repeat("a,", 10_001) + "]"}.refused(t, Options{}, "limit of 20000000 settings")
	files{"map": "g: " + strings.Repeat("[", 1000)}.refused(t, Options{}, "limit of 100 levels")
	files{"map": "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"}.refused(t, Options{}, "map:1:")

	if got, _ := (files{"map": "g:\n" + names.String()}).outcome(t, Options{}); strings.Count(got, "\n") != 51 ||
		!strings.Contains(got, "not listed") {
		t.Errorf("one mistake made 2000 times gave\n%.500s", got)
	}
	options := files{"map": ""}.write(t, Options{})
	same(t, os.Truncate(options.Map, saltyaml.MaxBytes+1), nil)
	if _, err := Load(options); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("a huge map gave %v", err)
	}
}
