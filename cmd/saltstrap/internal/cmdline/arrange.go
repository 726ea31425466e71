// Package cmdline adds to urfave/cli what that library lacks: flags in any position,
// near-miss suggestions, and help, manual and completions that agree with each other.
package cmdline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/internal/fault"
)

// Option is a flag as it was given, under its long name.
type Option struct {
	Name string
	// Value is empty for a switch.
	Value string
}

// Arg is the option as one argument.
func (o Option) Arg() string {
	if o.Value == "" {
		return "--" + o.Name
	}
	return "--" + o.Name + "=" + o.Value
}

// Call is a command line, sorted into its verb, its flags and its names.
type Call struct {
	// Path holds the words that name the command, such as "keys", "sync".
	Path    []string
	Options []Option
	Names   []string
}

// Has reports whether any of the flags was given, for checks of what goes together.
func (c Call) Has(names ...string) bool {
	return slices.ContainsFunc(c.Options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// Args is the call in the one order that urfave/cli parses.
func (c Call) Args() []string {
	args := slices.Clone(c.Path)
	for _, option := range c.Options {
		args = append(args, option.Arg())
	}
	return slices.Concat(args, []string{"--"}, c.Names)
}

// Arrange separates the flags from the names, wherever they stand. It refuses what an unset shell
// variable leaves behind, and a value given twice. Unknown flags and bad values are left to the library.
func Arrange(flags []cli.Flag, args []string) (call Call, err error) {
	for len(args) > 0 && err == nil {
		arg := args[0]
		args = args[1:]
		name, value, attached := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flag := lookup(flags, name)
		switch {
		case arg == "--":
			call.Names, args = append(call.Names, args...), nil
		case !looksLikeFlag(arg):
			call.Names = append(call.Names, arg)
		case flag == nil && arg[1] != '-' && len(name) > 1 && name != "help":
			args = slices.Concat(splitCluster(flags, arg), args)
		case flag == nil:
			call.Options = append(call.Options, Option{Name: cmp.Or(name, arg)})
		default:
			if takesValue(flag) && !attached && len(args) > 0 && isValue(flags, flag, args[0]) {
				value, args = args[0], args[1:]
			}
			err = call.check(flag, value, attached)
			call.Options = append(call.Options, Option{flag.Names()[0], value})
		}
	}
	if err == nil && slices.Contains(call.Names, "") {
		err = fault.New(fault.BadUsage, "an argument is empty").WithHint("is a shell variable unset?")
	}
	return call, err
}

func (c Call) check(flag cli.Flag, value string, attached bool) error {
	name := flag.Names()[0]
	_, repeatable := flag.(*cli.StringSliceFlag)
	switch {
	case !takesValue(flag) && attached:
		return fault.New(fault.BadUsage, "--%s takes no value", name)
	case takesValue(flag) && value == "":
		return fault.New(fault.BadUsage, "--%s needs a value", name).WithHint("write %s", synopsis(flag))
	case takesValue(flag) && !repeatable && c.Has(name):
		return fault.New(fault.BadUsage, "--%s is given twice", name).WithHint("it takes one value")
	}
	return nil
}

// splitCluster turns "-yv" into "-y", "-v", and "-mFILE" into "-m=FILE".
func splitCluster(flags []cli.Flag, arg string) []string {
	letter, rest := arg[1:2], arg[2:]
	if takesValue(lookup(flags, letter)) {
		return []string{"-" + letter + "=" + rest}
	}
	return []string{"-" + letter, "-" + rest}
}

// isValue keeps "--log-file $UNSET -Q" from swallowing the second flag. Only
// --script-args takes another program's flag as its value.
func isValue(flags []cli.Flag, of cli.Flag, arg string) bool {
	if of.Names()[0] != "script-args" {
		return !looksLikeFlag(arg)
	}
	name, long := strings.CutPrefix(arg, "--")
	name, _, _ = strings.Cut(name, "=")
	return !long || lookup(flags, name) == nil
}

func looksLikeFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }
