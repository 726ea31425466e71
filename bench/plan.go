package main

import (
	"fmt"
	"strconv"
	"strings"

	"saltstrap/internal/testbed"
)

// defaultParallel is saltstrap's, and is given to ssh too.
const defaultParallel = 50

func planManyHosts(l *lab) {
	large := 200 / *shrink
	small := large / 10
	masters := []*testbed.Master{l.Master("master1"), l.Master("master2")}
	var hosts []*testbed.Host
	var list strings.Builder
	for i := range large {
		// So many systemds would use up the kernel's inotify instances.
		h := l.Host(fmt.Sprint("web", i), testbed.InitScripts())
		// Minions that are in use keep their keys, which makes setting up quick.
		h.InstallMinion(masters...)
		key := h.MinionKey()
		for _, m := range masters {
			m.PutKey(testbed.Accepted, h.Name, key)
		}
		h.StartMinion()
		hosts = append(hosts, h)
		list.WriteString(h.Addr + "\n")
	}
	l.write("hosts", list.String())
	l.trust(append([]*testbed.Host{masters[0].Host, masters[1].Host}, hosts...)...)
	l.writeMap(masters, hosts)
	timed("setting up", l.saltstrap("apply -y"))

	var many, few, ssh samples
	for range *repeats {
		l.writeMap(masters, hosts)
		many = append(many, timed(fmt.Sprint("plan, ", large), l.saltstrap("plan --detailed-exitcode")))
		ssh = append(ssh, timed(fmt.Sprint("ssh, ", large),
			l.command("xargs", "-a", "hosts", "-P", strconv.Itoa(defaultParallel), "-I", "HOST",
				"ssh", "-F", "ssh_config", "HOST", "true")))
		l.writeMap(masters, hosts[:small])
		few = append(few, timed(fmt.Sprint("plan, ", small), l.saltstrap("plan --detailed-exitcode")))
	}
	r := row{fmt.Sprintf("`plan`, %d converged hosts", large), l.SaltInUse(), "s", many}
	r.within("`ssh HOST true`", ssh, 1.5)
	r.within(fmt.Sprintf("%d hosts", small), few, 12)
}
