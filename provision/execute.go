package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"saltstrap/internal/fault"
)

// Execute carries out the last plan and reports on all its hosts. Call it even if
// no host would change: it also makes up for an AES rotation that an earlier run
// owed. When ctx ends, nothing new starts, and hosts at work reach a safe point.
func (r *Run) Execute(ctx context.Context) Report {
	if r.goal == Status {
		return r.report(nil)
	}
	r.keysOnHosts = r.needsManyKeys()
	schedule := r.newSchedule(ctx)
	for batch := range slices.Chunk(schedule.order, cmp.Or(r.opts.Batch, max(len(schedule.order), 1))) {
		var wg sync.WaitGroup
		for _, t := range batch {
			schedule.launch(ctx, t, &wg)
		}
		wg.Wait()
	}
	r.events.Wait()
	return r.report(r.rotate(context.WithoutCancel(ctx)))
}

// schedule starts hosts in an order that respects requires.
type schedule struct {
	run   *Run
	order []*task
	// byID also holds the required hosts that the run did not select.
	byID     map[string]*task
	finished map[string]chan struct{}
	failures atomic.Int64
}

func (r *Run) newSchedule(ctx context.Context) *schedule {
	s := &schedule{run: r, byID: map[string]*task{}, finished: map[string]chan struct{}{}}
	for _, t := range r.tasks {
		s.byID[t.id()] = t
		if t.report.Result == Changed {
			s.order, s.finished[t.id()] = append(s.order, t), make(chan struct{})
		}
	}
	if r.goal != Apply {
		return s
	}
	depths := map[string]int{}
	slices.SortStableFunc(s.order, func(a, b *task) int { return s.depth(a, depths) - s.depth(b, depths) })
	s.checkUnselected(ctx)
	return s
}

// depth is the length of the longest chain of hosts that t waits for. The map reader refuses cycles.
func (s *schedule) depth(t *task, known map[string]int) int {
	depth, ok := known[t.id()]
	if ok {
		return depth
	}
	for _, id := range t.want.Host.Requires {
		if required := s.byID[id]; required != nil {
			depth = max(depth, 1+s.depth(required, known))
		}
	}
	known[t.id()] = depth
	return depth
}

// checkUnselected finds out whether the required hosts outside the run answer.
func (s *schedule) checkUnselected(ctx context.Context) {
	needed := map[string]bool{}
	for _, t := range s.order {
		for _, id := range t.want.Host.Requires {
			needed[id] = s.byID[id] == nil
		}
	}
	var outsiders []*task
	for _, want := range s.run.fleet.Hosts {
		if needed[want.ID] {
			t := s.run.newTask(want, Status)
			t.outsider = true
			s.byID[want.ID], outsiders = t, append(outsiders, t)
		}
	}
	s.run.survey(ctx, Status, outsiders)
}

// launch starts a host once there is a slot. Since hosts are launched in order, those
// that it waits for have theirs already.
func (s *schedule) launch(ctx context.Context, t *task, wg *sync.WaitGroup) {
	t.report.Left, t.report.Steps = t.report.Steps, []Step{}
	finish := func() {
		t.disconnect()
		if t.report.Result == Failed {
			s.failures.Add(1)
		}
		close(s.finished[t.id()])
	}
	if !acquire(ctx, s.run.slots) {
		t.conclude(ctx, Skipped, ctx.Err())
		finish()
		return
	}
	wg.Go(func() {
		defer func() { <-s.run.slots }()
		defer finish()
		reason, err := s.holdBack(t)
		if reason != "" {
			t.conclude(ctx, Skipped, nil, reason)
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			t.conclude(ctx, Failed, err)
		} else {
			t.execute(ctx)
		}
	})
}

// holdBack waits for the hosts that t requires, and says why it must not start. A
// host that fails outside the run is an error here, or nothing would report it.
func (s *schedule) holdBack(t *task) (string, error) {
	for _, id := range t.want.Host.Requires {
		required := s.byID[id]
		if required == nil || s.run.goal != Apply {
			continue
		}
		if finished := s.finished[id]; finished != nil {
			t.doing("waiting for " + id)
			<-finished
		}
		switch result := required.report.Result; {
		case result == Failed && required.outsider:
			return "", fault.New(fault.Requires, "it requires %s: %s", id, required.report.Error.Cause).WithHint("apply to %s too", id)
		case result == Failed:
			return fmt.Sprintf("it requires %s, which failed", id), nil
		case result == Skipped:
			return fmt.Sprintf("it requires %s, which was skipped", id), nil
		}
	}
	if limit := s.run.opts.MaxFailures; limit != nil && s.failures.Load() > int64(*limit) {
		return "not started: more hosts failed than --max-failures allows", nil
	}
	return "", nil
}

// rotate asks each master that is owed one for an AES rotation. Until then, a
// revoked minion could still read what the master publishes.
func (r *Run) rotate(ctx context.Context) map[string]error {
	owed := slices.DeleteFunc(r.masters.opened(), func(m machine) bool { return m.err != nil || !m.revoked && !m.Info().RotationOwed })
	errs := map[string]error{}
	for i, err := range inParallel(owed, func(m machine) error {
		asked, err := m.Rotate(ctx)
		if asked {
			m.note("asked for an AES rotation, which follows within a minute")
		}
		return masterError(m.name, err)
	}) {
		errs[owed[i].name] = err
	}
	return errs
}
