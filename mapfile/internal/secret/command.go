package secret

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/saltyaml"
)

const placeholder = "{key}"

// Command takes a secret from the output of a program, which it runs without a shell.
type Command struct {
	// Args is not empty. The key replaces {key} in the arguments, or else is added as the last one.
	Args []string
	// FirstLine drops the notes that pass keeps below a password.
	FirstLine bool
	Timeout   time.Duration

	program program
	values  cache[string]
}

// Check keeps a key, which may come from somebody else's inventory, from becoming an option.
func (c *Command) Check(key string) *Failure {
	if strings.HasPrefix(key, "-") || strings.ContainsRune(key, 0) {
		return &Failure{Cause: "a key for a command must not start with -, or hold a NUL character"}
	}
	return nil
}

// Get gives the output without the line ends after it.
func (c *Command) Get(ctx context.Context, key string) (*saltyaml.Node, *Failure) {
	text, failed := c.values.get(key, func() (string, *Failure) { return c.output(ctx, key) })
	return &saltyaml.Node{Kind: saltyaml.String, Text: text}, failed
}

func (c *Command) output(ctx context.Context, key string) (string, *Failure) {
	end, failed := c.program.run(ctx, c.Timeout, nil, c.arguments(key)...)
	if failed != nil {
		return "", failed
	}
	if end.exit != nil {
		return "", &Failure{fmt.Sprintf("%s ended with %v", c.Args[0], end.exit),
			"run it yourself to see why; what it printed could hold the secret"}
	}
	text := end.stdout
	if c.FirstLine {
		text, _, _ = strings.Cut(text, "\n")
	}
	return strings.TrimRight(text, "\r\n"), checkText(text)
}

func (c *Command) arguments(key string) []string {
	args, placed := slices.Clone(c.Args), false
	for i := 1; i < len(args); i++ {
		placed = placed || strings.Contains(args[i], placeholder)
		args[i] = strings.ReplaceAll(args[i], placeholder, key)
	}
	if !placed {
		args = append(args, key)
	}
	return args
}
