package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/remote/hostkey"
	"saltstrap/internal/remote/identity"
	"saltstrap/internal/remote/sshconfig"
)

const (
	defaultLoginTimeout = 30 * time.Second
	// resetRetries is how often a connection that was dropped before the login is tried again.
	resetRetries = 5
)

// Target says how to log in to a machine and become root there.
type Target struct {
	// Host is a name, an address, or an alias in the operator's SSH configuration.
	Host string
	// Port and User are zero to let the SSH configuration decide.
	Port int
	User string
	// DefaultUser is used if neither names a user. Empty means the operator, as with ssh.
	DefaultUser string
	// SudoPassword defaults to Password. Passphrase unlocks KeyFile.
	Password, SudoPassword, KeyFile, Passphrase string
	NoSudo                                      bool
	// HostKey pins the machine's key: "TYPE BASE64" or "SHA256:...".
	HostKey, KnownHostsFile string
	// ReplaceHostKey records the machine's key in place of a different known one.
	ReplaceHostKey bool
	// Options are ssh_config settings, each "Key=Value".
	Options []string
	// Timeout bounds one attempt to log in, and then the start of the root shell.
	// Wait is how long to keep trying a machine that does not answer yet.
	Timeout, Wait time.Duration
	// Gateway is a jump host. It replaces any proxy in the SSH configuration.
	Gateway *Target
	// Label names the machine in the log.
	Label string
}

// Dialer opens shells. Its zero value is ready, and its methods may run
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

	config    sshconfig.Resolver
	hostKeys  hostkey.Store
	keys      identity.Keyring
	pace      pace // only tests set it
	maskOnce  sync.Once
	maskKnown masker

	mu         sync.Mutex
	gateways   map[string]*gateway
	handshakes map[string]chan struct{}
}

// Dial logs in and sets the root shell going. To save a round trip it does not
// wait for it: a failure to become root is the error of every Run and Upload.
// ctx bounds only the dialling.
func (d *Dialer) Dial(ctx context.Context, target Target) (*Shell, error) {
	shell := d.newShell(target)
	waitUntil := time.Now().Add(target.Wait)
	for pause := time.Second / 4; ; pause = min(2*pause, 5*time.Second) {
		err := d.dialOnce(ctx, target, shell)
		switch {
		case err == nil:
			return shell, nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("connecting to %s: %w", target.Host, ctx.Err())
		case !mayPass(err) || !time.Now().Before(waitUntil):
			return nil, err
		}
		if shell.log != nil {
			shell.log("waiting: " + err.Error())
		}
		sleep(ctx, min(pause, time.Until(waitUntil)))
	}
}

func (d *Dialer) dialOnce(ctx context.Context, target Target, shell *Shell) error {
	way, err := d.route(ctx, target, 0)
	if err != nil {
		return err
	}
	conn, err := d.connect(ctx, way, shell.note)
	if err != nil {
		return err
	}
	shell.conn, shell.host, shell.port, shell.user = conn, way.HostName, way.Port, way.User
	how := privilege{user: way.User, password: cmp.Or(target.SudoPassword, target.Password), noSudo: target.NoSudo}
	if way.User == "root" || target.NoSudo {
		how.password = ""
	}
	if err := shell.start(ctx, conn.launch, how, way.timeout()); err != nil {
		conn.close()
		return err
	}
	return nil
}

func (d *Dialer) newShell(target Target) *Shell {
	shell := &Shell{
		pace: cmp.Or(d.pace, defaultPace), mask: d.masker(target), mark: token(),
		jobs: map[int]*job{}, ready: make(chan struct{}), ended: make(chan struct{}),
	}
	if d.Log != nil {
		label := cmp.Or(target.Label, target.Host)
		shell.log = func(line string) { d.Log(label, printable(shell.mask(line))) }
	}
	return shell
}

func (d *Dialer) masker(target Target) masker {
	d.maskOnce.Do(func() { d.maskKnown = newMasker(d.Secrets...) })
	own := newMasker(target.Password, target.SudoPassword, target.Passphrase)
	return func(text string) string { return own(d.maskKnown(text)) }
}

func (s *Shell) note(text string) {
	s.notes = append(s.notes, text)
	if s.log != nil {
		s.log(text)
	}
}

// Close ends the connections to gateways, and with them any shell behind one.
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

// passing marks the failures of a machine that may still be starting.
type passing struct {
	error
	// reset is a connection that was dropped, as a busy sshd does.
	reset bool
}

func (p passing) Unwrap() error { return p.error }

func mayPass(err error) bool {
	_, ok := errors.AsType[passing](err)
	return ok
}

func wasReset(err error) bool {
	cause, ok := errors.AsType[passing](err)
	return ok && cause.reset
}

func stillBooting() error {
	return passing{error: fault.New(fault.LoginRefused, "the machine is still booting and allows no logins yet").
		WithHint("use --wait 10m to wait for it")}
}

// sleep varies the pause, so that hosts that failed together do not return together.
func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause - rand.N(max(pause/4, 1))):
	}
}
