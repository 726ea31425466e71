// Package announce fires events in order, without holding up whoever caused them.
package announce

import (
	"context"
	"slices"
	"sync"

	"saltstrap/internal/master"
)

// chunk is as many events as are given one deadline.
const chunk = 500

// Queue is a master.Announcer.
type Queue struct {
	// Send fires the events in order.
	Send func(ctx context.Context, events []master.Event) error

	mu      sync.Mutex
	waiting []master.Event
	// drained is closed once nothing waits. It is nil when nothing is being sent.
	drained chan struct{}
	lost    error
}

// Announce returns at once. The events outlast ctx, as the changes do.
func (q *Queue) Announce(ctx context.Context, events ...master.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting = append(q.waiting, events...); q.drained == nil && len(events) > 0 {
		q.drained = make(chan struct{})
		go q.drain(context.WithoutCancel(ctx))
	}
}

func (q *Queue) drain(ctx context.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		events := q.waiting
		q.waiting = nil
		q.mu.Unlock()
		var err error
		for some := range slices.Chunk(events, chunk) {
			if err = q.Send(ctx, some); err != nil {
				break
			}
		}
		q.mu.Lock()
		if q.lost == nil {
			q.lost = err
		}
	}
	close(q.drained)
	q.drained = nil
}

// Wait returns once the events so far have been fired or lost.
func (q *Queue) Wait() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		<-drained
	}
}

// Announced is Wait, and returns why any event was lost since the last call.
func (q *Queue) Announced() error {
	q.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	lost := q.lost
	q.lost = nil
	return lost
}
