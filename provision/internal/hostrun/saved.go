package hostrun

import (
	"context"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// Saving is set in a run whose plan is to be saved.
type Saving struct {
	// Release asks a change's repository which release a host of that architecture would get today.
	Release func(ctx context.Context, change model.PackageChange, arch string) (string, error)
}

// fixRelease plans again with the release that a line such as 3008 stands for today, so that the reviewer sees it.
func (h *Host) fixRelease(ctx context.Context, facts plan.Facts, p plan.Plan) (plan.Plan, error) {
	change, open := p.OpenRelease()
	if !open {
		return p, nil
	}
	const unfixed = "the release of salt-minion is chosen when the plan is applied"
	if change.Source.Repository == "" {
		p.Notes = append(p.Notes, unfixed+", since only the host can ask its own sources")
		return p, nil
	}
	release, err := h.run.Saving.Release(ctx, change, facts.Host.Packages.Arch)
	if err != nil {
		p.Notes = append(p.Notes, unfixed+": "+err.Error())
		return p, nil //nolint:nilerr // The plan holds without a fixed release, and its note says why it has none.
	}
	h.Want.Release = release
	return plan.For(h.Want, facts)
}

// save keeps the plan as the file is to hold it.
func (h *Host) save(ctx context.Context, facts plan.Facts, p plan.Plan) (plan.Plan, error) {
	p, err := h.fixRelease(ctx, facts, p)
	saved, notes := p.Save(h.Want, facts)
	h.Saved, p.Notes = &saved, append(p.Notes, notes...)
	return p, err
}

// Settle gives a host its outcome without looking at it.
func (h *Host) Settle(ctx context.Context, outcome Outcome) { h.conclude(ctx, outcome) }
