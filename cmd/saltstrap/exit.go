package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/hashicorp/go-multierror"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/fault"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

const (
	exitFailed      = 1
	exitPending     = 2
	exitUsage       = 64
	exitCrashed     = 70
	exitInterrupted = 130
)

const exitCodes = `Exit codes:
  0    done
  1    a host or master failed or is unhealthy, or the answer was no
  2    something differs (--detailed-exitcode, keys list --check)
  64   bad usage or files; nothing was touched
  70   a bug in saltstrap; stderr has the details
  130  interrupted
`

// exitError is an outcome that the verb has already explained.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	errFailed  = exitError(exitFailed)
	errPending = exitError(exitPending)
)

func usageError(format string, args ...any) *fault.Error {
	return fault.New(fault.BadUsage, format, args...)
}

// document is what --json prints.
type document struct {
	// Hosts is a list, even when empty.
	Hosts    any                       `json:"hosts"`
	Masters  []provision.MasterReport  `json:"masters,omitempty"`
	Rotation *provision.MasterRotation `json:"rotation,omitempty"`
	*provision.Check
	// Orphans hides the field of Check, since a plan has orphans too.
	Orphans  []provision.Orphan `json:"orphans,omitzero"`
	Totals   *provision.Totals  `json:"totals,omitempty"`
	Summary  *provision.Summary `json:"summary,omitempty"`
	Started  time.Time          `json:"started,omitzero"`
	Finished time.Time          `json:"finished,omitzero"`
	Seconds  float64            `json:"duration_seconds,omitempty"`
	Retry    string             `json:"retry,omitempty"`
	Error    *fault.Error       `json:"error,omitempty"`
	Problems []mapfile.Problem  `json:"problems,omitempty"`
	Warnings []mapfile.Problem  `json:"warnings,omitempty"`
	Remedies []string           `json:"remedies,omitempty"`
}

// finish is the one exit point: it explains err, prints the document, and picks the code.
func (s *session) finish(ctx context.Context, err error) int {
	code := 0
	status, explained := errors.AsType[exitError](err)
	switch {
	case ctx.Err() != nil:
		code = exitInterrupted
		s.doc.Error = fault.New(fault.Interrupted, "interrupted").WithHint("the next run finishes what was left")
		s.con.Say("Interrupted.")
	case explained:
		code = int(status)
	case err != nil:
		code = s.explain(err)
	}
	if s.report != nil {
		s.doc.Started, s.doc.Finished = s.started.UTC().Truncate(time.Millisecond), time.Now().UTC().Truncate(time.Millisecond)
		s.doc.Seconds = s.doc.Finished.Sub(s.doc.Started).Seconds()
	}
	if err := errors.Join(s.printDocument(), s.closeLog(), s.writeMetrics(code)); err != nil {
		s.con.Say(view.Error(s.con.Err, err.Error(), ""))
		if code == 0 || code == exitPending {
			code = exitFailed
		}
	}
	return code
}

func (s *session) explain(err error) int {
	if s.doc.Problems = problemsIn(err); len(s.doc.Problems) > 0 {
		hints := s.hints()
		for i, problem := range s.doc.Problems {
			s.doc.Problems[i].Hint = hints.complete(problem.Hint)
			s.con.Say(view.Error(s.con.Err, problem.Error(), s.doc.Problems[i].Hint))
		}
		first, code := s.doc.Problems[0], fault.BadFiles
		if s.loaded {
			code = fault.BadUsage // such as a name that matches no host
		}
		s.doc.Error = fault.New(code, "%w", first).WithHint("%s", first.Hint)
		return exitUsage
	}
	s.doc.Error = fault.From(err)
	if !fault.Is(err, fault.BadUsage, fault.NotConfirmed) { // Those hints are about this very command line.
		s.hints().fitFailure(&s.doc.Error.Failure)
	}
	s.con.Say(view.Error(s.con.Err, s.doc.Error.Cause, s.doc.Error.Hint))
	switch fault.CodeOf(err) {
	case fault.BadUsage, fault.NotConfirmed, fault.TooManyChanges, fault.BadFiles, fault.BadPackages, fault.BadBundle, fault.BadMirror:
		return exitUsage
	}
	return exitFailed
}

func problemsIn(err error) []mapfile.Problem {
	errs := []error{err}
	if many, ok := errors.AsType[*multierror.Error](err); ok {
		errs = many.Errors
	}
	var problems []mapfile.Problem
	for _, err := range errs {
		if problem, ok := errors.AsType[mapfile.Problem](err); ok {
			problems = append(problems, problem)
		}
	}
	return problems
}

func (s *session) printDocument() error {
	encode, result := s.encode, s.result
	if encode == nil && s.opts.json {
		encode = console.JSON
	}
	if result == nil {
		result = s.doc
	}
	if encode != nil {
		text, err := encode(result)
		if err != nil {
			return err
		}
		s.con.Print(text)
	}
	if err := s.con.PrintError(); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}
