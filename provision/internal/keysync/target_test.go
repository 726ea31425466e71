package keysync

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

// spy records what a sync asks of a master.
type spy struct {
	master.Master
	// answersAt is the ping, counted from 1, that each id answers.
	answersAt map[string]int
	pingErr   error

	mu        sync.Mutex
	pings     map[string]int
	writes    [][]string
	rotations int
}

func (s *spy) Info() model.MasterFacts { return model.MasterFacts{} }

func (s *spy) Written(context.Context, ...string) (map[string]time.Time, error) {
	return map[string]time.Time{"older": time.Unix(1, 0), "slow": time.Unix(1, 0), "newer": time.Unix(3, 0)}, nil
}

func (s *spy) Ping(_ context.Context, id string) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pings[id]++
	return s.pings[id] == s.answersAt[id], s.pingErr
}

func (s *spy) Write(_ context.Context, changes ...master.Change) []error {
	var ids []string
	for _, change := range changes {
		ids = append(ids, change.ID)
	}
	s.writes = append(s.writes, ids)
	return make([]error, len(changes))
}

func (s *spy) RotateAES(context.Context) (bool, error) {
	s.rotations++
	return true, nil
}

func checked(t *testing.T, m *spy) *Target {
	t.Helper()
	m.pings = map[string]int{}
	target := &Target{Master: m, Items: []Item{{ID: "added", Action: Add, To: entry{Accepted: k}}}}
	old := entry{Accepted: j}
	for _, id := range []string{"older", "newer", "undated", "slow"} {
		target.Items = append(target.Items, Item{ID: id, Action: Replace, From: old, To: entry{Accepted: k}, NeedsAge: true,
			NeedsSilence: true})
	}
	target.Items = append(target.Items, Item{ID: "pruned", Action: Prune, From: old, NeedsSilence: true})
	at := model.KeyRecord{Since: time.Unix(2, 0)}
	target.SourceDates = RecordDates(map[string]model.KeyRecord{"older": at, "newer": at, "slow": at, "undated": at})
	target.Check(t.Context())
	return target
}

func wantItems(t *testing.T, target *Target, want ...string) {
	t.Helper()
	var got []string
	for _, item := range target.Items {
		got = append(got, describe(item))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestOnlyTheOlderKeyIsPinged(t *testing.T) {
	m := &spy{answersAt: map[string]int{"slow": 2}}
	wantItems(t, checked(t, m), "add", "replace", "refuse key-newer", "refuse key-contested", "refuse minion-answers", "prune")
	if m.pings["newer"]+m.pings["undated"]+m.pings["added"] > 0 {
		t.Errorf("pinged %v", m.pings)
	}
}

func TestAFailedPingIsNotSilence(t *testing.T) {
	wantItems(t, checked(t, &spy{pingErr: errors.New("broken")}),
		"add", "refuse unexpected", "refuse key-newer", "refuse key-contested", "refuse unexpected", "refuse unexpected")
	wantItems(t, checked(t, &spy{pingErr: master.ErrStopped}),
		"add", "refuse master-stopped", "refuse key-newer", "refuse key-contested", "refuse master-stopped", "prune")
}

func TestWriteSendsWhatWasConfirmedAtOnceAndRotatesOnce(t *testing.T) {
	m := &spy{}
	target := checked(t, m)
	target.Write(t.Context(), func(item Item) bool { return item.ID != "slow" })
	wantItems(t, target, "add", "replace", "refuse key-newer", "refuse key-contested", "refuse master-changed", "prune")
	if len(m.writes) != 1 || !slices.Equal(m.writes[0], []string{"pruned", "added", "older"}) || m.rotations != 1 {
		t.Errorf("wrote %q and rotated %d times", m.writes, m.rotations)
	}

	m = &spy{}
	checked(t, m).Write(t.Context(), func(item Item) bool { return item.Action == Add })
	if m.rotations != 0 {
		t.Error("adding a key rotated the AES key")
	}
}
