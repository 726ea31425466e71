package keys

import (
	"context"
	"maps"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/keysync"
)

func (f Fleet) orphans(stores []*keyStore) []Orphan {
	mapped, foreign := make(map[string]bool, len(f.Map.Hosts)), f.Map.Foreign()
	for _, host := range f.Map.Hosts {
		mapped[host.ID] = true
	}
	accepting := map[string][]string{}
	for _, store := range stores {
		for id, entry := range store.Keys {
			if store.err == nil && entry.Trusted() != "" && !mapped[id] && !foreign(id) {
				accepting[id] = append(accepting[id], store.Name)
			}
		}
	}
	orphans := []Orphan{}
	for _, id := range slices.Sorted(maps.Keys(accepting)) {
		orphans = append(orphans, Orphan{id, accepting[id]})
	}
	return orphans
}

// Prune says which orphans to delete.
type Prune struct {
	// Masters holds the addresses to use if the map has no hosts. Empty means those under saltstrap.masters.
	Masters []string
	// Force allows an empty map and a mass deletion.
	Force bool
	// AllowDown goes on without the masters that cannot be reached.
	AllowDown bool
}

// ToPrune returns each orphan as a host whose masters are those that hold any key for it.
func (f Fleet) ToPrune(ctx context.Context, job Prune) ([]mapfile.Host, error) {
	addresses := MastersOf(f.Map.Hosts)
	if len(f.Map.Hosts) == 0 {
		if !job.Force {
			return nil, fault.New(fault.EmptyMap, "the map has no hosts, so every accepted key would be an orphan").
				WithHint("check the map; if all keys are to go, use --force")
		}
		addresses = f.Map.MasterAddresses(job.Masters)
	}
	if len(addresses) == 0 {
		return nil, fault.New(fault.BadUsage, "no host that is in use names a master").
			WithHint("lift a hold, or with an empty map add --master ADDRESS")
	}
	stores := f.readKeyStores(ctx, addresses)
	read := slices.DeleteFunc(slices.Clone(stores), func(s *keyStore) bool { return s.err != nil })
	for _, store := range stores {
		tolerated := job.AllowDown && len(read) > 0 && fault.Is(store.err, fault.MasterUnreachable)
		if store.err != nil && !tolerated {
			return nil, store.err
		}
	}
	orphans := f.orphans(read)
	hosts := make([]mapfile.Host, len(orphans))
	for _, store := range read {
		lost := 0
		for i, orphan := range orphans {
			entry, held := store.Keys[orphan.ID]
			if hosts[i].ID = orphan.ID; held {
				hosts[i].Masters = slices.Compact(slices.Sorted(slices.Values(slices.Concat(hosts[i].Masters, store.Addresses))))
			}
			if entry.Trusted() != "" {
				lost++
			}
		}
		if held := len(keysync.TrustedKeys(store.Keys)); !job.Force && keysync.IsMassDeletion(lost, held) {
			return nil, fault.New(fault.MassDeletion, "master %s: %d of its %d keys are orphans", store.Name, lost, held).
				WithHint("check that the run has all your maps, and that saltstrap.unmanaged lists the ids that are somebody else's; " +
					"see the list with --force --dry-run, then use --force")
		}
	}
	return hosts, nil
}
