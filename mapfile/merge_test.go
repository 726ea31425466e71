package mapfile

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
)

func TestLayersMerge(t *testing.T) {
	h := files{
		"cloud":           "minion: {master: m0, log_level: warning}",
		"cloud.providers": "s: {driver: saltify, minion: {master: m1}}",
		"cloud.profiles":  "p: {provider: s, minion: {saltenv: dev}, grains: {roles: [base]}}",
		"map":             "p: [web1: {grains: {roles: [web]}}]",
	}.host(t)
	sameYAML(t, h.Minion, "{id: web1, log_level: warning, master: m1, saltenv: dev}")
	sameYAML(t, h.Grains, "{roles: [web]}")
	same(t, []string{h.ID, h.Login.Host, h.Profile, h.Provider}, []string{"web1", "web1", "p", "s:saltify"})
}

func TestCloudFileMergesByOneLevelInAMapAndDeeplyForAProfile(t *testing.T) {
	f := files{
		"cloud":           "grains: {app: {x: 1}, dc: eu}",
		"cloud.providers": "s: {driver: saltify, grains: {app: {w: 2}}}",
		"cloud.profiles":  "p: {provider: s, grains: {app: {z: 3}}}",
	}
	sameYAML(t, f.load(t, Options{Profile: "p", ProfileHosts: []string{"db1"}}).Hosts[0].Grains, "{app: {w: 2, x: 1, z: 3}, dc: eu}")
	f["map"] = "p: [db1: {grains: {app: {z: 4}}}]"
	sameYAML(t, f.host(t).Grains, "{app: {w: 2, z: 4}, dc: eu}")
	sameYAML(t, f.host(t).Minion, "{id: db1, master: salt}")
}

func TestListsReplaceAndMinionGrainsMergeByOneLevel(t *testing.T) {
	h := files{
		"cloud":           "minion: {master: [m1, m2]}",
		"cloud.providers": "s: {driver: saltify, minion: {master: [m3, m4], append_domain: ex.org}}",
		"cloud.profiles":  "p: {provider: s, minion: {grains: {t: {a: 1}, r: x}}}",
		"map":             "p: [n1: {minion: {id: c1, master: [m5], grains: {t: {b: 2}}}, grains: {r: z}}]",
	}.host(t)
	sameYAML(t, h.Minion, "{append_domain: ex.org, id: c1, master: [m5]}")
	sameYAML(t, h.Grains, "{r: z, t: {b: 2}}")
	same(t, []string{h.ID, h.Name, h.Login.Host}, []string{"c1.ex.org", "n1", "n1"})
}

func TestIDIsWhatTheMinionSignsInWith(t *testing.T) {
	for settings, want := range map[string]string{
		"name: other":        "other",
		"minion: {id: 0123}": "0123",
		"minion: {id: a.ex.org, append_domain: ex.org}":  "a.ex.org",
		"minion: {id: latex.org, append_domain: ex.org}": "latex.org",
		"minion: {id: a., append_domain: ex.org}":        "a.",
		"minion: {append_domain: }":                      "web",
		"use_fqdn: true\ndomain: ex.org":                 "web.ex.org",
	} {
		h := oneHost(settings).host(t)
		same(t, h.ID, want)
		id, _ := h.Minion["id"].(string)
		if domain, ok := h.Minion["append_domain"].(string); ok && !strings.HasSuffix(id, domain) && !strings.HasSuffix(id, ".") {
			id += "." + domain
		}
		same(t, id, want)
	}
}

func TestDropInsJoinEachOtherAndReplaceTheMainFile(t *testing.T) {
	h := files{
		"master.d/ssh.conf":     "ssh_port: 2200\nkeysize: 2048\npassword: x",
		"cloud":                 "minion: {master: m0, lost: 1}\ngrains: {lost: 1}\ninclude: [more/*, cloud]",
		"cloud.conf.d/a.conf":   "minion: {master: [a, b], x: 1}",
		"cloud.conf.d/b.conf":   "minion: {master: [b, c]}",
		"cloud.conf.d/._b.conf": "\x00\x05",
		"cloud.conf.d/c.conf~":  "minion: {x: 2}",
		"more/grains":           "grains: {dc: eu}",
		"map":                   "g: web",
	}.host(t)
	sameYAML(t, h.Minion, "{id: web, master: [a, b, c], x: 1}")
	sameYAML(t, h.Grains, "{dc: eu}")
	same(t, h.Login, model.Login{Host: "web", Port: 2200})
	same(t, h.KeySize, 4096)
}

