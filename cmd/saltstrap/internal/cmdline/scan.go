// Package cmdline derives from urfave/cli's command definitions what that library
// lacks: flags in any position, near-miss suggestions, and help, manual and
// completions that agree with each other.
package cmdline

import (
	"cmp"
	"flag"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

// Option is a flag as it was given, under its long name.
type Option struct {
	Name string
	// Value is empty for a switch.
	Value string
}

// Call is a command line taken apart.
type Call struct {
	// Path holds the words that name the command, such as "keys", "sync".
	Path    []string
	Options []Option
	Names   []string
	Help    bool
}

// Store gives each flag its value, by way of its Destination. It goes on after a
// bad value, so that --json holds for the error too.
func (c Call) Store(flags []cli.Flag) error {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	var first error
	for _, defined := range flags {
		first = cmp.Or(first, defined.Apply(set))
	}
	for _, option := range c.Options {
		if err := set.Set(option.Name, cmp.Or(option.Value, "true")); err != nil && first == nil {
			first = fault.New(fault.BadUsage, "invalid value %q for --%s: %w", option.Value, option.Name, err)
		}
	}
	return first
}

// Has reports whether any of the flags was given, for checks of what goes together.
func (c Call) Has(names ...string) bool {
	return slices.ContainsFunc(c.Options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// Scan reads flags as getopt does: anywhere among the names, short ones in
// clusters, values attached or apart. On an error it returns what it had read.
func Scan(flags []cli.Flag, args []string) (Call, error) {
	s := scanner{flags: flags, rest: args}
	for len(s.rest) > 0 {
		var err error
		switch arg := s.next(); {
		case arg == "--":
			s.call.Names, s.rest = append(s.call.Names, s.rest...), nil
		case strings.HasPrefix(arg, "--"):
			err = s.long(arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			err = s.cluster(arg[1:])
		default:
			s.call.Names = append(s.call.Names, arg)
		}
		if err != nil {
			return s.call, err
		}
	}
	if slices.Contains(s.call.Names, "") {
		return s.call, fault.New(fault.BadUsage, "an argument is empty").WithHint("is a shell variable unset?")
	}
	return s.call, nil
}

type scanner struct {
	flags []cli.Flag
	rest  []string
	call  Call
}

func (s *scanner) next() string {
	arg := s.rest[0]
	s.rest = s.rest[1:]
	return arg
}

func (s *scanner) long(arg string) error {
	name, value, attached := strings.Cut(arg, "=")
	flag := lookup(s.flags, name)
	switch {
	case name == "help":
		s.call.Help = true
		return nil
	case flag == nil:
		return s.unknown(name)
	case attached && !takesValue(flag):
		return fault.New(fault.BadUsage, "--%s takes no value", name)
	}
	return s.add(flag, value, attached)
}

func (s *scanner) cluster(letters string) error {
	// Read as a cluster, "-map x" would quietly mean "-m ap x".
	if name, _, _ := strings.Cut(letters, "="); len(name) > 1 && (name == "help" || lookup(s.flags, name) != nil) {
		return s.long(letters)
	}
	for i, letter := range letters {
		flag := lookup(s.flags, string(letter))
		switch {
		case letter == 'h':
			s.call.Help = true
		case flag == nil:
			return s.unknown(string(letter))
		case takesValue(flag):
			value := letters[i+1:]
			return s.add(flag, strings.TrimPrefix(value, "="), value != "")
		default:
			s.call.Options = append(s.call.Options, Option{Name: flag.Names()[0]})
		}
	}
	return nil
}

func (s *scanner) add(flag cli.Flag, value string, attached bool) error {
	name := flag.Names()[0]
	if takesValue(flag) {
		if !attached && len(s.rest) > 0 && !s.isFlag(s.rest[0], name) {
			value = s.next()
		}
		if value == "" {
			return fault.New(fault.BadUsage, "--%s needs a value", name).WithHint("write %s", synopsis(flag))
		}
		if _, repeatable := flag.(*cli.StringSliceFlag); !repeatable && s.call.Has(name) {
			return fault.New(fault.BadUsage, "--%s is given twice", name).WithHint("it takes one value")
		}
	}
	s.call.Options = append(s.call.Options, Option{name, value})
	return nil
}

// isFlag keeps "--log-file $UNSET -Q" from swallowing the second flag. Only for
// --script-args is another program's flag a fair value.
func (s *scanner) isFlag(arg, after string) bool {
	if after != "script-args" {
		return len(arg) > 1 && arg[0] == '-'
	}
	name, ok := strings.CutPrefix(arg, "--")
	name, _, _ = strings.Cut(name, "=")
	return ok && lookup(s.flags, name) != nil
}

func (s *scanner) unknown(name string) error {
	var known []string
	for _, flag := range visible(s.flags) {
		known = append(known, flag.Names()[0])
	}
	near := text.Likely(name, slices.Values(known))
	// salt-cloud takes the start of a flag for the whole.
	if i := slices.IndexFunc(known, func(whole string) bool { return strings.HasPrefix(whole, name) }); near == "" && len(name) > 1 && i >= 0 {
		near = known[i]
	}
	return &unknownFlagError{Name: name, Near: near}
}

// unknownFlagError is a flag that the command does not have. Near may be empty.
type unknownFlagError struct{ Name, Near string }

func (e *unknownFlagError) Error() string { return "unknown flag " + dashed(e.Name) }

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
