package fed

import (
	"cmp"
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
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/internal/wait"
)

const (
	// greetings is how often, a second apart, Open asks whether the watcher is there.
	greetings = 10
	// requestTimeout is how long a live watcher gets for one request. A big fleet takes longer to answer a roll call.
	requestTimeout  = time.Minute
	rollCallTimeout = 5 * time.Minute
	retryAfter      = 15 * time.Second
	pause           = 250 * time.Millisecond
)

// remote is the operator's end.
type remote struct {
	store   registry.Store
	address string
	info    model.MasterFacts
	// ahead is how far the watcher's clock is ahead of ours.
	ahead time.Duration
	stop  context.CancelFunc
	// waiting holds a chan reply for each call under way.
	waiting sync.Map
	master.HolderCache
}

// Open reaches a master through the registry alone. It fails with the code
// "master-unreachable" unless the master's watcher answers. The store stays the caller's.
func Open(ctx context.Context, store registry.Store, address string) (master.Master, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	f := &remote{store: store, address: address, stop: stop}
	f.ReadAll = f.Keys
	defer context.AfterFunc(ctx, stop)()
	inbox, err := store.Listen(life, replies(address))
	if err == nil {
		go f.collect(life, inbox)
		err = f.greet(ctx)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return f, nil
}

// greet repeats itself, as a watcher that is just starting misses what came before.
func (f *remote) greet(ctx context.Context) error {
	hello, err := f.exchange(ctx, request{Verb: verbInfo}, greetings, time.Second)
	f.info, f.ahead = hello.Info, time.Until(hello.Now)
	f.info.Way = model.Fed
	return err
}

func (f *remote) collect(ctx context.Context, inbox registry.Inbox) {
	for ctx.Err() == nil {
		if inbox != nil {
			_ = receive(inbox, f.deliver)
		}
		if wait.Sleep(ctx, pause) == nil {
			inbox, _ = f.store.Listen(ctx, replies(f.address))
		}
	}
}

func (f *remote) deliver(call string, answer reply) {
	waiter, _ := f.waiting.LoadAndDelete(call)
	if answered, ok := waiter.(chan reply); ok {
		answered <- answer
	}
}

// ask repeats a request that went unanswered, as the watcher may have been reconnecting.
func (f *remote) ask(ctx context.Context, req request) (reply, error) {
	return f.askWithin(ctx, req, requestTimeout)
}

func (f *remote) askWithin(ctx context.Context, req request, timeout time.Duration) (reply, error) {
	req.Expires = time.Now().Add(f.ahead + timeout)
	return f.exchange(ctx, req, int(timeout/retryAfter), retryAfter)
}

func (f *remote) exchange(ctx context.Context, req request, tries int, wait time.Duration) (reply, error) {
	req.Protocol = protocol
	call, answered := rand.Text(), make(chan reply, 1)
	f.waiting.Store(call, answered)
	defer f.waiting.Delete(call)
	for range tries {
		if err := send(ctx, f.store, requests(f.address), call, req); err != nil {
			return reply{}, err
		}
		select {
		case answer := <-answered:
			return answer, answer.err()
		case <-ctx.Done():
			return reply{}, ctx.Err()
		case <-time.After(wait):
		}
		// One guard calls off the whole write, since a repeated request must be the same.
		if err := parallel.FirstError(master.Admit(ctx, req.Changes)); err != nil {
			return reply{}, err
		}
	}
	return reply{}, fault.New(fault.MasterUnreachable, "the watcher on master %s does not answer through the registry", f.address).
		WithHint("on that master, check that this runs: saltstrap keys sync --from registry --watch --master %s", f.address)
}

func (f *remote) Info() model.MasterFacts { return f.info }

func (f *remote) Keys(ctx context.Context) (map[string]pki.Entry, error) {
	answer, err := f.ask(ctx, request{Verb: verbKeys})
	return answer.Keys, err
}

func (f *remote) Read(ctx context.Context, id string) (pki.Entry, error) {
	answer, err := f.ask(ctx, request{Verb: verbRead, IDs: []string{id}})
	return answer.Keys[id], err
}

func (f *remote) CheckWrite(ctx context.Context) error { return f.check(ctx, verbCheckWrite) }

func (f *remote) CheckPublish(ctx context.Context) error {
	return master.Unresponsive(f.check(ctx, verbCheckPublish))
}

// check passes on a watcher that is too old to know the verb.
func (f *remote) check(ctx context.Context, what verb) error {
	if _, err := f.ask(ctx, request{Verb: what}); !fault.Is(err, fault.FedMaster) {
		return err
	}
	return nil
}

func (f *remote) Written(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	answer, err := f.ask(ctx, request{Verb: verbWritten, IDs: ids})
	return answer.Written, err
}

func (f *remote) Placed(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	answer, err := f.ask(ctx, request{Verb: verbPlaced, IDs: ids})
	return answer.Written, err
}

// Write returns once the watcher has acknowledged that the files are in place.
func (f *remote) Write(ctx context.Context, changes ...master.Change) []error {
	results := master.Admit(ctx, changes)
	var (
		admitted []master.Change
		places   []int
	)
	for i, change := range changes {
		if results[i] == nil {
			change.Cause = cmp.Or(change.Cause, model.Revoked)
			admitted, places = append(admitted, change), append(places, i)
		}
	}
	answer, err := f.ask(ctx, request{Verb: verbWrite, Changes: admitted})
	if err == nil && len(answer.Results) != len(admitted) {
		err = errors.New("the watcher's acknowledgement does not match the changes")
	}
	for n, i := range places {
		if err != nil {
			results[i] = err
		} else if failure := answer.Results[n]; failure != nil {
			results[i] = failure
		}
	}
	return results
}

func (f *remote) Ping(ctx context.Context, id string) (bool, error) {
	answer, err := f.ask(ctx, request{Verb: verbPing, IDs: []string{id}})
	return answer.Yes, err
}

func (f *remote) RollCall(ctx context.Context, ids []string) (map[string]string, error) {
	answer, err := f.askWithin(ctx, request{Verb: verbRollCall, IDs: ids}, rollCallTimeout)
	return answer.Versions, err
}

func (f *remote) Contacts(ctx context.Context, ids []string) (map[string]master.Contact, error) {
	answer, err := f.ask(ctx, request{Verb: verbContacts, IDs: ids})
	return answer.Contacts, err
}

func (f *remote) CachedVersions(ctx context.Context, ids []string) (map[string]string, error) {
	answer, err := f.ask(ctx, request{Verb: verbCachedVersions, IDs: ids})
	return answer.Versions, err
}

func (f *remote) CheckOwnKey(ctx context.Context) (master.OwnKey, error) {
	answer, err := f.ask(ctx, request{Verb: verbOwnKey})
	if fault.Is(err, fault.FedMaster) {
		err = errors.ErrUnsupported // The watcher is too old.
	}
	return answer.OwnKey, err
}

// Call is refused: whoever can write to the registry must not be able to run commands on minions.
func (f *remote) Call(_ context.Context, _ []string, function ...string) (map[string]json.RawMessage, error) {
	name := strings.Join(function[:min(1, len(function))], "")
	return nil, fault.New(fault.FedMaster, "master %s is fed by the registry, which carries no Salt jobs such as %s", f.address, name).
		WithHint("run it on that master, use startup_states, or reach the master over SSH")
}

func (f *remote) Fire(ctx context.Context, event master.Event) error {
	_, err := f.ask(ctx, request{Verb: verbFire, Event: event})
	return err
}

func (f *remote) RotateAES(ctx context.Context) (bool, error) {
	answer, err := f.ask(ctx, request{Verb: verbRotate})
	return answer.Yes, err
}

func (f *remote) Close() error {
	f.stop()
	return nil
}
