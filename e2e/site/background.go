package site

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"saltstrap/internal/wait"
)

// Background is a command that runs while the test goes on.
type Background struct {
	site           *Site
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Start starts a prepared command, which ends with the test at the latest.
func (s *Site) Start(cmd *exec.Cmd) *Background {
	s.T.Helper()
	b := &Background{site: s, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &b.stdout, &b.stderr
	if err := cmd.Start(); err != nil {
		s.T.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Finish looks at the exit code.
		close(b.ended)
	}()
	s.T.Cleanup(b.Kill)
	return b
}

// PID is the command's process id.
func (b *Background) PID() int { return b.cmd.Process.Pid }

// Await waits until the command has said something on stderr.
func (b *Background) Await(text string) {
	b.site.T.Helper()
	b.Until("it says "+text, func() bool {
		// A run that fails lists the steps that it did not get to.
		said, _, _ := strings.Cut(b.stderr.String(), "Left to do on")
		return strings.Contains(said, text)
	})
}

// Until waits for something that must happen before the command ends.
func (b *Background) Until(what string, done func() bool) {
	b.site.T.Helper()
	b.site.Eventually(what, func() bool {
		ended, happened := wait.IsDone(b.ended), done()
		if ended && !happened {
			b.site.T.Fatalf("the command ended before %s:\n%s%s", what, &b.stderr, &b.stdout)
		}
		return happened
	})
}

// Kill is kill -9.
func (b *Background) Kill() {
	_ = b.cmd.Process.Kill() // It may have ended by itself.
	<-b.ended
}

// Wait waits for a command that prints no report, and returns its exit code.
func (b *Background) Wait() int {
	<-b.ended
	return b.cmd.ProcessState.ExitCode()
}

// Progress is what the command has said on stderr so far.
func (b *Background) Progress() string { return b.stderr.String() }

// Finish waits for the command, wants an exit code, and returns the report.
func (b *Background) Finish(exit int) Report {
	t := b.site.T
	t.Helper()
	<-b.ended
	t.Logf("$ %s\n%s", strings.Join(b.cmd.Args[1:], " "), &b.stderr)
	if got := b.cmd.ProcessState.ExitCode(); got != exit {
		t.Fatalf("exit code %d, want %d:\n%s", got, exit, &b.stdout)
	}
	return parseReport(t, b.stdout.String(), b.stderr.String())
}

// Elsewhere is Command on another operator's machine, which has only the map and the SSH key.
func (s *Site) Elsewhere(line string) *exec.Cmd {
	s.T.Helper()
	home := s.T.TempDir()
	for _, name := range []string{"map.yml", ".ssh/id_ed25519"} {
		content, err := os.ReadFile(filepath.Join(s.Home, name))
		if err != nil {
			s.T.Fatal(err)
		}
		s.writeFile(filepath.Join(home, name), string(content))
	}
	cmd := s.Saltstrap(s.arguments(line, home)...)
	cmd.Dir, cmd.Env = home, append(cmd.Env, "HOME="+home)
	return cmd
}
