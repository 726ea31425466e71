package fed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	// By is on record for the changes that follow the registry, which does not say whose they are.
	By master.Actor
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

// watchRecords begins with every record, so whatever was missed is made up for.
func (w *Watcher) watchRecords(ctx context.Context) error {
	applied, first := map[string]model.Revision{}, true
	return w.Store.Watch(ctx, func(update registry.Update) error {
		for _, err := range update.Unreadable {
			w.logf("skipped: %v", err)
		}
		records := slices.DeleteFunc(update.Records, func(record model.KeyRecord) bool {
			return applied[record.ID] == record.Revision || !record.Concerns(w.Address)
		})
		if err := w.apply(ctx, records); err != nil {
			return err
		}
		for _, record := range records {
			applied[record.ID] = record.Revision
		}
		if first {
			first = false
			w.logf("in step with the registry; records that name %s: %d", w.Address, len(records))
		}
		return nil
	})
}

func (w *Watcher) apply(ctx context.Context, records []model.KeyRecord) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.ID
	}
	have, err := w.read(ctx, ids)
	if err != nil {
		return fmt.Errorf("%w: %w", errMaster, err)
	}
	// Removals go first, so that a key can pass from one id to another.
	var removals, others []master.Change
	for _, record := range records {
		to, heldBack := wantedEntry(record, w.Address, have[record.ID])
		if heldBack != nil {
			w.logf("%s: left as it is: %s; %s", record.ID, heldBack.Cause, heldBack.Hint)
		}
		switch change := (master.Change{ID: record.ID, From: have[record.ID], To: to}); {
		case change.To == change.From:
		case to.Accepted == "":
			removals = append(removals, change)
		default:
			others = append(others, change)
		}
	}
	changes := slices.Concat(removals, others)
	var retry error
	for i, err := range w.write(ctx, changes) {
		if fault.Is(err, fault.ClonedKey) {
			w.logf("%s: left as it is: %v", changes[i].ID, err)
		} else if err != nil {
			retry = fmt.Errorf("%s: %w", changes[i].ID, err)
		}
	}
	return retry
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
