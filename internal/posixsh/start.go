package posixsh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/text"
	"saltstrap/internal/wait"
)

// Dial logs in and starts the root shell.
func Dial(ctx context.Context, dialer *sshconn.Dialer, target sshconn.Target) (*Shell, error) {
	conn, err := dialer.Dial(ctx, target)
	if err != nil {
		return nil, err
	}
	return Start(ctx, conn)
}

// Start starts the root shell on a login, which the shell then owns. To save a round trip
// it does not wait: a failure to become root is the error of every Run and Upload.
func Start(ctx context.Context, conn *sshconn.Conn) (*Shell, error) {
	shell, login := newShell(conn.Pace, conn.Log), conn.Login
	shell.conn = conn
	how := privilege{user: login.User, noSudo: login.NoSudo, enter: login.Exec}
	if login.User != "root" && !login.NoSudo {
		how.password = string(cmp.Or(login.SudoPassword, login.Password))
	}
	launch := func(ctx context.Context, terminal bool, stderr io.Writer) (sshconn.Process, error) {
		return conn.Exec(ctx, "exec sh -c '"+loader+"'", terminal, stderr)
	}
	if err := shell.start(ctx, launch, how, login.Timeout); err != nil {
		conn.Close()
		return nil, err
	}
	return shell, nil
}

func newShell(pace sshconn.Pace, log sshconn.Log) *Shell {
	return &Shell{pace: pace, log: log, mark: token(), jobs: map[int]*job{}, ready: make(chan struct{}), ended: make(chan struct{})}
}

// launcher starts the loader, on a terminal if asked.
type launcher func(ctx context.Context, terminal bool, stderr io.Writer) (sshconn.Process, error)

// start returns once the opening is sent, so that the first request can
// travel with it. The rest goes on in the background, within the timeout, and
// its failure ends the shell.
func (s *Shell) start(ctx context.Context, launch launcher, how privilege, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	opening, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	first, err := s.open(opening, launch, how, false)
	if err != nil {
		return err
	}
	if s.early = first.proc.Stdin; first.waitsForRoot() {
		s.early = io.Discard
	}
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
		s.proc, s.uid, s.pid, s.resend = attempt.proc, attempt.uid, attempt.pid, attempt.waitsForRoot()
		close(s.ready)
		go s.beat()
		s.receive(attempt.answers)
	}()
	return nil
}

func (s *Shell) open(ctx context.Context, launch launcher, how privilege, terminal bool) (*startup, error) {
	attempt := &startup{privilege: how, terminal: terminal, nonce: token(), mark: s.mark, patience: s.pace.Patience}
	var err error
	if attempt.proc, err = launch(ctx, terminal, &attempt.stderr); err != nil {
		return nil, err
	}
	attempt.answers = bufio.NewReaderSize(attempt.proc.Stdout, answerBuffer)
	// If this fails the other end has gone, and its output will say why.
	_, _ = wait.For(ctx, func() (int, error) { return io.WriteString(attempt.proc.Stdin, attempt.opening()) })
	return attempt, nil
}

func (s *Shell) establish(ctx context.Context, attempt *startup) error {
	_, err := wait.For(ctx, func() (struct{}, error) { return struct{}{}, attempt.converse() })
	if err == nil {
		return nil
	}
	defer attempt.proc.Close()
	if errors.Is(err, context.DeadlineExceeded) {
		said := text.LastWords(s.log.Mask(attempt.noise.String() + attempt.stderr.String()))
		return fault.New(fault.Timeout, "logged in, but no root shell started in time%s", said).
			WithHint("check that the login scripts of %s ask no questions and that sudo answers; ssh_timeout allows more time",
				attempt.user)
	}
	select {
	case <-attempt.proc.Exited:
	case <-time.After(time.Second):
	}
	return attempt.explain(s.log.Mask)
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

// deliver writes one request. Before the shell is ready it goes to the first attempt,
// which reads it only on success, and is written again if nothing could go ahead of a password.
func (s *Shell) deliver(write func(io.Writer) error) {
	if !wait.IsDone(s.ready) {
		_ = write(s.early)
		if s.awaitReady(context.Background(), "") != nil || !s.resend {
			return
		}
	}
	if write(s.proc.Stdin) != nil {
		s.end(lostDuring)
	}
}
