package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/parallel"
	"saltstrap/internal/wait"
)

// slowPing is how long a ping may take before we ask whether the master is at fault.
const slowPing = 3 * time.Second

// Check shows that each of writers can write keys, and that one machine of each group can publish.
func (p *Pool) Check(ctx context.Context, writers []string, groups [][]string) error {
	published := make(chan error, 1)
	go func() {
		published <- parallel.FirstError(parallel.Map(groups, func(group []string) error { return p.checkGroup(ctx, group) }))
	}()
	written := parallel.Map(writers, func(name string) error {
		ctx, cancel := context.WithTimeout(ctx, p.patience)
		defer cancel()
		return Blame(name, master.Unresponsive(p.get(name).CheckWrite(ctx)))
	})
	return parallel.FirstError(append(written, <-published))
}

// CheckRunning shows that one machine takes jobs.
func (p *Pool) CheckRunning(ctx context.Context, name string) error {
	if p.get(name).Info().Stopped {
		return Blame(name, master.ErrStopped)
	}
	return p.checkGroup(ctx, []string{name})
}

func (p *Pool) checkGroup(ctx context.Context, group []string) error {
	racing, enough := context.WithCancel(ctx)
	defer enough()
	errs := parallel.Map(group, func(name string) error {
		err := p.get(name).checkPublish(racing, p.patience)
		if err == nil {
			enough()
		}
		return Blame(name, err)
	})
	if slices.Contains(errs, nil) {
		return nil
	}
	return errs[0]
}

func (m *Machine) frozen() bool {
	until := m.frozenUntil.Load()
	return until != nil && time.Now().Before(*until)
}

// checkPublish remembers for a while that the master is frozen, so that no host waits for it twice.
func (m *Machine) checkPublish(ctx context.Context, patience time.Duration) error {
	if m.frozen() {
		return master.ErrUnresponsive
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := m.CheckPublish(ctx)
	if fault.Is(err, fault.MasterUnresponsive) {
		m.frozenUntil.Store(new(time.Now().Add(patience)))
	}
	return err
}

// ping gives up on a master that turns out to be frozen, which would hold a ping for minutes.
func (m *Machine) ping(ctx context.Context, id string, patience time.Duration) (bool, error) {
	if m.frozen() {
		return false, master.ErrUnresponsive
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watch sync.WaitGroup
	defer watch.Wait()
	defer cancel(nil)
	watch.Go(func() {
		if wait.Sleep(ctx, slowPing) == nil && fault.Is(m.checkPublish(ctx, patience-slowPing), fault.MasterUnresponsive) {
			cancel(master.ErrUnresponsive)
		}
	})
	answered, err := m.Ping(ctx, id)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answered, err
}

// blamed marks an error as a master's.
type blamed struct{ error }

func (b blamed) Unwrap() error { return b.error }

// AtFault reports whether a master failed in a way that the next host would meet too.
func AtFault(err error) bool {
	_, ofMaster := errors.AsType[blamed](err)
	return ofMaster &&
		!fault.Is(err, fault.MasterChanged, fault.OtherKeyPending, fault.ClonedKey, fault.KeyRevoked, fault.UnsafeID, fault.BadKey)
}
