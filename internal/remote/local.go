package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"saltstrap/internal/remote/sshconfig"
)

// Local starts a root shell on this machine, by sudo -n or doas -n unless the
// operator is root.
func (d *Dialer) Local(ctx context.Context, label string) (*Shell, error) {
	shell := d.newShell(Target{Label: label})
	shell.host, shell.user = "localhost", sshconfig.Operator()
	if err := shell.start(ctx, launchLocal, privilege{user: shell.user, local: true}, defaultLoginTimeout); err != nil {
		return nil, err
	}
	// There is no round trip to save, and ctx must not leave a shell behind.
	if err := shell.awaitReady(context.WithoutCancel(ctx), "its start"); err != nil {
		return nil, err
	}
	return shell, nil
}

func launchLocal(_ context.Context, _ bool, stderr io.Writer) (process, error) {
	cmd := exec.Command("/bin/sh", "-c", loader)
	cmd.Stderr = stderr
	// The operator's environment holds passwords, and daemons would inherit it.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	// Ctrl-C is for us to handle. The terminal stays, since sudo's ticket is tied to it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipes, exited, err := startPiped(cmd)
	if err != nil {
		return process{}, fmt.Errorf("starting a local shell: %w", err)
	}
	return process{stdin: pipes, stdout: pipes, exited: exited, close: func() { _ = pipes.Close() }}, nil
}

// startPiped starts cmd with its stdin and stdout on the returned connection.
func startPiped(cmd *exec.Cmd) (conn net.Conn, exited <-chan struct{}, err error) {
	// No other child may inherit the pair before it is marked close-on-exec.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer func() { _, _ = ours.Close(), theirs.Close() }()
	if conn, err = net.FileConn(ours); err != nil {
		return nil, nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.WaitDelay = theirs, theirs, time.Second
	if err := cmd.Start(); err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its output says more than its status
		close(done)
	}()
	return conn, done, nil
}

// IsLocal reports whether host is an address of this machine, or a name with
// only such addresses.
func IsLocal(ctx context.Context, host string) bool {
	host = strings.Trim(host, "[]")
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		own, err := os.Hostname()
		return err == nil && strings.EqualFold(host, own)
	}
	own, _ := net.InterfaceAddrs() // without them, loopback is still local
	isOwn := func(address netip.Addr) bool {
		return address.IsLoopback() || slices.ContainsFunc(own, func(candidate net.Addr) bool {
			network, ok := candidate.(*net.IPNet)
			return ok && network.IP.Equal(address.AsSlice())
		})
	}
	return !slices.ContainsFunc(addresses, func(address netip.Addr) bool { return !isOwn(address) })
}
