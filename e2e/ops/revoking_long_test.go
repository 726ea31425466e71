//go:build long

package ops_test

import (
	"fmt"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAMasterThatMissedABanPassesTheKeyToNoOther(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1", "m2", "m3")
	m1, m2, m3 := masters[0], masters[1], masters[2]
	synced, moved := s.Host("synced", site.WithSalt), s.Host("moved", site.WithSalt)
	s.Enrol(masters[:2], synced, moved)
	s.Write(".ssh/config", "ConnectTimeout 3\n")
	revokeOnFirst := func(id string) {
		m2.Run("ip rule add ipproto tcp sport 22 prohibit")
		s.Run(1, "revoke "+id+" "+site.OwnSource).Says("but not everywhere")
		m2.Run("ip rule del ipproto tcp sport 22 prohibit")
	}
	wantShutOut := func(id string) {
		t.Helper()
		if m2.Key(testbed.Accepted, id) != "" || m3.Key(testbed.Accepted, id) != "" {
			t.Errorf("%s is accepted", id)
		}
	}

	revokeOnFirst("synced")
	s.Shell("saltstrap keys sync -m map.yml --yes --from " + m2.Addr + " --master " + m3.Addr + " || :")
	if wantShutOut("synced"); m3.Key(testbed.Accepted, "moved") == "" {
		t.Error("the sync did not add the other key")
	}

	m3.Run(`rm -r "$1"/minions/moved "$1"/.saltstrap-*`, m3.KeyDir) // As if it were rebuilt.
	revokeOnFirst("moved")
	s.Map(site.On(m2, m3), moved)
	s.Write("cloud.conf.d/retiring.conf", "saltstrap: {masters: {"+m1.Addr+": {}}}")
	s.Run(1, "apply").Has("moved", "failed rejected")
	wantShutOut("moved")
}

func TestAKeyFromTheMapComesBackAfterADestroyUntilItIsRevoked(t *testing.T) {
	s := site.New(t)
	masters, web, pair := s.Masters("m1"), s.Host("web", site.WithSalt), testbed.NewKeyPair()
	s.Map(fmt.Sprintf("%s, priv_key: %q, pub_key: %q", site.On(masters...), pair.Private, pair.Public), web)
	for range 2 {
		s.Run(0, "apply")
		s.Serves(masters, web)
		s.Run(0, "destroy web")
	}
	s.Run(0, "revoke web "+site.OwnSource).Says("banned all the same")
	s.Run(1, "rekey web --force").Has("web", "failed key-revoked")
}
