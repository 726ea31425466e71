package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/text"
	"saltstrap/internal/wholefile"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// This file holds --out, which saves a plan, and --plan, which carries out a saved one.

var (
	// grantingFlags widen or redirect what a run may do, so a run that applies a plan cannot add or change them.
	grantingFlags = []string{"repair", "take-over", "force", "purge", "older-than", "id", "orphans"}
	// savedFlags go into the file, and are the defaults of the run that applies it. Those that log in are given again.
	savedFlags = slices.Concat(grantingFlags, []string{
		"master", "salt-version", "allow-newer-minions", "health-check", "packages", "allow-down-masters", "replace-host-key",
		"batch", "pause", "max-failures",
	})
)

func (s *session) outFlag() cli.Flag {
	return &cli.StringFlag{Name: "out", Category: changing, Destination: &s.opts.out,
		Usage: "save the plan to `FILE`, for --plan to carry out; needs --dry-run except with plan"}
}

func (s *session) savedPlanFlags(own ...cli.Flag) []cli.Flag {
	return append(own, s.outFlag(), &cli.StringFlag{Name: "plan", Category: changing, Destination: &s.opts.plan,
		Usage: "carry out the saved plan in `FILE` and nothing more, without asking"})
}

// withSavedPlan readies --out or --plan before a verb's action, so that a mistake in either shows before anything connects.
func (s *session) withSavedPlan(goal provision.Goal, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		if err := s.prepareMetrics(); err != nil {
			return err
		}
		switch {
		case s.opts.out != "":
			err = s.prepareOut()
		case s.opts.plan != "":
			err = s.readPlan(c, goal)
		}
		if err != nil {
			return err
		}
		return action(c)
	}
}

func (s *session) prepareOut() (err error) {
	switch {
	case s.opts.plan != "":
		return usageError("--out and --plan do not go together").WithHint("--out saves a new plan, and --plan carries out a saved one")
	case !s.opts.dryRun && s.verb.Name != "plan":
		return usageError("--out saves a plan and changes nothing, so it needs --dry-run").WithHint("add --dry-run")
	case s.opts.out == "-":
		return usageError("--out needs a file").WithHint("to print the plan as data, use --json")
	}
	if s.planFile, err = wholefile.Prepare(s.opts.out); err == nil {
		err = provision.ClearPlan(string(s.planFile))
	}
	if err != nil {
		return usageError("--out: %w", err).WithHint("name a new file, or an earlier plan, in a directory that you can write")
	}
	s.opts.run.Save = true
	return nil
}

func (s *session) savePlan(plan *provision.SavedPlan, fleet *mapfile.Fleet) error {
	plan.Program, plan.Flags = s.app.Version, []string{}
	options := slices.DeleteFunc(slices.Clone(s.call.Options), func(o cmdline.Option) bool { return !slices.Contains(savedFlags, o.Name) })
	for _, option := range slices.Concat(options, s.paceFromFiles(fleet)) {
		if option.Name == "health-check" && len(strings.Fields(option.Value)) > 1 {
			option.Value = model.Mask // Its arguments may hold a secret.
		}
		plan.Flags = append(plan.Flags, option.Arg())
	}
	if err := s.planFile.Replace(0o600, plan.Write); err != nil {
		return fault.New(fault.Unexpected, "the plan was not saved: %w", err).WithHint("mend that, then make the plan again")
	}

	next := cmdline.Verb{Path: []string{plan.Verb}, Command: s.app.Command(plan.Verb)}
	given := slices.DeleteFunc(s.fleetOptions(next), func(o cmdline.Option) bool { return slices.Contains(plan.Flags, o.Arg()) })
	command := commandLine(cmdline.Call{Path: next.Path, Options: append(given, cmdline.Option{Name: "plan", Value: s.opts.out})})
	s.print("\nThe plan is saved. To carry it out:\n  " + text.Printable(command) + "\n")
	return nil
}

// readPlan reads the saved plan, and gives this run the flags with which it was made.
func (s *session) readPlan(c *cli.Context, goal provision.Goal) error {
	plan, err := provision.ReadPlan(s.opts.plan)
	if err != nil {
		return err
	}
	if plan.Verb != string(goal) {
		return usageError("%s is a plan for %s, not for %s", s.opts.plan, plan.Verb, goal).WithHint("run that verb with it")
	}
	given := s.call
	for _, option := range given.Options {
		if slices.Contains(grantingFlags, option.Name) && !slices.Contains(plan.Flags, option.Arg()) {
			return usageError("the plan was not made with %s", option.Arg()).WithHint("leave the flag out, or make a new plan with it")
		}
	}
	for _, flag := range plan.Flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		switch {
		case given.Has(name):
			continue
		case value == model.Mask:
			return usageError("the plan was made with --%s, whose value may be secret and is not saved", name).
				WithHint("give that flag again")
		case !slices.Contains(savedFlags, name) || c.Set(name, cmp.Or(value, "true")) != nil:
			return fault.New(fault.BadFiles, "%s holds the flag %q, which a plan cannot have", s.opts.plan, flag).
				WithHint("make the plan again")
		}
		s.call.Options = append(s.call.Options, cmdline.Option{Name: name, Value: value})
	}
	s.opts.run.Saved, s.opts.yes = plan, true
	return s.verb.Before(c) // The plan's flags may not go with those given.
}

// plannedFleet is the map as far as the saved plan has it. A host that has left the map is there with its id alone.
func plannedFleet(fleet *mapfile.Fleet, plan *provision.SavedPlan) *mapfile.Fleet {
	mapped := make(map[string]*mapfile.Host, len(fleet.Hosts))
	for i := range fleet.Hosts {
		mapped[fleet.Hosts[i].ID] = &fleet.Hosts[i]
	}
	planned := *fleet
	planned.Hosts = make([]mapfile.Host, len(plan.Hosts))
	for i, saved := range plan.Hosts {
		planned.Hosts[i] = *cmp.Or(mapped[saved.ID], &mapfile.Host{ID: saved.ID, Name: saved.ID, Masters: saved.Masters})
	}
	return &planned
}
