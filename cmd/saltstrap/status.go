package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// status is a plan with nothing to execute.
func (s *session) status(ctx context.Context) error {
	fleet, hosts, err := s.loadForStatus(ctx)
	if err != nil {
		return err
	}
	var visited []string
	if !s.opts.run.MastersOnly {
		visited = idsOf(hosts)
	}
	s.opts.dryRun = true
	return s.carryOut(ctx, job{fleet, visited, func(ctx context.Context, run runner) (proposal, error) {
		report, err := run.Plan(ctx, provision.Status, hosts)
		now := time.Now()
		status := s.hostsResult(report, func(style console.Style, r provision.Report) string { return view.Status(style, r, now) })
		return proposal{result: result{
			page: status.page,
			record: func() error {
				s.doc.Summary = new(report.Summary())
				return s.judgeStatus(report, status.record())
			},
		}}, err
	}})
}

func (s *session) loadForStatus(ctx context.Context) (*mapfile.Fleet, []mapfile.Host, error) {
	if !s.opts.run.MastersOnly {
		return s.loadHosts(ctx, false)
	}
	fleet, err := s.loadForMasters(ctx)
	if err != nil {
		return nil, nil, err
	}
	hosts, err := s.selectHosts(fleet)
	return fleet, hosts, err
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
