package provision

import (
	"context"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
)

// world is everything outside the process that a run touches. Tests put a model of
// Salt here, or the real thing with faults injected.
type world interface {
	// dialHost keeps trying a host that does not answer for as long as wait.
	dialHost(ctx context.Context, want mapfile.Host, wait time.Duration) (host, error)
	openMaster(ctx context.Context, login mapfile.Login) (master.Master, error)
	openRegistry(ctx context.Context, config mapfile.Registry) (registry.Store, error)
	generateKey(bits int) (pki.Pair, error)
	wake(ctx context.Context, mac string) error
	close()
}

// host is a bootstrap.Host, which documents these methods, and its connection.
type host interface {
	Inspect(ctx context.Context) (model.HostFacts, error)
	Lock(ctx context.Context, holder string) (model.HostFacts, error)
	Record(ctx context.Context, journal model.Journal) error

	Install(ctx context.Context, change model.PackageChange) error
	Purge(ctx context.Context, removeRepository bool) error

	MakeKey(ctx context.Context, bits int) (pki.Pair, error)
	StageKey(ctx context.Context, pair pki.Pair) error
	StoreKey(ctx context.Context, pair pki.Pair) error
	MendPublicKey(ctx context.Context, key pki.PublicKey) error
	Configure(ctx context.Context, setup model.Setup) error
	Clean(ctx context.Context) error

	Block(ctx context.Context, journal model.Journal, stop bool) error
	Unblock(ctx context.Context) error
	Enable(ctx context.Context) error
	Disable(ctx context.Context) error
	Start(ctx context.Context, start model.Start) (bool, error)
	Diagnose(ctx context.Context, masters []model.Endpoint) (model.Diagnosis, error)
	Retire(ctx context.Context, journal *model.Journal, shutdown bool) error

	Upload(ctx context.Context, local, target, tmpDir string) error
	RunCommand(ctx context.Context, name, line string) error
	RunScript(ctx context.Context, name, text, args string, env map[string]string) error
	RunSalt(ctx context.Context, name string, function ...string) error

	connection
}

// connection is the part of a posixsh.Shell that a run deals with itself.
type connection interface {
	Endpoint() (host string, port int, user string)
	Notes() []string
	Close() error
}
