package main

import (
	"context"
	"fmt"
	"slices"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/progress"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/fault"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// runGoal plans and executes a goal on the selected hosts of the map.
func (s *session) runGoal(ctx context.Context, goal provision.Goal) error {
	fleet, hosts, err := s.loadHosts(ctx, false)
	if err != nil {
		return err
	}
	return s.carryOut(ctx, s.onHosts(goal, fleet, hosts))
}

func (s *session) onHosts(goal provision.Goal, fleet *mapfile.Fleet, hosts []mapfile.Host) job {
	return job{fleet, idsOf(hosts), func(ctx context.Context, run runner) (proposal, error) {
		plan, err := run.Plan(ctx, goal, hosts)
		// Naming them takes all keys of each master, which a plan for a few hosts does not read.
		if err == nil && goal == provision.Apply && s.opts.dryRun && len(s.call.Names) == 0 {
			plan.Unmapped = run.Unmapped(ctx, hosts)
		}
		return s.propose(run, goal, fleet, plan), err
	}}
}

// propose puts a plan of apply, rekey or destroy to the operator.
func (s *session) propose(run runner, goal provision.Goal, fleet *mapfile.Fleet, plan provision.Report) proposal {
	changing := view.IDs(view.With(plan, provision.Changed))
	// The outcome leaves out the notes that the plan has just shown.
	var shown provision.Report
	if len(changing) > 0 && s.forPeople() {
		shown = plan
	}
	return proposal{
		result:      s.hostsResult(plan, view.Plan),
		question:    s.question(goal, len(changing)),
		changing:    progress.Phase{Title: titles[goal], IDs: changing},
		onInterrupt: "Letting hosts reach a safe point.",
		save:        func() error { return s.savePlan(run.SavedPlan(plan), fleet) },
		execute: func(ctx context.Context) (*result, error) {
			report := run.Execute(ctx)
			outcome := s.hostsResult(report, func(style console.Style, r provision.Report) string { return view.Outcome(style, r, shown) })
			return &result{page: outcome.page, record: func() error {
				defer s.suggestCommands(goal, fleet, report)
				return outcome.record()
			}}, nil
		},
	}
}

var titles = map[provision.Goal]string{provision.Apply: "Applying to", provision.Rekey: "Re-keying", provision.Destroy: "Destroying"}

func (s *session) question(goal provision.Goal, n int) string {
	hosts := console.Count(n, "host")
	switch {
	case n == 0:
		return ""
	case s.opts.orphans:
		return "Delete the keys of " + console.Count(n, "orphan") + "?"
	case goal == provision.Rekey:
		return "Re-key " + hosts + "?"
	case goal == provision.Destroy:
		return "Destroy the minion and keys of " + hosts + "?"
	default:
		return "Change " + hosts + "?"
	}
}

// suggestCommands ends an outcome with the commands for the hosts that are not done.
func (s *session) suggestCommands(goal provision.Goal, fleet *mapfile.Fleet, outcome provision.Report) {
	if s.doc.Retry = s.retryCommand(goal, fleet, outcome); s.doc.Retry != "" {
		s.print("\nTo retry:\n  " + text.Printable(s.doc.Retry) + "\n")
	}
	if s.doc.Remedies = s.remedyCommands(outcome); len(s.doc.Remedies) > 0 {
		s.print("\nTo mend, once you have checked the hints above:\n")
		for _, command := range s.doc.Remedies {
			s.print("  " + text.Printable(command) + "\n")
		}
	}
}

// hostsResult is the result of any verb that reports on hosts.
func (s *session) hostsResult(report provision.Report, render func(console.Style, provision.Report) string) result {
	hints := s.hints()
	hints.fitReport(report)
	return result{
		page:   func(style console.Style) string { return hints.complete(render(style, report)) }, // The page has hints of its own.
		record: func() error { return s.recordHosts(report) },
	}
}

// recordHosts fails if a host or a master did, but for as many unreachable hosts as are tolerated.
func (s *session) recordHosts(r provision.Report) error {
	if s.doc.Masters = r.Masters; r.Hosts != nil {
		s.doc.Hosts = r.Hosts
	}
	s.report, s.doc.Check, s.doc.Totals = &r, r.Check, new(r.Totals())
	if s.doc.Orphans = r.Unmapped; r.Check != nil {
		s.doc.Orphans = r.Orphans
	}

	// With no login, a host that is off shows only by its silence.
	off := fault.Unreachable
	if s.opts.run.MastersOnly {
		off = fault.MinionSilent
	}
	failed, unreachable := anyFailed(r.Masters), 0
	for _, host := range r.Hosts {
		if host.Error != nil && fault.Code(host.Error.Code) == off && host.Result == provision.Failed {
			unreachable++
		} else if unfinished(host) {
			failed = true
		}
	}
	tolerated := s.opts.tolerate.Of(len(r.Hosts))
	if unreachable > 0 && s.call.Has("tolerate-unreachable") {
		s.print(fmt.Sprintf("Unreachable: %d, of at most %d tolerated.\n", unreachable, tolerated))
	}
	if failed || unreachable > tolerated {
		return errFailed
	}
	return nil
}

func anyFailed(masters []provision.MasterReport) bool {
	return slices.ContainsFunc(masters, func(m provision.MasterReport) bool { return m.Error != nil })
}

// unfinished is false for a host on hold, which was never meant to change.
func unfinished(host provision.HostReport) bool {
	return host.Result == provision.Failed || len(host.Left) > 0
}
