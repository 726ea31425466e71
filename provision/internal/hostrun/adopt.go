package hostrun

import (
	"context"

	"saltstrap/internal/master"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// ToAdopt reports whether the survey found a healthy host whose journal or masters do not say so yet.
func (h *Host) ToAdopt() bool { return h.surveyed.Adopts || h.KeyToLog != "" }

// Adopt writes the journal and the histories, and nothing else, so the host stays unchanged. The caller holds a slot.
func (h *Host) Adopt(ctx context.Context) {
	adopt := h.adoptUnderLock
	if h.KeyToLog != "" {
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

// logKey leaves out the masters that have logged the key since the plan was made, or no longer accept it.
func (h *Host) logKey(ctx context.Context) error {
	masters, addresses := h.run.Masters, h.Want.Host.Masters
	var key pki.PublicKey
	for _, m := range masters.View(ctx, addresses, h.ID(), "", false) {
		if m.Entry.Accepted.Fingerprint() == h.KeyToLog {
			key = m.Entry.Accepted
		}
	}
	if key == "" {
		return nil
	}
	var unlogged []string
	for _, m := range masters.View(ctx, addresses, h.ID(), key, true) {
		if m.Info.KeepsHistory && m.Entry.Accepted == key && m.Memory.AcceptedAs == "" {
			unlogged = append(unlogged, m.Name)
		}
	}
	return masters.Append(ctx, unlogged, master.AdoptLine(masters.By, h.ID(), key))
}
