package hostrun

import (
	"context"
	"slices"

	"saltstrap/provision/internal/plan"
)

// past asks the masters' histories about the id, where the plan depends on them. A history is read whole, so an
// ordinary run does not ask it whether a new host was destroyed before: there the host's journal has to do.
func (h *Host) past(ctx context.Context, facts plan.Facts) (plan.Past, error) {
	var past plan.Past
	if facts.Host == nil {
		return past, nil
	}
	needed := plan.NeedsPast(h.Want, *facts.Host)
	unenrolled := !h.Want.Destroy && !slices.ContainsFunc(facts.Masters, func(m plan.Master) bool { return m.Entry.Accepted != "" })
	if !needed && (!h.run.ForReview || !unenrolled) {
		return past, nil
	}
	for _, m := range facts.Masters {
		if m.Down != nil {
			continue
		}
		life, known, err := h.run.Masters.Life(ctx, m.Name, h.ID())
		if err != nil && needed {
			return past, err
		}
		past.Known, past.Generation = past.Known || known, max(past.Generation, life.Generation)
		if unenrolled && life.Destroyed.After(past.Destroyed) {
			past.Destroyed = life.Destroyed
		}
	}
	return past, nil
}
