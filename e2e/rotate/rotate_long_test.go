//go:build long

package rotate_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestTheManualOn3006(t *testing.T) {
	s := site.New(t, testbed.SaltVersion(testbed.Salt3006))
	m := s.Master("m1", testbed.InitScripts())
	masters := []*testbed.Master{m}
	web1, web2 := s.Minion("web1", masters), s.Minion("web2", masters, pinnedByHand(m))
	s.Enrol(masters, web1, web2)
	run, former, untouched := manual(s), finger(m), s.Untouched(web1, web2)
	check := rotatedFrom(s, masters, web1, web2)

	for setting, cause := range map[string]string{"key_pass: sdb://env/PASS": "key_pass", "order_masters: true": "has syndics"} {
		m.WriteFile("/etc/salt/master.d/z.conf", setting+"\n", 0o644)
		s.Run(1, rotate).Says("cannot-rotate", cause)
	}
	m.Run("rm /etc/salt/master.d/z.conf; mv /etc/init.d/salt-master /root/init")
	s.Run(1, rotate).Says("cannot-rotate", "as in a container")

	m.Run(`cp "$1/master.pub" /root/former.pub`, pkiDir)
	m.WriteFile("/etc/init.d/salt-master", `#!/bin/sh
[ "$1" != start ] || cmp -s /root/former.pub /etc/salt/pki/master/master.pub || { echo no other key will do; exit 1; }
exec /root/init "$@"
`, 0o755)
	run(1, "keys rotate-master").Says("master-failed", "no other key will do", "every master has the former pair again")
	if finger(m) != former || m.Exists(state) {
		t.Error("the master was not put back")
	}
	s.Serves(masters, web1, web2)
	untouched()
	m.Run("mv /root/init /etc/init.d/salt-master")

	web2.Service("ssh", "stop")
	m.PutKey(testbed.Accepted, "old-db", testbed.NewKeyPair().Public)
	run(1, "keys rotate-master --dry-run").Says("would-strand", "fall silent: old-db, web2")
	m.Run(`rm "$1/minions/old-db"`, pkiDir)
	run(1, "keys rotate-master --force").Has("web1", rotated).Has("web2", "failed unreachable").Says("the former pair stays")
	if !m.Exists(state + "/former/master.pem") {
		t.Error("the former pair is gone before web2 has answered")
	}
	// What stays is all that earlier releases store of a rotation.
	if m.Exists(masterTask) {
		t.Error("the master's task outlasts the run")
	}
	web2.RestartSSHD()
	if got := run(0, "apply web2").Host("web2").Steps[0].Settings; len(got) != 2 {
		t.Errorf("apply changed %+v, want master_finger and minion_master.pub", got)
	}
	run(0, "keys rotate-master").Has("web1", "unchanged").Has("web2", "unchanged").Says(`"resumed": true`)
	check()

	// The init scripts bring the tasks back after a power cut, on the master in the middle of its restart.
	check, former = rotatedFrom(s, masters, web1, web2), finger(m)
	killWhen(s, rotate, "m1 is being restarted", restarting(m))
	m.Reboot()
	web1.Reboot()
	awaitNewKey(s, former, masters, web1, web2)
	s.Eventually("m1 has deleted the former pair", func() bool { return !m.Exists(state) })
	check()

	key := web1.MinionKey()
	if run(0, "rekey web1"); web1.MinionKey() == key {
		t.Error("web1 has kept its key")
	}
	run(0, "rekey --all --older-than 90d --batch 1,10%").Has("web1", "skipped").Has("web2", "skipped")
	s.Serves(masters, web1, web2)
}

func TestMastersThatLoseTheRunOrRefuseThePair(t *testing.T) {
	s := site.New(t, testbed.KillUserProcesses())
	masters := s.Masters("m1", "m2")
	m1, m2 := masters[0], masters[1]
	both, second := s.Minion("both", masters), s.Minion("second", masters[1:])
	s.MapOf(site.Entry(both, site.On(masters...)), site.Entry(second, site.On(m2)))
	former, before := finger(m1), site.SnapshotOfSalt(both)

	// A run that is lost before the first restart leaves the former key.
	release := holdLock(second)
	killWhen(s, rotate, "one host holds the new key", func() bool { return both.Exists(hostTask + "/run") })
	release()
	s.Eventually("m1 has dropped the new pair", func() bool { return !m1.Exists(state) })
	wantNothingLeft(s, masters)
	if finger(m1) != former || finger(m2) != former || site.SnapshotOfSalt(both) != before {
		t.Fatal("a master has changed its key, or the minion was touched")
	}

	// Each minion answers the masters whose key it trusts, until another run gets m2 up with the new pair.
	check := func() {
		if finger(m2) != finger(m1) || finger(m1) == former {
			t.Error("the masters do not share a new key")
		}
		s.Serves(masters[:1], both)
		s.Serves(masters[1:], both, second)
		wantNothingLeft(s, masters, both, second)
	}
	const picky = "/etc/systemd/system/salt-master.service.d/picky.conf"
	m2.Run(`cp -L "$1/master.pub" /root/former.pub; mkdir -p "${2%/*}"
		printf '[Service]\nExecStartPre=cmp /root/former.pub %s\n' "$1/master.pub" >"$2"; systemctl daemon-reload`, pkiDir, picky)
	s.Run(1, rotate).Says("master-failed", "this command finishes it")
	m1.AwaitPing("both")
	m2.AwaitPing("second")
	s.Eventually("m1 has finished", func() bool { return !m1.Exists(state) && !m2.Exists(masterTask) })
	m2.Run(`rm "$1"; systemctl daemon-reload`, picky)
	s.Run(0, rotate).Says(`"resumed": true`).Has("second", rotated)
	check()

	// A master that cannot ask the first one is told to go ahead before that is restarted.
	former = finger(m1)
	site.BlockPort(m2.Host, m1, 4506)
	killWhen(s, rotate, "m1 is being restarted", restarting(m1))
	awaitNewKey(s, former, masters, both, second)
	check()
}

func TestAHostTakesNoThirdKeyAndGivesUpWaiting(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	m, web, held := masters[0], s.Minion("web", masters), s.Minion("held", masters)
	s.Map(site.On(m), web, held)
	former := finger(m)
	release := holdLock(held)
	killWhen(s, rotate, "one host holds the new key", func() bool { return web.Exists(hostTask + "/run") })
	release()
	wantNothingLeft(s, masters)

	m.StopService()
	m.Run(`cd "$1" && openssl genrsa -traditional 2048 >master.pem && openssl rsa -in master.pem -pubout >master.pub`, pkiDir)
	m.StartService()
	m.Ping("nobody") // Returns once it serves.
	// An hour of patience, and rounds of five minutes, become seconds.
	web.Run(`sed -i -E 's/(unset patience; patience=)[0-9]+/\11/; s/ new 300 / new 3 /' "$1/run"`, hostTask)
	web.Reboot()
	wantNothingLeft(s, nil, web)
	if trusted := site.Fingerprint(web.ReadFile("/etc/salt/pki/minion/minion_master.pub")); trusted != former || finger(m) == former {
		t.Errorf("the host trusts %s, and the master has %s; both had %s", trusted, finger(m), former)
	}
}
