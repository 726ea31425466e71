package testbed_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/testbed"
)

func TestSystemdBootsWithLogind(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	h := bed.Host("web1")
	want(t, "failed units", h.Run("systemctl --failed --no-legend"), "")
	want(t, "cgroup of PID 1", h.Run("grep ^0:: /proc/1/cgroup"), "0::/init.scope")
	want(t, "controllers", h.Run("cat /sys/fs/cgroup/cgroup.controllers"), "")
	session := overSSH(t, h, h.Addr, testbed.User, ssh.PublicKeys(bed.Signer), "grep ^0:: /proc/self/cgroup")
	if !strings.HasPrefix(session, "0::/user.slice/user-1000.slice/session-") {
		t.Errorf("a login is in the cgroup %s", session)
	}
}

// The test runs itself as the victim, in a sandbox of its own.
func TestAKilledTestLeavesNoCgroup(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	if os.Getenv("VICTIM") != "" {
		bed.Host("web1")
		fmt.Println(os.Getenv("SALTSTRAP_TESTBED_CGROUP"))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	bed.Host("web1").Stop() // The victim has no network to fill the cache from.
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = slices.DeleteFunc(append(os.Environ(), "VICTIM=1"), func(v string) bool {
		return strings.HasPrefix(v, "SALTSTRAP_TESTBED_")
	})
	_, _ = victim.StdinPipe()
	output, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	cgroup := strings.TrimSpace(line)
	_, err := os.Stat(cgroup + "/host0/system.slice/ssh.service")
	want(t, "error of the kill", victim.Process.Kill(), nil)
	_ = victim.Wait()
	if err != nil {
		t.Fatalf("the victim's host has no cgroup: %v", err)
	}
	bed.Eventually("the cgroup has gone", func() bool {
		_, err := os.Stat(cgroup)
		return os.IsNotExist(err)
	})
}
