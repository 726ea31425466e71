package main

import (
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
)

// completeVerb is how the completion scripts ask for candidates.
const completeVerb = "__complete"

//go:embed completions
var completionScripts embed.FS

func (s *session) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for a shell", ArgsUsage: "bash|zsh|fish",
		Description: "Print a script that completes verbs, flags and the host names of the map.",
		UsageText: `source <(saltstrap completion bash)
saltstrap completion fish > ~/.config/fish/completions/saltstrap.fish`,
		Action: func(*cli.Context) error {
			script, err := completionScripts.ReadFile("completions/saltstrap." + strings.Join(s.call.Names, " "))
			if err != nil {
				return usageError("completion needs one of bash, zsh and fish")
			}
			s.con.Print(string(script))
			return nil
		},
	}
}

// complete prints the candidates for the last of words, which is being typed.
func (s *session) complete(words []string) {
	for _, candidate := range cmdline.Complete(s.app, words, s.hostsToComplete) {
		s.con.Print(text.Printable(candidate) + "\n")
	}
}

func (s *session) hostsToComplete() []string {
	files := s.opts.files
	files.Lenient = true
	// A key press should not run an inventory script or query a CMDB.
	files.Inventories = slices.DeleteFunc(s.opts.inventories.Value(), func(path string) bool { return !strings.HasSuffix(path, ".csv") })
	fleet, err := mapfile.Load(files)
	if err != nil {
		return nil
	}
	return idsOf(fleet.Hosts)
}
