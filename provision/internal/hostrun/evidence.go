package hostrun

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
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

// minionHoldsKey reports whether the running minion has the key on disk, though that file is newer than the process.
// A master that has accepted the key since before the minion started has let it in with no other. So its ping is
// harmless, and the answer settles the matter for the masters that cannot vouch.
func (h *Host) minionHoldsKey(ctx context.Context, facts plan.Facts, started time.Time) bool {
	var vouching []string
	for _, view := range facts.Masters {
		if view.Down == nil && view.Entry.Accepted == facts.Host.Key && h.run.Masters.PlacedBefore(ctx, view.Name, h.ID(), started) {
			vouching = append(vouching, view.Name)
		}
	}
	if len(vouching) == len(facts.Masters) {
		return len(vouching) > 0
	}
	trusted := *facts.Host
	trusted.KeyReplaced, facts.Host = false, &trusted
	pingable := slices.DeleteFunc(plan.Pingable(h.ID(), facts), func(name string) bool { return !slices.Contains(vouching, name) })
	effort := pool.Effort{Silences: master.SilencesForProof}
	return len(pingable) > 0 && len(h.run.Masters.Ping(ctx, h.ID(), [][]string{pingable}, effort).Answered) > 0
}
