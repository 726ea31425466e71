package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Verb is a command with the words that lead to it.
type Verb struct {
	Path []string
	*cli.Command
}

func (v Verb) String() string { return strings.Join(v.Path, " ") }

// Takes reports whether the verb has a flag of that name.
func (v Verb) Takes(name string) bool { return lookup(v.Flags, name) != nil }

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

// Find locates the verb, which may follow flags of its own, and returns the other arguments.
func Find(commands []*cli.Command, args []string) (verb Verb, rest []string, ok bool) {
	verbs := Leaves(commands)
	for i := range args {
		for _, verb := range verbs {
			end := i + len(verb.Path)
			if end <= len(args) && slices.Equal(args[i:end], verb.Path) && verb.mayFollow(args[:i]) {
				return verb, slices.Concat(args[:i], args[end:]), true
			}
		}
	}
	return Verb{}, nil, false
}

// mayFollow is false where the verb's name would be a flag's value or a host's name.
func (v Verb) mayFollow(args []string) bool {
	before, err := Arrange(v.Flags, args)
	foreign := slices.ContainsFunc(before.Options, func(o Option) bool { return !v.Takes(o.Name) && o.Name != "h" && o.Name != "help" })
	return err == nil && !foreign && len(before.Names) == 0 && !slices.Contains(args, "--")
}

func names(commands []*cli.Command) []string {
	var list []string
	for _, command := range commands {
		list = append(list, command.Name)
	}
	return list
}

func lookup(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func visible(flags []cli.Flag) []cli.Flag {
	return (&cli.Command{Flags: flags}).VisibleFlags()
}

func takesValue(flag cli.Flag) bool {
	doc, ok := flag.(cli.DocGenerationFlag)
	return ok && doc.TakesValue()
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
