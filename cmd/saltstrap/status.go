package main

import (
	"cmp"
	"context"
	"slices"

	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/provision"
)

// status is a plan with nothing to execute.
func (s *session) status(ctx context.Context) error {
	fleet, hosts, err := s.loadHosts(ctx, false)
	if err != nil {
		return err
	}
	s.opts.dryRun = true
	return s.carryOut(ctx, job{fleet, idsOf(hosts), func(ctx context.Context, run runner) (proposal, error) {
		report, err := run.Plan(ctx, provision.Status, hosts)
		status := s.hostsResult(report, view.Status)
		return proposal{result: result{
			page:   status.page,
			record: func() error { return s.judgeStatus(report, status.record()) },
		}}, err
	}})
}

// judgeStatus lets a failure win over a difference from the map.
func (s *session) judgeStatus(status provision.Report, failure error) error {
	check := cmp.Or(status.Check, &provision.Check{})
	if failure != nil || check.RegistryError != nil || slices.ContainsFunc(check.RevokedKeys, provision.RevokedKey.Accepted) {
		return errFailed
	}
	if found := status.Totals(); s.opts.detailed && found.Drifted+found.Orphans+found.Disagreements+found.RevokedKeys > 0 {
		return errPending
	}
	return nil
}
