package hostrun

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// sameMasters returns those of the former addresses that lead the host to a master that it keeps,
// as when the map goes from addresses to names.
func (h *Host) sameMasters(ctx context.Context, former []string) ([]string, error) {
	if len(former) == 0 {
		return nil, nil
	}
	var names []string
	for _, address := range slices.Concat(former, h.Want.Host.Masters) {
		name, _ := model.SplitMaster(address)
		if _, err := netip.ParseAddr(name); err != nil {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	resolved, err := h.machine.Resolve(ctx, names)
	return plan.SameMasters(former, h.Want.Host.Masters, resolved), err
}

// keyPredatesMinion reports whether every master has accepted the key on disk since before
// the minion started. A minion with another key would not have been let in, so a newer date on the key file means nothing.
func (h *Host) keyPredatesMinion(ctx context.Context, facts plan.Facts, started time.Time) bool {
	accepting := 0
	for _, view := range facts.Masters {
		if view.Down != nil || view.Entry.Accepted != facts.Host.Key {
			return false
		}
		for _, m := range h.run.Masters.Behind(ctx, view.Address) {
			if m.Name != view.Name {
				continue
			}
			placed, err := m.Placed(ctx, h.ID())
			if at, dated := placed[h.ID()]; err != nil || !dated || !at.Before(started) {
				return false
			}
			accepting++
		}
	}
	return accepting > 0
}
