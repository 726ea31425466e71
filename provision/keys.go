package provision

import (
	"context"
	"maps"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/registry"
	"saltstrap/provision/internal/keysync"
)

// KeyTable is every id on every master.
type KeyTable struct {
	// Masters has one entry for each machine, or for each cluster.
	Masters []MasterReport `json:"masters"`
	// Keys is sorted by ID.
	Keys []KeyRow `json:"keys"`
}

// KeyRow is one id across the masters.
type KeyRow struct {
	ID    string    `json:"id"`
	Files []KeyFile `json:"files"`
	// Record is nil when the id is in no registry.
	Record *KeyRecord `json:"registry,omitempty"`
	// Disagree means that the masters, or they and the registry, do not trust the same key.
	Disagree bool `json:"disagree"`
	// Unmapped means that there is a map and the id is not in it.
	Unmapped bool `json:"unmapped"`
	// SameKeyAs is another id under which one of its keys is accepted.
	SameKeyAs string `json:"same_key_as,omitempty"`
}

// KeyFile is a key that one master holds as "accepted", "pending", "rejected" or "denied".
type KeyFile struct {
	Master      string `json:"master"`
	State       string `json:"state"`
	Fingerprint string `json:"fingerprint"`
}

// KeyRecord is a key that the registry holds as "accepted" or "revoked".
type KeyRecord struct {
	State       string   `json:"state"`
	Fingerprint string   `json:"fingerprint"`
	Masters     []string `json:"masters"`
}

// ListKeys compares the masters at the given addresses or, given none, those of the
// fleet. It pings nothing. A master that cannot be read has an Error in the table.
func (r *Run) ListKeys(ctx context.Context, addresses []string) (KeyTable, error) {
	records, err := r.keyRecords(ctx)
	if err != nil {
		return KeyTable{}, err
	}
	table := KeyTable{Masters: []MasterReport{}, Keys: []KeyRow{}}
	var (
		read     []*keyStore
		holdings []keysync.Holding
	)
	for _, store := range r.readKeyStores(ctx, r.keyAddresses(addresses)) {
		table.Masters = append(table.Masters, MasterReport{Master: store.name(), Error: fault.Report(store.err)})
		if store.err == nil {
			read, holdings = append(read, store), append(holdings, store.Holding)
		}
	}
	for _, found := range r.keyLayout().Compare(holdings, records) {
		row := KeyRow{ID: found.ID, Files: []KeyFile{}, Disagree: found.Disagree, Unmapped: found.Unmapped, SameKeyAs: found.Twin}
		for _, store := range read {
			for _, file := range store.Keys[row.ID].Files() {
				row.Files = append(row.Files, KeyFile{store.name(), string(file.State), file.Key.Fingerprint()})
			}
		}
		if record, ok := records[row.ID]; ok {
			row.Record = &KeyRecord{string(record.State), record.PublicKey.Fingerprint(), record.Masters}
		}
		table.Keys = append(table.Keys, row)
	}
	return table, nil
}

// keyRecords is nil without a registry.
func (r *Run) keyRecords(ctx context.Context) (map[string]registry.Record, error) {
	store, err := r.registry(ctx)
	if store == nil || err != nil {
		return nil, err
	}
	return registry.ByID(ctx, store)
}

// keyAddresses prefers the hosts' masters to saltstrap.masters, which may name some that were left behind.
func (r *Run) keyAddresses(given []string) []string {
	if len(given) > 0 {
		return given
	}
	var addresses []string
	for _, host := range r.fleet.Hosts {
		addresses = append(addresses, host.Masters...)
	}
	if len(addresses) == 0 {
		addresses = slices.Collect(maps.Keys(r.fleet.Masters))
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (r *Run) keyLayout() keysync.Layout {
	masters := make(map[string][]string, len(r.fleet.Hosts))
	for _, host := range r.fleet.Hosts {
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

func (s *keyStore) isReachedBy(m machine) bool {
	if slices.Contains(s.machines, m.name) {
		return true
	}
	return s.err == nil && m.err == nil && s.master.Info().SharesKeysWith(m.Info())
}

// readKeyStores reads each store behind the addresses once, all at the same time.
func (r *Run) readKeyStores(ctx context.Context, addresses []string) []*keyStore {
	behind := inParallel(addresses, func(address string) []machine { return r.machines(ctx, address) })
	var stores []*keyStore
	for i, address := range addresses {
		for _, m := range behind[i] {
			at := slices.IndexFunc(stores, func(s *keyStore) bool { return s.isReachedBy(m) })
			if at < 0 {
				at, stores = len(stores), append(stores, &keyStore{master: m.Master, err: m.err})
			}
			store := stores[at]
			store.machines, store.Addresses = append(store.machines, m.name), append(store.Addresses, address)
			// Of a cluster's peers, only one that runs can ping.
			if store.err == nil && m.err == nil && store.master.Info().Stopped {
				store.master = m.Master
			}
		}
	}
	return inParallel(stores, func(store *keyStore) *keyStore {
		if store.err == nil {
			keys, err := store.master.Keys(ctx)
			store.Keys, store.err = keys, masterError(store.name(), err)
		}
		return store
	})
}
