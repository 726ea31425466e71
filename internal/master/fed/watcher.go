package fed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/internal/wait"
)

const (
	// rotateEvery is the span whose revocations share one AES rotation.
	rotateEvery = 10 * time.Second
	// fewIDs is as many as are read one by one rather than all at once.
	fewIDs = 4
)

// Watcher keeps the master on this machine in step with the registry.
type Watcher struct {
	Store registry.Store
	// Open opens the master on this machine.
	Open func(context.Context) (master.Master, error)
	// Address is the master's name in records.
	Address string
	// By is logged for the changes that records call for, since those do not say whose they are.
	By model.Actor
	// Log gets a line for each change and each trouble, from several goroutines.
	Log func(line string)

	local master.Master
	// writing keeps records and requests from changing keys at the same time.
	writing sync.Mutex
	owed    atomic.Bool
	// calls holds nil for each request under way, and some replies.
	calls sync.Map
}

// Run outlasts any outage of the registry. It returns nil when ctx ends, and an
// error when the master cannot be read or the registry refuses what a watcher needs.
func (w *Watcher) Run(ctx context.Context) (err error) {
	if w.local, err = w.Open(ctx); err != nil {
		return err
	}
	defer func() { _ = w.local.Close() }()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w.owed.Store(w.local.Info().AESRotationOwed)
	var jobs sync.WaitGroup
	jobs.Go(func() { stop(w.persist(running, "watching the records", w.watchRecords)) })
	jobs.Go(func() { stop(w.persist(running, "listening for requests", w.serve)) })
	for wait.Sleep(running, rotateEvery) == nil {
		w.rotate(running)
		if note := master.MissedEvents(w.local); note != "" {
			w.Log(note)
		}
	}
	jobs.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// errMaster marks a failure that only opening the master again can mend.
var errMaster = errors.New("reading this master's keys")

func (w *Watcher) persist(ctx context.Context, what string, job func(context.Context) error) error {
	const longestPause = 4 * time.Second
	for delay := pause; ; delay = min(2*delay, longestPause) {
		began := time.Now()
		err := job(ctx)
		if ctx.Err() != nil || errors.Is(err, errMaster) || fault.Is(err, fault.RegistryDenied) || fault.Is(err, fault.RegistryConfig) {
			return err
		}
		if time.Since(began) > longestPause {
			delay = pause
		}
		w.logf("%s: %v; trying again", what, err)
		_ = wait.Sleep(ctx, delay)
	}
}

func (w *Watcher) logf(format string, args ...any) { w.Log(fmt.Sprintf(format, args...)) }

func (w *Watcher) rotate(ctx context.Context) {
	if !w.owed.Swap(false) {
		return
	}
	if asked, err := w.local.RotateAES(ctx); err != nil {
		w.owed.Store(true)
		w.logf("asking for an AES rotation: %v", err)
	} else if asked {
		w.logf("asked for an AES rotation")
	}
}

func (w *Watcher) read(ctx context.Context, ids []string) (keys map[string]pki.Entry, err error) {
	if len(ids) > fewIDs {
		return w.local.Keys(ctx)
	}
	keys = map[string]pki.Entry{}
	for _, id := range ids {
		if keys[id], err = w.local.Read(ctx, id); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (w *Watcher) write(ctx context.Context, changes []master.Change) []error {
	if len(changes) == 0 {
		return nil
	}
	for i := range changes {
		changes[i].By = cmp.Or(changes[i].By, w.By)
	}
	results := w.local.Write(ctx, changes...)
	for i, change := range changes {
		if results[i] != nil || change.From.Accepted == change.To.Accepted {
			continue
		}
		if old := change.From.Accepted; old != "" {
			w.owed.Store(true)
			w.logf("%s: removed %s", change.ID, old.Fingerprint())
		}
		if key := change.To.Accepted; key != "" {
			w.logf("%s: accepted %s", change.ID, key.Fingerprint())
		}
	}
	return results
}
