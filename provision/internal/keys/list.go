// Package keys compares the keys that masters hold, and brings them into line.
package keys

import (
	"context"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/keysync"
)

// Fleet is the masters to work on, and what the operator's files say about them.
type Fleet struct {
	Map     *mapfile.Fleet
	Masters *pool.Pool
	// Registry returns nil when there is none.
	Registry func(context.Context) (registry.Store, error)
}

// Table is every id on every master.
type Table struct {
	// Masters has one entry for each machine, or for each cluster.
	Masters []model.MasterReport `json:"masters"`
	// Keys is sorted by ID.
	Keys []Row `json:"keys"`
}

// Row is one id across the masters.
type Row struct {
	ID    string `json:"id"`
	Files []File `json:"files"`
	// Record is nil when the id is in no registry.
	Record *Record `json:"registry,omitempty"`
	// Disagree means that the masters, or they and the registry, do not trust the same key.
	Disagree bool `json:"disagree"`
	// Unmapped means that there is a map and the id is not in it.
	Unmapped bool `json:"unmapped"`
	// SameKeyAs is another id under which one of its keys is accepted.
	SameKeyAs string `json:"same_key_as,omitempty"`
}

// File is a key that one master holds as "accepted", "pending", "rejected" or "denied".
type File struct {
	Master      string `json:"master"`
	State       string `json:"state"`
	Fingerprint string `json:"fingerprint"`
}

// Record is a key that the registry holds as "accepted" or "revoked".
type Record struct {
	State       string   `json:"state"`
	Fingerprint string   `json:"fingerprint"`
	Masters     []string `json:"masters"`
}

// List is provision.Run.ListKeys.
func (f Fleet) List(ctx context.Context, addresses []string) (Table, error) {
	records, err := f.records(ctx)
	if err != nil {
		return Table{}, err
	}
	table := Table{Masters: []model.MasterReport{}, Keys: []Row{}}
	var (
		read     []*keyStore
		holdings []keysync.Holding
	)
	for _, store := range f.readKeyStores(ctx, f.Map.MasterAddresses(addresses)) {
		table.Masters = append(table.Masters, model.MasterReport{Master: store.name(), Error: fault.Report(store.err)})
		if store.err == nil {
			read, holdings = append(read, store), append(holdings, store.Holding)
		}
	}
	for _, found := range f.layout().Compare(holdings, records) {
		row := Row{ID: found.ID, Files: []File{}, Disagree: found.Disagree, Unmapped: found.Unmapped, SameKeyAs: found.Twin}
		for _, store := range read {
			for _, file := range store.Keys[row.ID].Files() {
				row.Files = append(row.Files, File{store.name(), string(file.State), file.Key.Fingerprint()})
			}
		}
		if record, ok := records[row.ID]; ok {
			row.Record = &Record{string(record.State), record.PublicKey.Fingerprint(), record.Masters}
		}
		table.Keys = append(table.Keys, row)
	}
	return table, nil
}

// records is nil without a registry.
func (f Fleet) records(ctx context.Context) (map[string]model.KeyRecord, error) {
	store, err := f.Registry(ctx)
	if store == nil || err != nil {
		return nil, err
	}
	return registry.ByID(ctx, store)
}

func (f Fleet) layout() keysync.Layout {
	masters := make(map[string][]string, len(f.Map.Hosts))
	for _, host := range f.Map.Hosts {
		masters[host.ID] = host.Masters
	}
	return keysync.NewLayout(masters)
}

// keyStore is one set of key directories: a machine's, or those that a cluster shares.
type keyStore struct {
	keysync.Holding
	master master.Master
	// machines holds the names of all that lead to it.
	machines []string
	err      error
}

func (s *keyStore) name() string { return s.machines[0] }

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
				at, stores = len(stores), append(stores, &keyStore{master: m.Master, err: m.Err})
			}
			store := stores[at]
			store.machines, store.Addresses = append(store.machines, m.Name), append(store.Addresses, address)
			// Of a cluster's peers, only one that runs can ping.
			if store.err == nil && m.Err == nil && store.master.Info().Stopped {
				store.master = m.Master
			}
		}
	}
	return stores
}

// readKeyStores reads them, all at the same time.
func (f Fleet) readKeyStores(ctx context.Context, addresses []string) []*keyStore {
	return parallel.Map(f.keyStores(ctx, addresses), func(store *keyStore) *keyStore {
		if store.err == nil {
			keys, err := store.master.Keys(ctx)
			store.Keys, store.err = keys, pool.Blame(store.name(), err)
		}
		return store
	})
}
