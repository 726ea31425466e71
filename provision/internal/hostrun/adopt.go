package hostrun

import (
	"context"

	"saltstrap/provision/internal/plan"
)

// ToAdopt reports whether the survey found a healthy host whose journal or masters do not say so yet.
func (h *Host) ToAdopt() bool { return h.surveyed.Adopts }

// Adopt writes the journal and the histories, and nothing else, so the host stays unchanged. The caller holds a slot.
func (h *Host) Adopt(ctx context.Context) {
	h.working = true
	defer h.Disconnect()
	facts, err := h.observe(ctx, h.lock, true)
	if err == nil {
		// A host that needs anything else by now is left to the next run.
		if p, refusal := plan.For(h.Want, facts); refusal == nil {
			err = (&execution{Host: h, interrupted: ctx}).do(ctx, p.Adoption...)
		}
	}
	if err != nil && ctx.Err() == nil {
		h.Notes = append(h.Notes, "its key could not be noted on the masters and in its journal, "+
			"so one that you delete by hand would be accepted again: "+err.Error())
	}
}
