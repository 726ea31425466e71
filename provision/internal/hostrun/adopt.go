package hostrun

import (
	"context"

	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// ToAdopt reports whether the survey found a healthy host whose journal or masters do not say so yet.
func (h *Host) ToAdopt() bool { return h.surveyed.Adopts || h.SavedAdoption != nil }

// Adopt writes the journal and the histories, and nothing else, so the host stays unchanged. The caller holds a slot.
func (h *Host) Adopt(ctx context.Context) {
	adopt := h.adoptUnderLock
	if h.SavedAdoption != nil {
		adopt = h.logKey
	}
	if err := adopt(ctx); err != nil && ctx.Err() == nil {
		h.Notes = append(h.Notes, "its key could not be noted on the masters and in its journal, "+
			"so one that you delete by hand would be accepted again: "+err.Error())
	}
}

func (h *Host) adoptUnderLock(ctx context.Context) error {
	h.working = true
	defer h.Disconnect()
	facts, err := h.observe(ctx, h.lock, true)
	if err != nil {
		return err
	}
	// A host that needs anything else by now is left to the next run.
	if p, refusal := plan.For(h.Want, facts); refusal == nil {
		return (&execution{Host: h, interrupted: ctx}).do(ctx, p.Adoption...)
	}
	return nil
}

// logKey takes the key from the masters, since the plan has only its fingerprint.
func (h *Host) logKey(ctx context.Context) error {
	masters, addresses := h.run.Masters, h.Want.Host.Masters
	var key pki.PublicKey
	for _, m := range masters.View(ctx, addresses, h.ID(), "", false) {
		if m.Entry.Accepted.Fingerprint() == h.SavedAdoption.Key {
			key = m.Entry.Accepted
		}
	}
	if key == "" {
		return nil
	}
	h.Absent = true
	adoption := h.SavedAdoption.Adoption(h.ID(), key, masters.View(ctx, addresses, h.ID(), key, true))
	return (&execution{Host: h, interrupted: ctx}).do(ctx, adoption...)
}
