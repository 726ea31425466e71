package main

import (
	"context"
	"slices"

	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/provision"
)

// concludeStatus ends a status. A failure wins over a difference from the map.
func (s *session) concludeStatus(status provision.Report) error {
	err := s.conclude(status, view.Status)
	if status.Check != nil && status.RegistryError != nil {
		return errFailed
	}
	if found := status.Totals(); err == nil && s.opts.detailed && found.Drifted+found.Orphans+found.Disagreements > 0 {
		return errPending
	}
	return err
}

func (s *session) checkPrune() error {
	switch {
	case len(s.call.Names) > 0 || s.call.Has("all", "id", "exclude", "shard", "purge"):
		return usageError("--orphans is judged against the whole map and only deletes keys, so it does not go with names, --all, --id, --exclude, --shard or --purge").
			WithHint("to spare an id, list it under saltstrap.unmanaged; to delete just one, use --id")
	case slices.ContainsFunc(s.opts.batches, func(batch share) bool { return batch.percent }) || s.opts.maxFailures.percent:
		return usageError("the number of orphans is not known beforehand, so --batch and --max-failures take no percentage").WithHint("give a number")
	}
	return nil
}

// prune deletes the keys of the orphans.
func (s *session) prune(ctx context.Context) error {
	s.opts.files.MayBeEmpty = true // The run refuses that itself, unless forced.
	fleet, err := s.loadForMasters(ctx)
	if err != nil {
		return err
	}
	if s.lacksMap(fleet) {
		return s.missingMap()
	}
	_, err = s.carryOut(ctx, operation{goal: provision.Destroy, fleet: fleet, plan: func(run runner) (provision.Report, error) { return run.PlanPrune(ctx) }})
	return err
}
