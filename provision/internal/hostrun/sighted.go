package hostrun

import (
	"context"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// LeaveToMasters stands in for Survey in a status that logs in to no host.
func (s *Shared) LeaveToMasters(ctx context.Context, hosts []*Host) {
	for _, h := range hosts {
		h.Quiet = true
		if reason := h.exempt(); reason != "" {
			h.Skip(ctx, nil, reason)
		}
	}
}

// Unseen reports whether a status has nothing to show of the host yet. One on hold counts
// if the masters that are read anyway include one of its own, since its key ages like any other.
func (h *Host) Unseen(masters []string) bool {
	if want := h.Want.Host; want.Hold != "" && !want.LoginOnly {
		return slices.ContainsFunc(want.Masters, func(address string) bool { return slices.Contains(masters, address) })
	}
	return h.Status == nil && h.Result != model.Skipped
}

// Sighted gives an unseen host the status that its masters know.
func (h *Host) Sighted(ctx context.Context, seen plan.Sightings) {
	switch {
	case seen.Held:
		h.Status = seen.Status()
	case h.Err != nil:
		h.Status, h.Err = seen.Status(), seen.Explain(h.Err)
	default:
		h.conclude(ctx, Outcome{Result: model.Unchanged, Status: seen.Status(), Err: seen.Problem()})
	}
}
