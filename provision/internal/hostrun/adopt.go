package hostrun

import (
	"context"

	"saltstrap/provision/internal/plan"
)

// ToAdopt reports whether the survey found a healthy host whose journal does not say so yet.
func (h *Host) ToAdopt() bool { return h.surveyed.Adopts }

// Adopt writes that journal and nothing else, so the host stays unchanged. The caller holds a slot.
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
		h.Notes = append(h.Notes, "its journal could not be written, so a key that you delete on the masters would be accepted again: "+err.Error())
	}
}
