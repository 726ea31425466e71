package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Value is a flag whose text is parsed into *dst.
func Value[T any](name, category, usage string, dst *T, parse func(string) (T, error)) *cli.GenericFlag {
	return &cli.GenericFlag{Name: name, Category: category, Usage: usage, Value: &parsed[T]{dst: dst, parse: parse}}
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

type parsed[T any] struct {
	dst   *T
	parse func(string) (T, error)
	// text is kept because urfave/cli copies a value to the flag's aliases as text.
	text string
}

func (p *parsed[T]) Set(text string) (err error) {
	p.text = text
	*p.dst, err = p.parse(text)
	return err
}

func (p *parsed[T]) String() string { return p.text }
