// Package registrytest starts real etcd and MongoDB servers for tests.
package registrytest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// patience is how long a server gets to come up on a loaded machine.
const patience = 2 * time.Minute

// Server is one database process, which ends with its test.
type Server struct {
	// Address is the host and port that clients use.
	Address string

	args    []string
	log     string
	process *exec.Cmd
}

func newServer(t testing.TB, address, program string, args ...string) *Server {
	t.Helper()
	s := &Server{Address: address, args: append([]string{Program(t, program)}, args...), log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(s.Kill)
	s.Start(t)
	return s
}

// Program finds a server's executable. Without it the test is skipped, or fails in CI.
func Program(t testing.TB, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out the tests that start %s", name)
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed: see scripts/deps", name)
	} else if err != nil {
		t.Skipf("%s is not installed: see scripts/deps", name)
	}
	return path
}

// Start runs the server, or runs it again with its old data after Kill.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	log, err := os.Create(s.log)
	must(t, err)
	defer func() { _ = log.Close() }()
	s.process = exec.Command(s.args[0], s.args[1:]...)
	s.process.Stdout, s.process.Stderr = log, log
	s.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, s.process.Start())
}

// Kill ends the server as a power cut would.
func (s *Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

func (s *Server) await(t testing.TB, ready func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := ready(); err != nil; err = ready() {
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(s.log)
			t.Fatalf("%s did not come up: %v\n%s", s.args[0], err, log[max(0, len(log)-4096):])
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// FreeAddresses returns different loopback addresses on which nothing listens.
func FreeAddresses(t testing.TB, count int) []string {
	t.Helper()
	var addresses []string
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		must(t, err)
		defer func() { _ = listener.Close() }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
