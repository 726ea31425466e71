//go:build long

package recovery_test

import (
	"strings"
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
	web.Run("rm " + report)
	releaseKeys := site.HoldKeys(masters[1])
	run = s.Start(s.Command("apply"))
	run.Until("the new master is about to get the key", func() bool { return masters[1].Exists("/run/holding") })
	run.Kill()
	f.recovers()
	releaseKeys()
	if said := web.ReadFile(report); !strings.Contains(said, "went back to its previous masters") {
		t.Errorf("the host says: %s", said)
	}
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

func TestAHostWithOpenRCRecovers(t *testing.T) {
	s := site.New(t)
	f := fleet{s, s.Masters("m1"), s.Host("web", site.WithSalt, testbed.OpenRC())}
	f.host.WriteFile("/etc/init.d/salt-minion",
		"#!/sbin/openrc-run\ncommand=/usr/bin/salt-minion\ncommand_args=-d\npidfile=/var/run/salt-minion.pid\n", 0o755)
	s.Enrol(f.masters, f.host)

	s.Map(site.On(f.masters...)+", grains: {rack: 7}", f.host)
	f.killAt("apply", "mv", "*/saltstrap.conf")
	f.answers(finished)
	s.Sees(f.masters[0], "web", "grains.get rack", "7")

	t.Log("The power fails in a rekey, while the minion is blocked.")
	key := f.host.MinionKey()
	run, _ := f.holdAt("rekey web", "rc-service", "'salt-minion stop'")
	run.Kill()
	f.host.Reboot()
	f.answers("left as it was")
	f.wantKey(true, key)
}
