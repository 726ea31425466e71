package hostrun

import (
	"context"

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

// Unseen reports whether a status has nothing to show of the host yet.
func (h *Host) Unseen() bool { return h.Status == nil && h.Result != model.Skipped }

// Sighted gives an unseen host the status that its masters know.
func (h *Host) Sighted(ctx context.Context, seen plan.Sightings) {
	if h.Err != nil {
		h.Status, h.Err = seen.Status(), seen.Explain(h.Err)
		return
	}
	h.conclude(ctx, Outcome{Result: model.Unchanged, Status: seen.Status(), Err: seen.Problem()})
}
