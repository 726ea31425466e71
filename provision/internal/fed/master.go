package fed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

const (
	// greetings is how often, a second apart, Open asks whether the watcher is there.
	greetings = 10
	// patience is how long a live watcher gets for one request.
	patience = time.Minute
	pause    = 250 * time.Millisecond
)

type remote struct {
	store   registry.Store
	address string
	info    model.MasterFacts
	// ahead is how far the watcher's clock is ahead of ours.
	ahead time.Duration
	stop  context.CancelFunc
	// waiting holds a chan reply for each call under way.
	waiting sync.Map
}

// Open reaches a master through the registry alone. It fails with the code
// "master-unreachable" unless the master's watcher answers. The store stays the caller's.
func Open(ctx context.Context, store registry.Store, address string) (master.Master, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &remote{store: store, address: address, stop: stop}
	defer context.AfterFunc(ctx, stop)()
	inbox, err := store.Listen(life, replies(address))
	if err == nil {
		go r.collect(life, inbox)
		err = r.greet(ctx)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return r, nil
}

// greet repeats itself, as a watcher that is just starting misses what came before.
func (r *remote) greet(ctx context.Context) error {
	hello, err := r.exchange(ctx, request{Verb: verbInfo}, greetings, time.Second)
	r.info, r.ahead = hello.Info, time.Until(hello.Now)
	return err
}

func (r *remote) collect(ctx context.Context, inbox registry.Inbox) {
	for ctx.Err() == nil {
		if inbox != nil {
			_ = receive(inbox, r.deliver)
		}
		if sleep(ctx, pause) {
			inbox, _ = r.store.Listen(ctx, replies(r.address))
		}
	}
}

func (r *remote) deliver(call string, answer reply) {
	waiter, _ := r.waiting.LoadAndDelete(call)
	if answered, ok := waiter.(chan reply); ok {
		answered <- answer
	}
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// ask repeats a request that went unanswered, as the watcher may have been reconnecting.
func (r *remote) ask(ctx context.Context, req request) (reply, error) {
	const tries = 4
	req.Expires = time.Now().Add(r.ahead + patience)
	return r.exchange(ctx, req, tries, patience/tries)
}

func (r *remote) exchange(ctx context.Context, req request, tries int, wait time.Duration) (reply, error) {
	req.Protocol = protocol
	call, answered := rand.Text(), make(chan reply, 1)
	r.waiting.Store(call, answered)
	defer r.waiting.Delete(call)
	for range tries {
		if err := send(ctx, r.store, requests(r.address), call, req); err != nil {
			return reply{}, err
		}
		select {
		case answer := <-answered:
			return answer, answer.err()
		case <-ctx.Done():
			return reply{}, ctx.Err()
		case <-time.After(wait):
		}
	}
	return reply{}, fault.New(fault.MasterUnreachable, "the watcher on master %s does not answer through the registry", r.address).
		WithHint("on that master, check that this runs: saltstrap keys sync --from registry --watch --master %s", r.address)
}

func (r *remote) Info() model.MasterFacts { return r.info }

func (r *remote) Keys(ctx context.Context) (map[string]pki.Entry, error) {
	answer, err := r.ask(ctx, request{Verb: verbKeys})
	return answer.Keys, err
}

func (r *remote) Read(ctx context.Context, id string) (pki.Entry, error) {
	answer, err := r.ask(ctx, request{Verb: verbRead, IDs: []string{id}})
	return answer.Keys[id], err
}

func (r *remote) Written(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	answer, err := r.ask(ctx, request{Verb: verbWritten, IDs: ids})
	return answer.Written, err
}

// Write returns once the watcher has acknowledged that the files are in place.
func (r *remote) Write(ctx context.Context, changes ...master.Change) []error {
	answer, err := r.ask(ctx, request{Verb: verbWrite, Changes: changes})
	if err == nil && len(answer.Results) != len(changes) {
		err = errors.New("the watcher's acknowledgement does not match the changes")
	}
	results := make([]error, len(changes))
	for i := range results {
		if err != nil {
			results[i] = err
		} else if failure := answer.Results[i]; failure != nil {
			results[i] = failure
		}
	}
	return results
}

func (r *remote) Ping(ctx context.Context, id string) (bool, error) {
	answer, err := r.ask(ctx, request{Verb: verbPing, IDs: []string{id}})
	return answer.Yes, err
}

// Call is refused: whoever can write to the registry must not be able to run commands on minions.
func (r *remote) Call(_ context.Context, _ []string, function ...string) (map[string]json.RawMessage, error) {
	return nil, fault.New(fault.FedMaster, "master %s is fed by the registry, which carries no Salt jobs such as %s", r.address, strings.Join(function[:min(1, len(function))], "")).
		WithHint("run it on that master, use startup_states, or reach the master over SSH")
}

func (r *remote) Fire(ctx context.Context, event master.Event) error {
	_, err := r.ask(ctx, request{Verb: verbFire, Event: event})
	return err
}

func (r *remote) Rotate(ctx context.Context) (bool, error) {
	answer, err := r.ask(ctx, request{Verb: verbRotate})
	return answer.Yes, err
}

func (r *remote) Close() error {
	r.stop()
	return nil
}
