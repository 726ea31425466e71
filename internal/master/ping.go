package master

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	pingFunction = "test.ping"
	// A salt process costs a master most of a CPU second, so requests are gathered
	// until none has come for gatherQuiet, and few processes run at once.
	gatherQuiet  = 80 * time.Millisecond
	gatherRounds = 8
	maxPingJobs  = 3
	// A ping that was sent before the minion subscribed is lost, so short pings are
	// repeated. The window doubles for an id that keeps missing it.
	firstWindow     = 1500 * time.Millisecond
	windowPerTarget = 10 * time.Millisecond
	maxDoublings    = 3
	maxWindow       = time.Minute
)

// pinger shares salt processes between the hosts that want a ping.
type pinger struct {
	publish func(context.Context, job) error

	mu          sync.Mutex
	queue       []*pingRequest
	dispatching bool
	jobs        chan struct{}
	misses      map[string]int
}

type pingRequest struct {
	id        string
	abandoned <-chan struct{}
	outcome   chan pingOutcome
}

type pingOutcome struct {
	answered bool
	err      error
}

func (m *shellMaster) Ping(ctx context.Context, id string) (bool, error) {
	request := &pingRequest{id: id, abandoned: ctx.Done(), outcome: make(chan pingOutcome, 1)}
	m.pings.enqueue(context.WithoutCancel(ctx), request)
	select {
	case outcome := <-request.outcome:
		return outcome.answered, outcome.err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (p *pinger) enqueue(ctx context.Context, request *pingRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.jobs == nil {
		p.jobs, p.misses = make(chan struct{}, maxPingJobs), map[string]int{}
	}
	p.queue = append(p.queue, request)
	if !p.dispatching {
		p.dispatching = true
		go p.dispatch(ctx)
	}
}

// dispatch starts the next job only when the last has been published, so that no
// two salt processes are starting up at once.
func (p *pinger) dispatch(ctx context.Context) {
	for {
		p.gather()
		p.jobs <- struct{}{}
		requests, window := p.take()
		if len(requests) == 0 {
			<-p.jobs
			return
		}
		published := make(chan struct{})
		go func() {
			p.send(ctx, requests, window, sync.OnceFunc(func() { close(published) }))
			<-p.jobs
		}()
		<-published
	}
}

func (p *pinger) gather() {
	for round, last := 0, -1; round < gatherRounds; round++ {
		p.mu.Lock()
		waiting := len(p.queue)
		p.mu.Unlock()
		if waiting == last || waiting >= maxTargets {
			return
		}
		last = waiting
		time.Sleep(gatherQuiet)
	}
}

// take empties the queue into a job. With nothing to take, dispatching is over.
func (p *pinger) take() (map[string][]*pingRequest, time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests, doublings := map[string][]*pingRequest{}, 0
	p.queue = slices.DeleteFunc(p.queue, func(request *pingRequest) bool {
		select {
		case <-request.abandoned:
			return true
		default:
		}
		if len(requests) == maxTargets {
			return false
		}
		requests[request.id] = append(requests[request.id], request)
		doublings = max(doublings, min(p.misses[request.id], maxDoublings))
		return true
	})
	p.dispatching = len(requests) > 0
	return requests, firstWindow<<doublings + windowPerTarget*time.Duration(len(requests))
}

// send counts the window from publication. A master that is slow to start salt is
// slow to pass answers on too, so that time widens the window.
func (p *pinger) send(ctx context.Context, waiting map[string][]*pingRequest, window time.Duration, published func()) {
	defer published()
	ctx, cutOff := context.WithCancel(ctx)
	defer cutOff()
	settle := func(id string, outcome pingOutcome) {
		for _, request := range waiting[id] {
			request.outcome <- outcome
		}
		delete(waiting, id)
	}
	ids := make([]string, 0, len(waiting))
	for id := range waiting {
		ids = append(ids, id)
	}
	started := time.Now()
	err := p.publish(ctx, job{
		ids: ids, function: []string{pingFunction}, wait: maxWindow,
		published: func() {
			published()
			time.AfterFunc(min(max(window, 2*time.Since(started)), maxWindow), cutOff)
		},
		answered: func(id string, value json.RawMessage) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if string(value) == "true" {
				delete(p.misses, id)
				settle(id, pingOutcome{answered: true})
			}
			if len(waiting) == 0 {
				cutOff()
			}
		},
	})
	if ctx.Err() != nil {
		err = nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range waiting {
		p.misses[id]++
		settle(id, pingOutcome{err: err})
	}
}
