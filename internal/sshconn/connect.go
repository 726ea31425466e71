package sshconn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
	"saltstrap/internal/parallel"
	"saltstrap/internal/sshconn/hostkey"
	"saltstrap/internal/sshconn/identity"
	"saltstrap/internal/text"
	"saltstrap/internal/wait"
)

// maxHandshakes to one server stays below OpenSSH's MaxStartups of 10 and
// within Dropbear's 5 for one client address.
const maxHandshakes = 5

// connect logs in. It tries again after a reset, and never after a refusal.
func (d *Dialer) connect(ctx context.Context, way *route, note func(string)) (*Conn, error) {
	target := way.target
	check, err := d.hostKeys.Check(hostkey.Query{
		Name: cmp.Or(target.Label, target.Host), Host: way.HostName, Port: way.Port, Alias: way.HostKeyAlias,
		Pin: target.HostKey, Replace: target.ReplaceHostKey, Policy: cmp.Or(d.HostKeyPolicy, way.HostKeyPolicy),
		File: target.KnownHostsFile, UserFiles: way.UserKnownHosts, GlobalFiles: way.GlobalKnownHosts,
		Command: way.KnownHostsCommand, RevokedFile: way.RevokedHostKeys,
	})
	if err != nil {
		return nil, err
	}
	check.Expect(target.PlannedHostKey)
	keys, err := d.keys.Select(identity.Query{
		KeyFile: target.KeyFile, Passphrase: string(target.Passphrase), Ask: d.AskPassphrase,
		Files: way.IdentityFiles, Certificates: way.CertificateFiles, Agent: way.Agent, FilesOnly: way.IdentitiesOnly,
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		for _, line := range check.Notes() {
			note(line)
		}
	}()
	for resets := 0; ; {
		conn, err := d.attempt(ctx, way, check, keys, note)
		switch {
		case err == nil || ctx.Err() != nil:
			return conn, err
		case check.TryAnotherType():
		case keys.NeedsUnlocking():
			// Between attempts, no deadline runs while the operator types.
			if err := keys.Unlock(); err != nil {
				return nil, err
			}
		case wasReset(err) && resets < resetRetries:
			_ = wait.Sleep(ctx, jitter(100*time.Millisecond<<resets))
			resets++
		default:
			return nil, err
		}
	}
}

func (d *Dialer) attempt(ctx context.Context, way *route, check *hostkey.Check, keys *identity.Selection, note func(string)) (*Conn,
	error) {
	var via *Conn
	if way.via != nil {
		var err error
		if via, err = d.gateway(ctx, way.via, note); err != nil {
			return nil, err
		}
	}
	turn := d.handshakeSlots(way.server())
	if err := turn.Acquire(ctx); err != nil {
		return nil, err
	}
	defer turn.Release()
	ctx, cancel := context.WithTimeout(ctx, way.timeout())
	defer cancel()
	link, err := openLink(ctx, way, via)
	if err != nil {
		return nil, err
	}
	auth := &authenticator{user: way.User, password: string(way.target.Password), keys: keys, mask: d.LogOf(way.target).Mask}
	verify := func(name string, remote net.Addr, key ssh.PublicKey) error {
		err := check.Verify(name, remote, key)
		if saw := way.target.SawHostKey; err == nil && saw != nil {
			saw(hostkey.Describe(key))
		}
		return err
	}
	client, err := wait.For(ctx, func() (*ssh.Client, error) {
		conn, channels, requests, err := ssh.NewClientConn(link, way.address(), &ssh.ClientConfig{
			User: way.User, AuthCallback: auth.next, BannerCallback: auth.banner,
			HostKeyCallback: verify, HostKeyAlgorithms: check.Algorithms(),
		})
		if err != nil {
			return nil, auth.explain(err)
		}
		return ssh.NewClient(conn, channels, requests), nil
	})
	if err != nil {
		_ = link.Close()
		return nil, link.explain(way, err, auth.sentPassword.Load())
	}
	return newConn(client, link, way, cmp.Or(d.Pace, DefaultPace)), nil
}

func (d *Dialer) handshakeSlots(server string) parallel.Slots {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.handshakes == nil {
		d.handshakes = map[string]parallel.Slots{}
	}
	if d.handshakes[server] == nil {
		d.handshakes[server] = make(parallel.Slots, maxHandshakes)
	}
	return d.handshakes[server]
}

// link carries an SSH connection, and remembers whether and when the other end spoke.
type link struct {
	net.Conn
	// proxy is the ProxyCommand, or nil.
	proxy       *exec.Cmd
	proxyExited <-chan struct{}
	proxySaid   text.Tail

	mu       sync.Mutex
	greeting []byte
	heard    time.Time
}

func openLink(ctx context.Context, way *route, via *Conn) (*link, error) {
	l := &link{}
	var err error
	switch {
	case via != nil:
		l.Conn, err = via.forward(ctx, way)
	case way.ProxyCommand != "":
		l.proxy = exec.Command("/bin/sh", "-c", "exec "+way.ProxyCommand) // the operator's own command; Close ends it
		l.proxy.Stderr = &l.proxySaid
		// Ctrl-C must not cut the connection before the host reaches a safe point.
		l.proxy.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		l.Conn, l.proxyExited, err = StartPiped(l.proxy)
	default:
		if l.Conn, err = new(net.Dialer).DialContext(ctx, "tcp", way.address()); err != nil {
			err = dialFailed(way, err)
		}
	}
	return l, err
}

func (l *link) Read(p []byte) (int, error) {
	const enough = 1024
	n, err := l.Conn.Read(p)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard = time.Now()
	l.greeting = append(l.greeting, p[:min(n, enough-len(l.greeting))]...)
	return n, err
}

func (l *link) silence() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.heard)
}

