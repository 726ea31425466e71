package secret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"saltstrap/mapfile/internal/source"
)

const (
	maxBytes = 1 << 20
	// DefaultTimeout leaves a person the time to type a passphrase.
	DefaultTimeout = 2 * time.Minute
)

// program runs one executable for many secrets.
type program struct {
	first sync.Once
	// broken is what went wrong with the program itself, and would again for every secret.
	broken atomic.Pointer[Failure]
}

// outcome is what a program that ran to its end left behind.
type outcome struct {
	stdout, stderr string
	exit           *exec.ExitError
}

// run lets the first call finish before any other starts, so that a locked store asks for its passphrase once.
func (p *program) run(ctx context.Context, timeout time.Duration, stdin io.Reader, args ...string) (end outcome, failed *Failure) {
	ran := false
	p.first.Do(func() {
		end, failed = p.start(ctx, timeout, stdin, args)
		ran = true
	})
	if ran {
		return end, failed
	}
	return p.start(ctx, timeout, stdin, args)
}

func (p *program) start(ctx context.Context, timeout time.Duration, stdin io.Reader, args []string) (outcome, *Failure) {
	if broken := p.broken.Load(); broken != nil {
		return outcome{}, broken
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stdout, stderr := &capped{overflow: cancel}, &capped{overflow: cancel}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	// An agent that the program starts may keep its pipes open.
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = stdin, stdout, stderr, time.Second
	err := command.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case stdout.full || stderr.full:
		return outcome{}, &Failure{Cause: fmt.Sprintf("%s printed more than the limit of %d MiB", args[0], maxBytes>>20)}
	case err == nil || errors.Is(err, exec.ErrWaitDelay) || exited && ctx.Err() == nil:
		return outcome{stdout.text.String(), stderr.text.String(), exit}, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return outcome{}, p.markBroken(fmt.Sprintf("%s did not end within %v", args[0], timeout),
			"if it waits for a passphrase, unlock it first")
	case errors.Is(err, exec.ErrNotFound):
		return outcome{}, p.markBroken(args[0]+" is not installed", "install it, or add its directory to PATH")
	default:
		return outcome{}, p.markBroken(args[0]+" cannot be run: "+source.Cause(err), "")
	}
}

func (p *program) markBroken(cause, hint string) *Failure {
	p.broken.CompareAndSwap(nil, &Failure{cause, hint})
	return p.broken.Load()
}

// capped keeps at most maxBytes.
type capped struct {
	text     bytes.Buffer
	full     bool
	overflow func()
}

func (c *capped) Write(p []byte) (int, error) {
	if c.full = c.full || c.text.Len()+len(p) > maxBytes; c.full {
		c.overflow()
		return len(p), nil
	}
	return c.text.Write(p)
}

// checkText refuses what would become an empty password, or could not be written as YAML.
func checkText(text string) *Failure {
	switch {
	case strings.Trim(text, "\r\n") == "":
		return &Failure{Cause: "it is empty"}
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return &Failure{"it is not UTF-8 text", "store binary data as base64"}
	default:
		return nil
	}
}
