package posixsh

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

// Lock is an exclusive lock on the machine. It is held until the shell has ended
// (closed, disconnected, or without a heartbeat) and the scripts that it started
// have returned. Nothing that a script starts inherits it. A shell takes one.
type Lock struct {
	Path string
	// Holder is shown to others who find the lock taken.
	Holder string
}

// BusyError says that somebody else holds a Lock. The script did not run.
type BusyError struct{ Holder string }

func (e *BusyError) Error() string { return "locked by " + e.Holder }

// CheckLock shows, in one round trip, that the shell holds its lock now. It counts as a
// heartbeat, so the shell goes on holding it for the pace's patience even if we fall silent.
func (s *Shell) CheckLock(ctx context.Context) error {
	j := s.newJob(Command{Name: "a check of the lock"})
	defer s.forget(j)
	go func() {
		if s.awaitReady(ctx, j.cmd.Name) == nil {
			s.sendLine(fmt.Sprintf("held 0 %d", j.id))
			close(j.sent)
		}
	}()
	err := s.await(ctx, j)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fault.New(fault.LockLost, "this run no longer holds the host's lock: %w", err).
		WithHint("was it suspended, or the network down? Another run may have changed the host since; run again")
}

func lockCall(lock *Lock) (string, error) {
	if lock == nil {
		return "", nil
	}
	if !strings.HasPrefix(lock.Path, "/") || strings.ContainsRune(lock.Path, 0) {
		return "", fmt.Errorf("lock path %q is not absolute", lock.Path)
	}
	return shellescape.QuoteCommand([]string{"take_lock", lock.Path, text.Printable(lock.Holder)}), nil
}

func lockFailed(said string) error {
	if saysDiskFull.MatchString(said) {
		return diskFull("the lock file", text.LastWords(said))
	}
	return fault.New(fault.LockFailed, "cannot lock the machine%s", text.LastWords(said)).
		WithHint("check that its file systems are writable and that flock (util-linux) is installed")
}
