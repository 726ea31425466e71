package remote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"saltstrap/internal/fault"
)

// process is a running loader, over SSH or on this machine.
type process struct {
	stdin  io.Writer
	stdout io.Reader
	// exited is closed once the process has ended and its stderr has been read.
	exited <-chan struct{}
	// close unblocks reads and writes.
	close func()
}

// launcher starts the loader, on a terminal if asked.
type launcher func(ctx context.Context, terminal bool, stderr io.Writer) (process, error)

// start returns once the first words are sent, so that the first request can
// travel with them. The rest goes on in the background, within the timeout, and
// its failure ends the shell.
func (s *Shell) start(ctx context.Context, launch launcher, how privilege, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	opening, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	first, err := s.open(opening, launch, how, false)
	if err != nil {
		return err
	}
	s.early = first.proc.stdin
	go func() {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
		attempt := first
		err := s.establish(ctx, attempt)
		if errors.Is(err, errNeedsTerminal) {
			if attempt, err = s.open(ctx, launch, how, true); err == nil {
				err = s.establish(ctx, attempt)
			}
		}
		if err != nil {
			s.end(func(string) error { return err })
			return
		}
		s.proc, s.uid, s.pid, s.restarted = attempt.proc, attempt.uid, attempt.pid, attempt != first
		close(s.ready)
		go s.beat()
		s.receive(attempt.answers)
	}()
	return nil
}

func (s *Shell) open(ctx context.Context, launch launcher, how privilege, terminal bool) (*startup, error) {
	attempt := &startup{privilege: how, terminal: terminal, nonce: token(), mark: s.mark, patience: s.pace.patience}
	var err error
	if attempt.proc, err = launch(ctx, terminal, &attempt.stderr); err != nil {
		return nil, err
	}
	attempt.answers = bufio.NewReaderSize(attempt.proc.stdout, answerBuffer)
	// If this fails the other end has gone, and its last words will say why.
	_, _ = unlessDone(ctx, func() (int, error) { return io.WriteString(attempt.proc.stdin, attempt.opening()) })
	return attempt, nil
}

func (s *Shell) establish(ctx context.Context, attempt *startup) error {
	_, err := unlessDone(ctx, func() (struct{}, error) { return struct{}{}, attempt.converse() })
	if err == nil {
		return nil
	}
	defer attempt.proc.close()
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "logged in, but no root shell started in time%s", quoted(s.mask(attempt.noise.String()+attempt.stderr.String()))).
			WithHint("check that the login scripts of %s ask no questions and that sudo answers; ssh_timeout allows more time", attempt.user)
	}
	select {
	case <-attempt.proc.exited:
	case <-time.After(time.Second):
	}
	return attempt.explain(s.mask)
}

// awaitReady returns nil once the root shell runs.
func (s *Shell) awaitReady(ctx context.Context, name string) error {
	select {
	case <-s.ready:
		return nil
	case <-s.ended:
		return s.whyEnded(name)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// deliver writes one request. Before the shell is ready that is a bet on the
// first attempt, which reads no request unless it succeeds.
func (s *Shell) deliver(write func(io.Writer) error) {
	if !isDone(s.ready) {
		_ = write(s.early)
		if s.awaitReady(context.Background(), "") != nil || !s.restarted {
			return
		}
	}
	if write(s.proc.stdin) != nil {
		s.end(lostDuring)
	}
}

func isDone(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
