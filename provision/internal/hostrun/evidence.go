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

// keyPredatesMinion reports whether every master that is up has accepted the key on disk since before the minion started.
// A minion with another key would not have been let in, so a newer date on the key file means nothing.
// One master cannot vouch for another that pings, since a minion reads its key for each master apart.
func (h *Host) keyPredatesMinion(ctx context.Context, facts plan.Facts, started time.Time) bool {
	up := slices.DeleteFunc(slices.Clone(facts.Masters), func(m plan.Master) bool { return m.Down != nil })
	return len(up) > 0 && !slices.ContainsFunc(up, func(m plan.Master) bool {
		return m.Entry.Accepted != facts.Host.Key || !h.run.Masters.PlacedBefore(ctx, m.Name, h.ID(), started)
	})
}
