package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/progress"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

func (s *session) keysRotateCommand() *cli.Command {
	var job provision.RotationJob
	// A rotation installs nothing, and needs all hosts and masters at once.
	shared := slices.DeleteFunc(slices.Concat(s.hostFlags(), s.reachFlags()), func(flag cli.Flag) bool {
		return slices.Contains([]string{"shard", "salt-version", "packages", "health-check", "allow-down-masters"}, flag.Names()[0])
	})
	return &cli.Command{
		Name: "rotate-master", Usage: "replace the key pair that the masters share",
		Description: `Give the masters a new key pair, restart them, and make every minion trust the new
key. Minions keep their own keys, and are silent until they have been restarted. It
shows a plan first, and refuses if any accepted minion would be left behind. After
a kill or a failure, the same command finishes the work.`,
		UsageText: `saltstrap keys rotate-master -m map.yml --dry-run
saltstrap keys rotate-master -m map.yml
saltstrap keys rotate-master -m map.yml --pair-of 192.0.2.10 --force --yes`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "pair-of", Destination: &job.PairOf, Usage: "where the masters have several pairs, replace that of the one at `ADDRESS`"},
			&cli.BoolFlag{Name: "force", Destination: &job.Force, Usage: "go on although some minions stay silent until a later apply"},
			s.yesFlag(), s.dryRunFlag(),
		}, shared, s.outputFlags()),
		Action: func(c *cli.Context) error { return s.rotateMasterKey(c.Context, job) },
	}
}

func (s *session) rotateMasterKey(ctx context.Context, job provision.RotationJob) error {
	fleet, hosts, err := s.loadHosts(ctx, false)
	if err = cmp.Or(err, s.mayAsk()); err != nil {
		return err
	}
	opts, err := s.runOptions(ctx, fleet, len(hosts))
	if err != nil {
		return err
	}
	run := provision.Open(fleet, opts)
	defer run.Close()
	job.Hosts, job.Say = hosts, func(doing string) {
		s.con.Say(text.Printable("masters: " + doing))
		s.log("masters: " + doing)
	}

	stop := s.track(progress.Phase{Title: "Looking at", IDs: idsOf(hosts), Brief: true})
	plan, refusal := run.PlanRotation(ctx, job)
	stop()
	if ctx.Err() != nil || plan.Rotation == nil {
		return cmp.Or(ctx.Err(), refusal)
	}
	showPlan := func(style console.Style, _ provision.Report) string { return view.RotationPlan(style, plan) }
	if refusal != nil || s.opts.dryRun {
		s.doc.Rotation = plan.Rotation
		return cmp.Or(refusal, s.conclude(plan.Report, showPlan))
	}
	if err := s.confirm(ctx, view.RotationPlan(s.con.Out, plan), rotationQuestion(plan)); err != nil {
		return err
	}
	s.log(view.RotationPlan(false, plan))
	return s.executeRotation(ctx, run, plan)
}

func rotationQuestion(plan provision.RotationReport) string {
	if plan.Rotation.Resumed {
		return "Finish the rotation of the masters' key?"
	}
	return "Replace the masters' key, and restart them and " + console.Count(len(view.With(plan.Report, provision.Changed)), "minion") + "?"
}

func (s *session) executeRotation(ctx context.Context, run *provision.Run, plan provision.RotationReport) error {
	stopWatching := context.AfterFunc(ctx, func() {
		s.con.Say("Once a master has been restarted, the rotation goes on to its end. Interrupt again to quit at once.")
	})
	stop := s.track(progress.Phase{Title: "Rotating for", IDs: view.IDs(view.With(plan.Report, provision.Changed))})
	outcome, err := run.Rotate(ctx)
	stop()
	stopWatching()

	s.doc.Rotation = outcome.Rotation
	err = cmp.Or(err, s.conclude(outcome.Report, func(style console.Style, _ provision.Report) string {
		return view.RotationOutcome(style, outcome, plan.Report)
	}))
	if err != nil && !s.forPeople() {
		s.con.Say(view.RotationOutcome(s.con.Err, outcome, provision.Report{})) // The log of a failed job should say why.
	}
	return err
}
