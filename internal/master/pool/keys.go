package pool

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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
		m.keys, m.holders = keys, pki.Holders(keys)
		if err == nil && m.Info().KeepsHistory {
			var fingerprints []string
			for key := range m.holders {
				fingerprints = append(fingerprints, key.Fingerprint())
			}
			m.memories, err = m.Recall(ctx, fingerprints...)
		}
		m.snapshotErr = Blame(m.Name, err)
	})
	return m.snapshotErr
}

// DropSnapshots frees the keys that were read for the first looks. No look may be under way.
func (p *Pool) DropSnapshots() {
	for _, m := range p.Opened() {
		m.snapshotOnce, m.keys, m.holders, m.memories = sync.Once{}, nil, nil, nil
	}
}

// View reports what the machines behind the addresses hold for an id and a key. Without fresh,
// the id's entry and the memory of the key may be as old as the run; who else has the key always may.
// With no id it only gets the machines ready.
func (p *Pool) View(ctx context.Context, addresses []string, id string, key pki.PublicKey, fresh bool) []model.MasterView {
	return slices.Concat(parallel.Map(addresses, func(address string) []model.MasterView {
		return parallel.Map(p.Behind(ctx, address), func(m *Machine) model.MasterView {
			view, err := m.view(ctx, id, key, fresh, p.few)
			if err != nil {
				view = model.MasterView{Down: err}
			}
			view.Address, view.Name = address, m.Name
			return view
		})
	})...)
}

func (m *Machine) view(ctx context.Context, id string, key pki.PublicKey, fresh, few bool) (view model.MasterView, err error) {
	if m.Err != nil {
		return view, m.Err
	}
	view.Info = m.Info()
	var (
		reads   errgroup.Group
		holders []string
	)
	if few && view.Info.ReadsKeysSingly() {
		fresh = true
		reads.Go(func() (err error) {
			holders, err = m.search(ctx, key)
			return err
		})
	} else if err := m.snapshot(ctx); err != nil {
		return view, err
	} else {
		view.Entry, view.Memory, holders = m.keys[id], m.memories[key.Fingerprint()], m.holders[key]
	}
	if id != "" && fresh {
		reads.Go(func() (err error) {
			view.Entry, err = m.Read(ctx, id)
			return Blame(m.Name, err)
		})
	}
	// The snapshot has the memories of the accepted keys only.
	if key != "" && view.Info.KeepsHistory && (fresh || len(m.holders[key]) == 0) {
		reads.Go(func() error {
			memories, err := m.Recall(ctx, key.Fingerprint())
			view.Memory = memories[key.Fingerprint()]
			return Blame(m.Name, err)
		})
	}
	err = reads.Wait()
	if i := slices.IndexFunc(holders, func(holder string) bool { return holder != id }); i >= 0 {
		view.SharedWith = holders[i]
	}
	return view, err
}

// BanOn returns the ban for which a machine behind the addresses rejects the id, or nil.
// It reads no key unless a machine has banned that id at some time.
func (p *Pool) BanOn(ctx context.Context, addresses []string, id string) *model.Revocation {
	for _, address := range addresses {
		for _, m := range p.Behind(ctx, address) {
			if m.banned[id] {
				return model.BanOn(id, p.View(ctx, addresses, id, "", true))
			}
		}
	}
	return nil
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

// MayAccept asks afresh whether one machine accepts a key under any id. It is true if the machine cannot tell.
func (p *Pool) MayAccept(ctx context.Context, name string, key pki.PublicKey) bool {
	holders, err := p.get(name).Holders(ctx, key)
	return err != nil || len(holders) > 0
}

// PlacedBefore reports whether one machine is known to have had the id's accepted file, as it is now, since before a time.
func (p *Pool) PlacedBefore(ctx context.Context, name, id string, since time.Time) bool {
	placed, err := p.get(name).Placed(ctx, id)
	at, dated := placed[id]
	return err == nil && dated && at.Before(since)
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
