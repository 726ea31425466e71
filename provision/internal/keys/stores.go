package keys

import (
	"context"
	"maps"
	"slices"

	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/keysync"
)

// keyStore is one set of key directories: a machine's, or those that a cluster shares.
type keyStore struct {
	keysync.Holding
	master master.Master
	// machines holds the names of all that lead to it, and reachedBy that of master.
	machines  []string
	reachedBy string
	err       error
	// former marks a master that the hosts in question do not have, though they may have had it.
	former bool
}

func (s *keyStore) isReachedBy(m *pool.Machine) bool {
	if slices.Contains(s.machines, m.Name) {
		return true
	}
	return s.err == nil && m.Err == nil && s.master.Info().SharesKeysWith(m.Info())
}

// keyStores finds each store behind the addresses once.
func (f Fleet) keyStores(ctx context.Context, addresses []string) []*keyStore {
	behind := parallel.Map(addresses, func(address string) []*pool.Machine { return f.Masters.Behind(ctx, address) })
	var stores []*keyStore
	for i, address := range addresses {
		for _, m := range behind[i] {
			at := slices.IndexFunc(stores, func(s *keyStore) bool { return s.isReachedBy(m) })
			if at < 0 {
				at, stores = len(stores), append(stores, &keyStore{Holding: keysync.Holding{Name: m.Name}, err: m.Err})
			}
			store := stores[at]
			store.machines, store.Addresses = append(store.machines, m.Name), append(store.Addresses, address)
			// Of a cluster's peers, only one that runs can ping.
			if store.err == nil && m.Err == nil && (store.master == nil || store.Info.Stopped) {
				store.master, store.reachedBy, store.Info = m.Master, m.Name, m.Info()
			}
		}
	}
	return stores
}

// eachStore reads from all that have not failed yet, at the same time.
func eachStore(stores []*keyStore, read func(*keyStore) error) []*keyStore {
	return parallel.Map(stores, func(store *keyStore) *keyStore {
		if store.err == nil {
			store.err = pool.Blame(store.Name, read(store))
		}
		return store
	})
}

// readKeyStores reads their keys.
func (f Fleet) readKeyStores(ctx context.Context, addresses []string) []*keyStore {
	return eachStore(f.keyStores(ctx, addresses), func(store *keyStore) (err error) {
		store.Keys, err = store.master.Keys(ctx)
		return err
	})
}

// recall asks each store what it remembers of the keys that any of them accepts, or holds as pending.
func recall(ctx context.Context, stores []*keyStore) []*keyStore {
	var keys []keysync.Keys
	for _, store := range stores {
		keys = append(keys, store.Keys)
	}
	fingerprints := keysync.Fingerprints(keys...)
	return eachStore(stores, func(store *keyStore) (err error) {
		if store.Info.KeepsHistory {
			store.Memories, err = store.recall(ctx, fingerprints)
		}
		return err
	})
}

// recall needs to hear of an acceptance only for a key that is not accepted now, which was then deleted by hand.
func (s *keyStore) recall(ctx context.Context, fingerprints map[pki.PublicKey]string) (map[string]model.KeyMemory, error) {
	recaller, able := s.master.(master.LossRecaller)
	if !able {
		return s.master.Recall(ctx, slices.Collect(maps.Values(fingerprints))...)
	}
	others := maps.Clone(fingerprints)
	var accepted []string
	for _, entry := range s.Keys {
		if fingerprint, found := others[entry.Accepted]; found {
			accepted = append(accepted, fingerprint)
			delete(others, entry.Accepted)
		}
	}
	memories, err := recaller.RecallLost(ctx, accepted)
	if err != nil {
		return nil, err
	}
	ofOthers, err := s.master.Recall(ctx, slices.Collect(maps.Values(others))...)
	maps.Copy(memories, ofOthers)
	return memories, err
}

// holdings leaves out the stores that could not be read.
func holdings(stores []*keyStore) (read []keysync.Holding) {
	for _, store := range stores {
		if store.err == nil {
			read = append(read, store.Holding)
		}
	}
	return read
}
