package main

import (
	"cmp"
	"context"
	"fmt"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/progress"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/fault"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// An operation is a goal for some hosts, and the way to plan it.
type operation struct {
	goal  provision.Goal
	fleet *mapfile.Fleet
	ids   []string
	plan  func(runner) (provision.Report, error)
}

// runGoal plans and executes a goal on the selected hosts of the map.
func (s *session) runGoal(ctx context.Context, goal provision.Goal) error {
	fleet, hosts, err := s.loadHosts(ctx, false)
	if err != nil {
		return err
	}
	_, err = s.carryOut(ctx, onHosts(ctx, goal, fleet, hosts))
	return err
}

// retire deletes the keys of ids that are in no map.
func (s *session) retire(ctx context.Context, ids, masters []string) error {
	fleet, err := s.loadForMasters(ctx)
	if err != nil {
		return err
	}
	_, err = s.carryOut(ctx, onIDs(ctx, fleet, ids, masters))
	return err
}

func onHosts(ctx context.Context, goal provision.Goal, fleet *mapfile.Fleet, hosts []mapfile.Host) operation {
	return operation{goal, fleet, idsOf(hosts), func(run runner) (provision.Report, error) { return run.Plan(ctx, goal, hosts) }}
}

func onIDs(ctx context.Context, fleet *mapfile.Fleet, ids, masters []string) operation {
	return operation{provision.Destroy, fleet, ids, func(run runner) (provision.Report, error) { return run.PlanRetire(ctx, ids, masters) }}
}

// carryOut plans, asks, executes and sums up. It returns the last report that it showed.
func (s *session) carryOut(ctx context.Context, work operation) (provision.Report, error) {
	if err := s.mayAsk(); err != nil {
		return provision.Report{}, err
	}
	opts, err := s.runOptions(ctx, work.fleet, len(work.ids))
	if err != nil {
		return provision.Report{}, err
	}
	run := s.open(work.fleet, opts)
	defer run.Close()

	stop := s.track(progress.Phase{Title: "Looking at", IDs: work.ids, Brief: true})
	plan, err := work.plan(run)
	stop()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return provision.Report{}, err
	}
	if work.goal == provision.Status {
		return plan, s.concludeStatus(plan)
	}

	changing := len(view.With(plan, provision.Changed))
	if refusal := s.checkSize(changing); refusal != nil || s.opts.dryRun {
		return plan, s.concludePlan(plan, changing > 0, refusal)
	}
	if changing == 0 { // A master may still be owed an AES rotation.
		return s.execute(ctx, run, work, provision.Report{})
	}
	if err := s.confirm(ctx, view.Plan(s.con.Out, plan), s.question(work.goal, changing)); err != nil {
		return provision.Report{}, err
	}
	s.log(view.Plan(false, plan))
	return s.execute(ctx, run, work, plan)
}

func (s *session) execute(ctx context.Context, run runner, work operation, shown provision.Report) (provision.Report, error) {
	stopWatching := context.AfterFunc(ctx, func() {
		s.con.Say("Letting hosts reach a safe point. Interrupt again to quit at once.")
	})
	stop := s.track(progress.Phase{Title: titles[work.goal], IDs: view.IDs(view.With(shown, provision.Changed))})
	outcome := run.Execute(ctx)
	stop()
	stopWatching()

	err := s.conclude(outcome, func(style console.Style, r provision.Report) string { return view.Outcome(style, r, shown) })
	if err != nil && !s.forPeople() {
		s.con.Say(view.Outcome(s.con.Err, outcome, provision.Report{})) // The log of a failed job should say why.
	}
	if s.doc.Retry = s.retryCommand(work, outcome); s.doc.Retry != "" {
		s.print("\nTo retry:\n  " + text.Printable(s.doc.Retry) + "\n")
	}
	if s.doc.Remedies = s.remedyCommands(work.fleet, outcome); len(s.doc.Remedies) > 0 {
		s.print("\nTo mend, once you have checked the hints above:\n")
		for _, command := range s.doc.Remedies {
			s.print("  " + text.Printable(command) + "\n")
		}
	}
	return outcome, err
}

var titles = map[provision.Goal]string{provision.Apply: "Applying to", provision.Rekey: "Re-keying", provision.Destroy: "Destroying"}

func (s *session) question(goal provision.Goal, n int) string {
	if s.opts.orphans {
		return "Delete the keys of " + console.Count(n, "orphan") + "?"
	}
	hosts := console.Count(n, "host")
	switch goal {
	case provision.Rekey:
		return "Re-key " + hosts + "?"
	case provision.Destroy:
		return "Destroy the minion and keys of " + hosts + "?"
	default:
		return "Change " + hosts + "?"
	}
}

func (s *session) checkSize(changing int) error {
	if s.opts.maxChanges == nil || changing <= *s.opts.maxChanges {
		return nil
	}
	return fault.New(fault.TooManyChanges, "the plan changes %s, and --max-changes allows %d; nothing was changed", console.Count(changing, "host"), *s.opts.maxChanges).
		WithHint("if the plan is right, raise the limit or name fewer hosts")
}

// concludePlan ends a run that stops at its plan.
func (s *session) concludePlan(plan provision.Report, pending bool, refusal error) error {
	err := s.conclude(plan, view.Plan)
	switch {
	case refusal != nil:
		return refusal
	case err == nil && pending && s.opts.detailed:
		return errPending
	}
	return err
}

// conclude shows the last report of a run and judges it.
func (s *session) conclude(r provision.Report, render func(console.Style, provision.Report) string) error {
	if s.doc.Masters = r.Masters; r.Hosts != nil {
		s.doc.Hosts = r.Hosts
	}
	s.report, s.doc.Check, s.doc.Totals = &r, r.Check, new(r.Totals())
	s.print(render(s.con.Out, r))
	s.log(render(false, r))

	failed, unreachable := false, 0
	for _, host := range r.Hosts {
		if host.Error != nil && host.Error.Code == string(fault.Unreachable) && host.Result == provision.Failed {
			unreachable++
		} else if unfinished(host) {
			failed = true
		}
	}
	for _, master := range r.Masters {
		failed = failed || master.Error != nil
	}
	tolerated := s.opts.tolerate.of(len(r.Hosts))
	if unreachable > 0 && s.call.Has("tolerate-unreachable") {
		s.print(fmt.Sprintf("Unreachable: %d, of at most %d tolerated.\n", unreachable, tolerated))
	}
	if failed || unreachable > tolerated {
		return errFailed
	}
	return nil
}

// unfinished is false for a host on hold, which was never meant to change.
func unfinished(host provision.HostReport) bool {
	return host.Result == provision.Failed || len(host.Left) > 0
}
