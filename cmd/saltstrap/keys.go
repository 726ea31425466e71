package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

func (s *session) keysCommand() *cli.Command {
	return &cli.Command{
		Name: "keys", Usage: "compare and synchronise the masters' keys, or replace their own",
		Subcommands: []*cli.Command{s.keysListCommand(), s.keysSyncCommand(), s.keysHistoryCommand(), s.keysRotateCommand()},
	}
}

func (s *session) keysListCommand() *cli.Command {
	var check bool
	return &cli.Command{
		Name: "list", Usage: "show each id's key on each master", ArgsUsage: hostArgs,
		Description: `Show the state and fingerprint of each id's key on each master, and in the registry.
It marks disagreements, revoked keys, ids that are in no map, and one key under two
ids. It contacts no minion. A name may be an id that is in no map.`,
		UsageText: `saltstrap keys list -m map.yml
saltstrap keys list -m map.yml web1 'db*'
saltstrap keys list --master 192.0.2.10 --master 192.0.2.11 --check`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "check", Destination: &check, Usage: "exit with 2 if the masters disagree on any key, or accept a revoked one"},
			unneededYesFlag(),
		}, s.fileFlags(), s.loginFlags(), s.outputFlags()),
		Action: func(c *cli.Context) error { return s.listKeys(c.Context, check) },
	}
}

func (s *session) keysSyncCommand() *cli.Command {
	var request provision.KeySync
	var watch bool
	return &cli.Command{
		Name: "sync", Usage: "make the masters' keys match one master or the registry",
		Description: `Make the other masters accept the keys that the source accepts. It shows a plan
first. It copies rejections, revocations and the history, and adds no key that was
revoked. Other keys it deletes only with --prune, and unless forced only if no minion
may still be using them.

With --watch it runs on a master, named by --master as the map names it, and applies
each change in the registry as it is made.`,
		UsageText: `saltstrap keys sync --from 192.0.2.10 -m map.yml --prune
saltstrap keys sync --from 192.0.2.10 --master 192.0.2.12
saltstrap keys sync --from registry --watch --master 192.0.2.12`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "from", Destination: &request.From, Usage: "the source: a master's `ADDRESS`, or the word registry"},
			&cli.BoolFlag{Name: "prune", Destination: &request.Prune, Usage: "delete the keys that the source does not accept"},
			&cli.BoolFlag{Name: "force", Destination: &request.Force,
				Usage: "allow an empty source, a mass deletion, and cutting off minions that answer"},
			&cli.BoolFlag{Name: "repair", Destination: &request.Repair, Usage: "restore the revoked keys that the source accepts"},
			&cli.BoolFlag{Name: "watch", Destination: &watch, Usage: "keep this machine's master in step with the registry until stopped"},
			s.yesFlag(), s.dryRunFlag(),
		}, s.fileFlags(), s.loginFlags(), s.outputFlags()),
		Action: func(c *cli.Context) error {
			switch request.Masters = s.opts.masters.Value(); {
			case request.From == "":
				return usageError("keys sync needs a source").
					WithHint("name the master whose keys are right with --from ADDRESS, or use --from registry")
			case watch:
				return s.watchKeys(c.Context, request)
			}
			return s.syncKeys(c.Context, request)
		},
	}
}

// loadForKeys needs no map, but masters from somewhere.
func (s *session) loadForKeys(ctx context.Context, from string) (*mapfile.Fleet, error) {
	fleet, err := s.loadForMasters(ctx)
	switch {
	case err != nil:
		return nil, err
	case from == provision.FromRegistry && fleet.Registry == nil:
		return nil, usageError("--from registry needs saltstrap.registry, which no file sets").
			WithHint("set it in the cloud file, and name that file's directory with -c")
	case len(fleet.Hosts)+len(fleet.Masters)+len(s.opts.masters.Value()) == 0:
		return nil, usageError("no master was named").WithHint("add --master ADDRESS for each, or a map with -m FILE")
	}
	return fleet, nil
}

// openKeys serves the verbs of keys that make no plan.
func (s *session) openKeys(ctx context.Context, from string) (*provision.Run, error) {
	fleet, err := s.loadForKeys(ctx, from)
	if err != nil {
		return nil, err
	}
	opts, err := s.runOptions(ctx, fleet, 0)
	if err != nil {
		return nil, err
	}
	return provision.Open(fleet, opts), nil
}

func (s *session) listKeys(ctx context.Context, check bool) error {
	run, err := s.openKeys(ctx, "")
	if err != nil {
		return err
	}
	defer run.Close()
	table, err := run.ListKeys(ctx, s.opts.masters.Value(), s.call.Names)
	if err := unlessInterrupted(ctx, err); err != nil {
		return err
	}
	s.hints().fitMasters(table.Masters)
	s.result = table
	s.print(keyTable(s.con.Out, table))
	switch {
	case anyFailed(table.Masters):
		return errFailed
	case check && slices.ContainsFunc(table.Keys, provision.KeyRow.Wrong):
		return errPending
	}
	return nil
}

func (s *session) syncKeys(ctx context.Context, request provision.KeySync) error {
	fleet, err := s.loadForKeys(ctx, request.From)
	if err != nil {
		return err
	}
	return s.carryOut(ctx, job{fleet: fleet, plan: func(ctx context.Context, run runner) (proposal, error) {
		plan, err := run.PlanKeySync(ctx, request)
		return s.proposeSync(run, request, plan), err
	}})
}

func (s *session) proposeSync(run runner, request provision.KeySync, plan provision.KeySyncReport) proposal {
	question := ""
	if changes := countKeyChanges(plan); changes > 0 {
		question = fmt.Sprintf("Make %s?", console.Count(changes, "key change"))
	}
	return proposal{result: s.syncResult(plan, syncPlan), question: question, execute: func(ctx context.Context) (*result, error) {
		outcome, err := run.SyncKeys(ctx, request, plan)
		if err != nil {
			return nil, err
		}
		return new(s.syncResult(outcome, syncOutcome)), nil
	}}
}

func (s *session) syncResult(report provision.KeySyncReport, render func(console.Style, provision.KeySyncReport) string) result {
	s.hints().fitSync(report)
	return result{page: func(style console.Style) string { return render(style, report) }, record: func() error {
		s.result = report
		if slices.ContainsFunc(report.Masters, func(m provision.MasterSync) bool { return m.Result == provision.Failed }) {
			return errFailed
		}
		return nil
	}}
}

func (s *session) watchKeys(ctx context.Context, request provision.KeySync) error {
	switch {
	case request.From != provision.FromRegistry:
		return usageError("only the registry can be watched").WithHint("use --from registry")
	case len(request.Masters) != 1:
		return usageError("--watch needs exactly one --master").WithHint("give this machine's master the address that it has in the map")
	case s.call.Has("prune", "force", "repair", "dry-run", "json"):
		return usageError("--watch takes none of --prune, --force, --repair, --dry-run and --json").
			WithHint("it removes revoked keys by itself; for the rest, run keys sync once without --watch")
	}
	run, err := s.openKeys(ctx, request.From)
	if err != nil {
		return err
	}
	defer run.Close()
	return run.WatchKeys(ctx, request.Masters[0], func(line string) {
		s.con.Say(text.Printable(line))
		s.log(line)
	})
}
