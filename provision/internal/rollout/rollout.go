// Package rollout decides when each host's plan is carried out: after the hosts that
// it requires, in waves, and only while the failures allow.
package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/wait"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
)

// Budget says which failures end a rollout. With the zero value none does, but for a master's.
type Budget struct {
	// MaxFailures, if set, is how many hosts may fail.
	MaxFailures *int
	// NoDisruption ends it once a working minion is left silent, or has to roll a change back.
	NoDisruption bool
	// TrialWaves is the number of waves, from the first, that must pass without any failure.
	TrialWaves int
	// HaltedBy is a host that had to succeed first, and was refused before it could try.
	HaltedBy string
}

// Rollout carries out the plans of surveyed hosts.
type Rollout struct {
	Shared *hostrun.Shared
	Waves  [][]*hostrun.Host
	Pause  time.Duration
	Budget Budget
	// Fleet is where to find required hosts outside the run. With nil, requires is ignored.
	Fleet []model.Host

	// required holds the hosts that can be waited for, and finished those that change.
	required map[string]*hostrun.Host
	finished map[string]chan struct{}
	failures atomic.Int64
	// disrupted is the first host that lost a working minion, or had to roll back.
	disrupted atomic.Pointer[hostrun.Host]
	// failedWave is the number of the wave that ended the rollout, or 0.
	failedWave int
	// masterFault is the first failure of a master, which ends the rollout.
	masterFault atomic.Pointer[error]
}

// Run returns when every host has ended. Once ctx ends, no further host starts.
func (r *Rollout) Run(ctx context.Context, hosts []*hostrun.Host) {
	changing := slices.Concat(r.Waves...)
	r.finished = map[string]chan struct{}{}
	for _, h := range changing {
		r.finished[h.ID()] = make(chan struct{})
	}
	if r.Fleet != nil {
		r.findRequired(ctx, hosts, changing)
	}
	for i, wave := range r.Waves {
		if i > 0 && r.Pause > 0 && r.whyEnded() == "" {
			for _, h := range wave {
				h.Doing(fmt.Sprintf("pausing %s before wave %d", r.Pause, i+1))
			}
			_ = wait.Sleep(ctx, r.Pause) // Each host reports the interruption.
		}
		r.runWave(ctx, wave)
		if i < r.Budget.TrialWaves && r.failedWave == 0 && r.failures.Load() > 0 {
			r.failedWave = i + 1
		}
	}
	r.adopt(ctx, hosts)
}

func (r *Rollout) runWave(ctx context.Context, wave []*hostrun.Host) {
	var wg sync.WaitGroup
	for _, h := range wave {
		// Hosts start in order, so those that one waits for have their slots already.
		err := r.Shared.Working.Acquire(ctx)
		wg.Go(func() {
			if err == nil {
				defer r.Shared.Working.Release()
			}
			r.run(ctx, h)
		})
	}
	wg.Wait()
}

// adopt restarts nothing and moves no key, so it takes no turn in the order.
func (r *Rollout) adopt(ctx context.Context, hosts []*hostrun.Host) {
	var wg sync.WaitGroup
	for _, h := range hosts {
		if h.ToAdopt() && r.Shared.Working.Acquire(ctx) == nil {
			wg.Go(func() {
				defer r.Shared.Working.Release()
				h.Adopt(ctx)
			})
		}
	}
	wg.Wait()
}

// findRequired also finds out whether the required hosts outside the run answer.
func (r *Rollout) findRequired(ctx context.Context, selected, changing []*hostrun.Host) {
	r.required = map[string]*hostrun.Host{}
	for _, h := range selected {
		r.required[h.ID()] = h
	}
	needed := map[string]bool{}
	for _, h := range changing {
		for _, id := range h.Want.Host.Requires {
			needed[id] = r.required[id] == nil
		}
	}
	var outsiders []*hostrun.Host
	for _, want := range r.Fleet {
		if needed[want.ID] {
			h := r.Shared.Host(plan.Want{Host: want, AllowDown: changing[0].Want.AllowDown})
			h.StatusOnly, h.Quiet = true, true
			r.required[want.ID], outsiders = h, append(outsiders, h)
		}
	}
	r.Shared.Survey(ctx, outsiders)
}

func (r *Rollout) run(ctx context.Context, h *hostrun.Host) {
	defer close(r.finished[h.ID()])
	switch reason, err := r.awaitTurn(h); {
	case ctx.Err() != nil:
		h.Skip(ctx, ctx.Err())
	case err != nil:
		h.Skip(ctx, err)
	case reason != "":
		h.Skip(ctx, nil, reason)
	default:
		h.Execute(ctx)
	}
	if h.Result == model.Failed {
		r.failures.Add(1)
	}
	if h.Disrupted {
		r.disrupted.CompareAndSwap(nil, h)
	}
	if pool.AtFault(h.Err) {
		r.masterFault.CompareAndSwap(nil, &h.Err)
	}
}

// awaitTurn waits for the hosts that h requires, and says why it must not start. A
// host that fails outside the run is an error here, or nothing would report it.
func (r *Rollout) awaitTurn(h *hostrun.Host) (string, error) {
	for _, id := range h.Want.Host.Requires {
		required := r.required[id]
		if required == nil {
			continue
		}
		if finished := r.finished[id]; finished != nil {
			h.Doing("waiting for " + id)
			<-finished
		}
		switch {
		case required.Result == model.Failed && required.Quiet:
			return "", fault.New(fault.Requires, "it requires %s: %v", id, required.Err).WithHint("apply to %s too", id)
		case required.Result == model.Failed:
			return fmt.Sprintf("it requires %s, which failed", id), nil
		case required.Result == model.Skipped:
			return fmt.Sprintf("it requires %s, which was skipped", id), nil
		}
	}
	return r.whyEnded(), nil
}

// whyEnded says why no further host may start, or nothing.
func (r *Rollout) whyEnded() string {
	switch err := r.masterFault.Load(); {
	case err != nil:
		return fmt.Sprintf("not started: %v", *err)
	case r.Budget.HaltedBy != "":
		return fmt.Sprintf("not started: a change failed on %s before, and it cannot be tried there again now", r.Budget.HaltedBy)
	case r.failedWave > 0:
		return fmt.Sprintf("not started: a host of wave %d failed", r.failedWave)
	case r.Budget.NoDisruption && r.disrupted.Load() != nil:
		return fmt.Sprintf("not started: the change failed on the working minion %s; --max-failures lets a run go on",
			r.disrupted.Load().ID())
	case r.Budget.MaxFailures != nil && r.failures.Load() > int64(*r.Budget.MaxFailures):
		return "not started: more hosts failed than --max-failures allows"
	}
	return ""
}
