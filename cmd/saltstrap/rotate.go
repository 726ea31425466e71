package main

import (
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
	var request provision.RotationJob
	// A rotation needs all hosts and masters at once, since every host must hold the new key before a master restarts.
	shared := slices.DeleteFunc(s.changingFlags(), func(flag cli.Flag) bool {
		return slices.Contains([]string{"shard", "batch", "pause", "max-failures", "allow-down-masters"}, flag.Names()[0])
	})
	return &cli.Command{
		Name: "rotate-master", Usage: "replace the key pair that the masters share",
		Description: `Give the masters a new key pair, restart them, and make every minion trust the new
key. Each host gets that key first, and switches by itself once a master serves it. It
shows a plan first, and refuses if any accepted minion would be left behind. After a
kill, masters and hosts go on alone. After a failure, the same command finishes.`,
		UsageText: `saltstrap keys rotate-master -m map.yml --dry-run
saltstrap keys rotate-master -m map.yml
saltstrap keys rotate-master -m map.yml --pair-of 192.0.2.10 --force --yes`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "pair-of", Destination: &request.PairOf,
				Usage: "where the masters have several pairs, replace that of the one at `ADDRESS`"},
			&cli.BoolFlag{Name: "force", Destination: &request.Force, Usage: "go on although some minions stay silent until a later apply"},
		}, shared),
		Action: func(c *cli.Context) error { return s.rotateMasterKey(c.Context, request) },
	}
}

func (s *session) rotateMasterKey(ctx context.Context, request provision.RotationJob) error {
	fleet, hosts, err := s.loadHosts(ctx, false)
	if err != nil {
		return err
	}
	request.Hosts, request.Say = hosts, func(doing string) {
		s.con.Say(text.Printable("masters: " + doing))
		s.log("masters: " + doing)
	}
	return s.carryOut(ctx, job{fleet, idsOf(hosts), func(ctx context.Context, run runner) (proposal, error) {
		plan, refusal := run.PlanRotation(ctx, request)
		if plan.Rotation == nil {
			return proposal{}, refusal
		}
		return s.proposeRotation(run, plan, refusal), nil
	}})
}

func (s *session) proposeRotation(run runner, plan provision.RotationReport, refusal error) proposal {
	changing := view.IDs(view.With(plan.Report, provision.Changed))
	question := "Replace the masters' key, and restart them and " + console.Count(len(changing), "minion") + "?"
	if plan.Rotation.Resumed {
		question = "Finish the rotation of the masters' key?"
	}
	var shown provision.Report
	if s.forPeople() {
		shown = plan.Report
	}
	return proposal{
		result:      s.rotationResult(plan, func(style console.Style) string { return view.RotationPlan(style, plan) }),
		refusal:     refusal,
		question:    question,
		changing:    progress.Phase{Title: "Rotating for", IDs: changing},
		onInterrupt: "Once a master has been restarted, the rotation goes on to its end.",
		execute: func(ctx context.Context) (*result, error) {
			outcome, err := run.ExecuteRotation(ctx)
			return new(s.rotationResult(outcome,
				func(style console.Style) string { return view.RotationOutcome(style, outcome, shown) })), err
		},
	}
}

func (s *session) rotationResult(report provision.RotationReport, page func(console.Style) string) result {
	s.hints().fitReport(report.Report)
	return result{page: page, record: func() error {
		s.doc.Rotation = report.Rotation
		return s.recordHosts(report.Report)
	}}
}
