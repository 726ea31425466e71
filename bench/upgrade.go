package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"saltstrap/internal/testbed"
)

// upgradeFive has saltstrap and Ansible take turns at moving five minions from 3006 to 3008.
func upgradeFive(l *lab) {
	must(os.CopyFS(l.Home, rivalFiles))
	masters := []*testbed.Master{l.Master("master")}
	masters[0].Upload(filepath.Join(l.Home, "rivals"), "/root/rivals")
	seconds := map[string]samples{}
	for repeat := range *repeats {
		for _, name := range []string{ours.name, ansible.name} {
			l.scoped(func() {
				var hosts []*testbed.Host
				for i := range 5 {
					hosts = append(hosts, l.oldMinion(fmt.Sprintf("%s%d-%d", name, repeat, i), masters[0]))
				}
				for _, h := range hosts {
					masters[0].AwaitPing(h.Name)
				}
				l.trust(append(hosts, masters[0].Host)...)
				l.writeMap(masters, hosts)
				cmd := l.saltstrap("apply -y --salt-version " + l.Version())
				if name == ansible.name {
					l.writeInventory(masters, hosts)
					cmd = l.playbook(fmt.Sprint(repeat), "rivals/upgrade.yml", "-e", "version="+l.Version())
				}
				seconds[name] = append(seconds[name], timed(name+", upgrade of 5 minions", cmd))
				for _, h := range hosts {
					if version := h.Run("salt-minion --version"); !strings.Contains(version, l.Version()) {
						log.Fatalf("%s has %s", h.Name, version)
					}
					h.Stop()
				}
			})
		}
	}
	row{"Upgrading 5 minions", l.SaltInUse(), "s", seconds[ours.name]}.faster("Ansible", seconds[ansible.name], 2)
}

// oldMinion runs 3006, and has both releases in its package sources.
func (l *lab) oldMinion(name string, m *testbed.Master) *testbed.Host {
	return l.Minion(name, []*testbed.Master{m}, rivalsNeeds,
		testbed.SaltVersion(testbed.Salt3006), testbed.SaltInSources(testbed.Salt3006, l.Version()))
}
