package compat_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// The history is the subject here, so the stand-in will do for Salt.
func TestRevocationsOfTheLatestReleaseCount(t *testing.T) {
	latest.tree(t)
	s := site.NewStandIn(t)
	masters := s.Masters("m1", "m2")
	m1, m2 := masters[0], masters[1]
	destroyed, rekeyed, moved := s.Host("destroyed", site.WithSalt), s.Host("rekeyed", site.WithSalt), s.Host("moved", site.WithSalt)
	mapMovedTo := func(m *testbed.Master) {
		s.MapOf(site.Entry(destroyed, site.On(m1)), site.Entry(rekeyed, site.On(m1, m2)), site.Entry(moved, site.On(m)))
	}
	mapMovedTo(m1)
	s.Finish(0, latest.command(s, "apply"))
	oldKey := rekeyed.MinionKey()
	mapMovedTo(m2)
	destroyed.StopMinion()
	for _, line := range []string{"apply moved", "rekey rekeyed", "destroy --id destroyed --master " + m1.Addr} {
		s.Finish(0, latest.command(s, line))
	}

	destroyed.Run(`rm "$1"`, site.Journal)
	m2.PutKey(testbed.Accepted, "thief", oldKey)
	status := s.Run(1, "status").Has("destroyed", "failed revoked").Has("rekeyed", "unchanged").Has("moved", "unchanged")
	if len(status.RevokedKeys) != 1 || status.RevokedKeys[0].ID != "thief" || status.RevokedKeys[0].Revocation.Verb != "rekey" {
		t.Errorf("the revoked keys are %+v", status.RevokedKeys)
	}
	mapMovedTo(m1)
	s.Run(1, "apply").Has("destroyed", "failed revoked")
	m1.AwaitPing("moved")

	// The release still reads a history that today's program has added to.
	s.Run(0, "revoke --id thief --master "+m2.Addr+" "+site.OwnSource)
	s.Finish(0, latest.command(s, "keys history thief "+site.OwnSource)).Says(`"act": "revoke"`)
}
