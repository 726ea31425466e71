package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"saltstrap/internal/text"
	"saltstrap/internal/wait"
)

// CanAsk reports whether somebody is at stdin to answer.
func (c *Console) CanAsk() bool {
	_, ok := terminal(c.stdin)
	return ok
}

// Piped gives stdin, or nil if it is a terminal.
func (c *Console) Piped() io.Reader {
	if c.CanAsk() {
		return nil
	}
	return c.stdin
}

// Confirm shows text and asks a question to which only "y" or "yes" agrees.
func (c *Console) Confirm(ctx context.Context, text, question string) (bool, error) {
	answer, err := c.ask(ctx, text+"\n"+question+" [y/N] ", func(terminal io.Writer) (string, error) {
		line, err := bufio.NewReader(c.stdin).ReadString('\n')
		if errors.Is(err, io.EOF) {
			_, err = fmt.Fprintln(terminal)
			return "", err
		}
		return line, err
	})
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// Secret asks for a line without echoing it.
func (c *Console) Secret(ctx context.Context, prompt string) (string, error) {
	fd, _ := terminal(c.stdin)
	state, err := term.GetState(fd)
	if err != nil {
		return "", fmt.Errorf("stdin is not a terminal: %w", err)
	}
	// An interrupted read never returns, and would leave echo off.
	defer func() { _ = term.Restore(fd, state) }()
	return c.ask(ctx, text.Printable(prompt)+": ", func(terminal io.Writer) (string, error) {
		secret, err := term.ReadPassword(fd)
		_, _ = fmt.Fprintln(terminal)
		return string(secret), err
	})
}

// ask holds back all other output until there is an answer or ctx ends.
func (c *Console) ask(ctx context.Context, prompt string, read func(terminal io.Writer) (string, error)) (string, error) {
	c.drawing.Lock()
	defer c.drawing.Unlock()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	c.redraw(false)

	out := c.stderr
	if _, ok := terminal(out); !ok {
		tty, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
		if err != nil {
			return "", fmt.Errorf("cannot ask on the terminal: %w", err)
		}
		defer func() { _ = tty.Close() }()
		out = tty
	}
	if _, err := io.WriteString(out, prompt); err != nil {
		return "", err
	}

	answer, err := wait.For(ctx, func() (string, error) { return read(out) })
	if err != nil && ctx.Err() != nil {
		_, _ = fmt.Fprintln(out)
	}
	return answer, err
}
