package compat_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// What only the latest release stored: the history of keys, an open rotation, and a change of version that was cut off.
func TestWorkThatTheLatestReleaseLeftOpenIsFinished(t *testing.T) {
	latest.tree(t)
	s := site.New(t)
	masters := s.Masters("m1")
	m, h := masters[0], s.Minion("web1", masters, testbed.SaltVersion(testbed.Salt3006))
	s.Map(site.On(m), h)
	oldKey := site.Fingerprint(h.MinionKey())
	s.Finish(0, latest.command(s, "rekey web1"))

	const upgrade = "apply --salt-version 3008 --health-check test.false"
	killed := s.Start(latest.command(s, upgrade))
	killed.Until("it installs", func() bool { return h.Exists("/var/lib/saltstrap/install") })
	killed.Kill()
	s.Eventually("the install has run to its end", func() bool { return !h.Exists("/var/lib/saltstrap/install") })
	// Only the packages that the release kept on the host can bring 3006 back.
	s.Run(1, upgrade).Has("web1", "failed unhealthy").Says("went back to " + testbed.Salt3006)
	s.Sees(m, "web1", "test.version", `"`+testbed.Salt3006+`"`)
	if h.Exists("/var/lib/saltstrap/upgrade") {
		t.Error("the kept packages are still there")
	}

	const rotate, state = "keys rotate-master " + site.OwnSource, "/etc/salt/pki/master/.saltstrap-master-key"
	former := m.PublicKey()
	killed = s.Start(latest.command(s, rotate))
	killed.Await("web1: restart")
	killed.Kill()
	rotated := m.PublicKey()
	s.Run(0, rotate).Says(`"resumed": true`)
	if rotated == former || m.PublicKey() != rotated || m.Exists(state) {
		t.Error("the rotation that the release began was not the one that was finished")
	}
	s.Serves(masters, h)
	s.Run(0, "keys history web1 "+site.OwnSource).Says(`"old": "`+oldKey, `"new": "`+site.Fingerprint(h.MinionKey()), `"verb": "rekey"`)
}
