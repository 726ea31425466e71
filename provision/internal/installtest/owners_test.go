package installtest

import (
	"testing"

	"saltstrap/internal/testbed/repos"
)

// e2e/systems has Salt's own scripts. This one also shows what happens to files that appear meanwhile.
func TestOnlyWhatAPackageScriptGaveAwayChangesItsOwnerBack(t *testing.T) {
	m := newMachine(t)
	debs := m.debs("3007.1", "3008.0")
	for name, deb := range debs.Named("salt-minion_3008*") {
		debs[name] = repos.DebThatRuns(t, deb, `chown -R vagrant: /etc/salt/pki/minion /var/cache/salt /opt/saltstack/salt
			install -o salt /dev/null /var/cache/salt/master/new-job`)
	}
	m.install(Want{Install: options{Version: "3007"}, Directory: directory(t, debs)}, "3007.1")
	m.WriteFile("/etc/salt/minion.d/site.conf", "database:\n  user: vagrant\n", 0o644)
	m.Run("mkdir -p /etc/salt/pki/minion; install -d -o salt /var/cache/salt/master; chown -R salt: /opt/saltstack/salt")

	m.install(Want{Install: options{Version: "3008"}, Directory: directory(t, debs)}, "3008.0")

	m.expectOutput("cd /var/cache/salt; stat -c %U /etc/salt/pki/minion /opt/saltstack/salt/VERSION . master master/new-job",
		"root\nsalt\nroot\nsalt\nsalt")
}
