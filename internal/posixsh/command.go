// Package posixsh gives a root shell on a machine, over an SSH login or locally.
package posixsh

import (
	"context"
	"io"
	"io/fs"
	"time"

	"saltstrap/internal/text"
)

// Runner is a root shell on one machine. Its methods may run concurrently.
type Runner interface {
	// Run costs one round trip. A script that ran and failed is a Result with a
	// non-zero Status, not an error. After an error the outcome is unknown.
	Run(ctx context.Context, cmd Command) (Result, error)
	// Upload writes a root-owned file beside its target and renames it into place.
	Upload(ctx context.Context, file File) error
}

// Command is a POSIX shell script to run as root.
type Command struct {
	// Name labels the command in logs and errors.
	Name   string
	Script string
	// Vars become unexported shell variables and Args the positional parameters.
	// Like Script and Stdin they travel on the shell's input, so they appear on
	// no command line and may hold secrets.
	Vars  map[string]string
	Args  []string
	Stdin []byte
	// Timeout ends the script and its children. Zero means two minutes.
	Timeout time.Duration
	// OnLine, if set, gets each line of stdout as soon as it is written.
	OnLine func(line string)
	// KillOnCancel ends the script when the context ends. Otherwise a script that
	// has started runs to its end, even if the connection is lost.
	KillOnCancel bool
	// Interrupt, if set, gives the script the function "interrupted". That is true once this
	// channel is closed or the shell has ended, so a script that waits can give up unharmed.
	Interrupt <-chan struct{}
	// Bulk passes megabytes of output on quickly, at the cost of four processes. The script must leave nothing running.
	Bulk bool
	// TailOnly keeps only the end of the output for the Result. The log gets all of it.
	TailOnly bool
	// Private keeps stdout out of the log.
	Private bool
	// Lock, if set, is taken before the script runs.
	Lock *Lock
}

// Result is what a script printed, as lines of text, and its exit status.
type Result struct {
	Stdout, Stderr string
	Status         int

	// mask is nil when there are no secrets to hide.
	mask *text.Masker
}

// File is content to upload. Missing parent directories are created.
type File struct {
	Path    string
	Mode    fs.FileMode
	Size    int64
	Content io.ReaderAt
	// TmpDir is the prefix of the private directory that stages the upload, or empty.
	TmpDir string
}

// Tail returns the last n lines that the script printed, stderr after stdout,
// without secrets, blank lines and control characters.
func (r Result) Tail(n int) string {
	output := r.Stdout + "\n" + r.Stderr
	if r.mask != nil {
		output = (*r.mask)(output)
	}
	return text.LastLines(output, n)
}

// ErrTail is Tail for stderr alone.
func (r Result) ErrTail(n int) string {
	r.Stdout = ""
	return r.Tail(n)
}
