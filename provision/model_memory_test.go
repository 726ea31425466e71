package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/actor"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// loss is the model's own note that a master was rid of a key on purpose. The product never sees it.
type loss struct {
	// by is nil for a deletion by hand.
	by     *modelWorld
	banned bool
	// cleaned is set for a destroy that has the host at hand.
	cleaned bool
	// at is the number of runs that had begun.
	at int
}

var processRun = actor.For("").Run

// ownRun gives each modelled run an identifier of its own, as each process has.
func (w *modelWorld) ownRun(text string) string {
	return strings.ReplaceAll(text, processRun, fmt.Sprint("run", w.number))
}

func (l masterLink) log(lines ...master.HistoryLine) {
	for _, line := range lines {
		if line.Time.IsZero() {
			line.Time = time.Now().UTC().Truncate(time.Second)
		}
		if line.Run, line.Lifts = l.w.ownRun(line.Run), l.w.ownRun(line.Lifts); !l.m.noPreseed {
			l.m.history = append(l.m.history, line)
		}
	}
}

func (m *modelMaster) bans() (bans []model.Revocation) {
	for _, line := range m.history {
		if line.Act == master.Revoke && line.Cause == model.Banned {
			bans = append(bans, line.Revocation(model.Banned))
		}
	}
	return bans
}

func (m *modelMaster) recall(fingerprints []string) map[string]model.KeyMemory {
	memories := map[string]model.KeyMemory{}
	for _, line := range m.history {
		for _, fingerprint := range []string{line.Old, line.New} {
			if _, done := memories[fingerprint]; fingerprint != "" && !done &&
				(fingerprints == nil || slices.Contains(fingerprints, fingerprint)) {
				memories[fingerprint] = master.Remember(fingerprint, m.history)
			}
		}
	}
	return memories
}

func (l masterLink) Recall(_ context.Context, fingerprints ...string) (memories map[string]model.KeyMemory, err error) {
	err = l.w.doNow(nil, l.address+" recall", func() { memories = l.m.recall(append([]string{}, fingerprints...)) })
	return memories, err
}

func (l masterLink) RecallAll(context.Context) (memories map[string]model.KeyMemory, err error) {
	err = l.w.doNow(nil, l.address+" recall all", func() { memories = l.m.recall(nil) })
	return memories, err
}

func (l masterLink) History(context.Context) (lines []master.HistoryLine, unreadable int, err error) {
	err = l.w.doNow(nil, l.address+" history", func() { lines = slices.Clone(l.m.history) })
	return lines, 0, err
}

func (masterLink) Written(context.Context, ...string) (map[string]time.Time, error) { return nil, nil }

func (masterLink) Placed(context.Context, ...string) (map[string]time.Time, error) { return nil, nil }

func (masterLink) CheckOwnKey(context.Context) (master.OwnKey, error) {
	return master.OwnKey{}, errors.ErrUnsupported
}

func (l masterLink) Append(_ context.Context, lines ...master.HistoryLine) error {
	if l.m.readOnly {
		return errReadOnly
	}
	return l.w.doNow(nil, l.address+" append", func() {
		for _, line := range lines {
			if line.Act == master.Restore && line.Inherited == "" {
				l.w.restored(line.ID, line.New)
			}
		}
		l.log(lines...)
	})
}

// restored forgets a loss if the run had the right to overrule it.
func (w *modelWorld) restored(id, fingerprint string) {
	for _, m := range w.masters {
		lost, ok := m.losses[fingerprint]
		if ok && !lost.banned && (w.command.opts.Repair || lost.by == w || lost.cleaned && w.hosts[id].private == "") {
			delete(m.losses, fingerprint)
		}
	}
}

func (m *modelMaster) lose(key pki.PublicKey, lost loss) {
	if m.losses == nil {
		m.losses = map[string]loss{}
	}
	// A master behind salt-api can remember nothing.
	if key != "" && !m.noPreseed && !m.losses[key.Fingerprint()].banned {
		m.losses[key.Fingerprint()] = lost
	}
}

// judge holds the rule that a revoked key is not accepted again, on a master that lost it or beside one.
func (l masterLink) judge(change master.Change) {
	w, gone := l.w, change.From.Accepted
	if change.Accepts() {
		for address, m := range w.masters {
			lost, ok := m.losses[change.To.Accepted.Fingerprint()]
			// Another master counts if the run could have asked it.
			asked := !m.down && lost.at < w.number && slices.Contains(w.mastersOf(change.ID), address)
			if ok && (m == l.m || asked) {
				w.violate("%s accepts a key of %s that %s had revoked", l.address, change.ID, address)
			}
		}
	}
	goal, inUse := w.command.goal, false
	for _, m := range w.masters {
		inUse = inUse || slices.ContainsFunc(pki.Holders(m.entries)[gone], func(id string) bool { return id != change.ID })
	}
	if gone != change.To.Accepted && (goal == Revoke || (goal == Destroy || goal == Rekey) && !inUse) {
		h := w.hosts[change.ID]
		l.m.lose(gone, loss{by: w, banned: goal == Revoke, cleaned: goal == Destroy && h != nil && !h.off, at: w.runs})
	}
}

// deleteByHand is salt-key -d.
func (f *modelFleet) deleteByHand(address, id string) {
	m := f.masters[address]
	key := m.entries[id].Accepted
	delete(m.entries, id)
	if m.recall(nil)[key.Fingerprint()].AcceptedAs != "" && len(pki.Holders(m.entries)[key]) == 0 {
		m.lose(key, loss{at: f.runs})
	}
}
