package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Value is a flag whose text is parsed into *dst.
func Value[T any](name, category, usage string, dst *T, parse func(string) (T, error)) *cli.GenericFlag {
	return &cli.GenericFlag{Name: name, Category: category, Usage: usage, Value: setter(func(text string) (err error) {
		if text != "" { // The library ends by copying String to the flag's aliases.
			*dst, err = parse(text)
		}
		return err
	})}
}

// Choice is a flag that takes one of the words that its usage lists as `a|b|c`.
func Choice(name, category, usage string, dst *string) *cli.GenericFlag {
	words := choices(strings.Split(usage, "`")[1])
	return Value(name, category, usage, dst, func(text string) (string, error) {
		if !slices.Contains(words, text) {
			return "", fmt.Errorf("want one of %s", strings.Join(words, ", "))
		}
		return text, nil
	})
}

// setter is a flag.Value that only takes.
type setter func(text string) error

func (set setter) Set(text string) error { return set(text) }

func (setter) String() string { return "" }