func TestExtendsInAnyOrderLeavesTheParentAlone(t *testing.T) {
	fleet := files{
		"cloud.providers": "child: {extends: 'base:saltify', minion: {master: m2}}\n" +
			"base: [{driver: ec2}, {driver: saltify, minion: {master: m1, a: 1}}]",
		"cloud.profiles": "c: {extends: b, provider: child}\nb: {extends: a, grains: {b: 1}}\na: {provider: 'base:saltify', " +
			"grains: {a: 1}}\n" +
			"vm: {provider: base, password: sdb://vault/x}\nunused: {provider: gone}",
		"map": "a: [h1]\nc: [h2, h3: {provider: 'base:saltify'}]\nvm: [h4: {make_master: true}]",
	}.load(t, Options{})
	same(t, ids(fleet.Hosts), "h1 h2 h3")
	sameYAML(t, fleet.Hosts[0].Minion, "{a: 1, id: h1, master: m1}")
	sameYAML(t, fleet.Hosts[1].Minion, "{a: 1, id: h2, master: m2}")
	sameYAML(t, fleet.Hosts[1].Grains, "{a: 1, b: 1}")
	same(t, fleet.Hosts[2].Masters, []string{"m1"})
	same(t, fleet.Warnings[0].Message, `hosts of "vm" are skipped: their driver is "ec2"`)
	same(t, fleet.Providers, map[string][]string{"child": {"saltify"}, "base": {"ec2", "saltify"}})
	same(t, fleet.Profiles, map[string]Provider{"a": {"base", "saltify"}, "b": {"base", "saltify"}, "c": {"child", "saltify"},
		"vm": {"base", "ec2"}})
}

func TestProviderCalledSaltifyFillsInForOthers(t *testing.T) {
	h := files{
		"cloud.providers": "saltify: {driver: saltify, ssh_port: 2222, minion: {master: m1}}\ns: {driver: saltify, ssh_port: 23}",
		"map":             "p: web",
	}.withProfile().host(t)
	same(t, h.Masters, []string{"m1"})
	same(t, h.Login.Port, 23)
}

func TestEmptyBlockKeepsWhatItInherits(t *testing.T) {
	same(t, oneHost("minion:\n#  master: old").host(t).Masters, []string{"m"})
}

func TestMapShapes(t *testing.T) {
	for text, want := range map[string]string{
		"p: [b, a]":                                                      "a b",
		"p: [{a: {ssh_host: x}}, b]":                                     "a b",
		"p: [a: , b: true, c: false]":                                    "a b c",
		"p: [{a: {}, b: {}}]":                                            "a b",
		"p: [{a: , b: {ssh_host: x}}]":                                   "a b",
		"p: {a: , b: {}}":                                                "a b",
		"p: a":                                                           "a",
		"p: [007, yes, 1.10]":                                            "007 1.10 yes",
		"p: [a: &x {ssh_port: 2}, b: *x]":                                "a b",
		"p: [master: , minion: {ssh_host: x}, gateway]":                  "gateway master minion",
		"p:\n- a:\n  grains: {x: 1}\n  sudo: true":                       "a",
		"defaults: &d {ssh_port: 2}\np: [a: {<<: *d}]":                   "a",
		".shared: {x: &d {ssh_port: 2}}\np: [a: {<<: *d}]":               "a",
		"#!yaml\np: [a: {password: '{{'}]":                               "a",
		"#!json\n{\n\t\"p\": [\"a\"]\n}":                                 "a",
		"p: [a{{ salt.environ.get('UNSET', '') }}]":                      "a",
		"#!yaml_jinja\np: [{{ 'a' }}]":                                   "a",
		"#!jinja|yaml|gpg\np: [{{ 'a' }}]":                               "a",
		"include: [more/*.map, map]\np: [a]":                             "a m1",
		"p:\n{% for i in range(2) %}\n- w{{ '%02d' % i }}\n{% endfor %}": "w00 w01",
	} {
		f := files{"map": text, "more/1.map": "p: [m1]\ninclude: ../map"}
		same(t, ids(f.load(t, Options{}).Hosts), want)
		same(t, ids(f.withProfile().load(t, Options{}).Hosts), want)
	}
}

func TestMapAloneNeedsNoConfigurationDirectory(t *testing.T) {
	t.Setenv("SALT_CONFIG_DIR", t.TempDir())
	options := files{"map": "saltstrap: {hold: moving, masters: {m: {ssh_username: ops}}}\nrack1: [a]"}.write(t,
		Options{Masters: []string{"m", "m"}})
	options.ConfigDir = ""
	fleet, err := Load(options)
	if err != nil {
		t.Fatal(err)
	}
	h := fleet.Hosts[0]
	same(t, []string{h.Profile, h.Provider, h.Hold}, []string{"rack1", "saltify:saltify", "moving"})
	sameYAML(t, h.Minion, "{id: a, master: m}")
	same(t, fleet.Masters["m"], Master{Machines: []model.Login{{Host: "m", User: "ops"}}})
}

