package sshconn

import (
	"context"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
	"saltstrap/internal/wait"
)

// gateway is one login to a jump host, shared by every machine behind it.
type gateway struct {
	cancel context.CancelFunc
	// conn and err are set before ready is closed.
	ready chan struct{}
	conn  *Conn
	err   error
}

// needsLogin is false after a refusal, which is remembered so that a fleet does not
// try one wrong password once for each of its hosts.
func (g *gateway) needsLogin() bool {
	return wait.IsDone(g.ready) && (isTransient(g.err) || (g.err == nil && wait.IsDone(g.conn.closed)))
}

func (g *gateway) close() {
	g.cancel()
	<-g.ready
	if g.conn != nil {
		g.conn.Close()
	}
}

func (d *Dialer) gateway(ctx context.Context, way *route, note func(string)) (*Conn, error) {
	var notes []string // only the caller that starts the login gets them
	key := way.login()
	d.mu.Lock()
	shared := d.gateways[key]
	if shared == nil || shared.needsLogin() {
		// Others wait for this login too, so it does not end with its first caller.
		detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
		shared = &gateway{cancel: cancel, ready: make(chan struct{})}
		if d.gateways == nil {
			d.gateways = map[string]*gateway{}
		}
		d.gateways[key] = shared
		go func() {
			defer cancel()
			shared.conn, shared.err = d.connect(detached, way, func(text string) { notes = append(notes, text) })
			close(shared.ready)
		}()
	}
	d.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-shared.ready:
	}
	for _, text := range notes {
		note("gateway " + way.target.Host + ": " + text)
	}
	if shared.err != nil {
		return nil, gatewayFailed(way, shared.err)
	}
	return shared.conn, nil
}

// gatewayFailed never says unreachable: nothing is known about the machine behind.
func gatewayFailed(way *route, err error) error {
	cause, code := fault.From(err), fault.CodeOf(err)
	if code == fault.Unreachable {
		code = fault.GatewayUnreachable
	}
	failed := fault.New(code, "gateway %s: %s", way.target.Host, cause.Cause).WithHint("%s", cause.Hint)
	if isTransient(err) {
		return transientError{error: failed}
	}
	return failed
}

// forward asks the gateway for a connection, and runs nothing there.
func (c *Conn) forward(ctx context.Context, way *route) (net.Conn, error) {
	conn, err := c.client.DialContext(ctx, "tcp", way.address())
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return conn, nil
	case refused && refusal.Reason == ssh.Prohibited:
		return nil, fault.New(fault.GatewayRefused, "gateway %s does not forward connections to %s", way.via.target.Host, way.address()).
			WithHint("check AllowTcpForwarding and PermitOpen in its sshd_config, and the options of the key in authorized_keys")
	case refused:
		return nil, unreachable(way, text.Printable(refusal.Message), false)
	case ctx.Err() != nil:
		return nil, unreachable(way, "no answer within "+way.timeout().String(), false)
	}
	return nil, transientError{Lost("to gateway " + way.via.target.Host), true}
}
