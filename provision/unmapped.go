package provision

import (
	"context"
	"maps"
	"slices"

	"saltstrap/mapfile"
	"saltstrap/provision/internal/keys"
)

// Unmapped returns the ids that the masters of these hosts accept, and that are neither in the map nor somebody else's.
// It passes over a master that cannot be read, which the plan reports by itself.
func (r *Run) Unmapped(ctx context.Context, hosts []mapfile.Host) []Orphan {
	renamed := map[string]bool{}
	for _, h := range r.hosts {
		renamed[h.Want.Host.RenamedFrom] = h.Result == Changed // The plan revokes that id.
	}
	accepting := map[string][]string{}
	for _, address := range keys.MastersOf(hosts) {
		ids, _ := r.shared.Masters.Accepted(ctx, []string{address})
		for _, id := range ids {
			if !r.shared.Claimed(id) && !renamed[id] {
				accepting[id] = append(accepting[id], address)
			}
		}
	}
	orphans := []Orphan{}
	for _, id := range slices.Sorted(maps.Keys(accepting)) {
		orphans = append(orphans, Orphan{ID: id, Masters: accepting[id]})
	}
	return orphans
}
