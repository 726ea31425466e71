package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/saltcloud"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/fault"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

func (s *session) saltCloudCommand() *cli.Command {
	var (
		request saltcloud.Request
		task    saltcloud.Task
	)
	// salt-cloud's --parallel is a switch.
	shared := slices.DeleteFunc(s.changingFlags(), func(flag cli.Flag) bool { return flag.Names()[0] == "parallel" })
	return &cli.Command{
		Name: saltcloud.Verb, Usage: "take salt-cloud's flags; this verb may be left out", ArgsUsage: "[NAME ...]",
		Description: `Take salt-cloud's flags, so that a script works with the program's name swapped.
-m means apply, and -d -m means destroy --all. Unlike salt-cloud, a run in which
a host failed does not exit 0.`,
		UsageText: `saltstrap -P -y -m /etc/salt/cloud.map
saltstrap -p metal web1 web2 --out json
saltstrap -d -m /etc/salt/cloud.map
saltstrap -Q --out yaml`,
		Flags: slices.Concat(request.Flags(), shared),
		Before: func(*cli.Context) (err error) {
			task, err = saltcloud.TaskOf(s.call)
			return err
		},
		Action: func(c *cli.Context) error {
			err := s.translate(c.Context, request, task)
			if s.result == nil {
				s.encode = nil // salt-cloud has no shape for a run that never started.
			}
			return err
		},
	}
}

// isSaltCloud tells a command line without a verb from one with a mistyped verb.
func (s *session) isSaltCloud(args []string) bool {
	call, _ := cmdline.Arrange(s.app.Command(saltcloud.Verb).Flags, args)
	return strings.HasPrefix(args[0], "-") || call.Has("profile", "destroy", "action") && cmdline.NearVerb(s.app, args[0]) == ""
}

func (s *session) translate(ctx context.Context, request saltcloud.Request, task saltcloud.Task) error {
	changes := task == saltcloud.Deploy || task == saltcloud.Destroy
	switch {
	case request.Out == "json":
		s.encode = console.JSON
	case request.Out == "yaml", !changes && !s.opts.json:
		s.encode = saltcloud.YAML
	}
	s.opts.verbose = s.opts.verbose || request.Verbose()
	s.opts.quiet = request.LogLevel == "quiet"
	s.opts.files.ScriptArgs = request.ScriptArgs
	if request.Profile != "" {
		// -p takes any name for a host and does not ask, so "-p metal plan web1" would enrol web1.
		if i := slices.IndexFunc(s.call.Names, func(name string) bool { return s.app.Command(name) != nil }); i >= 0 {
			return usageError("%q is a verb, and verbs do not take -p", s.call.Names[i]).
				WithHint("put the hosts in a map, and name it with -m")
		}
		s.opts.files.Profile, s.opts.files.ProfileHosts = request.Profile, s.call.Names
		s.opts.yes = s.opts.yes || task == saltcloud.Deploy
	}

	fleet, err := s.load(ctx, task == saltcloud.ListProfiles || task == saltcloud.ListProviders)
	switch {
	case err != nil:
		return err
	case changes:
		return s.changeAsSaltCloud(ctx, fleet, task)
	case task == saltcloud.ListProviders:
		s.result = saltcloud.Providers(fleet)
	case task == saltcloud.ListProfiles:
		profiles, err := saltcloud.Profiles(fleet, request.Provider)
		if err != nil {
			return err
		}
		s.result = profiles
	case request.Action == saltcloud.Reboot:
		return s.reboot(ctx, fleet)
	default:
		return s.query(ctx, fleet, task, request.Action)
	}
	return nil
}

func (s *session) changeAsSaltCloud(ctx context.Context, fleet *mapfile.Fleet, task saltcloud.Task) error {
	goal, shape := provision.Apply, saltcloud.Deployed
	if task == saltcloud.Destroy {
		goal, shape = provision.Destroy, saltcloud.Destroyed
	}
	var work job
	if goal == provision.Destroy && s.lacksMap(fleet) {
		if s.call.Has("exclude", "shard") {
			return usageError("--exclude and --shard need a map").WithHint("name one with -m FILE")
		}
		if err := checkIDs(s.call.Names); err != nil {
			return err
		}
		masters := s.opts.masters.Value()
		if len(masters) == 0 {
			masters = []string{"localhost"} // salt-cloud runs on the master.
		}
		work = s.onIDs(fleet, s.call.Names, masters)
	} else {
		hosts, err := s.selectHosts(fleet)
		if err != nil {
			return s.explainSelection(fleet, err)
		}
		work = s.onHosts(goal, fleet, hosts)
	}
	err := s.carryOut(ctx, work)
	if s.encode != nil && s.report != nil {
		s.result = shape(*s.report, fleet.Hosts)
	}
	return err
}

