package posixsh

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/internal/fault"
	"saltstrap/internal/wait"
)

const (
	defaultCommandTimeout = 2 * time.Minute
	// stopGrace is how long a script that was told to stop may take to do so.
	stopGrace = 5 * time.Second
	// sendTimeout allows for a queue of other requests on a slow link.
	sendTimeout = 10 * time.Minute
	// dataFrame bytes must cross the link within the shell's patience.
	dataFrame = 512 << 10
	// linewiseOutput is how much of a stream arrives line by line, before the shell tries blocks.
	linewiseOutput = 32 << 10
)

// Run implements Runner. With a timeout or a lost connection it also returns
// what the script had printed. OnLine must not wait for this Shell.
func (s *Shell) Run(ctx context.Context, cmd Command) (Result, error) {
	cmd.Name = cmp.Or(cmd.Name, "a command")
	cmd.Timeout = cmp.Or(cmd.Timeout, defaultCommandTimeout)
	if err := ctx.Err(); err != nil {
		return Result{}, fmt.Errorf("%s: %w", cmd.Name, err)
	}
	script, err := Compose(cmd)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", cmd.Name, err)
	}
	lock, err := lockCall(cmd.Lock)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", cmd.Name, err)
	}
	s.log.Print("running " + cmd.Name)
	j := s.newJob(cmd)
	defer s.forget(j)
	go s.submit(ctx, j, lock, script)
	err = s.await(ctx, j)
	result := j.result()
	result.mask = &s.log.Mask
	return result, err
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Compose puts a command's variables and arguments in front of its script. The result takes
// as $2 a process whose end counts as an interrupt.
func Compose(cmd Command) (string, error) {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(cmd.Vars)) {
		if !variableName.MatchString(name) {
			return "", fmt.Errorf("%q is not a shell variable's name", name)
		}
		// A name that is in the environment would stay exported.
		fmt.Fprintf(&script, "unset %s; %[1]s=%s; ", name, shellescape.Quote(cmd.Vars[name]))
	}
	if wait.IsDone(cmd.Interrupt) {
		script.WriteString("interrupted() { :; }; ")
	} else if cmd.Interrupt != nil {
		// $2 is the shell's watchdog. A process that has ended but is not reaped has no cwd.
		script.WriteString(`saltstrap_watchdog=$2; interrupted() { [ ! -e "/proc/$saltstrap_watchdog/cwd" ]; }; `)
	}
	script.WriteString("set --")
	for _, arg := range cmd.Args {
		script.WriteString(" " + shellescape.Quote(arg))
	}
	if len(cmd.Stdin) == 0 {
		script.WriteString("; exec </dev/null")
	}
	script.WriteString("; " + cmd.Script + "\n")
	if strings.ContainsRune(script.String(), 0) {
		return "", errors.New("a script, variable or argument holds a NUL byte")
	}
	return script.String(), nil
}

// submit sends a request whole or not at all.
func (s *Shell) submit(ctx context.Context, j *job, lock, script string) {
	data, format := encodeInput(j.cmd.Stdin)
	limit := strconv.Itoa(linewiseOutput)
	switch {
	case j.cmd.TailOnly:
		limit = "0" // A line can be of any length, and a block cannot.
	case j.cmd.Bulk:
		limit = "bulk"
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	if err := ctx.Err(); err != nil {
		j.finish(fmt.Errorf("%s: %w", j.cmd.Name, err))
		return
	}
	s.deliver(func(stdin io.Writer) error {
		// Payloads end in padding, because the shell drops their trailing newlines.
		request := bufio.NewWriterSize(stdin, 32<<10)
		for frame := range slices.Chunk(data, dataFrame) {
			fmt.Fprintf(request, "data %d\n%s.", len(frame)+1, frame)
		}
		if lock != "" {
			fmt.Fprintf(request, "lock %d %d\n%s ", len(lock)+1, j.id, lock)
		}
		fmt.Fprintf(request, "run %d %d %.3f %s %s\n%s ", len(script)+1, j.id, j.cmd.Timeout.Seconds(), limit, format, script)
		return request.Flush() // it reports the first error of any write
	})
	close(j.sent)
}

// encodeInput returns text that a shell variable can hold, and the printf format
// that restores it.
func encodeInput(input []byte) (data []byte, format string) {
	if bytes.IndexByte(input, 0) < 0 {
		return input, "%s"
	}
	data = bytes.ReplaceAll(input, []byte(`\`), []byte(`\\`))
	return bytes.ReplaceAll(data, []byte{0}, []byte(`\0000`)), "%b"
}

func (s *Shell) await(ctx context.Context, j *job) error {
	// The machine enforces the timeout; these are for a machine that takes no
	// input, and then for one that gives no answer.
	overdue := time.After(sendTimeout + s.pace.Patience*time.Duration(len(j.cmd.Stdin)/dataFrame))
	var interrupt <-chan struct{}
	for sent := j.sent; ; {
		select {
		case <-sent:
			sent, interrupt, overdue = nil, j.cmd.Interrupt, time.After(j.cmd.Timeout+s.pace.Patience)
		case <-interrupt:
			interrupt = nil
			go s.sendLine("interrupt")
		case <-j.done:
			return j.err
		case <-overdue:
			return timedOut(j.cmd)
		case <-s.ended:
			if wait.IsDone(j.done) {
				return j.err
			}
			return s.whyEnded(j.cmd.Name)
		case <-ctx.Done():
			if j.cmd.KillOnCancel {
				s.stop(j)
			} else if wait.IsDone(interrupt) {
				go s.sendLine("interrupt")
			}
			return fmt.Errorf("%s: %w", j.cmd.Name, ctx.Err())
		}
	}
}

// stop waits a little for the job's end, so that a Close cannot overtake the request.
func (s *Shell) stop(j *job) {
	grace := time.After(stopGrace)
	for {
		select {
		case pid := <-j.pid:
			go s.sendLine("stop " + pid)
		case <-j.done:
			return
		case <-s.ended:
			return
		case <-grace:
			return
		}
	}
}

func timedOut(cmd Command) error {
	return fault.New(fault.Timeout, "%s did not finish within %s", cmd.Name, cmd.Timeout).
		WithHint("check the machine's load, and run again with -v to see where it stops")
}
