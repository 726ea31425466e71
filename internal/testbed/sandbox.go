// Package testbed starts the hosts that tests run against: Debian systems with
// real OpenSSH, sudo, apt and dpkg, each in namespaces of its own, and Salt
// masters and minions on them. See docs/testing.md.
package testbed

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

const (
	stageVariable = "SALTSTRAP_TESTBED_STAGE"
	stageInit     = "init"
	stageTests    = "tests"

	// outsideNetwork is the machine's own network, which the sandbox's init
	// keeps open so that the cache can be filled on first use.
	outsideNetwork = "/proc/1/fd/3"
)

// Addresses of the test process itself, as the hosts see it.
const (
	BridgeAddr  = "10.77.0.1"
	BridgeAddr6 = "fd77::1"
)

var (
	errUnavailable = errors.New("TestMain does not call testbed.Main")

	// Tests may change both; the tools that fill the cache need the originals.
	startEnv    = os.Environ()
	startDir, _ = os.Getwd()
)

// Main runs the tests in new network, mount and PID namespaces, and exits.
// Tests there reach the hosts and loopback but nothing else, and the kernel
// removes every host when this process ends, however it ends.
func Main(m interface{ Run() int }) {
	if short() {
		errUnavailable = errors.New("-short leaves out the tests that need hosts")
		os.Exit(m.Run())
	}
	switch os.Getenv(stageVariable) {
	case stageTests:
		errUnavailable = nil
	case stageInit:
		code, err := superviseTests()
		if err != nil {
			fmt.Fprintln(os.Stderr, "testbed:", err)
		}
		os.Exit(code)
	default:
		code, err := enterSandbox()
		if err == nil {
			os.Exit(code)
		}
		errUnavailable = err
	}
	os.Exit(m.Run())
}

// short reports whether this is go test -short, as opposed to a full test, the demo or the benchmark.
func short() bool {
	if !testing.Testing() {
		return false
	}
	if !flag.Parsed() {
		flag.Parse()
	}
	return testing.Short()
}

func enterSandbox() (int, error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("test hosts need root")
	}
	network, err := os.Open("/proc/self/ns/net")
	if err != nil {
		return 0, err
	}
	defer network.Close()

	cgroupDir, removeCgroup, err := newSandboxCgroup()
	if err != nil {
		return 0, err
	}
	defer removeCgroup()

	runtime.LockOSThread() // Pdeathsig follows the thread, not the process.
	cmd := reexec(stageInit)
	cmd.Env = append(cmd.Env, cgroupVariable+"="+cgroupDir)
	cmd.ExtraFiles = []*os.File{network}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		Pdeathsig:  syscall.SIGKILL,
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("test hosts need namespaces: %w", err)
	}
	return cmd.ProcessState.ExitCode(), nil
}

// superviseTests is PID 1 of the sandbox. It reaps orphans, because one zombie
// would keep a stopped host's namespace alive.
func superviseTests() (int, error) {
	syscall.CloseOnExec(3)
	if os.Getpid() != 1 {
		return 1, fmt.Errorf("%s is set outside the sandbox", stageVariable)
	}
	if err := run(script("sandbox.sh", scratchDir(), BridgeAddr, BridgeAddr6)); err != nil {
		return 1, err
	}
	tests := reexec(stageTests)
	if err := tests.Start(); err != nil {
		return 1, err
	}
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 1, err
		}
		if pid == tests.Process.Pid {
			return status.ExitStatus(), nil
		}
	}
}

func reexec(stage string) *exec.Cmd {
	self, _ := os.Executable() // Start reports an empty path.
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"="+stage)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}
