package mapfile

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn/sshconfig"
)

// enter writes an Ansible project, and makes it the current directory and the home. Its inventory is "hosts".
func (f files) enter(t *testing.T) Options {
	t.Helper()
	needAnsible(t)
	options := f.write(t, Options{Masters: []string{"m"}})
	options.Inventories = []string{"hosts"}
	t.Chdir(options.ConfigDir)
	t.Setenv("HOME", options.ConfigDir)
	for name, text := range f {
		if strings.HasPrefix(text, "#!") {
			same(t, os.Chmod(name, 0o700), nil)
		}
	}
	return options
}

func run(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	command := exec.Command(args[0], args[1:]...)
	var said strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(stdin), &said
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &said)
	}
	return string(out)
}

// Ansible's ssh is a script here, which has the real ssh print where it would have logged in.
func TestLoginsAreThoseOfAnsible(t *testing.T) {
	options := files{
		"bin/ssh": "#!/bin/sh\nexec ssh -G \"$@\"",
		"ansible.cfg": `[defaults]
remote_port = 2222
private_key_file = keys/deploy
[ssh_connection]
ssh_executable = DIR/bin/ssh
ssh_args = -F ssh.cfg -o ControlMaster=auto
ssh_common_args = -o ProxyJump=jump.example.com`,
		"ssh.cfg":     "Host configured\n  User from-ssh\n  HostName 192.0.2.9",
		"keys/deploy": "", "keys/own": "", "address": "192.0.2.7",
		"hosts": `plain
configured
own ansible_host=192.0.2.1 ansible_user=ops ansible_port=23 ansible_private_key_file=DIR/keys/own ansible_ssh_common_args=-Jhop:24
older ansible_host=192.0.2.2 ansible_ssh_host=192.0.2.3 ansible_user=new ansible_ssh_user=old ansible_ssh_port=25 ansible_port=26
early ansible_user=ops ansible_ssh_args='-F ssh.cfg -o "User first" -p 27'
late ansible_user=ops ansible_ssh_extra_args='-l last -p 28'
unnamed ansible_ssh_extra_args='-l last'
templated
[hops]
own`,
		"host_vars/templated.yml": `ansible_host: "{{ lookup('file', 'address') }}"
ansible_user: "{{ lookup('env', 'NO_SUCH_VARIABLE') | default(team | lower, true) }}"
ansible_port: "{{ 2000 + 29 }}"
ansible_ssh_common_args: "-J {{ hostvars[groups.hops[0]].ansible_host }}"
team: OPS`,
	}.enter(t)

	compare := func(t *testing.T, pattern string) {
		// The verbose line of each host starts what ssh has printed.
		answers := run(t, "", "ansible", pattern, "-i", "hosts", "-m", "raw", "-a", "true", "--forks=1")
		fleet := must(Load(options))(t)
		same(t, describe(fleet.Warnings, ""), "")
		for _, h := range must(fleet.Select([]string{pattern}, nil))(t) {
			_, dump, _ := strings.Cut("\n"+answers, "\n"+h.Name+" | CHANGED")
			dump, _, _ = strings.Cut(dump, " | CHANGED")
			field := func(name string) string {
				_, rest, _ := strings.Cut(dump, "\n"+name+" ")
				value, _, _ := strings.Cut(rest, "\n")
				return value
			}
			l := h.Login
			ours := must(new(sshconfig.Resolver).Resolve(t.Context(), sshconfig.Query{
				Host: l.Host, Port: l.Port, User: l.User, DefaultUser: l.DefaultUser, Options: l.Options, ConfigFile: l.ConfigFile,
			}))(t)
			jump := strings.TrimSuffix(fmt.Sprint(ours.Jumps[0].Host, ":", ours.Jumps[0].Port), ":0")
			same(t, []string{h.Name, ours.HostName, fmt.Sprint(ours.Port), ours.User, l.KeyFile, jump},
				[]string{h.Name, field("hostname"), field("port"), field("user"), field("identityfile"),
					strings.Trim(field("proxyjump"), "[]")})
		}
	}
	t.Run("ansible.cfg", func(t *testing.T) { compare(t, "*") })
	t.Run("environment", func(t *testing.T) {
		t.Setenv("ANSIBLE_CONFIG", filepath.Join(options.ConfigDir, "ansible.cfg"))
		t.Setenv("ANSIBLE_REMOTE_USER", "from-env")
		t.Setenv("ANSIBLE_REMOTE_PORT", "30")
		compare(t, "configured")
	})
}

