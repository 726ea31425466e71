// Package keys compares the keys that masters hold, and brings them into line.
package keys

import (
	"context"
	"maps"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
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
	// Revoked holds the revoked keys that are accepted or pending under the id.
	Revoked []RevokedKey `json:"revoked,omitempty"`
}

// Wrong reports whether the masters disagree on the id, or accept a revoked key for it.
func (r Row) Wrong() bool { return r.Disagree || slices.ContainsFunc(r.Revoked, RevokedKey.Accepted) }

// RevokedKey is a key that was revoked, and that masters hold as "accepted" or "pending" all the same.
type RevokedKey struct {
	ID          string    `json:"id"`
	State       pki.State `json:"state"`
	Fingerprint string    `json:"fingerprint"`
	Masters     []string  `json:"masters"`
	// Why completes the sentence "The key was ...".
	Why        string           `json:"why"`
	Revocation model.Revocation `json:"revocation"`
	// Superseded means that the id has another key by now, which a revoke of the id would ban as well.
	Superseded bool `json:"superseded,omitempty"`
}

// Accepted reports whether the key can sign in.
func (k RevokedKey) Accepted() bool { return k.State == pki.Accepted }

func revokedKeys(found keysync.Finding) (keys []RevokedKey) {
	for _, seen := range found.Revoked {
		why := seen.Revocation
		at := slices.IndexFunc(keys, func(k RevokedKey) bool { return k.State == seen.State && k.Fingerprint == why.Fingerprint })
		if at < 0 {
			at = len(keys)
			keys = append(keys, RevokedKey{ID: found.ID, State: seen.State, Fingerprint: why.Fingerprint, Why: why.String(),
				Revocation: why.Revocation, Superseded: seen.Superseded})
		}
		keys[at].Masters = append(keys[at].Masters, seen.Master)
	}
	return keys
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
	stores := recall(ctx, f.readKeyStores(ctx, f.Map.MasterAddresses(addresses)))
	for _, store := range stores {
		table.Masters = append(table.Masters, model.MasterReport{Master: store.Name, Error: fault.Report(store.err)})
	}
	read := holdings(stores)
	for _, found := range f.layout().Compare(read, records) {
		row := Row{
			ID: found.ID, Files: []File{}, Disagree: found.Disagree, Unmapped: found.Unmapped, SameKeyAs: found.Twin,
			Revoked: revokedKeys(found),
		}
		for _, m := range read {
			for _, file := range m.Keys[row.ID].Files() {
				row.Files = append(row.Files, File{m.Name, string(file.State), file.Key.Fingerprint()})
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

// named returns the addresses under saltstrap.masters.
func (f Fleet) named() []string { return slices.Sorted(maps.Keys(f.Map.Masters)) }

func (f Fleet) layout() keysync.Layout {
	masters, replaced := make(map[string][]string, len(f.Map.Hosts)), map[string][]string{}
	for _, host := range f.Map.Hosts {
		if masters[host.ID] = host.Masters; len(host.ReplacedMasters) > 0 {
			replaced[host.ID] = host.ReplacedMasters
		}
	}
	return keysync.NewLayout(masters).Replacing(replaced)
}
