package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

func (s *session) importCommand() *cli.Command {
	const category = "The map"
	var style importStyle
	return &cli.Command{
		Name: "import", Usage: "print a map of the minions that a master has accepted", ArgsUsage: hostArgs,
		Description: `Ask each accepted minion, through its master, for its address and its masters,
and print a map of them. It changes nothing. A comment marks what it could not
find out, and a host whose masters are unknown is put on hold.`,
		UsageText: `saltstrap import --master 192.0.2.10 >map.yml
saltstrap import --master 192.0.2.10 'web*' --exclude web3 --ssh-username ops
saltstrap import --master 192.0.2.10 --master 192.0.2.11 --profile metal
saltstrap import -m masters.yml >map.yml`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "master", Destination: &s.opts.masters,
				Usage: "import the minions of the master at `ADDRESS`; repeatable"},
			&cli.StringSliceFlag{Name: "exclude", Destination: &s.opts.exclude, Usage: "leave out minions by `NAME` or glob; repeatable"},
			&cli.StringFlag{Name: "map", Aliases: []string{"m"}, Destination: &s.opts.files.Map,
				Usage: "read the masters and their logins from this map `FILE`"},
			&cli.StringFlag{Name: "config-dir", Aliases: []string{"c"}, Destination: &s.opts.files.ConfigDir,
				Usage: "read profiles and the masters' logins from `DIR` (default: $SALT_CONFIG_DIR, or /etc/salt)"},
			&cli.StringFlag{Name: "profile", Category: category, Destination: &style.profile, Usage: "put the hosts under this `PROFILE`"},
			&cli.StringFlag{Name: "ssh-username", Category: category, Destination: &style.user,
				Usage: "have the hosts logged in to as `USER`"},
			cmdline.Value("ssh-port", category, "have them logged in to on `PORT`", &style.port, parsePositive),
			&cli.StringFlag{Name: "key-filename", Category: category, Destination: &style.keyFile,
				Usage: "have them logged in to with the SSH key in `FILE`"},
			s.hostKeyPolicyFlag(), unneededYesFlag(),
		}, s.outputFlags()),
		Action: func(c *cli.Context) error { return s.importMinions(c.Context, style) },
	}
}

func (s *session) importMinions(ctx context.Context, style importStyle) error {
	fleet, err := s.loadForKeys(ctx, "")
	if err != nil {
		return err
	}
	opts, err := s.runOptions(ctx, fleet, 0)
	if err != nil {
		return err
	}
	opts.Masters = fleet.MasterAddresses(opts.Masters)
	style.nameGroup(fleet.Profiles)
	sample, err := s.loadSample(ctx, style, opts.Masters)
	if err != nil {
		return err
	}
	run := provision.Open(fleet, opts)
	defer run.Close()
	ids, err := run.Accepted(ctx)
	if err != nil {
		return err
	}
	var accepted mapfile.Fleet
	for _, id := range ids {
		accepted.Hosts = append(accepted.Hosts, mapfile.Host{ID: id, Name: id})
	}
	selected, err := accepted.Select(s.call.Names, s.opts.exclude.Value())
	if err != nil {
		return err
	}
	found, err := run.Import(ctx, idsOf(selected))
	if err != nil {
		return err
	}
	maps.DeleteFunc(found.Aliases, func(name string, _ []string) bool {
		_, known := fleet.Masters[name]
		return known
	})
	slices.Sort(found.Notes)
	s.result = found
	// The new map is read without this run's other files, and the masters' logins may be in those.
	logins := maps.Clone(fleet.Masters)
	for address := range sample.Masters {
		delete(logins, address)
	}
	s.print(style.render(found, logins))
	held := slices.DeleteFunc(slices.Clone(found.Minions), func(m provision.ImportedMinion) bool { return m.Hold == "" })
	s.con.Say(fmt.Sprintf("Imported %s, %d on hold. Read the map's comments, then make a plan with it.",
		console.Count(len(found.Minions), "minion"), len(held)))
	return nil
}

// loadSample loads a map of one host, so that a wrong flag shows before any master is asked.
func (s *session) loadSample(ctx context.Context, style importStyle, masters []string) (*mapfile.Fleet, error) {
	text := style.render(provision.Imported{Minions: []provision.ImportedMinion{{ID: "sample", Masters: masters}}}, nil)
	options := mapfile.Options{ConfigDir: s.opts.files.ConfigDir, Map: "-", Stdin: strings.NewReader(text), Lenient: true}
	fleet, err := mapfile.LoadContext(ctx, options)
	if problems := problemsIn(err); len(problems) > 0 {
		return nil, usageError("the map would not load: %s", problems[0].Message).
			WithHint("%s", strings.TrimPrefix(problems[0].Hint+"; check --profile and the flags of the login", "; "))
	}
	return fleet, err
}
