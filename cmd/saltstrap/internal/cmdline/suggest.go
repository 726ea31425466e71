package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

// BadFlag words an error of urfave/cli's parser, with a suggestion for an unknown flag.
func BadFlag(app *cli.App, verb Verb, err error) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return fault.New(fault.BadUsage, "%s", strings.Replace(err.Error(), `" for flag -`, `" for --`, 1))
	}
	mistake := fault.New(fault.BadUsage, "unknown flag %s", dashed(name))
	var owners []string
	for _, other := range Leaves(app.Commands) {
		if lookup(visible(other.Flags), name) != nil {
			owners = append(owners, other.String())
		}
	}
	if len(owners) > 0 {
		return mistake.WithHint("it does not go with %s, only with %s", verb, strings.Join(owners, ", "))
	}
	if near := nearFlag(verb, name); near != "" {
		return mistake.WithHint("did you mean --%s?", near)
	}
	return mistake.WithHint("see %s help %s", app.Name, verb)
}

// nearFlag also knows the start of a flag, which salt-cloud takes for the whole.
func nearFlag(verb Verb, name string) string {
	var known []string
	for _, flag := range visible(verb.Flags) {
		known = append(known, flag.Names()[0])
	}
	near := text.Likely(name, slices.Values(known))
	begun := slices.IndexFunc(known, func(whole string) bool { return strings.HasPrefix(whole, name) })
	if near == "" && len(name) > 1 && begun >= 0 {
		return known[begun]
	}
	return near
}

// UnknownVerb explains why words, of which there is at least one, name no verb.
func UnknownVerb(app *cli.App, words []string) error {
	commands, word := app.VisibleCommands(), words[0]
	if group := app.Command(word); group != nil && len(group.Subcommands) > 0 {
		return fault.New(fault.BadUsage, "%s needs one of these after it: %s", word, strings.Join(names(group.Subcommands), ", ")).
			WithHint("see %s help %s", app.Name, word)
	}
	mistake := fault.New(fault.BadUsage, "unknown verb %q", word)
	if near := NearVerb(app, word); near != "" {
		return mistake.WithHint("did you mean %s?", near)
	}
	return mistake.WithHint("the verbs are %s", strings.Join(names(commands), ", "))
}

// NearVerb gives the verb that word is probably a misspelling of, or "".
func NearVerb(app *cli.App, word string) string {
	return text.Likely(word, slices.Values(names(app.VisibleCommands())))
}
