package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/provision"
)

// hints fits the hints of the lower layers, which know nothing of the command line, to this one:
// a command in a hint runs as printed, and no hint offers a flag that this verb refuses.
type hints struct {
	// commands gives, for "saltstrap VERB", the flags that it needs to see the same fleet as this run.
	commands map[string][]cmdline.Option
	// refused holds the shared flags that this verb lacks.
	refused map[string]bool
}

var (
	// suggestedCommand takes the verb, and its arguments up to the end of the clause.
	suggestedCommand = regexp.MustCompile(`\b(` + program + ` (?:keys )?[a-z-]+)([^;,\n]*)`)
	suggestedFlag    = regexp.MustCompile(`--[a-z-]+`)
	// alternative ends at a semicolon, or where another starts.
	alternative = regexp.MustCompile(`; (?:or )?|, or `)
)

func (s *session) hints() hints {
	h := hints{commands: map[string][]cmdline.Option{}, refused: map[string]bool{}}
	for _, verb := range cmdline.Leaves(s.app.Commands) {
		if verb.Takes("inventory") {
			h.commands[program+" "+verb.String()] = s.fleetOptions(verb)
		}
	}
	for _, flag := range slices.Concat(s.reachFlags(), s.rollingFlags()) {
		if name := flag.Names()[0]; s.verb.Command != nil && !s.verb.Takes(name) {
			h.refused["--"+name] = true
		}
	}
	return h
}

// fleetOptions returns the flags of this call that say what the fleet is and how to reach it, as far as another verb takes them.
func (s *session) fleetOptions(other cmdline.Verb) []cmdline.Option {
	shared := cmdline.Verb{Command: &cli.Command{Flags: slices.Concat(s.hostFlags(), s.reachFlags())}}
	// For a verb on hosts, --master replaces their masters. Elsewhere it only names the masters to read.
	movesHosts := func(verb cmdline.Verb) bool { return verb.Takes("parallel") }
	keepMaster := !movesHosts(other) || movesHosts(s.verb) && !s.call.Has("id", "orphans")
	return slices.DeleteFunc(slices.Clone(s.call.Options), func(o cmdline.Option) bool {
		switch o.Name {
		case "exclude", "shard":
			return true
		case "master":
			return !keepMaster
		case "parallel":
			return o.Value == "" // salt-cloud's switch
		}
		return !shared.Takes(o.Name) || !other.Takes(o.Name)
	})
}

// complete adds to each command in text the flags that it lacks.
func (h hints) complete(text string) string {
	if !strings.Contains(text, program+" ") {
		return text
	}
	return suggestedCommand.ReplaceAllStringFunc(text, func(command string) string {
		parts := suggestedCommand.FindStringSubmatch(command)
		verb, arguments := parts[1], parts[2]
		given := strings.Fields(arguments)
		if slices.Contains(given, "--watch") || slices.Contains(given, "-m") { // It runs on a master, or has its map.
			return command
		}
		missing := slices.DeleteFunc(slices.Clone(h.commands[verb]), func(o cmdline.Option) bool {
			return slices.Contains(given, "--"+o.Name)
		})
		return strings.Join(append([]string{verb}, shellWords(missing)...), " ") + arguments
	})
}

// fit drops the alternatives that this verb cannot follow, and completes the commands in the rest.
func (h hints) fit(hint string) string {
	var kept strings.Builder
	joint, rest := "", hint
	for rest != "" {
		clause, next := rest, ""
		if at := alternative.FindStringIndex(rest); at != nil {
			clause, next = rest[:at[0]], rest[at[0]:at[1]]
		}
		refused := slices.ContainsFunc(suggestedFlag.FindAllString(clause, -1), func(flag string) bool { return h.refused[flag] })
		if !refused || strings.Contains(clause, program+" ") {
			if kept.Len() > 0 {
				kept.WriteString(joint)
			}
			kept.WriteString(clause)
		}
		joint, rest = next, rest[len(clause)+len(next):]
	}
	return h.complete(cmp.Or(kept.String(), hint))
}

func (h hints) fitFailure(failure *provision.Failure) {
	if failure != nil {
		failure.Hint = h.fit(failure.Hint)
	}
}

func (h hints) fitNotes(notes []string) []string {
	notes = slices.Clone(notes) // They belong to the run.
	for i, note := range notes {
		notes[i] = h.complete(note)
	}
	return notes
}

func (h hints) fitMaster(master *provision.MasterReport) {
	h.fitFailure(master.Error)
	master.Notes = h.fitNotes(master.Notes)
}

func (h hints) fitMasters(masters []provision.MasterReport) {
	for i := range masters {
		h.fitMaster(&masters[i])
	}
}

func (h hints) fitReport(report provision.Report) {
	for i := range report.Hosts {
		host := &report.Hosts[i]
		h.fitFailure(host.Error)
		host.Notes = h.fitNotes(host.Notes)
	}
	h.fitMasters(report.Masters)
	if report.Check != nil {
		h.fitFailure(report.RegistryError)
	}
}

func (h hints) fitSync(report provision.KeySyncReport) {
	for i := range report.Masters {
		h.fitMaster(&report.Masters[i].MasterReport)
		for _, step := range report.Masters[i].Keys {
			h.fitFailure(step.Error)
		}
	}
}
