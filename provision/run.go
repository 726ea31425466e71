// Package provision brings a fleet of hosts and their masters to a goal. A Run
// observes and plans (Plan), then carries the plan out and verifies it (Execute).
// Each host has a pipeline of its own, so one host's trouble never stops another.
package provision

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"saltstrap/bootstrap"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
)

const (
	// defaultParallel keeps a master's sign-in queue short, and is still enough to
	// hide the time that each host spends waiting for its packages.
	defaultParallel = 50
	// maxKeptOpen bounds the connections that wait between Plan and Execute. Hosts
	// beyond it log in a second time, which keeps a big fleet's memory flat.
	maxKeptOpen = 500
)

// Run is one command's work. Use it from one goroutine, and Close it.
type Run struct {
	fleet *mapfile.Fleet
	opts  Options
	world world

	// slots bounds the hosts at work, keptOpen the idle connections, and cores the keys being made.
	slots, keptOpen, cores chan struct{}

	goal     Goal
	tasks    []*task
	packages *bootstrap.Directory
	masters  masterPool
	events   sync.WaitGroup
	// keysOnHosts says that hosts are asked to make their new keys.
	keysOnHosts bool

	registryOnce sync.Once
	store        registry.Store
	storeErr     error
}

// Open prepares a run. It connects to nothing yet.
func Open(fleet *mapfile.Fleet, opts Options) *Run {
	return open(fleet, opts, newNetwork(fleet, opts))
}

func open(fleet *mapfile.Fleet, opts Options, w world) *Run {
	opts.PingTimeout = cmp.Or(opts.PingTimeout, time.Minute)
	return &Run{
		fleet: fleet, opts: opts, world: w,
		slots:    make(chan struct{}, cmp.Or(opts.Parallel, fleet.PoolSize, defaultParallel)),
		keptOpen: make(chan struct{}, maxKeptOpen),
		cores:    make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
}

// Close ends every connection, which frees every lock.
func (r *Run) Close() {
	for _, t := range r.tasks {
		t.disconnect()
	}
	r.masters.close()
	if r.store != nil {
		_ = r.store.Close() // Every write has been acknowledged already.
	}
	r.world.close()
}

// registry returns the open registry, or nil when there is none.
func (r *Run) registry(ctx context.Context) (registry.Store, error) {
	r.registryOnce.Do(func() {
		if r.fleet.Registry != nil {
			r.store, r.storeErr = r.world.openRegistry(ctx, *r.fleet.Registry)
		}
	})
	return r.store, r.storeErr
}

// acquire takes a place in a semaphore, unless ctx ends first.
func acquire(ctx context.Context, semaphore chan struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// inParallel calls f for each item at once and returns the results in order.
func inParallel[In, Out any](items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { results[i] = f(item) })
	}
	wg.Wait()
	return results
}
