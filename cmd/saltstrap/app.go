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
	return &cli.App{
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
	}
}

// run carries out one command line and returns its exit code.
func (s *session) run(ctx context.Context, args []string) int {
	defer s.con.Flush()
	if len(args) > 0 && args[0] == completeVerb {
		s.complete(args[1:])
		return 0
	}
	// Known before parsing, so that a mistake in the other flags still yields a document.
	s.opts.json = slices.Contains(args, "--json")
	return s.finish(ctx, s.dispatch(ctx, args))
}

func (s *session) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		s.con.Say(s.manual().Overview())
		return exitError(exitUsage)
	}
	switch args[0] {
	case "-h", "--help":
		args = slices.Concat([]string{"help"}, args[1:])
	case "--version":
		args = slices.Concat([]string{"version"}, args[1:])
	}

	verb, rest, found := cmdline.Find(s.app.Commands, args)
	if !found {
		group := s.app.Command(args[0])
		switch {
		case group != nil && (slices.Contains(args, "-h") || slices.Contains(args, "--help")):
			return s.help(args[:1])
		case group != nil || !s.isSaltCloud(args):
			return cmdline.UnknownVerb(s.app, args)
		}
		verb, rest, _ = cmdline.Find(s.app.Commands, slices.Concat([]string{saltcloud.Verb}, args))
	}

	var err error
	if s.call, err = cmdline.Parse(s.app, verb, rest); err != nil {
		return err
	}
	s.opts.json = false // From here on, only the verb's own flag sets it.
	if s.call.Help {
		return s.help(verb.Path)
	}
	if err := s.call.Store(verb.Flags); err != nil {
		return err
	}
	if verb.ArgsUsage == "" && len(s.call.Names) > 0 {
		return usageError("%s takes no argument, but got %q", verb, s.call.Names[0])
	}
	if s.opts.noColor {
		s.con.Out, s.con.Err = false, false
	}
	c := &cli.Context{Context: ctx, App: s.app, Command: verb.Command}
	if verb.Before != nil {
		if err := verb.Before(c); err != nil {
			return err
		}
	}
	return verb.Action(c)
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
