package rootshell

import (
	"context"
	"embed"
	"errors"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/posixsh"
)

// Hosts may be waiting with their minions stopped, so a master that goes away in
// the middle of a run gets a while to come back.
const (
	redialPatience = 30 * time.Second
	redialPause    = 500 * time.Millisecond
)

var errClosed = errors.New("the connection to the master is closed")

//go:embed scripts
var scripts embed.FS

func script(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Shell is a root shell on the master.
type Shell interface {
	posixsh.Runner
	Close() error
}

// Dial opens a Shell.
type Dial func(ctx context.Context) (Shell, error)

// link is the one connection to a master, made anew when it breaks.
type link struct {
	dial Dial

	mu     sync.Mutex
	shell  Shell
	closed bool
	// broken is set once shell has failed, and lostAt when that was first in the way.
	broken bool
	lostAt time.Time
}

// Run runs the command again if the connection breaks under it, so that must be safe.
func (l *link) Run(ctx context.Context, cmd posixsh.Command) (posixsh.Result, error) {
	result, err := l.runOnce(ctx, cmd)
	if fault.Is(err, fault.ConnectionLost) {
		return l.runOnce(ctx, cmd)
	}
	return result, err
}

// runOnce leaves a connection that breaks for the next command to make anew.
func (l *link) runOnce(ctx context.Context, cmd posixsh.Command) (posixsh.Result, error) {
	shell, err := l.connect(ctx)
	if err != nil {
		return posixsh.Result{}, err
	}
	return l.runOn(ctx, shell, cmd)
}

func (l *link) runOn(ctx context.Context, shell Shell, cmd posixsh.Command) (posixsh.Result, error) {
	result, err := shell.Run(ctx, cmd)
	if fault.Is(err, fault.ConnectionLost) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.broken = l.broken || l.shell == shell
	}
	return result, err
}

func (l *link) connect(ctx context.Context) (Shell, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	if l.shell != nil && !l.broken {
		return l.shell, nil
	}
	if l.broken && l.lostAt.IsZero() {
		l.lostAt = time.Now()
	}
	shell, err := l.dialUntil(ctx, l.lostAt.Add(redialPatience))
	if err != nil {
		return nil, err
	}
	if l.broken {
		_ = l.shell.Close() // It has failed already.
	}
	l.shell, l.broken, l.lostAt = shell, false, time.Time{}
	return shell, nil
}

func (l *link) dialUntil(ctx context.Context, deadline time.Time) (Shell, error) {
	for {
		shell, err := l.dial(ctx)
		if !fault.Is(err, fault.Unreachable) || time.Now().After(deadline) {
			return shell, err
		}
		select {
		case <-time.After(redialPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *link) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.shell == nil {
		return nil
	}
	return l.shell.Close()
}

// check is Run for a script whose non-zero exit is a failure.
func (l *link) check(ctx context.Context, cmd posixsh.Command) (string, error) {
	result, err := l.Run(ctx, cmd)
	return result.Stdout, failure(cmd, result, err)
}

func failure(cmd posixsh.Command, result posixsh.Result, err error) error {
	if err == nil && result.Status != 0 {
		return fault.Script(fault.MasterFailed, cmd.Name, result.ErrTail(5))
	}
	return err
}
