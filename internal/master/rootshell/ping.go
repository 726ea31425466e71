package rootshell

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"saltstrap/internal/master"
)

const (
	pingFunction = "test.ping"
	readFunction = "file.read"
	// Every job reaches every minion of the master, so requests are gathered into few.
	// Each job gathers for longer than the last, which spares a small run the wait.
	gatherStep  = 20 * time.Millisecond
	maxGather   = 500 * time.Millisecond
	maxPingJobs = 3
	// A ping that was sent before the minion subscribed is lost, so short pings are
	// repeated. The window doubles for an id that keeps missing it.
	firstWindow     = 1500 * time.Millisecond
	windowPerTarget = 10 * time.Millisecond
	maxDoublings    = 3
	maxWindow       = time.Minute
	// A master that takes longer than this to send a ping is not merely busy.
	publishPatience = time.Minute
)

// pinger shares jobs between the hosts that want a ping.
type pinger struct {
	publish func(context.Context, job) error
	// awaitReady returns once publish would not have to wait. It may be nil.
	awaitReady func(context.Context)
	// function is what the jobs run. With hearsAll, an id's first answer does not end the wait for others.
	function []string
	hearsAll bool
	jobs     chan struct{}

	mu          sync.Mutex
	queue       []*pingRequest
	dispatching bool
	sent        int
	misses      map[string]int
}

func newPinger(publish func(context.Context, job) error) *pinger {
	return &pinger{publish: publish, function: []string{pingFunction}, jobs: make(chan struct{}, maxPingJobs), misses: map[string]int{}}
}

type pingRequest struct {
	id        string
	abandoned <-chan struct{}
	outcome   chan pingOutcome
}

type pingOutcome struct {
	answers []json.RawMessage
	err     error
}

func (m *machine) Ping(ctx context.Context, id string) (bool, error) {
	return m.pings.ping(ctx, id)
}

// ReadMarks needs the client, since the salt command ends at an id's first answer.
func (m *machine) ReadMarks(ctx context.Context, id string) ([]string, error) {
	if m.clients.unusable.Load() {
		return nil, errors.ErrUnsupported
	}
	answers, err := m.markReader().ask(ctx, id)
	marks := make([]string, len(answers))
	for i, answer := range answers {
		err = errors.Join(err, json.Unmarshal(answer, &marks[i]))
	}
	return marks, err
}

func (m *machine) markReader() *pinger {
	m.clients.mu.Lock()
	defer m.clients.mu.Unlock()
	if m.clients.marks == nil {
		m.clients.marks = newPinger(func(ctx context.Context, j job) error {
			_, err := m.client(ctx).ping(ctx, j)
			return err
		})
		m.clients.marks.function, m.clients.marks.hearsAll = []string{readFunction, master.MarkFile}, true
	}
	return m.clients.marks
}

func (p *pinger) ping(ctx context.Context, id string) (bool, error) {
	answers, err := p.ask(ctx, id)
	return len(answers) > 0, err
}

func (p *pinger) ask(ctx context.Context, id string) ([]json.RawMessage, error) {
	request := &pingRequest{id: id, abandoned: ctx.Done(), outcome: make(chan pingOutcome, 1)}
	p.enqueue(context.WithoutCancel(ctx), request)
	select {
	case outcome := <-request.outcome:
		return outcome.answers, outcome.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *pinger) enqueue(ctx context.Context, request *pingRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, request)
	if !p.dispatching {
		p.dispatching = true
		go p.dispatch(ctx)
	}
}

// dispatch starts the next job only when the last has been published, so that a
// slow master gets fewer.
func (p *pinger) dispatch(ctx context.Context) {
	if p.awaitReady != nil {
		p.awaitReady(ctx)
	}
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
	p.mu.Lock()
	full, pause := len(p.queue) >= maxTargets, min(gatherStep*time.Duration(p.sent+1), maxGather)
	p.mu.Unlock()
	if !full {
		time.Sleep(pause)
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
	if p.dispatching = len(requests) > 0; p.dispatching {
		p.sent++
	}
	return requests, firstWindow<<doublings + windowPerTarget*time.Duration(len(requests))
}

// send counts the window from publication. A master that is slow to publish is
// slow to pass answers on too, so its lag widens the window.
func (p *pinger) send(ctx context.Context, waiting map[string][]*pingRequest, window time.Duration, published func()) {
	defer published()
	ctx, cancel := context.WithCancelCause(ctx)
	cutOff := func() { cancel(nil) }
	defer cutOff()
	unpublished := time.AfterFunc(publishPatience, func() { cancel(master.ErrUnresponsive) })
	defer unpublished.Stop()
	settle := func(id string, outcome pingOutcome) {
		for _, request := range waiting[id] {
			request.outcome <- outcome
		}
		delete(waiting, id)
	}
	heard := map[string][]json.RawMessage{}
	err := p.publish(ctx, job{
		ids: slices.Collect(maps.Keys(waiting)), function: p.function, wait: maxWindow,
		published: func(lag time.Duration) {
			unpublished.Stop()
			published()
			time.AfterFunc(min(max(window, lag), maxWindow), cutOff)
		},
		answered: func(id string, value json.RawMessage) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.hearsAll {
				heard[id] = append(heard[id], value)
			} else if string(value) == "true" {
				delete(p.misses, id)
				settle(id, pingOutcome{answers: []json.RawMessage{value}})
			}
			if len(waiting) == 0 {
				cutOff()
			}
		},
	})
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
		err = cause
	} else if cause != nil && errors.Is(err, context.Canceled) {
		err = nil // The window has ended.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range waiting {
		p.misses[id]++
		settle(id, pingOutcome{answers: heard[id], err: err})
	}
}
