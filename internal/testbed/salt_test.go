package testbed_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
)

// saltstrap's order of steps rests on these facts, and other tests on EverDenied noticing them.
func TestWhenSaltDeniesAKey(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	m := bed.Master("m1")
	pinged, started := bed.Minion("pinged", []*testbed.Master{m}), bed.Host("started", testbed.SaltInstalled("salt-minion"))
	other := testbed.NewKeyPair().Public
	wantDenied := func(h *testbed.Host) {
		t.Helper()
		bed.Eventually(h.Name+" is refused and has exited", func() bool {
			return strings.Contains(h.MinionLog(), "The Salt Master has rejected this minion's public key") && h.MinionPIDs() == nil
		})
		want(t, "denied key", strings.TrimSpace(m.Key(testbed.Denied, h.Name)), strings.TrimSpace(h.MinionKey()))
		want(t, "accepted key", m.Key(testbed.Accepted, h.Name), other)
	}

	m.PutKey(testbed.Accepted, "pinged", other)
	m.PutKey(testbed.Accepted, "started", other)
	started.InstallMinion(m)
	started.StartMinion()
	wantDenied(started)
	want(t, "denied before the ping", fmt.Sprint(m.EverDenied()), "[started]")

	want(t, "answer", m.Ping("pinged"), false)
	wantDenied(pinged)

	m.Run("salt-key -y -d started")
	want(t, "rotations", m.Rotations(), 1)
	want(t, "ever denied", fmt.Sprint(m.EverDenied()), "[pinged started]")
}
