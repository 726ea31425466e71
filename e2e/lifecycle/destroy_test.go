package lifecycle_test

import (
	"reflect"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// wantRetired wants a host to hold no key or configuration of ours, and to run no minion.
func wantRetired(t *testing.T, h *testbed.Host) {
	t.Helper()
	left := h.Run(`find /etc/salt/pki/minion /etc/salt/minion.d/saltstrap* /etc/systemd/system/*/salt-minion* ! -type d 2>/dev/null || true`)
	if pids := h.MinionPIDs(); left != "" || pids != nil {
		t.Errorf("%s still runs %v and has:\n%s", h.Name, pids, left)
	}
}

func TestDestroy(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1", "m2")
	plain, kept, halted, spared := s.Host(
		"plain",
	), s.Host(
		"kept",
		site.WithSalt,
	), s.Host(
		"halted",
		site.WithSalt,
	), s.Host(
		"spared",
		site.WithSalt,
	)
	on := site.On(masters...)
	s.MapOf(site.Entry(plain, on), site.Entry(spared, on),
		site.Entry(kept, on+", remove_config_on_destroy: false"), site.Entry(halted, on+", shutdown_on_destroy: true"))
	s.Run(0, "apply")
	for _, state := range []testbed.KeyState{testbed.Pending, testbed.Rejected, testbed.Denied} {
		masters[1].PutKey(state, "plain", testbed.NewKeyPair().Public)
	}
	key, untouched := kept.MinionKey(), s.Untouched(spared)

	s.Run(0, "destroy plain kept halted").Has("plain", "changed stop disable revoke clean retire").
		Has("kept", "changed stop disable check-id revoke retire").Has("halted", "changed stop disable check-id revoke clean shutdown")
	s.Eventually("the host has shut down", func() bool { return !halted.Up() })
	for _, h := range []*testbed.Host{plain, kept, halted} {
		h.Reboot()
	}
	s.Rotated(1, masters...)
	// This ping makes every minion that still runs sign in again.
	s.Serves(masters, spared)
	untouched()
	wantRetired(t, plain)
	wantRetired(t, halted)
	if kept.MinionKey() != key || !kept.Exists(site.DropIn) || kept.MinionPIDs() != nil {
		t.Error("remove_config_on_destroy: false must keep the files, and still stop the minion")
	}

	untouched = s.Untouched(plain, kept, halted)
	s.Run(0, "destroy plain kept halted").Has("plain", "unchanged").Has("kept", "unchanged").Has("halted", "unchanged")
	untouched()

	s.Run(0, "destroy --purge plain").Has("plain", "changed purge retire")
	if left := plain.Run(`{ ls -d /var/lib/saltstrap /usr/bin/salt-*; dpkg -l 'salt-*' | grep '^[ir]'; } 2>/dev/null || true`); left != "" {
		t.Errorf("after --purge the host has:\n%s", left)
	}
	s.Run(0, "destroy --purge plain").Has("plain", "unchanged")
	s.Rotated(1, masters...)

	s.Run(0, "apply plain kept").Has("plain", site.Enrolled).Has("kept", "changed block new-key register start ping")
	s.Serves(masters, plain, kept, spared)
	if kept.MinionKey() == key {
		t.Error("a revoked key came back into use")
	}
}

func TestDestroyWithoutTheHost(t *testing.T) {
	s := site.NewStandIn(t)
	masters := s.Masters("m1")
	m, dead, walled, other := masters[0], s.Host("dead"), s.Host("walled"), s.Host("other")
	s.Enrol(masters, dead, walled, other)
	dead.Stop()
	walled.Service("ssh", "stop")
	m.PutKey(testbed.Accepted, "moved", testbed.NewKeyPair().Public)
	m.PutKey(testbed.Accepted, "forgotten", testbed.NewKeyPair().Public)
	m.PutKey(testbed.Denied, "forgotten", testbed.NewKeyPair().Public)
	// The address that the map has for "moved" now belongs to "other".
	on := site.On(m)
	s.MapOf(site.Entry(dead, on), site.Entry(walled, on), strings.Replace(site.Entry(other, on), "other", "moved", 1))
	untouched := s.Untouched(other)
	wantKeys := func(want testbed.Keys) {
		t.Helper()
		if got := m.Keys(); !reflect.DeepEqual(got, want) || m.EverDenied() != nil {
			t.Errorf("the master holds %+v and has denied %v; want %+v", got, m.EverDenied(), want)
		}
	}

	const revoked = "changed check-id revoke"
	s.Run(0, "destroy --all").Has("dead", revoked).Has("walled", revoked).Has("moved", revoked).
		Says("the host was not cleaned", "left as rejected", "in use as the minion other")
	s.Rotated(1, m)
	m.AwaitPing("other")
	s.Eventually("the rejected minion has exited", func() bool { return walled.MinionPIDs() == nil })
	wantKeys(testbed.Keys{Accepted: []string{"forgotten", "other"}, Rejected: []string{"walled"}, Denied: []string{"forgotten"}})
	s.Run(0, "destroy walled moved").Has("walled", "unchanged").Has("moved", "unchanged").Says("destroy --force")

	s.Run(0, "destroy --force walled").Has("walled", "changed revoke")
	s.Run(0, "destroy --id forgotten --master "+m.Addr).Has("forgotten", revoked)
	s.Run(0, "destroy --id forgotten --master "+m.Addr).Has("forgotten", "unchanged")
	wantKeys(testbed.Keys{Accepted: []string{"other"}})
	untouched()
}
