package main

import (
	"cmp"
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
		Name: "list", Usage: "show each id's key on each master",
		Description: `Show the state and fingerprint of each id's key on each master, and in the registry.
It marks disagreements, ids that are in no map, and one key under two ids. It
contacts no minion.`,
		UsageText: `saltstrap keys list -m map.yml
saltstrap keys list --master 192.0.2.10 --master 192.0.2.11 --check`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "check", Destination: &check, Usage: "exit with 2 if the masters disagree on any key"},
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
first, deletes only with --prune, and leaves rejected keys alone. Unless forced, it
removes no key that a minion may still be using.

With --watch it runs on a master, named by --master as the map names it, and applies
each change in the registry as it is made.`,
		UsageText: `saltstrap keys sync --from 192.0.2.10 -m map.yml --prune
saltstrap keys sync --from 192.0.2.10 --master 192.0.2.12
saltstrap keys sync --from registry --watch --master 192.0.2.12`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "from", Destination: &request.From, Usage: "the source: a master's `ADDRESS`, or the word registry"},
			&cli.BoolFlag{Name: "prune", Destination: &request.Prune, Usage: "delete the keys that the source does not accept"},
			&cli.BoolFlag{Name: "force", Destination: &request.Force, Usage: "allow an empty source, a mass deletion, and cutting off minions that answer"},
			&cli.BoolFlag{Name: "watch", Destination: &watch, Usage: "keep this machine's master in step with the registry until stopped"},
			s.yesFlag(), s.dryRunFlag(),
		}, s.fileFlags(), s.loginFlags(), s.outputFlags()),
		Action: func(c *cli.Context) error {
			switch request.Masters = s.opts.masters.Value(); {
			case request.From == "":
				return usageError("keys sync needs a source").WithHint("name the master whose keys are right with --from ADDRESS, or use --from registry")
			case watch:
				return s.watchKeys(c.Context, request)
			}
			return s.syncKeys(c.Context, request)
		},
	}
}

// openKeys needs no map, but masters from somewhere.
func (s *session) openKeys(ctx context.Context, from string) (*provision.Run, error) {
	fleet, err := s.loadForMasters(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkKeyFiles(fleet, from); err != nil {
		return nil, err
	}
	opts, err := s.runOptions(ctx, fleet, 0)
	if err != nil {
		return nil, err
	}
	return provision.Open(fleet, opts), nil
}

func (s *session) checkKeyFiles(fleet *mapfile.Fleet, from string) error {
	if from == provision.FromRegistry && fleet.Registry == nil {
		return usageError("--from registry needs saltstrap.registry, which no file sets").WithHint("set it in the cloud file, and name that file's directory with -c")
	}
	if len(fleet.Hosts)+len(fleet.Masters)+len(s.opts.masters.Value()) == 0 {
		return usageError("no master was named").WithHint("add --master ADDRESS for each, or a map with -m FILE")
	}
	return nil
}

func (s *session) listKeys(ctx context.Context, check bool) error {
	run, err := s.openKeys(ctx, "")
	if err != nil {
		return err
	}
	defer run.Close()
	table, err := run.ListKeys(ctx, s.opts.masters.Value())
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	s.result = table
	s.print(keyTable(s.con.Out, table))
	switch {
	case slices.ContainsFunc(table.Masters, func(m provision.MasterReport) bool { return m.Error != nil }):
		return errFailed
	case check && slices.ContainsFunc(table.Keys, func(row provision.KeyRow) bool { return row.Disagree }):
		return errPending
	}
	return nil
}

func (s *session) syncKeys(ctx context.Context, request provision.KeySync) error {
	if err := s.mayAsk(); err != nil {
		return err
	}
	run, err := s.openKeys(ctx, request.From)
	if err != nil {
		return err
	}
	defer run.Close()
	plan, err := run.PlanKeySync(ctx, request)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if s.opts.dryRun {
		return s.concludeSync(plan, syncPlan)
	}
	if changes := countKeyChanges(plan); changes > 0 {
		if err := s.confirm(ctx, syncPlan(s.con.Out, plan), fmt.Sprintf("Make %s?", console.Count(changes, "key change"))); err != nil {
			return err
		}
		s.log(syncPlan(false, plan))
	}
	// Also with nothing to change, since a master may be owed an AES rotation.
	outcome, err := run.SyncKeys(ctx, request, plan)
	if err != nil {
		return err
	}
	return s.concludeSync(outcome, syncOutcome)
}

func (s *session) concludeSync(r provision.KeySyncReport, render func(console.Style, provision.KeySyncReport) string) error {
	s.result = r
	s.print(render(s.con.Out, r))
	s.log(render(false, r))
	if slices.ContainsFunc(r.Masters, func(m provision.MasterSync) bool { return m.Result == provision.Failed }) {
		return errFailed
	}
	return nil
}

func (s *session) watchKeys(ctx context.Context, request provision.KeySync) error {
	switch {
	case request.From != provision.FromRegistry:
		return usageError("only the registry can be watched").WithHint("use --from registry")
	case len(request.Masters) != 1:
		return usageError("--watch needs exactly one --master").WithHint("give this machine's master the address that it has in the map")
	case s.call.Has("prune", "force", "dry-run", "json"):
		return usageError("--watch takes none of --prune, --force, --dry-run and --json").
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
