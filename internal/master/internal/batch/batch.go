// Package batch turns concurrent calls into few round trips.
package batch

import (
	"context"
	"sync"
	"time"
)

// Queue runs one batch at a time. Calls that come meanwhile gather into the next.
type Queue[In, Out any] struct {
	// Run returns one result for each item. Its context ends when every caller has given up.
	Run func(ctx context.Context, items []In) ([]Out, error)
	// Writes makes a batch that has begun run to its end, and its callers wait for that:
	// they must not move on while their write may still land.
	Writes bool
	// Gather is how long a batch waits for more calls before it begins. Run may change it.
	Gather time.Duration

	mu      sync.Mutex
	waiting []*call[In, Out]
	running bool
}

type call[In, Out any] struct {
	ctx     context.Context
	items   []In
	results []Out
	err     error
	done    chan struct{}
}

// Do returns a result for each item. A call whose context ends before its batch begins is left out.
func (q *Queue[In, Out]) Do(ctx context.Context, items ...In) ([]Out, error) {
	c := &call[In, Out]{ctx: ctx, items: items, done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, c)
	if !q.running {
		q.running = true
		go q.drain()
	}
	q.mu.Unlock()

	abandoned := ctx.Done()
	if q.Writes {
		abandoned = nil
	}
	select {
	case <-c.done:
		return c.results, c.err
	case <-abandoned:
		return nil, ctx.Err()
	}
}

// One is Do for a single item.
func (q *Queue[In, Out]) One(ctx context.Context, item In) (result Out, err error) {
	results, err := q.Do(ctx, item)
	if err != nil {
		return result, err
	}
	return results[0], nil
}

func (q *Queue[In, Out]) drain() {
	for {
		time.Sleep(q.Gather)
		q.mu.Lock()
		calls := q.waiting
		q.waiting, q.running = nil, len(calls) > 0
		q.mu.Unlock()
		if len(calls) == 0 {
			return
		}
		q.run(calls)
		for _, c := range calls {
			close(c.done)
		}
	}
}

func (q *Queue[In, Out]) run(calls []*call[In, Out]) {
	var (
		live  []*call[In, Out]
		items []In
	)
	for _, c := range calls {
		if c.err = c.ctx.Err(); c.err == nil {
			live, items = append(live, c), append(items, c.items...)
		}
	}
	if len(items) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(live[0].ctx))
	defer cancel()
	if !q.Writes {
		go func() {
			for _, c := range live {
				select {
				case <-c.ctx.Done():
				case <-ctx.Done():
				}
			}
			cancel()
		}()
	}
	results, err := q.Run(ctx, items)
	for _, c := range live {
		if c.err = err; err == nil {
			c.results, results = results[:len(c.items)], results[len(c.items):]
		}
	}
}
