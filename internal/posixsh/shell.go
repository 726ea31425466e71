package posixsh

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/sshconn/sshconfig"
	"saltstrap/internal/wait"
)

// answerBuffer holds the longest line that sh/serve.sh writes.
const answerBuffer = 2048

// Shell is a Runner: one root shell on one machine, which runs each command as a
// job of its own. sh/serve.sh is the other end, and describes the protocol.
type Shell struct {
	// conn is nil on this machine.
	conn *sshconn.Conn
	pace sshconn.Pace
	log  sshconn.Log

	mark string
	// early takes a request until ready is closed. By then the fields below it are set.
	early io.Writer
	ready chan struct{}
	proc  sshconn.Process
	// uid is the login user's and pid the root shell's.
	uid, pid string
	// resend says that what was written to early is lost.
	resend bool

	// sending keeps the parts of one request together.
	sending sync.Mutex

	mu      sync.Mutex
	jobs    map[int]*job
	lastJob int

	ending sync.Once
	ended  chan struct{}
	// whyEnded gives the error for a named command, once ended is closed.
	whyEnded func(name string) error
}

var _ Runner = (*Shell)(nil)

// Endpoint returns where the shell runs and who logged in, as the SSH
// configuration resolved them. A local shell has port 0.
func (s *Shell) Endpoint() (host string, port int, user string) {
	if s.conn == nil {
		return "localhost", 0, sshconfig.Operator()
	}
	return s.conn.Login.Host, s.conn.Login.Port, s.conn.Login.User
}

// Notes returns what the operator should know about the login.
func (s *Shell) Notes() []string {
	if s.conn == nil {
		return nil
	}
	return slices.Clone(s.conn.Notes)
}

// Close ends the shell without waiting for it. Running scripts carry on, and the
// shell's lock goes when the last of them has returned.
func (s *Shell) Close() error {
	s.end(closedDuring)
	return nil
}

func (s *Shell) end(why func(name string) error) {
	s.ending.Do(func() {
		s.whyEnded = why
		close(s.ended)
		if s.conn != nil {
			s.conn.Close()
		} else if wait.IsDone(s.ready) {
			s.proc.Close()
		}
	})
}

func closedDuring(name string) error {
	return fault.New(fault.ConnectionLost, "the connection was closed during %s", name).WithHint("run again")
}

func lostDuring(name string) error { return sshconn.Lost("during " + name) }

// receive hands each answer to its job until the shell's output ends.
func (s *Shell) receive(answers *bufio.Reader) {
	defer s.end(lostDuring)
	mark := []byte(s.mark + " ")
	for {
		line, err := answers.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		// Whatever else shares the output, such as a login script's child, is noise.
		_, answer, ours := bytes.Cut(line, mark)
		if !ours {
			continue
		}
		number, answer, _ := bytes.Cut(answer, []byte(" "))
		kind, data, _ := bytes.Cut(bytes.TrimSuffix(answer, []byte("\n")), []byte(" "))
		id, _ := strconv.Atoi(string(number))
		s.mu.Lock()
		addressee := s.jobs[id]
		s.mu.Unlock()
		if addressee != nil {
			addressee.accept(string(kind), data)
		}
	}
}

// beat sends heartbeats, without which the shell ends and frees its lock.
func (s *Shell) beat() {
	ticker := time.NewTicker(s.pace.Beat)
	defer ticker.Stop()
	for {
		select {
		case <-s.ended:
			return
		case <-s.proc.Exited:
			// Jobs can hold the output open, but no request will be read again.
			time.AfterFunc(time.Second, func() { s.end(lostDuring) })
			return
		case <-ticker.C:
			s.sendLine("beat")
		}
	}
}

func (s *Shell) sendLine(request string) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if _, err := io.WriteString(s.proc.Stdin, request+"\n"); err != nil {
		s.end(lostDuring)
	}
}
