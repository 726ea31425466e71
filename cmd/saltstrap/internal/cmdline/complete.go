package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Files is the one candidate that asks the shell to complete a path instead.
const Files = ":files"

// Complete lists what may stand where the last of words is being typed.
// What a flag or a verb takes is told by its placeholder: a path for FILE and
// DIR, one of the choices for "a|b", and one of hosts for NAME.
func Complete(app *cli.App, words []string, hosts func(Call) []string) []string {
	if len(words) == 0 {
		words = []string{""}
	}
	before, partial := words[:len(words)-1], words[len(words)-1]
	return slices.DeleteFunc(candidates(app, before, partial, hosts), func(candidate string) bool {
		return candidate != Files && !strings.HasPrefix(candidate, partial)
	})
}

func candidates(app *cli.App, before []string, partial string, hosts func(Call) []string) []string {
	verb, rest, ok := Find(app.Commands, before)
	switch {
	case !ok && len(before) == 0, ok && verb.ArgsUsage == "[VERB]":
		return names(app.VisibleCommands())
	case !ok && app.Command(before[0]) != nil:
		return names(app.Command(before[0]).Subcommands)
	case !ok:
		return []string{Files}
	}

	placeholder := strings.Trim(verb.ArgsUsage, "[]")
	if flag := awaitedFlag(verb.Flags, rest); flag != nil {
		placeholder, _ = describe(flag)
	} else if strings.HasPrefix(partial, "-") {
		var flags []string
		for _, flag := range visible(verb.Flags) {
			flags = append(flags, dashed(flag.Names()[0]))
		}
		return flags
	}

	switch {
	case placeholder == "FILE", placeholder == "DIR":
		return []string{Files}
	case strings.HasPrefix(placeholder, "NAME"):
		call, _ := Arrange(verb.Flags, rest) // An unfinished line gives what it can.
		return hosts(call)
	}
	return choices(placeholder)
}

// awaitedFlag is the flag at the end of args, if its value is still to come.
func awaitedFlag(flags []cli.Flag, args []string) cli.Flag {
	if len(args) == 0 || !strings.HasPrefix(args[len(args)-1], "-") {
		return nil
	}
	if flag := lookup(flags, strings.TrimLeft(args[len(args)-1], "-")); takesValue(flag) {
		return flag
	}
	return nil
}
