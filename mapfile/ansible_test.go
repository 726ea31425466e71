package mapfile

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/internal/model"
)

func needAnsible(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that run Ansible")
	}
	if _, err := exec.LookPath("ansible-inventory"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("ansible-core is not installed; scripts/setup.sh installs it")
	}
}

// fromAnsible loads one source through the real Ansible.
func (f files) fromAnsible(t *testing.T, source string) (*Fleet, error) {
	t.Helper()
	needAnsible(t)
	options := f.write(t, Options{Masters: []string{"m"}})
	options.Inventories = []string{filepath.Join(options.ConfigDir, source)}
	if strings.HasPrefix(f[source], "#!") {
		same(t, os.Chmod(options.Inventories[0], 0o700), nil)
	}
	return Load(options)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestAnsibleFormats(t *testing.T) {
	t.Parallel()
	const groupVars = `ansible_become_password: "{{ vault_sudo }}"
vault_sudo: ` + secret + `
ansible_ssh_common_args: -q -o ProxyCommand="ssh -W %h:%p jump"
unused: "{{ lookup('pipe', 'date') }}"`
	for source, text := range map[string]string{
		"inventory/hosts.ini": `localhost ansible_connection=local
[web]
web1 ansible_host=192.0.2.1 ansible_port=2222 saltstrap='{"profile": "p", "hold": true, "grains": {"rack": 7}}'
[db]
db1:2200 ansible_ssh_user=dba
[prod:children]
web
[prod:vars]
ansible_user=ops
[spare]`,
		"inventory/hosts.yml": `all:
  hosts: {localhost: {ansible_connection: ansible.builtin.local}}
  children:
    spare:
    db: {hosts: {db1: {ansible_ssh_port: 2200, ansible_port: 1, ansible_user: !unsafe dba}}}
    prod:
      vars: {ansible_user: ops}
      children:
        web: {hosts: {web1: {ansible_host: 192.0.2.1, ansible_port: "2222", saltstrap: {profile: p, hold: yes, grains: {rack: 7}}}}}`,
		"inventory/cmdb": `#!/bin/sh
echo '{"web": ["web1"], "db": ["db1"], "ungrouped": ["localhost"], "spare": {"hosts": []},
"prod": {"children": ["web"], "vars": {"ansible_user": "ops"}},
"_meta": {"hostvars": {"localhost": {"ansible_connection": "local"}, "db1": {"ansible_port": 2200, "ansible_user": "dba"},
"web1": {"ansible_host": "192.0.2.1", "ansible_port": 2222, "saltstrap": {"profile": "p", "hold": true, "grains": {"rack": 7}}}}}}'`,
	} {
		t.Run(filepath.Base(source), func(t *testing.T) {
			t.Parallel()
			f := files{source: text, "inventory/group_vars/web.yml": groupVars, "cloud": "ssh_timeout: 5",
				"cloud.profiles": "p: {provider: s, grains: {dc: eu}}"}
			fleet := must(f.withProfile().fromAnsible(t, source))(t)
			same(t, ids(fleet.Hosts), "db1 web1")
			db, web := fleet.Hosts[0], fleet.Hosts[1]
			same(t, db.Login, model.Login{Host: "db1", Port: 2200, User: "dba", Timeout: 5e9})
			same(t, web.Login, model.Login{Host: "192.0.2.1", Port: 2222, User: "ops", SudoPassword: secret, Timeout: 5e9,
				Options: []string{"ProxyCommand=ssh -W %h:%p jump"}})
			same(t, []string{db.Profile, db.Hold, web.Profile, web.Hold}, []string{"inventory", "", "p", "saltstrap.hold is set"})
			sameYAML(t, web.Grains, "{dc: eu, rack: 7}")
			same(t, ids(must(fleet.Select([]string{"@prod"}, []string{"@spare"}))(t)), "web1")
			same(t, ids(must(fleet.Select([]string{"@all"}, []string{"@w*"}))(t)), "db1")
			if got := describe(fleet.Warnings, ""); len(fleet.Warnings) != 1 ||
				!strings.Contains(got, `(localhost): skipped: ansible_connection is "local"`) {
				t.Errorf("warned of\n%s", got)
			}
		})
	}
}

func TestAnsibleFailures(t *testing.T) {
	t.Parallel()
	for want, f := range map[string]files{
		"Expected key=value":            {"inventory/hosts": "good\nweb ansible_password=a " + secret, "inventory/more": "fine"},
		"Error parsing host definition": {"inventory/hosts": `web ansible_password=` + secret + `"`},
		"group_vars/all.yml": {"inventory/hosts": "web",
			"inventory/group_vars/all.yml": "ansible_password: " + secret + ": x"},
		"ansible_password: it cannot be decrypted": {"inventory/hosts": "web",
			"inventory/group_vars/all.yml": "ansible_password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3132"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if _, err := f.fromAnsible(t, "inventory"); err == nil || !strings.Contains(err.Error(), want) ||
				strings.Contains(err.Error(), secret) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestFailingScriptIsNoListOfHosts(t *testing.T) {
	t.Parallel()
	if _, err := (files{"cmdb": "#!/bin/sh\nfalse"}).fromAnsible(t, "cmdb"); err == nil ||
		!strings.Contains(err.Error(), "Inventory script") {
		t.Errorf("got %v", err)
	}
}

func TestAnsibleIsNeededOnlyForItsOwnFiles(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	files{"inventory": "[web]\nweb1"}.refused(t, Options{}, "ansible-inventory is not installed")
	same(t, ids(listed(`"ansible_host": "a"`).load(t, Options{}).Hosts), "web.lan")
	piped := Options{Inventories: []string{"-"}, Stdin: strings.NewReader(listed("")["inventory"])}
	same(t, ids(files{"map": "g: [db]"}.load(t, piped).Hosts), "db web.lan")
}

// listed is what ansible-inventory prints for one host with the given variables.
func listed(variables string) files {
	return files{
		"cloud":     "minion: {master: m}\nenv: {driver: env}",
		"inventory": `{"_meta": {"hostvars": {"web.lan": {` + variables + `}}}, "all": {"hosts": [{"__ansible_unsafe": "web.lan"}]}}`,
	}
}

func TestAnsibleValues(t *testing.T) {
	t.Setenv("PW", secret)
	for variables, want := range map[string]model.Login{
		`"ansible_host": "{{ inventory_hostname_short }}.{{dc}}", "dc": "{{ site }}", "site": "eu"`: {Host: "web.eu"},
		`"ansible_password": {"__ansible_unsafe": "{{x"}, "ansible_port": "{{ p }}", "p": 23`: {Host: "web.lan",
			Password: "{{x", Port: 23},
		`"ansible_password": "sdb://env/PW", "ansible_sudo_pass": true, "ansible_user": null`: {Host: "web.lan",
			Password: secret, SudoPassword: "True"},
		`"ansible_password": "{{ a | b }}", "saltstrap": "{ssh_password: x, sudo: false}"`: {Host: "web.lan", Password: "x",
			NoSudo: true},
		`"ansible_become_password": "root's", "ansible_become_method": "su", "saltstrap": {"sudo": true}`: {Host: "web.lan"},
		`"ansible_ssh_args": "-C -oA=b", "ansible_ssh_extra_args": "-AJ u@hop:2 -i 'a b'"`: {Host: "web.lan",
			Options: []string{"A=b", "ProxyJump=u@hop:2", `IdentityFile="a b"`}},
	} {
		want.DefaultUser = operator()
		same(t, listed(variables).host(t).Login, want)
	}
	doubling := `"ansible_user": "{{ v }}", "` + strings.Repeat("v", 60) + `": "a"`
	for name := "v"; len(name) < 60; name += "v" {
		doubling += `, "` + name + `": "{{ v` + name + ` }}{{ v` + name + ` }}"`
	}
	for variables, want := range map[string]string{
		`"ansible_port": "x"`:                                       "inventory (web.lan): ansible_port must be a whole number",
		`"ansible_ssh_host": "a:1"`:                                 "ansible_ssh_host holds a port (move the port to ansible_ssh_port)",
		`"ansible_password": "{{ lookup('x', '` + secret + `') }}"`: "ansible_password is a template, which",
		`"saltstrap": {"grains": {"a": ["{% if x %}"]}}`:            "saltstrap.grains.a is a template",
		`"ansible_user": "{{ deploy_user }}"`:                       `ansible_user is a template that needs "deploy_user"`,
		`"ansible_user": "{{ ansible_user }}"`:                      "ansible_user refers to itself",
		`"ansible_user": "a{{ b }}", "b": []`:                       "puts a list or a mapping into text",
		`"ansible_ssh_common_args": "-L 1:a:2"`:                     "ansible_ssh_common_args has the flag -L",
		`"ansible_ssh_common_args": ["-J", "a"]`:                    "ansible_ssh_common_args is not text",
		`"saltstrap": "rack7"`:                                      "saltstrap is not a mapping",
		`"saltstrap": {"profile": "gone"}`:                          `profile "gone" is not defined`,
		`"ansible_connection": "winrm"`:                             "no hosts are defined",
		`"ansible_become_method": "su"`:                             `ansible_become_method is "su"`,
		`"ansible_password": {"__ansible_vault": "x"}`:              "ansible_password is encrypted",
		doubling: "limit of 1000 references",
	} {
		listed(variables).refused(t, Options{}, want)
	}
	for text, want := range map[string]string{
		`{"_meta": {"hostvars": {}}, "web": {"hosts": ["a"], "vars": {"ansible_user": "b"}}}`: `variables of group "web"`,
		`{"_meta": {"hostvars": {}}, "web": ["a"]}`:                                           "line 1 has another shape",
		`{"_meta": {"hostvars": {"a": {}}}`:                                                   "cut short",
		"{\"_meta\": {\n\"hostvars\": {\n" + secret + "}}}":                                   "line 3 is not valid JSON",
		"{\"_meta\": {\"hostvars\": {}}}\n{}":                                                 "line 2 is not valid JSON",
		`{"_meta": {}}`:                                                                       "no _meta.hostvars",
	} {
		files{"inventory": text}.refused(t, Options{}, want)
	}
}

func TestExplainNamesTheVariable(t *testing.T) {
	options := listed(`"ansible_ssh_pass": "`+secret+`"`).write(t, Options{})
	settings := must(must(Load(options))(t).Explain("web.lan"))(t)
	got := strings.ReplaceAll(string(must(json.Marshal(settings))(t)), options.ConfigDir+"/", "")
	if want := `{"name":"password","value":"` + mask + `","file":"inventory (web.lan)","field":"ansible_ssh_pass"}`; !strings.Contains(got,
		want) {
		t.Errorf("got %s", got)
	}
}

func TestInventoryAsMapOrRoster(t *testing.T) {
	for _, text := range []string{
		"all:\n  children:\n    web:\n      hosts: {a: }",
		"web:\n  hosts:\n    minion: {ansible_host: a}\n  vars: {x: 1}",
		"all:\n  hosts:\n    a: {ansible_host: '{{ b }}'}",
		"plugin: netbox.netbox.nb_inventory",
		"[web]\nweb1",
		"name;ssh_host\na;b",
		listed("")["inventory"],
	} {
		files{"map": text}.refused(t, Options{}, "read it with --inventory")
		files{"roster": text}.refused(t, Options{}, "read it with --inventory")
	}
	same(t, ids(files{"map": "g: {hosts: {ssh_host: a}, vars: {grains: {a: b}}}\nh: {children: {minion: {master: m}}}"}.load(t,
		Options{}).Hosts), "children hosts vars")
}
