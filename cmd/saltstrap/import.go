package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// importStyle is what the operator wants of every host in an imported map.
type importStyle struct {
	profile, user, keyFile string
	port                   int
}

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
saltstrap import --master 192.0.2.10 --master 192.0.2.11 --profile metal`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "master", Destination: &s.opts.masters,
				Usage: "import the minions of the master at `ADDRESS`; repeatable"},
			&cli.StringSliceFlag{Name: "exclude", Destination: &s.opts.exclude, Usage: "leave out minions by `NAME` or glob; repeatable"},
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
	if len(s.opts.masters.Value()) == 0 {
		return usageError("import needs to be told which master to ask").WithHint("add --master ADDRESS for each")
	}
	fleet, err := s.loadForMasters(ctx)
	if err != nil {
		return err
	}
	if err := s.checkStyle(ctx, style); err != nil {
		return err
	}
	opts, err := s.runOptions(ctx, fleet, 0)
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
	for name, addresses := range found.Aliases {
		_, known := fleet.Masters[name]
		// An alias would not inherit the login that the files give for its address.
		if login := slices.IndexFunc(addresses, func(address string) bool { _, given := fleet.Masters[address]; return given }); known ||
			login >= 0 {
			if delete(found.Aliases, name); !known {
				found.Notes = append(found.Notes,
					fmt.Sprintf("minions call the master %s %s; give that name the same login under saltstrap.masters", addresses[login],
						name))
			}
		}
	}
	slices.Sort(found.Notes)
	s.result = found
	s.print(style.render(found))
	held := slices.DeleteFunc(slices.Clone(found.Minions), func(m provision.ImportedMinion) bool { return m.Hold == "" })
	s.con.Say(fmt.Sprintf("Imported %s, %d on hold. Read the map's comments, then run saltstrap plan on it.",
		console.Count(len(found.Minions), "minion"), len(held)))
	return nil
}

// checkStyle loads a map of one host, so that a wrong flag shows before any master is asked.
func (s *session) checkStyle(ctx context.Context, style importStyle) error {
	sample := style.render(provision.Imported{Minions: []provision.ImportedMinion{{ID: "sample", Masters: s.opts.masters.Value()}}})
	_, err := mapfile.LoadContext(ctx, mapfile.Options{ConfigDir: s.opts.files.ConfigDir, Map: "-", Stdin: strings.NewReader(sample),
		Lenient: true})
	if problems := problemsIn(err); len(problems) > 0 {
		return usageError("the map would not load: %s", problems[0].Message).
			WithHint("%s", strings.TrimPrefix(problems[0].Hint+"; check --profile and the flags of the login", "; "))
	}
	return err
}

// render writes the map.
func (style importStyle) render(found provision.Imported) string {
	var b strings.Builder
	line := func(indent int, format string, values ...any) {
		for i, value := range values {
			values[i] = literal(value)
		}
		fmt.Fprintf(&b, "%*s%s\n", indent, "", fmt.Sprintf(format, values...))
	}
	comments := func(indent int, notes []string) {
		for _, note := range notes {
			fmt.Fprintf(&b, "%*s# %s\n", indent, "", noJinja.Replace(text.Printable(note)))
		}
	}
	comments(0, slices.Concat([]string{"Made by saltstrap import."}, found.Notes))
	if len(found.Aliases) > 0 {
		b.WriteString("saltstrap:\n  masters:  # where the minions' names for their masters lead\n")
	}
	for _, name := range slices.Sorted(maps.Keys(found.Aliases)) {
		line(4, "%s:", name)
		for _, address := range found.Aliases[name] {
			host, _ := model.SplitMaster(address)
			line(6, "- ssh_host: %s", host)
		}
	}
	line(0, "%s:", cmp.Or(style.profile, "imported"))
	for _, m := range found.Minions {
		comments(2, m.Notes)
		line(2, "- %s:", m.ID)
		line(6, "ssh_host: %s", cmp.Or(m.Address, m.ID))
		if style.port != 0 {
			line(6, "ssh_port: %v", style.port)
		}
		if style.user != "" {
			line(6, "ssh_username: %s", style.user)
		}
		if style.keyFile != "" {
			line(6, "key_filename: %s", style.keyFile)
		}
		line(6, "minion: {master: %s}", m.Masters)
		if m.Hold != "" {
			line(6, "saltstrap: {hold: %s}", m.Hold)
		}
	}
	return b.String()
}

// noJinja spells a brace as a YAML escape, since a map is a template, its quotes and comments included.
var noJinja = strings.NewReplacer("{", `\x7b`)

// literal is YAML for a text, a number or a list of texts. A text with a brace is always in double quotes.
func literal(value any) string { return noJinja.Replace(saltyaml.Inline(value)) }
