package cmdline

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

// Verb is a command with the words that lead to it.
type Verb struct {
	Path []string
	*cli.Command
}

func (v Verb) String() string { return strings.Join(v.Path, " ") }

// Leaves lists the commands that do something, in the order of their definition.
func Leaves(commands []*cli.Command) []Verb {
	var verbs []Verb
	for _, command := range commands {
		if len(command.Subcommands) == 0 {
			verbs = append(verbs, Verb{[]string{command.Name}, command})
		}
		for _, sub := range Leaves(command.Subcommands) {
			verbs = append(verbs, Verb{append([]string{command.Name}, sub.Path...), sub.Command})
		}
	}
	return verbs
}

// Find locates the verb, which may follow flags, and returns the other arguments.
func Find(commands []*cli.Command, args []string) (verb Verb, rest []string, ok bool) {
	verbs := Leaves(commands)
	for i := range args {
		for _, verb := range verbs {
			end := i + len(verb.Path)
			if end > len(args) || !slices.Equal(args[i:end], verb.Path) {
				continue
			}
			// The word is no verb if it is a flag's value, or follows a name.
			if before, err := Scan(verb.Flags, args[:i]); err == nil && len(before.Names) == 0 && !slices.Contains(args[:i], "--") {
				return verb, slices.Concat(args[:i], args[end:]), true
			}
		}
	}
	return Verb{}, nil, false
}

// Parse scans the arguments of verb, which is one of the app's.
func Parse(app *cli.App, verb Verb, args []string) (Call, error) {
	call, err := Scan(verb.Flags, args)
	call.Path = verb.Path
	unknown, ok := errors.AsType[*unknownFlagError](err)
	if !ok {
		return call, err
	}
	var owners []string
	for _, other := range Leaves(app.Commands) {
		if lookup(visible(other.Flags), unknown.Name) != nil {
			owners = append(owners, other.String())
		}
	}
	mistake := fault.New(fault.BadUsage, "%w", unknown)
	switch {
	case len(owners) > 0:
		return call, mistake.WithHint("it does not go with %s, only with %s", verb, strings.Join(owners, ", "))
	case unknown.Near != "":
		return call, mistake.WithHint("did you mean --%s?", unknown.Near)
	default:
		return call, mistake.WithHint("see %s help %s", app.Name, verb)
	}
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

// NearVerb gives the verb that word is probably a slip for, or "".
func NearVerb(app *cli.App, word string) string {
	return text.Likely(word, slices.Values(names(app.VisibleCommands())))
}

func names(commands []*cli.Command) []string {
	var list []string
	for _, command := range commands {
		list = append(list, command.Name)
	}
	return list
}
