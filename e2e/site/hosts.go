package site

import (
	"fmt"
	"strconv"
	"strings"

	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

// Enrolled is the outcome of a new host, for Report.Has.
const Enrolled = "changed block install new-key register configure start ping"

// What saltstrap puts on a host.
const (
	DropIn  = "/etc/salt/minion.d/saltstrap.conf"
	Block   = "/etc/salt/minion.d/saltstrap-block.conf"
	Journal = "/var/lib/saltstrap/journal.json"
)

// WithSalt gives a host the minion's package, for a test whose subject is not the install.
var WithSalt = testbed.SaltInstalled("salt-minion")

// Masters starts masters that share a key pair.
func (s *Site) Masters(names ...string) []*testbed.Master {
	s.T.Helper()
	return s.Bed.Masters(names)
}

// Enrol maps the hosts to the masters, and applies that.
func (s *Site) Enrol(masters []*testbed.Master, hosts ...*testbed.Host) {
	s.T.Helper()
	s.Map(On(masters...), hosts...)
	s.Run(0, "apply")
}

// Untouched returns a check that the hosts' files, packages and minions are as they are now.
func (s *Site) Untouched(hosts ...*testbed.Host) func() {
	before := map[*testbed.Host]string{}
	for _, h := range hosts {
		before[h] = Snapshot(h)
	}
	return func() {
		s.T.Helper()
		for h, was := range before {
			if now := Snapshot(h); now != was {
				s.T.Errorf("%s has changed from\n%s\nto\n%s", h.Name, was, now)
			}
		}
	}
}

// Rotated wants each master to have been asked for this many AES rotations in all,
// and waits for the last to be carried out.
func (s *Site) Rotated(times int, masters ...*testbed.Master) {
	s.T.Helper()
	for _, m := range masters {
		s.Eventually(m.Name+" has rotated its AES key", func() bool { return !m.Exists("/var/cache/salt/master/.dfn") })
		if got := m.Rotations(); got != times {
			s.T.Errorf("%s was asked for %d AES rotations, want %d", m.Name, got, times)
		}
	}
}

// Sees wants the running minion to give this JSON for a function such as "grains.get rack".
func (s *Site) Sees(m *testbed.Master, id, function, want string) {
	s.T.Helper()
	var got string
	s.Eventually(id+" answers "+function, func() bool {
		got, _ = m.Try(`salt --out=json --out-indent=-1 -L "$1" $2`, id, function)
		return strings.HasPrefix(got, `{"`+id) && !strings.Contains(got, "Minion did not return")
	})
	if want = fmt.Sprintf("{%q:%s}", id, want); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
		s.T.Errorf("%s gives %s, want %s", function, got, want)
	}
}

// BlockPort keeps a host from connecting to one port of a master, until the returned function is called.
func BlockPort(h *testbed.Host, m *testbed.Master, port int) (open func()) {
	rule := func(verb string) {
		h.Run(`ip rule "$1" to "$2" ipproto tcp dport "$3" prohibit`, verb, m.Addr, strconv.Itoa(port))
	}
	rule("add")
	return func() { rule("del") }
}

// waitingAwk stands for the awk that decides a write. It lets go of the master's lock
// while it waits, so that the check before a stop still passes.
const waitingAwk = `#!/bin/sh
case $4 in now=*)
	flock -u 8
	touch /run/holding
	while [ -e /run/hold ]; do sleep 0.1; done
	flock 8
esac
exec /usr/bin/awk "$@"
`

// HoldKeys makes a run stop at its next write on a master, until the release or a reboot.
func HoldKeys(m *testbed.Master) (release func()) {
	m.WriteFile("/usr/local/bin/awk", waitingAwk, 0o755)
	m.Run("touch /run/hold")
	return func() { m.Run("rm /run/hold") }
}

// Fingerprint is that of a key file's text.
func Fingerprint(key string) string { return pki.Clean(key).Fingerprint() }
