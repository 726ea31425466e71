// Package cli_test drives the command line against light hosts: prompts, signals,
// salt-cloud's flags, and installed copies of the program.
package cli_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// exits runs cmd and returns its stdout.
func exits(t *testing.T, want int, cmd *exec.Cmd) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%v: %v, want exit %d\n%s%s", cmd.Args, err, want, &stderr, &stdout)
	}
	return stdout.String()
}

// terminal is a running program with somebody at the keyboard.
type terminal struct {
	t      *testing.T
	bed    *testbed.Bed
	cmd    *exec.Cmd
	tty    *os.File
	closed chan struct{}

	mu     sync.Mutex
	screen bytes.Buffer
}

func onTerminal(s *site.Site, cmd *exec.Cmd) *terminal {
	t := s.T
	t.Helper()
	cmd.Env = append(cmd.Env, "TERM=xterm")
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{t: t, bed: s.Bed, cmd: cmd, tty: tty, closed: make(chan struct{})}
	go func() {
		_, _ = io.Copy(term, tty) // It ends with an error when the program does.
		close(term.closed)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = tty.Close()
		if t.Failed() {
			t.Logf("the terminal showed:\n%q", term.text())
		}
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Write(p)
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

func (term *terminal) await(text string) {
	term.t.Helper()
	term.bed.Eventually("the terminal shows "+text, func() bool {
		select {
		case <-term.closed:
			return true
		default:
			return strings.Contains(term.text(), text)
		}
	})
	if !strings.Contains(term.text(), text) {
		term.t.Fatalf("the program ended without showing %q", text)
	}
}

func (term *terminal) echoes() bool {
	term.t.Helper()
	state, err := unix.IoctlGetTermios(int(term.tty.Fd()), unix.TCGETS)
	if err != nil {
		term.t.Fatal(err)
	}
	return state.Lflag&unix.ECHO != 0
}

// awaitEchoOff waits out the moment after a password prompt, which no person is fast enough to hit.
func (term *terminal) awaitEchoOff() {
	term.t.Helper()
	term.bed.Eventually("echo is off", func() bool { return !term.echoes() })
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	if _, err := io.WriteString(term.tty, keys); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) exits(want int) {
	term.t.Helper()
	err := term.cmd.Wait()
	<-term.closed
	if term.cmd.ProcessState.ExitCode() != want {
		term.t.Fatalf("%v, want exit %d", err, want)
	}
}