func (l *link) Close() error {
	if l.proxy != nil {
		// It gets a moment to pass on what it holds and end by itself.
		time.AfterFunc(time.Second, func() { _ = l.proxy.Process.Kill() })
	}
	// Closing a forwarded connection is a write, which a dead gateway can block.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := wait.For(ctx, func() (struct{}, error) { return struct{}{}, l.Conn.Close() })
	return err
}

var (
	sshGreeting = regexp.MustCompile(`(?m)^SSH-|Exceeded MaxStartups|Not allowed at this time`)
	// The SSH library flattens some of these errors into text.
	saysDropped = regexp.MustCompile(`EOF|connection reset|broken pipe|closed network connection`)
)

// explain classifies a failed handshake by how far it got.
func (l *link) explain(way *route, err error, sentPassword bool) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		if isTransient(err) {
			return transientError{error: known}
		}
		return known
	}
	l.mu.Lock()
	greeting := bytes.Clone(l.greeting)
	l.mu.Unlock()
	late := errors.Is(err, context.DeadlineExceeded)
	switch {
	case !sshGreeting.Match(greeting):
		return l.explainSilence(way, string(greeting), late)
	case late:
		err = fault.New(fault.Timeout, "%s answered, but the login did not finish within %s", way.address(), way.timeout()).
			WithHint("check the machine's load and its DNS; ssh_timeout allows more time")
	case saysDropped.MatchString(err.Error()):
		err = fault.New(fault.ConnectionLost, "%s closed the connection during the login", way.address()).
			WithHint("see its sshd log: MaxStartups, fail2ban and a restart all do this")
	default:
		return fault.New(fault.SSHHandshake, "cannot talk SSH with %s: %s", way.address(), text.Printable(err.Error())).
			WithHint("see its sshd log; a server that offers only outdated algorithms needs an update")
	}
	if sentPassword { // it may have been the cause
		return err
	}
	return transientError{err, !late}
}

func (l *link) explainSilence(way *route, greeting string, late bool) error {
	switch {
	case greeting != "":
		return unreachable(way, "something else answers there"+text.LastWords(greeting), false)
	case late:
		return unreachable(way, "no greeting within "+way.timeout().String(), false)
	case l.proxy == nil:
		return unreachable(way, "the connection was closed at once", true)
	}
	select {
	case <-l.proxyExited:
	case <-time.After(2 * time.Second):
	}
	return transientError{error: fault.New(fault.GatewayUnreachable, "the ProxyCommand for %s ended without a connection%s",
		way.target.Host, text.LastWords(l.proxySaid.String())).
		WithHint("check that \"ssh %s\" works", way.target.Host)}
}

func dialFailed(way *route, err error) error {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return fault.New(fault.Unexpected, "this machine has no file descriptor left for %s", way.address()).
			WithHint("raise ulimit -n or lower --parallel")
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return unreachable(way, "cannot resolve the name: "+lookup.Err, false)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return unreachable(way, errno.Error(), errno == syscall.ECONNRESET)
	}
	return unreachable(way, "no answer within "+way.timeout().String(), false)
}

func unreachable(way *route, reason string, reset bool) error {
	where := way.address()
	if way.via != nil {
		where = fmt.Sprintf("%s (behind %s)", where, way.via.target.Host)
	}
	return transientError{fault.New(fault.Unreachable, "no SSH server at %s: %s", where, reason).
		WithHint("check ssh_host, ssh_port and the firewall; --wait 10m waits for a machine that is still booting"), reset}
}
