// Package sshconn logs in to machines over SSH, as the operator's ssh would: with its
// configuration, keys, known hosts and gateways. It assumes nothing about their system.
package sshconn

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/sshconn/hostkey"
	"saltstrap/internal/sshconn/identity"
	"saltstrap/internal/sshconn/sshconfig"
	"saltstrap/internal/text"
	"saltstrap/internal/wait"
)

const (
	// DefaultTimeout bounds a login for which neither the files nor the SSH configuration set a limit.
	DefaultTimeout = 30 * time.Second
	// resetRetries is how often a connection that was dropped before the login is tried again.
	resetRetries = 5
)

// Target is a login, with what the run adds to it.
type Target struct {
	model.Login
	// DefaultUser is used if neither the login nor the SSH configuration names a user.
	// Empty means the operator, as with ssh.
	DefaultUser string
	// ReplaceHostKey records the machine's key in place of a different known one.
	ReplaceHostKey bool
	// PlannedHostKey, if set, is the only host key with which to go on, as hostkey.Describe gives it.
	PlannedHostKey string
	// SawHostKey, if set, is told the key that passed, in the same form.
	SawHostKey func(string)
	// Wait is how long to keep trying a machine that does not answer yet.
	Wait time.Duration
	// Label names the machine in the log.
	Label string
}

// Dialer logs in. Its zero value is ready, and its methods may run
// concurrently. Set the fields before the first call.
type Dialer struct {
	// HostKeyPolicy is strict, accept-new or off. If it is empty,
	// StrictHostKeyChecking in the SSH configuration decides, and else accept-new.
	HostKeyPolicy string
	// AskPassphrase, if set, is called at most once a key file, and never concurrently.
	AskPassphrase func(keyFile string) (string, error)
	// Log, if set, gets what scripts print. It is called concurrently.
	Log func(label, line string)
	// Secrets are masked in logs and errors, as are each target's own.
	Secrets []string
	// Config reads the operator's SSH configuration.
	Config sshconfig.Resolver
	// Pace is DefaultPace if zero.
	Pace Pace

	hostKeys  hostkey.Store
	keys      identity.Keyring
	maskOnce  sync.Once
	maskKnown text.Masker

	mu         sync.Mutex
	gateways   map[string]*gateway
	handshakes map[string]parallel.Slots
}

// Dial logs in, and runs nothing. ctx bounds only the dialling.
func (d *Dialer) Dial(ctx context.Context, target Target) (*Conn, error) {
	log := d.LogOf(target)
	var notes []string
	note := func(line string) {
		notes = append(notes, line)
		log.Print(line)
	}
	way, err := d.route(ctx, target, 0)
	if err != nil {
		return nil, err
	}
	waitUntil := time.Now().Add(target.Wait)
	for pause := time.Second / 4; ; pause = min(2*pause, 5*time.Second) {
		conn, err := d.connect(ctx, way, note)
		switch {
		case err == nil:
			conn.Log, conn.Notes = log, notes
			return conn, nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("connecting to %s: %w", target.Host, ctx.Err())
		case !isTransient(err) || !time.Now().Before(waitUntil):
			return nil, err
		}
		log.Print("waiting: " + err.Error())
		_ = wait.Sleep(ctx, jitter(min(pause, time.Until(waitUntil))))
	}
}

// Log takes what one machine prints.
type Log struct {
	// Mask hides the dialer's secrets and the login's.
	Mask text.Masker

	label string
	print func(label, line string)
}

// LogOf returns the log of a machine.
func (d *Dialer) LogOf(target Target) Log {
	d.maskOnce.Do(func() { d.maskKnown = text.NewMasker(d.Secrets...) })
	own := text.NewMasker(string(target.Password), string(target.SudoPassword), string(target.Passphrase))
	mask := func(line string) string { return own(d.maskKnown(line)) }
	return Log{Mask: mask, label: cmp.Or(target.Label, target.Host), print: d.Log}
}

// Print logs one line, masked and printable.
func (l Log) Print(line string) {
	if l.print != nil {
		l.print(l.label, text.Printable(l.Mask(text.Plain(line))))
	}
}

// Close ends the connections to gateways, and with them any login behind one.
func (d *Dialer) Close() error {
	d.mu.Lock()
	gateways := d.gateways
	d.gateways = nil
	d.mu.Unlock()
	for _, shared := range gateways {
		shared.close()
	}
	d.keys.Close()
	return nil
}

// jitter varies a pause, so that hosts that failed together do not return together.
func jitter(pause time.Duration) time.Duration { return pause - rand.N(max(pause/4, 1)) }
