//go:build long

package recovery_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAHostFinishesAnUpgradeAndAMoveThatWork(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1", "m2")
	web := s.Minion("web", masters[:1], testbed.SaltVersion(testbed.Salt3006))
	f := fleet{s, masters[:1], web}
	s.Map(site.On(masters[0]), web)

	run := s.Start(s.Command("apply --salt-version " + testbed.Salt3008))
	run.Until("it installs", func() bool { return web.Exists("/var/lib/saltstrap/install") })
	run.Kill()
	f.answers(finished)
	s.Sees(masters[0], "web", "test.version", `"`+testbed.Salt3008+`"`)
	if web.Exists("/var/lib/saltstrap/upgrade") {
		t.Error("the packages are still on the host")
	}

	t.Log("A move that is killed before the new master has the key leaves the minion with its old one.")
	s.Map(site.On(masters[1]), web)
	releaseKeys := site.HoldKeys(masters[1])
	run = s.Start(s.Command("apply"))
	run.Until("the new master is about to get the key", func() bool { return masters[1].Exists("/run/holding") })
	run.Kill()
	f.recovers()
	releaseKeys()
	s.Serves(masters[:1], web)

	t.Log("The link is cut in a move, so that the host learns of the run's end only from its silence.")
	f.masters = masters[1:]
	s.Map(site.On(masters[1]), web)
	run, release := f.holdAt("apply", "mv", "*/saltstrap.conf")
	web.Cut()
	run.Kill()
	release()
	s.Eventually("the host has begun its recovery", func() bool { return web.Exists("/run/saltstrap/step") })
	web.Reconnect()
	f.answers(finished)
}
