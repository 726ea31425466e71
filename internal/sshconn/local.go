package sshconn

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// StartPiped starts cmd with its stdin and stdout on the returned connection.
func StartPiped(cmd *exec.Cmd) (conn net.Conn, exited <-chan struct{}, err error) {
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
