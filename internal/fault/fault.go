// Package fault is the one shape that failures on hosts and masters take: a
// stable code for programs, and a cause and a hint for people.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Failure is what went wrong, in the form that users see. No field ever holds a secret.
type Failure struct {
	// Code is stable; docs/troubleshooting.md lists them.
	Code  string `json:"code"`
	Cause string `json:"cause"`
	Hint  string `json:"hint"`
}

// Error is a Failure that can be returned and wrapped.
type Error struct {
	Failure

	wrapped error
}

// New builds the cause as fmt.Errorf would, so %w keeps an error reachable.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Failure{Code: string(code), Cause: err.Error()}, err}
}

// Script describes a script that exited with an error, given its last words.
func Script(code Code, task, output string) *Error {
	if strings.Contains(output, "No space left on device") || strings.Contains(output, "Disk quota exceeded") {
		return New(DiskFull, "could not %s: %s", task, output).WithHint("free some disk space there, then run again")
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
		return &Error{Failure{Code: known.Code, Cause: err.Error(), Hint: known.Hint}, err}
	}
	return New(Unexpected, "%w", err).WithHint("run again with -v to see the remote output")
}

// Report returns err as users see it, or nil for nil.
func Report(err error) *Failure {
	if err == nil {
		return nil
	}
	return &From(err).Failure
}

// CodeOf returns the code of an error, which must not be nil.
func CodeOf(err error) Code { return Code(From(err).Code) }

// Is reports whether err has one of the codes.
func Is(err error, codes ...Code) bool {
	return err != nil && slices.Contains(codes, CodeOf(err))
}
