package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
)

func (m *Machine) snapshot(ctx context.Context) error {
	if m.Err != nil {
		return m.Err
	}
	m.snapshotOnce.Do(func() {
		keys, err := m.Keys(ctx)
		m.keys, m.snapshotErr, m.holders = keys, Blame(m.Name, err), map[pki.PublicKey][]string{}
		for id, entry := range keys {
			if entry.Accepted != "" {
				m.holders[entry.Accepted] = append(m.holders[entry.Accepted], id)
			}
		}
	})
	return m.snapshotErr
}

// View reports what the machines behind the addresses hold for an id and a key. With
// fresh it reads them again; otherwise it answers from the run's snapshot.
func (p *Pool) View(ctx context.Context, addresses []string, id string, key pki.PublicKey, fresh bool) []model.MasterView {
	return slices.Concat(parallel.Map(addresses, func(address string) []model.MasterView {
		return parallel.Map(p.Behind(ctx, address), func(m *Machine) model.MasterView {
			view := model.MasterView{Address: address, Name: m.Name, Down: m.snapshot(ctx)}
			if view.Down != nil {
				return view
			}
			view.Info, view.Entry = m.Info(), m.keys[id]
			if others := slices.DeleteFunc(slices.Clone(m.holders[key]), func(holder string) bool { return holder == id }); len(others) > 0 {
				view.SharedWith = slices.Min(others)
			}
			if fresh {
				entry, err := m.Read(ctx, id)
				view.Entry, view.Down = entry, Blame(m.Name, err)
			}
			return view
		})
	})...)
}

// Read reads what one machine holds for an id.
func (p *Pool) Read(ctx context.Context, name, id string) (pki.Entry, error) {
	entry, err := p.get(name).Read(ctx, id)
	return entry, Blame(name, err)
}

// Accepted lists the ids that any machine behind the addresses accepts.
func (p *Pool) Accepted(ctx context.Context, addresses []string) ([]string, error) {
	var ids []string
	for _, address := range addresses {
		for _, m := range p.Behind(ctx, address) {
			if err := m.snapshot(ctx); err != nil {
				return nil, err
			}
			ids = append(ids, slices.Concat(slices.Collect(maps.Values(m.holders))...)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), nil
}

// Write makes the id's files as given, on each machine that still holds what is expected of it.
// guard is as in master.Change.
func (p *Pool) Write(ctx context.Context, id string, expect map[string]pki.Entry, to pki.Entry, guard func(context.Context) error) error {
	return cmp.Or(parallel.Map(slices.Sorted(maps.Keys(expect)), func(name string) error {
		return Blame(name, p.get(name).swap(ctx, master.Change{ID: id, From: expect[name], To: to, Guard: guard}))
	})...)
}

// swap applies one change. Pending and denied files come and go as minions sign in, so
// only a change to the accepted or rejected file makes it fail.
func (m *Machine) swap(ctx context.Context, change master.Change) error {
	if change.From.Accepted != "" && change.From.Accepted != change.To.Accepted {
		m.mu.Lock()
		m.revoked = true
		m.mu.Unlock()
	}
	for attempt := 1; ; attempt++ {
		err := m.Write(ctx, change)[0]
		if !fault.Is(err, fault.MasterChanged) || attempt == 4 {
			return err
		}
		now, readErr := m.Read(ctx, change.ID)
		expected := func(found, from, to pki.PublicKey) bool { return found == from || found == to }
		if readErr != nil || !expected(now.Accepted, change.From.Accepted, change.To.Accepted) || !expected(now.Rejected, change.From.Rejected, change.To.Rejected) {
			return cmp.Or(readErr, err)
		}
		change.From = now
	}
}
