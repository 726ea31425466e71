package posixsh

import (
	"bufio"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/internal/sshconn"
	"saltstrap/internal/text"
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
	serveScript   = SessionFunctions + withoutComments(serveSource)
)

// privilege says how a login may become root.
type privilege struct {
	user     string
	password string
	noSudo   bool
	local    bool
	// enter is a command prefix that leads into a container.
	enter string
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
	proc        sshconn.Process
	answers     *bufio.Reader

	// What the machine has said so far.
	uid, pid, missing                string
	unprivileged, answered, entering bool
	noise                            text.Tail
	// stderr is the login's alone: our own scripts send theirs to stdout.
	stderr text.Tail
}

// said is the output that can explain a failure. Once our script runs, that leaves
// out the login scripts, whose stderr may still be on its way.
func (a *startup) said() string {
	if a.uid != "" {
		return a.noise.String()
	}
	return a.noise.String() + a.stderr.String()
}

var errNeedsTerminal = errors.New("sudo or doas needs a terminal")

func token() string { return rand.Text()[:16] }

func (a *startup) elevateRequest() string {
	flag := map[bool]string{true: "yes"}
	script := fmt.Sprintf("unset password; nonce=%s password=%s may_elevate=%s terminal=%s enter=%s\n%s",
		a.nonce, shellescape.Quote(a.usablePassword()), flag[!a.noSudo], flag[a.terminal], shellescape.Quote(a.enter), elevateScript)
	return fmt.Sprintf("%d\n%s", len(script), script)
}

func (a *startup) serveRequest() string {
	script := fmt.Sprintf("unset mark; mark=%s patience=%g\n%s", a.mark, a.patience.Seconds(), serveScript)
	return fmt.Sprintf("%s %d\n%s", a.nonce, len(script), script)
}

// opening is the input that can go ahead; converse sends the rest when it is asked for.
func (a *startup) opening() string {
	request := a.elevateRequest()
	if !a.terminal {
		request += a.usablePassword() + "\n"
	}
	if !a.waitsForRoot() {
		request += a.serveRequest()
	}
	return request
}

// waitsForRoot is true where asking for a password can swallow the input behind it: a
// prompt on a terminal discards it, and sudo-rs reads past the password's line.
func (a *startup) waitsForRoot() bool {
	return a.terminal || a.usablePassword() != "" && a.user != "root"
}

// converse returns nil once the root shell is ready.
func (a *startup) converse() error {
	send := func(text string) { _, _ = io.WriteString(a.proc.Stdin, text) } // a failure shows in the next read
	for {
		line, prompt, err := a.nextLine()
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
			if a.waitsForRoot() {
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
func (a *startup) nextLine() (line string, prompt bool, err error) {
	var text []byte
	for len(text) < answerBuffer {
		var b byte
		if b, err = a.answers.ReadByte(); err != nil || b == '\n' {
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
		a.noise.Reset() // it came from login scripts
	case "missing":
		a.missing = value
	case "entering":
		a.entering = true
		a.noise.Reset()
	case "unprivileged":
		a.unprivileged = true
	}
}

// withoutComments shrinks an embedded script before it is sent.
func withoutComments(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	return code.String()
}
