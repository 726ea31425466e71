package sshconn

import (
	"errors"
	"regexp"

	"saltstrap/internal/fault"
)

// What sshd and PAM say in the C locale.
var (
	saysExpired = regexp.MustCompile(
		`(?i)password (has|is) expired|password change required|required to change your password|(new|current)( unix)? password`,
	)
	saysBooting = regexp.MustCompile(`System is booting up`)
)

// AccountFault recognises a refusal by PAM, which can also come after the login has
// succeeded. It returns nil for any other output.
func AccountFault(user, said string) error {
	switch {
	case saysExpired.MatchString(said):
		return fault.New(fault.PasswordExpired, "the password of %s has expired", user).
			WithHint("log in once with ssh and choose a new one; saltstrap never answers that prompt")
	case saysBooting.MatchString(said):
		return transientError{error: fault.New(fault.LoginRefused, "the machine is still booting and allows no logins yet").
			WithHint("use --wait 10m to wait for it")}
	}
	return nil
}

// Lost is the error for a connection that broke.
func Lost(when string) error {
	return fault.New(fault.ConnectionLost, "the connection was lost %s", when).
		WithHint("check the network and that the machine is up, then run again")
}

// transientError marks the failures of a machine that may still be starting.
type transientError struct {
	error
	// reset is a connection that was dropped, as a busy sshd does.
	reset bool
}

func (p transientError) Unwrap() error { return p.error }

func isTransient(err error) bool {
	_, ok := errors.AsType[transientError](err)
	return ok
}

func wasReset(err error) bool {
	cause, ok := errors.AsType[transientError](err)
	return ok && cause.reset
}
