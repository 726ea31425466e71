package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/saltcloud"
)

const program = "saltstrap"

func (s *session) verbs() []*cli.Command {
	return []*cli.Command{
		s.initCommand(),
		s.importCommand(),
		s.validateCommand(),
		s.planCommand(),
		s.applyCommand(),
		s.statusCommand(),
		s.rekeyCommand(),
		s.destroyCommand(),
		s.revokeCommand(),
		s.keysCommand(),
		s.bundleCommand(),
		s.saltCloudCommand(),
		s.completionCommand(),
		s.manCommand(),
		s.versionCommand(),
		s.helpCommand(),
	}
}

func (s *session) newApp() *cli.App {
	app := &cli.App{
		Name:    program,
		Version: buildVersion(),
		Usage:   "turn machines that answer SSH into Salt minions",
		Description: `It reads salt-cloud's saltify files, installs the minion, and registers its key
on every master. Any command can be run again at any moment.`,
		UsageText: `saltstrap init
saltstrap plan -m map.yml
saltstrap apply -m map.yml
saltstrap help apply`,
		Commands: s.verbs(),
		// Help, version and the exit code are ours to give.
		HideHelp: true, HideVersion: true, ExitErrHandler: func(*cli.Context, error) {},
	}
	for _, group := range app.Commands {
		group.HideHelp = true
	}
	for _, verb := range cmdline.Leaves(app.Commands) {
		s.addCommonChecks(verb)
	}
	return app
}

func (s *session) addCommonChecks(verb cmdline.Verb) {
	verb.HideHelp = true
	verb.OnUsageError = func(_ *cli.Context, err error, _ bool) error {
		s.opts.json = s.call.Has("json") // The parser stopped at the mistake.
		return cmdline.BadFlag(s.app, verb, err)
	}
	ownChecks := verb.Before
	verb.Before = func(c *cli.Context) error {
		if s.opts.noColor {
			s.con.Out, s.con.Err = false, false
		}
		if verb.ArgsUsage == "" && c.Args().Present() {
			return usageError("%s takes no argument, but got %q", verb, c.Args().First())
		}
		if ownChecks == nil {
			return nil
		}
		return ownChecks(c)
	}
}

// run carries out one command line and returns its exit code.
func (s *session) run(ctx context.Context, args []string) int {
	defer s.con.Flush()
	if len(args) > 0 && args[0] == completeVerb {
		s.complete(args[1:])
		return 0
	}
	return s.finish(ctx, s.dispatch(ctx, args))
}

// dispatch puts the command line in the order that urfave/cli expects, and lets the library parse it and call the verb.
func (s *session) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		s.con.Say(s.manual().Overview())
		return exitError(exitUsage)
	}
	if err := s.arrange(args); err != nil {
		s.opts.json = slices.Contains(args, "--json") // A mistake still yields a document.
		return err
	}
	if s.call.Has("h", "help") {
		return s.help(s.call.Path)
	}
	return s.app.RunContext(ctx, append([]string{program}, s.call.Args()...))
}

// arrange sets s.verb and s.call.
func (s *session) arrange(args []string) (err error) {
	switch group := s.app.Command(args[0]); {
	case args[0] == "-h" || args[0] == "--help":
		args = slices.Concat([]string{"help"}, args[1:])
	case args[0] == "--version":
		args = slices.Concat([]string{"version"}, args[1:])
	case group != nil && len(group.Subcommands) > 0 && len(args) > 1 && (args[1] == "-h" || args[1] == "--help"):
		args = []string{"help", group.Name}
	}
	verb, rest, found := cmdline.Find(s.app.Commands, args)
	if !found {
		if s.app.Command(args[0]) != nil || !s.isSaltCloud(args) {
			return cmdline.UnknownVerb(s.app, args)
		}
		verb, rest = cmdline.Verb{Path: []string{saltcloud.Verb}, Command: s.app.Command(saltcloud.Verb)}, args
	}
	s.call, err = cmdline.Arrange(verb.Flags, rest)
	s.verb, s.call.Path = verb, verb.Path
	return err
}

func (s *session) manual() cmdline.Manual { return cmdline.Manual{App: s.app, Closing: exitCodes} }

func (s *session) helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Usage: "show a verb's flags and examples", ArgsUsage: "[VERB]",
		UsageText: "saltstrap help rekey",
		Action:    func(*cli.Context) error { return s.help(s.call.Names) },
	}
}

// help shows the page of every verb that starts with words.
func (s *session) help(words []string) error {
	if len(words) == 0 {
		s.con.Print(s.manual().Overview())
		return nil
	}
	var pages []string
	for _, verb := range cmdline.Leaves(s.app.Commands) {
		if strings.HasPrefix(verb.String()+" ", strings.Join(words, " ")+" ") {
			pages = append(pages, s.manual().Help(verb))
		}
	}
	if len(pages) == 0 {
		return cmdline.UnknownVerb(s.app, words)
	}
	s.con.Print(strings.Join(pages, "\n"))
	return nil
}

func (s *session) manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Usage: "print the manual page",
		UsageText: "saltstrap man | man -l -",
		Action: func(*cli.Context) error {
			s.con.Print(s.manual().Man())
			return nil
		},
	}
}

func (s *session) versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "tell the build",
		UsageText: "saltstrap --version",
		Action: func(*cli.Context) error {
			s.con.Print(fmt.Sprintf("%s %s (%s, %s/%s)\n", program, s.app.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH))
			return nil
		},
	}
}

// buildVersion falls back on what the Go tool records, for builds made without make.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