func TestMapNamedByTheCloudFileOrInFileRoots(t *testing.T) {
	f := files{"cloud": "map: salt://fleet.map", "master": "file_roots: {base: [DIR/srv]}", "srv/fleet.map": "g: [a]"}
	same(t, f.host(t).ID, "a")
}

func TestTemplatesSeeSettingsFilesAndTheEnvironment(t *testing.T) {
	t.Setenv("RACK", "r7")
	fleet := files{
		"cloud":     "pillar: {hosts: {b: 2, a: 1}}\nfile_roots: {base: [DIR/srv]}\njinja_env: {trim_blocks: true}",
		"srv/net":   "192.0.2",
		"lib.jinja": "{% macro rack() %}{{ salt['environ.get']('RACK') }}{% endmacro %}",
		"map": `{% from 'lib.jinja' import rack %}
p:
{% for name, n in pillar.hosts.items() %}
- {{ name }}: {ssh_host: {% include 'net' %}.{{ n }}, grains: {rack: {{ rack() }}, at: {{ loop.index }},
    by: "{{ opts.profiles.p.provider }}"} }
{% endfor %}`,
	}.withProfile().load(t, Options{})
	same(t, fleet.Hosts[0].Login.Host, "192.0.2.1")
	sameYAML(t, fleet.Hosts[0].Grains, `{at: 2, by: "s:saltify", rack: r7}`)
}

func TestSDB(t *testing.T) {
	t.Setenv("PW", "0123")
	t.Setenv("OFF", "false")
	h := files{
		"cloud":          "env: {driver: env}\nvault: {driver: yaml, files: [DIR/a.yml, DIR/b.yml]}",
		"a.yml":          "site: {minion: {master: m1, x: 1}, ports: [22, 2222]}",
		"b.yml":          "site: {minion: {master: m2}}",
		"cloud.profiles": "p: {provider: s, minion: 'sdb://vault/site:minion', sudo_password: sdb://env/UNSET}",
		"map": "p: [a: {password: sdb://env/PW, sudo: sdb://env/OFF, ssh_port: 'sdb://vault/site:ports:1', minion: {z: 2}, " +
			"sudo_password: x}]",
	}.withProfile().host(t)
	same(t, h.Login, model.Login{Host: "a", Port: 2222, Password: "0123", SudoPassword: "x", NoSudo: true})
	sameYAML(t, h.Minion, "{id: a, master: m2, x: 1, z: 2}")
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	h := oneHost(`password: 0123
wake_on_lan_mac: 52:54:00:12:34:56
grains: {rack: 0123, salt: 3006.10, mac: 52:54:00:12:34:56, ssd: yes, disks: 2, 'on': 1.5}
minion: {saltenv: 2024.10, publish_port: 04505, loop_interval: 0.50, schedule: {j: {minutes: 05}}}`).host(t)
	same(t, string(h.Login.Password), "0123")
	same(t, h.Wake.MAC, "52:54:00:12:34:56")
	sameYAML(t, h.Grains, `{disks: 2, mac: "52:54:00:12:34:56", "on": 1.5, rack: "0123", salt: "3006.10", ssd: true}`)
	sameYAML(t, h.Minion, `{id: web, loop_interval: 0.5, master: m, publish_port: 4505, saltenv: "2024.10", schedule: {j: {minutes: 5}}}`)

	ours, _ := saltyaml.Encode(h.Grains)
	for _, onHost := range []string{string(ours), "{disks: 2, mac: 41135085296, 'on': 1.5, rack: 123, salt: 3006.1, ssd: true}"} {
		if grains, err := saltyaml.Decode([]byte(onHost)); err != nil || !saltyaml.Equal(grains, h.Grains) {
			t.Errorf("a host with %s has drifted: %v", onHost, err)
		}
	}
}

func TestEncodingsChangeNothing(t *testing.T) {
	const text = "#!jinja|yaml\ng:\n  {{ 'a' }}:\n    password: pä\n    inline_script: |\n      one\n      two\n"
	want := files{"map": text}.host(t)
	windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	saved := []string{windows, strings.ReplaceAll(text, "\n", "\r")}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		data, _ := binary.Append(nil, order, utf16.Encode([]rune(windows)))
		saved = append(saved, string(data))
	}
	for _, text := range saved {
		same(t, files{"map": text}.host(t), want)
	}
}

