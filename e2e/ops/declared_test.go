package ops_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAHostsLifeGoesThroughSavedPlans(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	m, h := masters[0], s.Host("new")
	entry := func(id, own string) string {
		const line = "  - %s: {ssh_host: %s, ssh_host_key: %q, keysize: 2048, %s, saltstrap: {%s}}\n"
		return fmt.Sprintf(line, id, h.Addr, ssh.FingerprintSHA256(h.HostKey), site.On(m), own)
	}
	review := func(verb string, says ...string) {
		t.Helper()
		s.Run(0, verb+" --dry-run --out plan.json").Says(says...)
		verb, _, _ = strings.Cut(verb, " ")
		s.Run(0, verb+" --plan plan.json")
		key := m.Key(testbed.Accepted, "new")
		if again := s.Run(0, verb+" --plan plan.json").Totals(); again.Changed > 0 || m.Key(testbed.Accepted, "new") != key {
			t.Errorf("%s did something the second time: %+v", verb, again)
		}
	}
	s.MapOf(entry("old", ""))
	review("apply", "install salt-minion "+s.Version())

	s.MapOf(entry("new", ""))
	s.Run(1, "plan").Has("new", "failed wrong-machine").Says(`"orphans"`, `"id": "old"`)
	s.MapOf(entry("new", "renamed_from: old"))
	review("apply", "it is renamed from old", "revoke the former id old")
	s.Serves(masters, h)
	s.Run(0, "keys history old "+site.OwnSource).Says(`"id": "new"`, `"former_id": "old"`)
	review("rekey new", "revoke the old key")

	// The new image has other SSH host keys, so it is not the machine for which this plan was made.
	s.Run(0, "rekey new --dry-run --out stale.json")
	h.Reinstall()
	s.MapOf(entry("new", "renamed_from: old"))
	s.Run(1, "rekey --plan stale.json").Has("new", "failed plan-changed").Says("its SSH host key is")
	s.Run(1, "apply").Has("new", "failed reinstalled-host")
	s.MapOf(entry("new", "renamed_from: old, generation: 1"))
	review("apply", "its generation is raised to 1")
	s.Serves(masters, h)
	s.Run(0, "plan --detailed-exitcode")
	s.Run(0, "keys history new "+site.OwnSource).Says(`"generation": 1`)

	h.Reinstall()
	s.MapOf(entry("new", "renamed_from: old, generation: 1"))
	s.Run(1, "apply").Has("new", "failed reinstalled-host").Says("raise saltstrap.generation above 1")
	review("destroy new", "delete the id on")
	s.Run(0, "plan").Says("it was destroyed on ")
	s.Holds(masters)
}
