package provision

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"saltstrap/bootstrap"
	"saltstrap/internal/master"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/master/saltapi"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/registry"
	"saltstrap/internal/sshconn"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/wol"
)

// world is everything outside the process that a run touches. Tests put a model of
// Salt here, or the real thing with faults injected.
type world interface {
	hostrun.World
	openMaster(ctx context.Context, login model.Login) (master.Master, error)
	openRegistry(ctx context.Context, config model.Registry) (registry.Store, error)
	// hostKey is the SSH host key that a host showed, in a run whose plan is to be saved.
	hostKey(id string) string
	release(ctx context.Context, change model.PackageChange, arch string) (string, error)
	close()
}

// network is the real world.
type network struct {
	dialer *sshconn.Dialer
	opts   Options
	// hostKeys maps ids to what hostKey returns.
	hostKeys *sync.Map
}

func newNetwork(fleet *mapfile.Fleet, opts Options) network {
	return network{opts: opts, hostKeys: &sync.Map{}, dialer: &sshconn.Dialer{
		HostKeyPolicy: opts.HostKeyPolicy, AskPassphrase: opts.AskPassphrase, Log: opts.Log, Secrets: knownSecrets(fleet),
	}}
}

// knownSecrets returns what could come back in the output of hosts and masters.
func knownSecrets(fleet *mapfile.Fleet) (secrets []string) {
	for _, secret := range fleet.Secrets {
		secrets = append(secrets, string(secret))
	}
	for _, host := range fleet.Hosts {
		secrets = append(secrets, host.Secrets()...)
	}
	return secrets
}

func (n network) Dial(ctx context.Context, want mapfile.Host, wait time.Duration) (hostrun.Machine, error) {
	shell, err := posixsh.Dial(ctx, n.dialer, n.hostTarget(want, wait))
	if err != nil {
		return nil, err
	}
	return connectedHost{bootstrap.New(shell, bootstrap.Options{Minion: want.Minion, JobWait: n.opts.JobWait}), shell}, nil
}

type connectedHost struct {
	*bootstrap.Host
	hostrun.Connection
}

func (n network) hostTarget(want mapfile.Host, wait time.Duration) sshconn.Target {
	to := sshconn.Target{Login: want.Login, DefaultUser: "root", Label: want.ID, Wait: wait}
	to.Password = cmp.Or(to.Password, model.Secret(n.opts.Password))
	to.SudoPassword = cmp.Or(to.SudoPassword, model.Secret(n.opts.SudoPassword))
	to.ReplaceHostKey = slices.Contains(n.opts.ReplaceHostKey, want.ID)
	if n.opts.Save {
		to.SawHostKey = func(key string) { n.hostKeys.Store(want.ID, key) }
	}
	if n.opts.Saved != nil && n.opts.Saved.Find(want.ID) != nil {
		to.PlannedHostKey = n.opts.Saved.Find(want.ID).HostKey
	}
	return to
}

func (n network) hostKey(id string) string {
	stored, _ := n.hostKeys.Load(id)
	key, _ := stored.(string)
	return key
}

func (network) release(ctx context.Context, change model.PackageChange, arch string) (string, error) {
	return bootstrap.Release(ctx, change, arch)
}

// openMaster never uses the passwords that were typed in for hosts.
func (n network) openMaster(ctx context.Context, login model.Login) (master.Master, error) {
	if login.API != nil {
		return saltapi.Open(ctx, *login.API)
	}
	return rootshell.Open(ctx, func(ctx context.Context) (rootshell.Shell, error) {
		to := sshconn.Target{Login: login}
		// A port of its own means a tunnel or a container that merely listens here.
		if login.Port == 0 && login.Gateway == nil && sshconn.IsLocal(ctx, login.Host) {
			return posixsh.Local(ctx, n.dialer.LogOf(to), login)
		}
		return posixsh.Dial(ctx, n.dialer, to)
	}, login.ConfigDir)
}

func (network) openRegistry(ctx context.Context, config model.Registry) (registry.Store, error) {
	return registry.Open(ctx, config)
}

func (network) GenerateKey(bits int) (pki.Pair, error) { return pki.Generate(bits) }

func (network) Wake(ctx context.Context, mac string) error { return wol.Wake(ctx, mac) }

func (n network) close() { _ = n.dialer.Close() }
