package posixsh

import (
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
