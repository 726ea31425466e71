package remote

import (
	"bufio"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/fault"
)

// loader is all that the login shell has to parse. sh, tcsh and fish agree on
// single quotes that hold no quote, backslash, newline or exclamation mark.
const loader = `read -r size && eval "$(dd bs="$size" count=1 iflag=fullblock status=none)"`

var (
	//go:embed sh/elevate.sh
	elevateSource string
	//go:embed sh/serve.sh
	serveSource string

	elevateScript = withoutComments(elevateSource)
	serveScript   = withoutComments(serveSource)
)

// process is a running loader, over SSH or on this machine.
type process struct {
	stdin  io.Writer
	stdout io.Reader
	// exited is closed once the process has ended and its stderr has been read.
	exited <-chan struct{}
	// close unblocks reads and writes.
	close func()
}

// launcher starts the loader, on a terminal if asked.
type launcher func(ctx context.Context, terminal bool, stderr io.Writer) (process, error)

// privilege says how a login may become root.
type privilege struct {
	user     string
	password string
	noSudo   bool
	local    bool
}

// usablePassword is empty for a password that sudo, which reads one line, cannot take.
func (p privilege) usablePassword() string {
	if strings.ContainsAny(p.password, "\r\n\x00") {
		return ""
	}
	return p.password
}

// startup is one attempt to get from a login to the root shell.
type startup struct {
	privilege
	terminal    bool
	nonce, mark string
	patience    time.Duration

	// What the machine has said so far.
	uid, pid, missing      string
	unprivileged, answered bool
	noise                  recentOutput
}

var errNeedsTerminal = errors.New("sudo or doas needs a terminal")

// start costs one round trip after the launch, with or without a password.
func (s *Shell) start(ctx context.Context, launch launcher, how privilege) error {
	err := s.startOnce(ctx, launch, how, false)
	if errors.Is(err, errNeedsTerminal) {
		err = s.startOnce(ctx, launch, how, true)
	}
	return err
}

func (s *Shell) startOnce(ctx context.Context, launch launcher, how privilege, terminal bool) error {
	attempt := &startup{privilege: how, terminal: terminal, nonce: token(), mark: token(), patience: s.pace.patience}
	proc, err := launch(ctx, terminal, &attempt.noise)
	if err != nil {
		return err
	}
	answers := bufio.NewReaderSize(proc.stdout, answerBuffer)
	done := make(chan error, 1)
	go func() { done <- attempt.converse(proc.stdin, answers) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		proc.close()
		return fault.New(codeTimeout, "logged in, but no root shell started in time%s", quoted(s.mask(attempt.noise.String()))).
			WithHint("check that the login scripts of %s ask no questions and that sudo answers; ssh_timeout allows more time", how.user)
	}
	if err != nil {
		select {
		case <-proc.exited:
		case <-time.After(time.Second):
		}
		proc.close()
		return attempt.explain(s.mask)
	}
	s.proc, s.mark, s.uid, s.pid = proc, attempt.mark, attempt.uid, attempt.pid
	go s.receive(answers)
	go s.beat()
	return nil
}

func token() string { return rand.Text()[:16] }

func (a *startup) elevateRequest() string {
	flag := map[bool]string{true: "yes"}
	script := fmt.Sprintf("unset password; nonce=%s password=%s may_elevate=%s terminal=%s\n%s",
		a.nonce, quote(a.usablePassword()), flag[!a.noSudo], flag[a.terminal], elevateScript)
	return fmt.Sprintf("%d\n%s", len(script), script)
}

func (a *startup) serveRequest() string {
	script := fmt.Sprintf("unset mark; mark=%s patience=%g\n%s", a.mark, a.patience.Seconds(), serveScript)
	return fmt.Sprintf("%s %d\n%s", a.nonce, len(script), script)
}

// converse returns nil once the root shell is ready. On pipes everything is sent
// at once. On a terminal, where a password prompt discards what was typed
// ahead, each part waits for its cue.
func (a *startup) converse(stdin io.Writer, answers *bufio.Reader) error {
	// A write fails when the other end has gone, and then its last words say why.
	send := func(text string) { _, _ = io.WriteString(stdin, text) }
	if a.terminal {
		send(a.elevateRequest())
	} else {
		send(a.elevateRequest() + a.usablePassword() + "\n" + a.serveRequest())
	}
	for {
		line, prompt, err := a.nextLine(answers)
		if pid, ready := strings.CutPrefix(line, a.mark+" 0 ready "); ready {
			a.pid = pid
			return nil
		}
		switch {
		case prompt && a.answered:
			return errors.New("asked for the password again")
		case prompt:
			a.answered = true
			send(a.usablePassword() + "\n")
		case line == a.nonce+" root":
			if a.terminal {
				send(a.serveRequest())
			}
		default:
			a.observe(line)
		}
		if err != nil {
			return err
		}
	}
}

var passwordPrompt = regexp.MustCompile(`^(doas \(.*\) )?[Pp]assword: $`)

// nextLine also stops at a password prompt, which has no newline.
func (a *startup) nextLine(answers *bufio.Reader) (line string, prompt bool, err error) {
	var text []byte
	for len(text) < answerBuffer {
		var b byte
		if b, err = answers.ReadByte(); err != nil || b == '\n' {
			break
		}
		if b == '\r' {
			continue
		}
		text = append(text, b)
		if b == ' ' && a.terminal && a.uid != "" && passwordPrompt.Match(text) {
			return "", true, nil
		}
	}
	return string(text), false, err
}

func (a *startup) observe(line string) {
	report, ours := strings.CutPrefix(line, a.nonce+" ")
	if !ours {
		_, _ = a.noise.Write([]byte(line + "\n"))
		return
	}
	switch kind, value, _ := strings.Cut(report, " "); kind {
	case "user":
		a.uid = value
		a.noise.reset() // it came from login scripts
	case "missing":
		a.missing = value
	case "unprivileged":
		a.unprivileged = true
	}
}

// recentOutput keeps the end of what is written to it.
type recentOutput struct {
	mu   sync.Mutex
	text []byte
}

func (r *recentOutput) Write(p []byte) (int, error) {
	const keep = 4096
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = append(r.text, p...)
	r.text = r.text[max(0, len(r.text)-keep):]
	return len(p), nil
}

func (r *recentOutput) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = nil
}

func (r *recentOutput) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.text)
}
