package main

import (
	"context"
	"strings"

	"saltstrap/internal/pki"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// This file holds the two forms of destroy that only delete keys on masters: --id and --orphans.

func (s *session) checkRetire() error {
	if len(s.call.Names) > 0 || s.call.Has("all", "exclude", "shard", "purge") {
		return usageError("--id only deletes keys on masters, so it does not go with names, --all, --exclude, --shard or --purge").
			WithHint("destroy the hosts of the map in a command of their own")
	}
	return checkIDs(s.opts.retire.Value())
}

func checkIDs(ids []string) error {
	for _, id := range ids {
		if !pki.SafeID(id) || strings.ContainsAny(id, "*?[") {
			return usageError("%q is not a minion id", id).WithHint("without a map, give each id in full; keys list shows them")
		}
	}
	return nil
}

// retire deletes the keys of ids that are in no map.
func (s *session) retire(ctx context.Context, ids, masters []string) error {
	fleet, err := s.loadForKeys(ctx, "")
	if err != nil {
		return err
	}
	return s.carryOut(ctx, s.onIDs(fleet, ids, fleet.MasterAddresses(masters)))
}

func (s *session) onIDs(fleet *mapfile.Fleet, ids, masters []string) job {
	return job{fleet, ids, func(ctx context.Context, run runner) (proposal, error) {
		plan, err := run.PlanRetire(ctx, ids, masters)
		return s.propose(run, provision.Destroy, fleet, plan), err
	}}
}

func (s *session) checkPrune() error {
	if len(s.call.Names) > 0 || s.call.Has("all", "id", "exclude", "shard", "purge") {
		return usageError("--orphans is judged against the whole map and only deletes keys, " +
			"so it does not go with names, --all, --id, --exclude, --shard or --purge").
			WithHint("to spare an id, list it under saltstrap.unmanaged; to delete just one, use --id")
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
	return s.carryOut(ctx, job{fleet: fleet, plan: func(ctx context.Context, run runner) (proposal, error) {
		plan, err := run.PlanPrune(ctx)
		return s.propose(run, provision.Destroy, fleet, plan), err
	}})
}
