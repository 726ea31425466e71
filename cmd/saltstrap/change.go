package main

import (
	"cmp"
	"context"
	"fmt"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/progress"
	"saltstrap/cmd/saltstrap/internal/report"
	"saltstrap/internal/fault"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// A job is a goal for some hosts, and the way to plan it.
type job struct {
	goal  provision.Goal
	fleet *mapfile.Fleet
	ids   []string
	plan  func(runner) (provision.Report, error)
}

// pursue works towards goal on the selected hosts of the map.
func (s *session) pursue(ctx context.Context, goal provision.Goal) error {
	fleet, hosts, err := s.loadHosts(false)
	if err != nil {
		return err
	}
	_, err = s.carryOut(ctx, hostJob(ctx, goal, fleet, hosts))
	return err
}

// retire deletes the keys of ids that are in no map.
func (s *session) retire(ctx context.Context, ids, masters []string) error {
	fleet, err := s.load(false)
	if err != nil {
		return err
	}
	_, err = s.carryOut(ctx, retireJob(ctx, fleet, ids, masters))
	return err
}

func hostJob(ctx context.Context, goal provision.Goal, fleet *mapfile.Fleet, hosts []mapfile.Host) job {
	return job{goal, fleet, idsOf(hosts), func(run runner) (provision.Report, error) { return run.Plan(ctx, goal, hosts) }}
}

func retireJob(ctx context.Context, fleet *mapfile.Fleet, ids, masters []string) job {
	return job{provision.Destroy, fleet, ids, func(run runner) (provision.Report, error) { return run.PlanRetire(ctx, ids, masters) }}
}

// carryOut plans, asks, executes and sums up. It returns the last report that it showed.
func (s *session) carryOut(ctx context.Context, j job) (provision.Report, error) {
	if err := s.mayAsk(); err != nil {
		return provision.Report{}, err
	}
	opts, err := s.runOptions(ctx, j.fleet, len(j.ids))
	if err != nil {
		return provision.Report{}, err
	}
	run := s.open(j.fleet, opts)
	defer run.Close()

	stop := s.track(progress.Phase{Title: "Looking at", IDs: j.ids, Brief: true})
	plan, err := j.plan(run)
	stop()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return provision.Report{}, err
	}
	if j.goal == provision.Status {
		return plan, s.conclude(plan, report.Status)
	}

	changing := len(report.With(plan, provision.Changed))
	if refusal := s.checkSize(changing); refusal != nil || s.opts.dryRun {
		return plan, s.concludePlan(plan, changing > 0, refusal)
	}
	if changing == 0 { // A master may still be owed an AES rotation.
		return s.execute(ctx, run, j, provision.Report{})
	}
	if err := s.confirm(ctx, report.Plan(s.con.Out, plan), question(j.goal, changing)); err != nil {
		return provision.Report{}, err
	}
	s.log(report.Plan(false, plan))
	return s.execute(ctx, run, j, plan)
}

func (s *session) execute(ctx context.Context, run runner, j job, shown provision.Report) (provision.Report, error) {
	stopWatching := context.AfterFunc(ctx, func() {
		s.con.Say("Letting hosts reach a safe point. Interrupt again to quit at once.")
	})
	stop := s.track(progress.Phase{Title: titles[j.goal], IDs: report.IDs(report.With(shown, provision.Changed))})
	outcome := run.Execute(ctx)
	stop()
	stopWatching()

	err := s.conclude(outcome, func(style console.Style, r provision.Report) string { return report.Outcome(style, r, shown) })
	if err != nil && !s.forPeople() {
		s.con.Say(report.Outcome(s.con.Err, outcome, provision.Report{})) // The log of a failed job should say why.
	}
	if s.doc.Retry = s.retryCommand(j, outcome); s.doc.Retry != "" {
		s.print("\nTo retry:\n  " + console.Clean(s.doc.Retry) + "\n")
	}
	return outcome, err
}

var titles = map[provision.Goal]string{provision.Apply: "Applying to", provision.Rekey: "Re-keying", provision.Destroy: "Destroying"}

func question(goal provision.Goal, n int) string {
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
	err := s.conclude(plan, report.Plan)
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
	s.print(render(s.con.Out, r))
	s.log(render(false, r))

	failed, unreachable := false, 0
	for _, host := range r.Hosts {
		if host.Error != nil && host.Error.Code == provision.CodeUnreachable && host.Result == provision.Failed {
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
