package options_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/vaulttest"
)

func TestAnsibleInventoryWithPasswordsInVault(t *testing.T) {
	s := site.New(t)
	vault, masters := vaulttest.Start(t), s.Masters("m1")
	var hosts []*testbed.Host
	inventory := "[web]\n"
	for _, name := range []string{"web1", "web2"} {
		// Only the password lets this user in, and sudo asks for it too.
		h := s.Host(name, site.WithSalt, testbed.Setup("echo vagrant:v4ult-"+name+" | chpasswd; rm -r /home/vagrant/.ssh"))
		vault.Put("hosts/"+name, `{"password": "v4ult-`+name+`"}`)
		hosts, inventory = append(hosts, h), inventory+name+" ansible_host="+h.Addr+"\n"
	}
	vault.Write("old/site", `{"licence": "v4ult-licence"}`)
	s.Write("hosts.ini", inventory+"[spare]\nweb3 ansible_host="+hosts[0].Addr+" ansible_port=2\n")
	s.Write("group_vars/all.yml", fmt.Sprintf(`ansible_user: vagrant
ansible_password: sdb://vault/secret/hosts/{{ inventory_hostname }}/password
ansible_become_password: "{{ ansible_password }}"
saltstrap: {keysize: 2048, %s, grains: {licence: sdb://vault/old/site/licence}, inline_script: [cat %s]}
`, site.On(masters...), site.DropIn))
	s.Write("cloud", "vault: {driver: vault}")

	token, output := vault.Root.Token(), ""
	command := func(token, line string) *exec.Cmd {
		cmd := s.Saltstrap(append(strings.Fields(line), "--inventory=hosts.ini", "-c", s.Home, "--json", "-y")...)
		cmd.Env = append(cmd.Env, "LC_ALL=C.UTF-8", "VAULT_ADDR="+vault.URL, "VAULT_CACERT="+vault.CA, "VAULT_TOKEN="+token)
		return cmd
	}
	refused := func(token, line, cause string) {
		t.Helper()
		untouched := s.Untouched(hosts...)
		output += s.Finish(64, command(token, line)).Says(cause).Output
		untouched()
	}
	refused(token, "apply", "cannot fetch sdb://vault/secret/hosts/web3/password: Vault has no secret at secret/hosts/web3")
	refused(vault.ExpiredToken(), "apply @web", "the Vault token has expired")
	s.Holds(masters)

	stop := watchProcesses()
	applied := s.Finish(0, command(token, "apply @web -v --log-file run.log"))
	processes := stop()
	s.Serves(masters, hosts...)
	output += applied.Says("web1 |   licence: ").Output
	output += s.Finish(0, command(token, "plan @web")).Has("web1", "unchanged").Has("web2", "unchanged").Output

	vault.Seal()
	refused(token, "rekey @web", "Vault is sealed")
	s.Serves(masters, hosts...)
	for _, line := range []string{"validate --explain", "keys list"} {
		said, err := command(token, line).CombinedOutput()
		if output += string(said); err != nil {
			t.Errorf("%s needs no secret of a host, but: %v\n%s", line, err, said)
		}
	}

	log, err := os.ReadFile(filepath.Join(s.Home, "run.log"))
	if err != nil || !strings.Contains(processes, "sudo") {
		t.Fatalf("want a log, and sudo among the processes: %v\n%s", err, processes)
	}
	const logs = "find /var/log /var/lib/saltstrap -type f -size -1024k -exec cat {} + 2>/dev/null || true"
	for name, text := range map[string]string{
		"the output": output, "the log": string(log), "the process list": processes,
		"the host's logs": hosts[0].Run(logs), "the master's logs": masters[0].Run(logs),
	} {
		for line := range strings.Lines(text) {
			if strings.Contains(line, "v4ult-") || strings.Contains(line, token) {
				t.Errorf("a secret is in %s: %s", name, line)
			}
		}
	}
	// Last, since the answer goes into the master's log of events.
	s.Sees(masters[0], "web2", "grains.get licence", `"v4ult-licence"`)
}

// watchProcesses gathers the command lines in the test's namespace, which holds the operator and all hosts.
func watchProcesses() (stop func() string) {
	done, result := make(chan struct{}), make(chan string)
	go func() {
		seen := map[string]bool{}
		var all strings.Builder
		for {
			paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range paths {
				if line, _ := os.ReadFile(path); !seen[string(line)] { // The process may have ended.
					seen[string(line)] = true
					all.WriteString(string(line) + "\n")
				}
			}
			select {
			case <-done:
				result <- all.String()
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() string {
		close(done)
		return <-result
	}
}
