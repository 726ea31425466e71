package main

import (
	"embed"
	"os"
	"path/filepath"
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
	for _, candidate := range cmdline.Complete(s.app, words, hostsToComplete) {
		s.con.Print(text.Printable(candidate) + "\n")
	}
}

func hostsToComplete(call cmdline.Call) []string {
	files := mapfile.Options{Lenient: true}
	for _, option := range call.Options {
		path := option.Value
		if rest, ok := strings.CutPrefix(path, "~/"); ok { // The shell has expanded nothing yet.
			path = filepath.Join(os.Getenv("HOME"), rest)
		}
		switch {
		case option.Name == "map":
			files.Map = path
		case option.Name == "roster":
			files.Roster = path
		case option.Name == "column":
			files.Columns = append(files.Columns, option.Value)
		case option.Name == "config-dir":
			files.ConfigDir = path
		case option.Name == "inventory" && strings.HasSuffix(path, ".csv"): // A key press should not run a script or query a CMDB.
			files.Inventories = append(files.Inventories, path)
		}
	}
	fleet, err := mapfile.Load(files)
	if err != nil {
		return nil
	}
	return idsOf(fleet.Hosts)
}
