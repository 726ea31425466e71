package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
)

// connection is a login that closes itself when the other end goes silent.
type connection struct {
	client  *ssh.Client
	link    *link
	closing sync.Once
	closed  chan struct{}
}

func newConnection(client *ssh.Client, link *link, pace pace) *connection {
	c := &connection{client: client, link: link, closed: make(chan struct{})}
	go func() {
		_ = client.Wait()
		c.close()
	}()
	go c.keepAlive(pace)
	return c
}

func (c *connection) close() {
	c.closing.Do(func() {
		close(c.closed)
		_ = c.link.Close()
	})
}

// keepAlive takes any traffic as a sign of life, since on a slow link an answer
// can queue behind an upload.
func (c *connection) keepAlive(pace pace) {
	ticker := time.NewTicker(pace.beat)
	defer ticker.Stop()
	var asking atomic.Bool
	for {
		select {
		case <-c.closed:
			return
		case <-ticker.C:
		}
		if c.link.silence() > pace.patience {
			c.close()
		} else if !asking.Swap(true) {
			go func() {
				_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil)
				asking.Store(false)
			}()
		}
	}
}

// launch is a launcher. It does not wait for the answer to exec, which saves a round trip.
func (c *connection) launch(ctx context.Context, terminal bool, stderr io.Writer) (process, error) {
	proc, err := unlessDone(ctx, func() (process, error) { return c.openSession(terminal, stderr) })
	// The session before this one may still count against MaxSessions.
	for tries := 0; terminal && isRefusal(err) && tries < 10; tries++ {
		sleep(ctx, 200*time.Millisecond)
		proc, err = unlessDone(ctx, func() (process, error) { return c.openSession(terminal, stderr) })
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
	return proc, connectionLost("just after the login")
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	return refused
}

func (c *connection) openSession(terminal bool, stderr io.Writer) (process, error) {
	channel, requests, err := c.client.OpenChannel("session", nil)
	if err != nil {
		return process{}, err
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
			return process{}, err
		}
	}
	_, err = channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{"exec sh -c '" + loader + "'"}))
	return process{stdin: channel, stdout: channel, exited: exited, close: func() { go func() { _ = channel.Close() }() }}, err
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
