package posixsh

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"sync"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

// maxOutput bounds each stream of a script, and so what a machine can make us hold.
const maxOutput = 256 << 20

// job gathers the answers to one request.
type job struct {
	id   int
	cmd  Command
	sent chan struct{}
	pid  chan string

	mu             sync.Mutex
	stdout, stderr stream
	late, over     bool
	status         int
	// token ends both streams. It is nil while the script runs.
	token []byte

	// err is set before done is closed.
	err  error
	done chan struct{}
}

func (s *Shell) newJob(cmd Command) *job {
	j := &job{
		cmd: cmd, stdout: stream{tailOnly: cmd.TailOnly}, stderr: stream{tailOnly: cmd.TailOnly},
		sent: make(chan struct{}), pid: make(chan string, 1), done: make(chan struct{}),
	}
	if cmd.OnLine != nil {
		j.stdout.listeners = append(j.stdout.listeners, cmd.OnLine)
	}
	j.stderr.listeners = append(j.stderr.listeners, s.log.Print)
	if !cmd.Private {
		j.stdout.listeners = append(j.stdout.listeners, s.log.Print)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastJob++
	j.id = s.lastJob
	s.jobs[j.id] = j
	return j
}

func (s *Shell) forget(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.jobs, j.id)
}

func (j *job) accept(kind string, data []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.over {
		return
	}
	switch kind {
	case "out", "out+":
		j.stdout.add(decode(kind, data), j.token)
	case "err", "err+":
		j.stderr.add(decode(kind, data), j.token)
	case "pid":
		select {
		case j.pid <- string(data):
		default:
		}
	case "exit":
		status, token, _ := bytes.Cut(data, []byte(" "))
		j.status, _ = strconv.Atoi(string(status))
		j.token = bytes.Clone(token)
	case "held":
		j.conclude(nil)
	case "lost":
		j.conclude(errors.New("its file was removed or replaced"))
	case "late":
		j.late = true
	case "busy":
		j.conclude(&BusyError{Holder: cmp.Or(text.Printable(string(data)), "another run")})
	case "unlockable":
		j.conclude(lockFailed(string(data)))
	}
	switch {
	case max(j.stdout.size(), j.stderr.size()) > maxOutput:
		j.conclude(fault.New(fault.TooMuchOutput, "%s printed more than %d MB", j.cmd.Name, maxOutput>>20).
			WithHint("run again with -v to see what it prints"))
	case j.stdout.ended && j.stderr.ended && j.late:
		j.conclude(timedOut(j.cmd))
	case j.stdout.ended && j.stderr.ended:
		j.conclude(nil)
	}
}

func decode(kind string, data []byte) []byte {
	if !strings.HasSuffix(kind, "+") {
		return append(bytes.Clone(data), '\n')
	}
	decoded, _ := base64.StdEncoding.AppendDecode(nil, data) // base64(1) wrote it
	return decoded
}

func (j *job) finish(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.conclude(err)
}

func (j *job) conclude(err error) {
	if !j.over {
		j.over, j.err = true, err
		close(j.done)
	}
}

// result also ends the job, so that OnLine is never called after Run has returned.
func (j *job) result() Result {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.conclude(nil)
	return Result{Stdout: j.stdout.String(), Stderr: j.stderr.String(), Status: j.status}
}
