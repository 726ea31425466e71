package sshconn

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/wait"
)

// Pace holds the intervals by which each side notices that the other has gone.
type Pace struct {
	// Beat separates heartbeats, and keepalives.
	Beat time.Duration
	// Patience is how long either side waits for one.
	Patience time.Duration
}

// DefaultPace is for all but tests.
var DefaultPace = Pace{Beat: 10 * time.Second, Patience: 30 * time.Second}

// Process is a running command.
type Process struct {
	Stdin  io.Writer
	Stdout io.Reader
	// Exited is closed once the process has ended and its stderr has been read.
	Exited <-chan struct{}
	// Close unblocks reads and writes.
	Close func()
}

// Conn is a login that closes itself when the other end goes silent.
type Conn struct {
	// Login has the host, port, user and timeout that the SSH configuration resolved.
	Login model.Login
	// Notes are what the operator should know about the login.
	Notes []string
	Log   Log
	Pace  Pace

	client  *ssh.Client
	link    *link
	sftp    func() (*sftp.Client, error)
	closing sync.Once
	closed  chan struct{}
}

func newConn(client *ssh.Client, link *link, way *route, pace Pace) *Conn {
	c := &Conn{Login: way.target.Login, Pace: pace, client: client, link: link, closed: make(chan struct{})}
	c.Login.Host, c.Login.Port, c.Login.User, c.Login.Timeout = way.HostName, way.Port, way.User, way.timeout()
	c.sftp = sync.OnceValues(c.openSFTP)
	go func() {
		_ = client.Wait()
		c.Close()
	}()
	go c.keepAlive()
	return c
}

// Close ends the login and its sessions.
func (c *Conn) Close() {
	c.closing.Do(func() {
		close(c.closed)
		_ = c.link.Close()
	})
}

// keepAlive takes any traffic as a sign of life, since on a slow link an answer
// can queue behind an upload.
func (c *Conn) keepAlive() {
	ticker := time.NewTicker(c.Pace.Beat)
	defer ticker.Stop()
	var asking atomic.Bool
	for {
		select {
		case <-c.closed:
			return
		case <-ticker.C:
		}
		if c.link.silence() > c.Pace.Patience {
			c.Close()
		} else if !asking.Swap(true) {
			go func() {
				_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil)
				asking.Store(false)
			}()
		}
	}
}

// Exec starts a command, on a raw terminal if asked. It does not wait for the server's
// answer, which saves a round trip.
func (c *Conn) Exec(ctx context.Context, command string, terminal bool, stderr io.Writer) (Process, error) {
	proc, err := wait.For(ctx, func() (Process, error) { return c.openSession(command, terminal, stderr) })
	// The session before this one may still count against MaxSessions.
	for tries := 0; terminal && isRefusal(err) && tries < 10; tries++ {
		_ = wait.Sleep(ctx, 200*time.Millisecond)
		proc, err = wait.For(ctx, func() (Process, error) { return c.openSession(command, terminal, stderr) })
	}
	_, classified := errors.AsType[*fault.Error](err)
	switch {
	case err == nil || classified:
		return proc, err
	case isRefusal(err):
		return proc, fault.New(fault.NoShell, "the server allows this login no session").
			WithHint("check MaxSessions in its sshd_config; the account may be meant for forwarding only")
	case ctx.Err() != nil:
		return proc, fault.New(fault.Timeout, "logged in, but the server opened no session in time").
			WithHint("check the machine's load; ssh_timeout allows more time")
	}
	return proc, Lost("just after the login")
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	return refused
}

func (c *Conn) openSession(command string, terminal bool, stderr io.Writer) (Process, error) {
	channel, requests, err := c.client.OpenChannel("session", nil)
	if err != nil {
		return Process{}, err
	}
	exited, drained := make(chan struct{}), make(chan struct{})
	go func() {
		// io.Copy's own buffer would be most of an idle connection's memory.
		_, _ = io.CopyBuffer(stderr, channel.Stderr(), make([]byte, 256))
		close(drained)
	}()
	go func() {
		awaitExit(requests)
		select {
		case <-drained:
		case <-time.After(time.Second / 2):
		}
		close(exited)
		ssh.DiscardRequests(requests)
	}()
	if terminal {
		if err := requestRawTerminal(channel); err != nil {
			return Process{}, err
		}
	}
	_, err = channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{command}))
	return Process{Stdin: channel, Stdout: channel, Exited: exited, Close: func() { go func() { _ = channel.Close() }() }}, err
}

func awaitExit(requests <-chan *ssh.Request) {
	for request := range requests {
		_ = request.Reply(false, nil)
		if request.Type == "exit-status" || request.Type == "exit-signal" {
			return
		}
	}
}

// requestRawTerminal asks for a terminal that neither echoes nor alters a byte.
func requestRawTerminal(channel ssh.Channel) error {
	var modes []byte
	for _, off := range []byte{
		ssh.ECHO, ssh.ECHONL, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.OPOST,
		ssh.ICRNL, ssh.INLCR, ssh.IGNCR, ssh.ISTRIP, ssh.IXON, ssh.IXOFF,
	} {
		modes = append(modes, off, 0, 0, 0, 0)
	}
	granted, err := channel.SendRequest("pty-req", true, ssh.Marshal(struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        []byte
	}{Term: "dumb", Columns: 200, Rows: 50, Modes: append(modes, 0)}))
	if err == nil && !granted {
		return fault.New(fault.NoPrivilege, "becoming root needs a terminal, and the SSH server grants none").
			WithHint("allow one (PermitTTY in sshd_config, no no-pty in authorized_keys), or remove requiretty from sudoers")
	}
	return err
}