func TestRoster(t *testing.T) {
	fleet := files{
		"master":                      "ssh_port: 2200\nssh_user: ops\nroster_defaults: {timeout: 5}",
		"pki/master/ssh/salt-ssh.rsa": "key",
		"roster": `a: 192.0.2.1
b: {host: 192.0.2.2, port: 22, user: root, passwd: 0123, priv: agent-forwarding, priv_passwd: pp, sudo: false,
    ssh_options: [ProxyJump hop], grains: {x: 1}, thin_dir: /x}`,
	}.load(t, Options{})
	a, b := fleet.Hosts[0].Login, fleet.Hosts[1].Login
	if !strings.HasSuffix(a.KeyFile, "/salt-ssh.rsa") {
		t.Errorf("key file %q", a.KeyFile)
	}
	same(t, a, model.Login{Host: "192.0.2.1", Port: 2200, User: "ops", KeyFile: a.KeyFile, Timeout: 5e9})
	same(t, b, model.Login{Host: "192.0.2.2", Port: 22, User: "root", Password: "0123", Passphrase: "pp", NoSudo: true,
		Options: []string{"ProxyJump=hop"}, Timeout: 5e9})
	sameYAML(t, fleet.Hosts[1].Grains, "{x: 1}")
}

func TestRosterOptionsAreShellWords(t *testing.T) {
	for item, want := range map[string][]string{
		`"ProxyJump hop"`:                 {"ProxyJump=hop"},
		`ProxyCommand="ssh -W %h:%p $J"`:  {"ProxyCommand=ssh -W %h:%p $J"},
		`ProxyCommand=ssh -W %h:%p hop`:   {"ProxyCommand=ssh -W %h:%p hop"},
		`IdentitiesOnly=yes -o User=a\ b`: {"IdentitiesOnly=yes", "User=a b"},
	} {
		same(t, files{"roster": "a: {ssh_options: ['" + item + "']}"}.host(t).Login.Options, want)
	}
}

func TestRosterMistakesUseItsWords(t *testing.T) {
	for text, want := range map[string]string{
		"a: {host: 'b:22'}":              ": host holds a port (move the port to port)",
		"a: {ssh_host: 'b:22'}":          ": ssh_host holds a port (move the port to ssh_port)",
		"a: b/c":                         ": host holds a slash",
		"a@b: {port: 22}":                "stands in for host, holds a user name, which has a setting of its own (add host)",
		"a: {port: x}":                   ": port must be a whole number",
		"a: {user: '-x'}":                ": user is not a user name",
		"a: {passwd: [x]}":               ": passwd must be text",
		"a: {priv: /nonexistent}":        "cannot read priv /nonexistent",
		"a: {winrm: true}":               "winrm marks a Windows host",
		"roster_defaults: {user: ops}":   "move it to the master's configuration",
		strings.Repeat("a", 254) + ": b": "Salt 3008 master takes at most 253",
	} {
		files{"roster": text}.refused(t, Options{}, want)
	}
	files{"roster": "a: {hostname: b}"}.warned(t, Options{}, `did you mean "host"?`)
	files{"roster": "a: {pasword: b}"}.warned(t, Options{}, `did you mean "passwd"?`)
	same(t, len(files{"roster": strings.Repeat("a", 253) + ": {host: b, winrm: false}"}.load(t, Options{Masters: []string{"m"}}).Warnings),
		0)
}

func TestTopLevelBlockCoversItsOwnFile(t *testing.T) {
	f := files{
		"map":    "g: [top]\ninclude: [held, free]\nsaltstrap: {config: enrol-only}",
		"held":   "g: [held]\ninclude: below\nsaltstrap: {hold: moving, masters: {m: {ssh_port: 2}}}",
		"below":  "g: [below]\nsaltstrap: {config: managed}",
		"free":   "g: [free]",
		"roster": "other: b\nsaltstrap: {hold: sold}",
	}
	fleet := f.load(t, Options{})
	got := map[string]string{}
	for _, h := range fleet.Hosts {
		got[h.ID] = fmt.Sprint(h.Hold, "/", h.EnrolOnly)
	}
	same(t, got, map[string]string{"top": "/true", "held": "moving/true", "below": "moving/false", "free": "/true", "other": "sold/false"})
	same(t, fleet.Masters["m"].Machines[0].Port, 2)
	files{"map": "g: [a]\ninclude: common", "common": "saltstrap: {config: enrol-only}"}.warned(t, Options{},
		`"config" covers the hosts of this map alone`)
}

func TestSettingsFromSDBAreMarked(t *testing.T) {
	t.Setenv("LICENCE", secret)
	f := oneHost("minion: {ldap: {bind: [sdb://env/LICENCE]}, log_level: debug}\ngrains: {licence: sdb://env/LICENCE, role: web}")
	f["cloud"] += "\nenv: {driver: env}"
	if got := strings.Join(f.load(t, Options{}).Hosts[0].FromSDB, " "); got != "ldap grains.licence" {
		t.Errorf("marked %q", got)
	}
}