// explainSelection recognises "-m map.yml aply", which reads as salt-cloud's way to name a host.
func (s *session) explainSelection(fleet *mapfile.Fleet, mistake error) error {
	if len(s.call.Names) == 0 || cmdline.NearVerb(s.app, s.call.Names[0]) == "" {
		return mistake
	}
	if _, err := fleet.Select(s.call.Names[:1], nil); err == nil {
		return mistake
	}
	return usageError("%q is no host, nor a verb that takes the flags before it", s.call.Names[0]).
		WithHint("did you mean %s? Put it first", cmdline.NearVerb(s.app, s.call.Names[0]))
}

func (s *session) reboot(ctx context.Context, fleet *mapfile.Fleet) error {
	hosts, err := s.selectHosts(fleet)
	if err != nil {
		return err
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host mapfile.Host) bool {
		if host.Hold != "" {
			s.con.Say(text.Printable(host.ID + " is on hold: " + host.Hold))
		}
		return host.Hold != ""
	})
	if err := s.mayAsk(); err != nil {
		return fault.From(err).WithHint("add --yes to go ahead")
	}
	if len(hosts) > 0 {
		list := strings.Join(view.Names(idsOf(hosts), 0, 0), "\n")
		if err := s.confirm(ctx, list+"\n", "Reboot "+console.Count(len(hosts), "host")+"?"); err != nil {
			return err
		}
	}
	answers, err := s.callHosts(ctx, fleet, hosts, "system.reboot")
	if err != nil {
		return err
	}
	return s.acted(saltcloud.Reboot, hosts, answers)
}

// query serves -Q, -F, -S and -a show_instance.
func (s *session) query(ctx context.Context, fleet *mapfile.Fleet, task saltcloud.Task, action string) error {
	if task == saltcloud.SelectQuery && len(fleet.QuerySelection) == 0 {
		return usageError("-S has no fields to show").WithHint("list them under query.selection in the cloud file")
	}
	hosts, grains, err := s.grains(ctx, fleet)
	switch {
	case err != nil:
		return err
	case task == saltcloud.Action:
		return s.acted(action, hosts, grains)
	}
	s.result = saltcloud.Nodes(task, hosts, grains, fleet.QuerySelection)
	return nil
}

// grains asks the selected hosts or, without a map, selects among the minions that answer.
func (s *session) grains(ctx context.Context, fleet *mapfile.Fleet) (hosts []mapfile.Host, grains saltcloud.Answers, err error) {
	const function = "grains.items"
	if !s.lacksMap(fleet) {
		if hosts, err = s.selectHosts(fleet); err == nil {
			grains, err = s.callHosts(ctx, fleet, hosts, function)
		}
		return hosts, grains, err
	}
	if grains, err = s.callMinions(ctx, fleet, nil, function); err != nil {
		return nil, nil, err
	}
	answering := &mapfile.Fleet{Hosts: saltcloud.Enrolled(grains)}
	if hosts, err = answering.Select(s.call.Names, s.opts.exclude.Value()); err != nil {
		return nil, nil, fault.New(fault.NotFound, "%s", problemsIn(err)[0].Message).
			WithHint("without a map, only minions that answer and have the salt-cloud grain are known")
	}
	return hosts, grains, nil
}

// callHosts keeps an empty selection from meaning every minion.
func (s *session) callHosts(ctx context.Context, fleet *mapfile.Fleet, hosts []mapfile.Host, function string) (saltcloud.Answers, error) {
	if len(hosts) == 0 {
		return saltcloud.Answers{}, nil
	}
	return s.callMinions(ctx, fleet, hosts, function)
}

func (s *session) callMinions(ctx context.Context, fleet *mapfile.Fleet, hosts []mapfile.Host, function string) (saltcloud.Answers, error) {
	run, err := s.openRun(ctx, fleet, len(hosts))
	if err != nil {
		return nil, err
	}
	defer run.Close()
	return run.Call(ctx, hosts, function)
}

func (s *session) acted(action string, hosts []mapfile.Host, answers saltcloud.Answers) error {
	result, complete := saltcloud.Acted(action, hosts, answers)
	if s.result = result; !complete {
		return errFailed
	}
	return nil
}