func TestAnsibleSecretsAreFetchedForSelectedHostsOnly(t *testing.T) {
	options := files{
		"ansible.cfg": "[defaults]\nvault_password_file = vault-pass\nbecome_password_file = become-pass\nlog_path = log",
		"vault-pass":  "open-sesame",
		"become-pass": "from-file\n",
		"fetch":       "#!/bin/sh\necho $1 >>asked; echo looked-up-$1",
		"cloud":       "env: {driver: env}",
		"hosts":       "inline\nwhole\nlookup\nother\naddress ansible_password='sdb://env/{{ inventory_hostname | upper }}'",

		"host_vars/lookup.yml": `ansible_password: "{{ lookup('pipe', './fetch ' + inventory_hostname) }}"`,
		"host_vars/other.yml":  `ansible_password: "{{ lookup('pipe', './fetch ' + inventory_hostname) }}"`,
		"host_vars/whole.yml":  "ansible_user: ops\nansible_become_password: whole-" + secret,
	}.enter(t)
	t.Setenv("ADDRESS", "by-address")
	run(t, "", "ansible-vault", "encrypt", "host_vars/whole.yml")
	inline := run(t, secret, "ansible-vault", "encrypt_string", "--stdin-name", "ansible_become_password") + `
ansible_password: "{{ ansible_become_password }}-ssh"
saltstrap: {grains: {licence: "{{ ansible_become_password }}", rack: "r{{ 3 + 4 }}"}}`
	same(t, os.WriteFile("host_vars/inline.yml", []byte(inline), 0o600), nil)

	options.SecretsFor = func(fleet *Fleet) []Host { return must(fleet.Select(nil, []string{"other"}))(t) }
	fleet := must(Load(options))(t)
	passwords := map[string]string{}
	for _, h := range options.SecretsFor(fleet) {
		passwords[h.ID] = string(h.Login.Password + " " + h.Login.SudoPassword)
	}
	same(t, passwords, map[string]string{
		"inline": secret + "-ssh " + secret, "whole": " whole-" + secret, "lookup": "looked-up-lookup from-file",
		"address": "by-address from-file",
	})
	same(t, string(must(os.ReadFile("asked"))(t)), "lookup\n")
	sameYAML(t, fleet.Hosts[1].Grains, "{licence: hunter2, rack: r7}")
	same(t, fleet.Hosts[1].FromSDB, []string{"grains.licence"})
	same(t, fleet.Secrets, []model.Secret{"from-file", secret, secret + "-ssh", "looked-up-lookup"})
	if shown := fmt.Sprint(must(fleet.Explain("inline"))(t)); strings.Contains(shown, secret) {
		t.Error(shown)
	}
	same(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), secret) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}), nil)

	for _, name := range []string{"vault-pass", "become-pass", "asked"} {
		same(t, os.Remove(name), nil)
	}
	if _, err := Load(options); err == nil || !strings.Contains(err.Error(), "vault-pass") {
		t.Errorf("without the vault's password, a run got %v", err)
	}
	options.Lenient = true
	fleet = must(Load(options))(t)
	same(t, ids(fleet.Hosts), "address inline lookup other whole")
	if got := describe(fleet.Warnings, options.ConfigDir); !strings.Contains(got,
		"host_vars/whole.yml: not checked: it cannot be decrypted") {
		t.Errorf("warned of\n%s", got)
	}
	if _, err := os.Stat("asked"); err == nil {
		t.Error("validate has run a lookup for a password")
	}
}

func TestWhatAnsibleDoesAndWeCannotIsRefused(t *testing.T) {
	options := files{
		"ansible.cfg": "[privilege_escalation]\nbecome_method = su",
		"hosts": `su
root ansible_user=root
overridden saltstrap='{"sudo": True}'
[sudo]
fine ansible_become_flags='-H -S -i' ansible_become_exe=/usr/bin/sudo ansible_become_user=root
user ansible_become_user=postgres
exe ansible_become_exe='sudo su -'
flags ansible_become_flags='-g wheel'
wrapper ansible_ssh_executable=tsh
card ansible_ssh_pkcs11_provider=card.so
paramiko ansible_connection=paramiko ansible_paramiko_host=other
undefined ansible_user='{{ deploy_user }}'
filter ansible_password='{{ "` + secret + `" | no_such }}'
comment
[sudo:vars]
ansible_become_method=sudo
[commented]
comment
[commented:vars]
ansible_user=ops  # checked`,
	}.enter(t)
	_, err := Load(options)
	problems := problemsOf(t, err)
	got := describe(problems, options.ConfigDir)
	wanted := []string{
		`ansible.cfg: become_method is "su", and saltstrap becomes root only by plain sudo or doas`,
		`(user): ansible_become_user is "postgres"`, `(exe): ansible_become_exe is "sudo ..."`, `(flags): ansible_become_flags is "-g ..."`,
		`(wrapper): ansible_ssh_executable is "tsh"`, "(card): ansible_ssh_pkcs11_provider is not supported",
		"(paramiko): ansible_paramiko_host is not supported", `(undefined): cannot render ansible_user: it needs "deploy_user"`,
		`(filter): cannot render ansible_password: Ansible has no filter or lookup "no_such"`, "(comment): ansible_user ends in a comment",
	}
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("nothing says %s", want)
		}
	}
	if t.Failed() || len(problems) != len(wanted) || strings.Contains(got, secret) {
		t.Errorf("got\n%s", got)
	}
}

func TestAnsibleBehindAWrapperAndItsConfigElsewhere(t *testing.T) {
	needAnsible(t)
	options := files{
		"bin/ansible-inventory": "#!/bin/sh\nexec " + must(exec.LookPath("ansible-inventory"))(t) + ` "$@"`,
		"json.py":               "raise SystemExit('the current directory is searched for modules')",
		"ansible/ansible.cfg":   "[defaults]\nremote_user = deploy",
		"ansible/hosts":         "web ansible_become=false",
	}.enter(t)
	t.Setenv("PATH", filepath.Join(options.ConfigDir, "bin")+":"+os.Getenv("PATH"))
	options.Inventories = []string{"ansible/hosts"}
	fleet := must(Load(options))(t)
	same(t, fleet.Hosts[0].Login, model.Login{Host: "web", DefaultUser: sshconfig.Operator(), NoSudo: true})
	if got := describe(fleet.Warnings, options.ConfigDir); !strings.Contains(got, "ansible/ansible.cfg: not read") {
		t.Errorf("warned of\n%s", got)
	}
}
