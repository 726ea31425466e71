package pool

import (
	"context"
	"maps"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/op"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
)

// Write makes the id's files as given, on each machine that still holds what is expected of it.
// change gives the ID, To, Made and Guard.
func (p *Pool) Write(ctx context.Context, change master.Change, expect op.Expected, causes op.Causes) error {
	return parallel.FirstError(parallel.Map(slices.Sorted(maps.Keys(expect)), func(name string) error {
		here := change
		here.From, here.By, here.Cause, here.Final = expect[name], p.By, causes.Of(expect[name].Accepted), p.Final
		return p.Change(ctx, name, here)
	}))
}

// Change applies one change on one machine. Pending and denied files come and go as minions
// sign in, so only a change to the accepted or rejected file makes it fail.
func (p *Pool) Change(ctx context.Context, name string, change master.Change) error {
	const attempts = 4
	m := p.get(name)
	if change.From.Accepted != "" && change.From.Accepted != change.To.Accepted {
		m.mu.Lock()
		m.revoked = true
		m.mu.Unlock()
	}
	expected := func(found, from, to pki.PublicKey) bool { return found == from || found == to }
	for attempt := 1; ; attempt++ {
		err := m.Write(ctx, change)[0]
		if !fault.Is(err, fault.MasterChanged) || attempt == attempts {
			return Blame(name, err)
		}
		now, readErr := m.Read(ctx, change.ID)
		if readErr != nil {
			return Blame(name, readErr)
		}
		if !expected(now.Accepted, change.From.Accepted, change.To.Accepted) ||
			!expected(now.Rejected, change.From.Rejected, change.To.Rejected) {
			return Blame(name, err)
		}
		change.From = now
	}
}

// Append adds lines to the history of each of the machines that keeps one.
func (p *Pool) Append(ctx context.Context, names []string, lines ...master.HistoryLine) error {
	return parallel.FirstError(parallel.Map(names, func(name string) error {
		if m := p.get(name); m.Info().KeepsHistory {
			return Blame(name, m.Append(ctx, lines...))
		}
		return nil
	}))
}
