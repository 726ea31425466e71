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
	web2.RestartSSHD()
	if got := run(0, "apply web2").Host("web2").Steps[0].Settings; len(got) != 2 {
		t.Errorf("apply changed %+v, want master_finger and minion_master.pub", got)
	}
	run(0, "keys rotate-master").Has("web1", "unchanged").Has("web2", "unchanged").Says(`"resumed": true`)
	check()

	key := web1.MinionKey()
	if run(0, "rekey web1"); web1.MinionKey() == key {
		t.Error("web1 has kept its key")
	}
	run(0, "rekey --all --older-than 90d --batch 1,10%").Has("web1", "skipped").Has("web2", "skipped")
	s.Serves(masters, web1, web2)
}
