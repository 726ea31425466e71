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

// fewHosts is the most for which asking about each costs less than reading all keys of a big master.
const fewHosts = 100

// Expect says how many hosts the run will ask about. Call it before they do.
func (p *Pool) Expect(hosts int) { p.few = hosts <= fewHosts }

func (m *Machine) snapshot(ctx context.Context) error {
	if m.Err != nil {
		return m.Err
	}
	m.snapshotOnce.Do(func() {
		keys, err := m.Keys(ctx)
		m.keys, m.snapshotErr, m.holders = keys, Blame(m.Name, err), pki.Holders(keys)
	})
	return m.snapshotErr
}

// View reports what the machines behind the addresses hold for an id and a key. Without
// fresh, the id's entry may be as old as the run; who else has the key always may.
// With no id it only gets the machines ready.
func (p *Pool) View(ctx context.Context, addresses []string, id string, key pki.PublicKey, fresh bool) []model.MasterView {
	return slices.Concat(parallel.Map(addresses, func(address string) []model.MasterView {
		return parallel.Map(p.Behind(ctx, address), func(m *Machine) model.MasterView {
			view := model.MasterView{Address: address, Name: m.Name, Down: m.Err}
			if view.Down != nil {
				return view
			}
			var holders []string
			searches := p.few && m.Info().ReadsKeysSingly()
			if searches {
				holders, view.Down = m.search(ctx, key)
			} else if view.Down = m.snapshot(ctx); view.Down == nil {
				view.Entry, holders = m.keys[id], m.holders[key]
			}
			if view.Down != nil {
				return view
			}
			view.Info = m.Info()
			if i := slices.IndexFunc(holders, func(holder string) bool { return holder != id }); i >= 0 {
				view.SharedWith = holders[i]
			}
			if id != "" && (fresh || searches) {
				entry, err := m.Read(ctx, id)
				view.Entry, view.Down = entry, Blame(m.Name, err)
			}
			return view
		})
	})...)
}

// search asks once a run who has a key, since the master goes through all its keys for that.
func (m *Machine) search(ctx context.Context, key pki.PublicKey) ([]string, error) {
	m.mu.Lock()
	holders, known := m.searched[key]
	m.mu.Unlock()
	if known || key == "" {
		return holders, nil
	}
	holders, err := m.Holders(ctx, key)
	if err == nil {
		m.mu.Lock()
		m.searched[key] = holders
		m.mu.Unlock()
	}
	return holders, Blame(m.Name, err)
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
		return Blame(name, p.get(name).swap(ctx, master.Change{ID: id, From: expect[name], To: to, By: p.By, Final: p.Final, Guard: guard}))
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
