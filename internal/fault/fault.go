// Package fault is the one shape that failures on hosts and masters take: a
// stable code for programs, and a cause and a hint for people.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Unexpected is the code of an error that nobody classified.
const Unexpected = "unexpected"

// Error is a classified failure. Codes are promised to users; the way to each starts at
// docs/troubleshooting.md. No field ever holds a secret.
type Error struct {
	Code  string `json:"code"`
	Cause string `json:"cause"`
	Hint  string `json:"hint"`

	wrapped error
}

// New builds the cause as fmt.Errorf would, so %w keeps an error reachable.
func New(code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Cause: err.Error(), wrapped: err}
}

// Script describes a script that exited with an error, given its last words.
func Script(code, task, output string) *Error {
	if strings.Contains(output, "No space left on device") || strings.Contains(output, "Disk quota exceeded") {
		return New("disk-full", "could not %s: %s", task, output).WithHint("free some disk space there, then run again")
	}
	return New(code, "could not %s: %s", task, output).WithHint("mend that, then run again; -v shows all remote output")
}

// WithHint returns a copy that tells the operator what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

func (e *Error) Error() string { return e.Cause }

func (e *Error) Unwrap() error { return e.wrapped }

// From classifies any error. Context that was wrapped around an Error becomes
// part of its cause. It returns nil for nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: known.Code, Cause: err.Error(), Hint: known.Hint, wrapped: err}
	}
	return New(Unexpected, "%w", err).WithHint("run again with -v to see the remote output")
}

// Is reports whether err has the given code.
func Is(err error, code string) bool {
	return err != nil && From(err).Code == code
}
