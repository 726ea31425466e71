package ops_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// The second master would admit any new key by itself.
func TestAStolenKeyIsShutOut(t *testing.T) {
	s := site.New(t)
	masters := []*testbed.Master{s.Master("m1"), s.Master("m2", testbed.MasterConfig("auto_accept: True"))}
	m1, m2, page := masters[0], masters[1], openPage(s, "revoking.md", masters)
	for _, m := range masters {
		m.WriteFile("/srv/pillar/top.sls", "base: {'*': [secret]}", 0o644)
		m.WriteFile("/srv/pillar/secret.sls", "swordfish: secret", 0o644)
	}
	// A thief's minion would not give up at a rejection.
	web1, web3 := s.Host("web1", site.WithSalt), s.Host("web3", site.WithSalt)
	s.Map("minion: {"+site.Masters(masters...)+", rejected_retry: True, acceptance_wait_time: 2}", web1, web3)
	s.Run(0, "apply")
	stolen := web3.MinionKey()
	pillar := func(m *testbed.Master) string {
		// With rejected_retry, a salt-call that is refused never ends.
		pid := web3.Run(`: >/run/pillar; salt-call --master "$1" pillar.ls </dev/null >/run/pillar 2>&1 & echo $!`, m.Addr)
		defer web3.Run(`kill "$1" 2>/dev/null || :`, pid)
		s.Eventually("salt-call has its answer", func() bool { return web3.Run(`grep -E 'swordfish|rejected' /run/pillar || :`) != "" })
		return web3.ReadFile("/run/pillar")
	}
	contains(t, "the pillar before", pillar(m2), "swordfish")

	m2.Run("ip rule add ipproto tcp sport 22 prohibit")
	s.Write(".ssh/config", "Host "+m2.Addr+"\nConnectTimeout 3\n")
	logins := web3.Logins()
	page.follow("A minion's key", 1, "revoked on "+m1.Addr+", but not everywhere", "master "+m2.Addr)
	m2.Run("ip rule del ipproto tcp sport 22 prohibit")
	s.Write(".ssh/config", "")
	if web3.Logins() != logins || m2.Key(testbed.Accepted, "web3") == "" {
		t.Error("revoke logged in to the host, or reached the master that was cut off")
	}
	s.Run(1, "status web1").Says(`"revoked_keys"`, "stolen from rack 4")
	s.Run(0, "apply web1").Says("has now rejected: web3")
	page.follow("A minion's key", 0, "1 unchanged", "0 disagreements")
	s.Rotated(1, masters...)

	for _, m := range masters {
		m.Run("salt-key -y -A || :")
		s.Eventually("a job for all reaches web1", func() bool {
			_, _ = m.Try(`salt -t 2 '*' file.touch "/run/job-from-$1"`, m.Name)
			return web1.Exists("/run/job-from-" + m.Name)
		})
		if keys := m.Keys(); web3.Exists("/run/job-from-"+m.Name) || len(keys.Accepted) != 1 || len(keys.Rejected) != 1 {
			t.Errorf("web3 ran a job from %s, or that holds %+v", m.Name, keys)
		}
	}
	if out := pillar(m2); strings.Contains(out, "swordfish") || !strings.Contains(out, "rejected") || len(web3.MinionPIDs()) == 0 {
		t.Errorf("web3 still gets its pillar, or its minion is not running:\n%s", out)
	}
	untouched := s.Untouched(web3)
	s.Run(1, "apply --repair").Has("web3", "failed rejected").Has("web1", "unchanged").Says("revoked by ", "stolen from rack 4")
	untouched()

	m1.PutKey(testbed.Accepted, "old-db1", testbed.NewKeyPair().Public)
	page.follow("An id that has left the map", 0, "Changed: old-db1")
	page.follow("Bringing the host back", 0, "Changed: web3", "(stolen from rack 4)")
	if m2.AwaitPing("web3"); web3.MinionKey() == stolen || m2.Key(testbed.Rejected, "old-db1") == "" {
		t.Error("web3 kept its key, or old-db1 is not rejected")
	}

	// The thief comes back under another id.
	m1.PutKey(testbed.Pending, "intruder", stolen)
	s.Run(2, "status --detailed-exitcode").Says(`"state": "pending"`, "stolen from rack 4")
	check := func() string { return s.Shell("saltstrap keys list -m map.yml --check; echo exit=$?") }
	contains(t, "keys list", check(), "intruder", "revoked")
	m1.Run("salt-key -y -A")
	m2.PutKey(testbed.Accepted, "intruder", stolen)
	contains(t, "keys list", check(), "0 disagreements", "revoked", "exit=2")
	if report := s.Run(1, "status"); len(report.Orphans) > 0 || len(report.RevokedKeys) != 1 ||
		!report.RevokedKeys[0].Accepted() || len(report.RevokedKeys[0].Masters) != 2 {
		t.Errorf("the orphans are %v, and the revoked keys %v", report.Orphans, report.RevokedKeys)
	}
	contains(t, "status", s.Shell("saltstrap status -m map.yml || :"), "A revoked key is accepted: intruder")
	s.Shell("saltstrap revoke -m map.yml --id intruder --yes")

	if page.ran["A master's key"] = true; testbed.Long {
		page.follow("A master's key", 0, "Status: 2 healthy")
	}
}
