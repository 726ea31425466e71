// Package rollout decides when each host's plan is carried out: after the hosts that
// it requires, in batches, and only while the failures allow.
package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
)

// Rollout carries out the plans of surveyed hosts.
type Rollout struct {
	Shared *hostrun.Shared
	// Batch and MaxFailures are as in provision.Options.
	Batch       int
	MaxFailures *int
	// Fleet is where to find required hosts outside the run. With nil, requires is ignored.
	Fleet []model.Host

	// required holds the hosts that can be waited for, and finished those that change.
	required map[string]*hostrun.Host
	finished map[string]chan struct{}
	failures atomic.Int64
	// masterFault is the first failure of a master, which ends the rollout.
	masterFault atomic.Pointer[error]
}

// Run returns when every host has ended. Once ctx ends, no further host starts.
func (r *Rollout) Run(ctx context.Context, hosts []*hostrun.Host) {
	order := slices.DeleteFunc(slices.Clone(hosts), func(h *hostrun.Host) bool { return h.Result != model.Changed })
	r.finished = map[string]chan struct{}{}
	for _, h := range order {
		r.finished[h.ID()] = make(chan struct{})
	}
	if r.Fleet != nil {
		r.findRequired(ctx, hosts, order)
		depths := map[string]int{}
		slices.SortStableFunc(order, func(a, b *hostrun.Host) int { return r.depth(a, depths) - r.depth(b, depths) })
	}
	r.Shared.ShareOutKeys(order)
	for batch := range slices.Chunk(order, cmp.Or(r.Batch, max(len(order), 1))) {
		var wg sync.WaitGroup
		for _, h := range batch {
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
	r.adopt(ctx, hosts)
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

// depth is the length of the longest chain of hosts that h waits for. The map reader refuses cycles.
func (r *Rollout) depth(h *hostrun.Host, known map[string]int) int {
	depth, ok := known[h.ID()]
	if ok {
		return depth
	}
	for _, id := range h.Want.Host.Requires {
		if required := r.required[id]; required != nil {
			depth = max(depth, 1+r.depth(required, known))
		}
	}
	known[h.ID()] = depth
	return depth
}

func (r *Rollout) run(ctx context.Context, h *hostrun.Host) {
	defer close(r.finished[h.ID()])
	reason, err := r.holdBack(h)
	if ctx.Err() != nil || err != nil {
		h.Forgo(ctx, cmp.Or(ctx.Err(), err))
	} else if reason != "" {
		h.Forgo(ctx, nil, reason)
	} else {
		h.Execute(ctx)
	}
	if h.Result == model.Failed {
		r.failures.Add(1)
	}
	if pool.AtFault(h.Err) {
		r.masterFault.CompareAndSwap(nil, &h.Err)
	}
}

// holdBack waits for the hosts that h requires, and says why it must not start. A
// host that fails outside the run is an error here, or nothing would report it.
func (r *Rollout) holdBack(h *hostrun.Host) (string, error) {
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
	if err := r.masterFault.Load(); err != nil {
		return fmt.Sprintf("not started: %v", *err), nil
	}
	if r.MaxFailures != nil && r.failures.Load() > int64(*r.MaxFailures) {
		return "not started: more hosts failed than --max-failures allows", nil
	}
	return "", nil
}
