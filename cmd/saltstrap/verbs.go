package main

import (
	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/pace"
	"saltstrap/provision"
)

const hostArgs = "[NAME|GLOB|@GROUP ...]"

func (s *session) planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "show what apply would do", ArgsUsage: hostArgs,
		Description: "Look at hosts and masters, and show the steps that apply would carry out.",
		UsageText: `saltstrap plan -m map.yml
saltstrap plan -m map.yml 'web*' --exclude web3
saltstrap plan -m map.yml --out plan.json
saltstrap plan -m map.yml --detailed-exitcode --json`,
		Flags: s.lookingFlags(append(s.paceFlags(),
			&cli.BoolFlag{Name: "detailed-exitcode", Destination: &s.opts.detailed, Usage: "exit 2 when there is something to change"},
			s.repairFlag(),
			s.takeOverFlag(),
			s.maxChangesFlag(),
			s.outFlag(),
		)...),
		Action: s.withSavedPlan(provision.Apply, func(c *cli.Context) error {
			s.opts.dryRun = true
			return s.runGoal(c.Context, provision.Apply)
		}),
	}
}

func (s *session) applyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Usage: "make the hosts minions of their masters", ArgsUsage: hostArgs,
		Description: `Install and configure the minion, register its key on every master, and see it
answer. It shows the plan and asks first. Hosts that are right are left alone.`,
		UsageText: `saltstrap apply -m map.yml
saltstrap apply -m map.yml web1 --ask-pass --ask-sudo-pass
saltstrap apply -m map.yml --yes --batch 10% --max-failures 2
saltstrap apply -m map.yml --plan plan.json`,
		Flags:  s.changingFlags(s.savedPlanFlags(s.repairFlag(), s.takeOverFlag())...),
		Action: s.withSavedPlan(provision.Apply, func(c *cli.Context) error { return s.runGoal(c.Context, provision.Apply) }),
	}
}

func (s *session) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show version, service, keys and ping of each host", ArgsUsage: hostArgs,
		Description: `Show each host's version and service, and its key and ping on each master.
Name the hosts that differ from the map, and the orphans: accepted ids that are in
no map. Of a host where the login fails, show what its masters know.
It changes nothing, and exits 1 if a host or a master is unhealthy.`,
		UsageText: `saltstrap status -m map.yml
saltstrap status -m map.yml --masters-only
saltstrap status -m map.yml --json --tolerate-unreachable 2%
saltstrap status -m map.yml --detailed-exitcode --metrics saltstrap.prom`,
		Flags: s.lookingFlags(
			&cli.BoolFlag{Name: "detailed-exitcode", Destination: &s.opts.detailed,
				Usage: "exit 2 for drift, orphans, or masters that disagree"},
			&cli.BoolFlag{Name: "masters-only", Destination: &s.opts.run.MastersOnly,
				Usage: "log in to no host, and show what the masters know"},
		),
		Action: func(c *cli.Context) error { return s.status(c.Context) },
	}
}

func (s *session) rekeyCommand() *cli.Command {
	return &cli.Command{
		Name: "rekey", Usage: "give hosts a new key, on all their masters", ArgsUsage: hostArgs,
		Description: `Replace the minion's key on the host and on all its masters. This also mends a
reinstalled host and a cloned image. It needs names, --all or --plan.`,
		UsageText: `saltstrap rekey -m map.yml web1 --replace-host-key web1
saltstrap rekey -m map.yml --all --older-than 90d --dry-run
saltstrap rekey -m map.yml --all --older-than 90d --batch 5 --yes`,
		Flags: s.changingFlags(s.savedPlanFlags(
			s.allFlag(),
			cmdline.Value("older-than", "", "only replace keys of at least this `AGE`, such as 90d",
				&s.opts.run.OlderThan, pace.ParseDuration),
			s.forceFlag("take over a machine that is another minion, or an id that a master rejected"),
		)...),
		Before: s.checkTargets,
		Action: s.withSavedPlan(provision.Rekey, func(c *cli.Context) error { return s.runGoal(c.Context, provision.Rekey) }),
	}
}

func (s *session) destroyCommand() *cli.Command {
	return &cli.Command{
		Name: "destroy", Usage: "stop the minions and delete their keys everywhere", ArgsUsage: hostArgs,
		Description: `Stop and disable the minion, delete its key on every master, and remove keys and
our configuration from the host. It needs names, --all, --id,
--orphans or --plan.`,
		UsageText: `saltstrap destroy -m map.yml web1
saltstrap destroy -m map.yml --all --purge --dry-run
saltstrap destroy -m map.yml --orphans
saltstrap destroy --id old-db1 --master 192.0.2.10`,
		Flags: s.changingFlags(s.savedPlanFlags(
			s.allFlag(),
			&cli.StringSliceFlag{Name: "id", Destination: &s.opts.retire,
				Usage: "delete the keys of an `ID` that has left the map, on each --master or the map's masters; repeatable"},
			&cli.BoolFlag{Name: "orphans", Destination: &s.opts.orphans, Usage: "delete the keys of the accepted ids that are in no map"},
			&cli.BoolFlag{Name: "purge", Destination: &s.opts.run.Purge,
				Usage: "also remove the packages, and the repository if we added it"},
			s.forceFlag("delete the key of a minion that cannot be stopped, rather than leave it rejected; "+
				"with --orphans, allow an empty map, a mass deletion, and ids that answer"),
		)...),
		Before: func(c *cli.Context) error {
			if s.opts.orphans {
				return s.checkPrune()
			}
			if len(s.opts.retire.Value()) > 0 {
				return s.checkRetire()
			}
			return s.checkTargets(c)
		},
		Action: s.withSavedPlan(provision.Destroy, func(c *cli.Context) error {
			if s.opts.orphans {
				return s.prune(c.Context)
			}
			if len(s.opts.retire.Value()) > 0 {
				return s.retire(c.Context, s.opts.retire.Value(), s.opts.masters.Value())
			}
			return s.runGoal(c.Context, provision.Destroy)
		}),
	}
}

func (s *session) allFlag() cli.Flag {
	return &cli.BoolFlag{Name: "all", Destination: &s.opts.all, Usage: "select every host of the map"}
}

func (s *session) repairFlag() cli.Flag {
	return &cli.BoolFlag{Name: "repair", Destination: &s.opts.run.Repair,
		Usage: "where a master has accepted another key, or the key was revoked, register the host's own"}
}

func (s *session) takeOverFlag() cli.Flag {
	return &cli.BoolFlag{Name: "take-over", Destination: &s.opts.run.TakeOver,
		Usage: "comment out the lines of other files on a host that would override a setting of the map"}
}

func (s *session) forceFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "force", Destination: &s.opts.run.Force, Usage: usage}
}

// checkTargets keeps an empty shell variable from selecting the whole fleet.
func (s *session) checkTargets(c *cli.Context) error {
	switch named, all := len(s.call.Names) > 0, s.opts.all; {
	case named && all:
		return usageError("--all and host names contradict each other").WithHint("give one or the other; --exclude narrows --all")
	case !named && !all && s.opts.plan == "":
		return usageError("%s needs to be told which hosts", c.Command.Name).WithHint("give their names, or --all for the whole map")
	}
	return nil
}
