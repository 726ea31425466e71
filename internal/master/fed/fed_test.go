package fed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/internal/registry/registrytest"
)

const address = "salt.example.com"

var key = registrytest.Key

// memory is a master without a machine. The real one is driven in e2e/keys.
type memory struct {
	master.Master
	mu     sync.Mutex
	keys   map[string]pki.Entry
	events []string
}

func (m *memory) Info() model.MasterFacts {
	return model.MasterFacts{Version: "3007.8", AESRotationOwed: true}
}
func (m *memory) Close() error { return nil }

func (m *memory) RotateAES(context.Context) (bool, error) { return false, nil }

func (m *memory) Recall(context.Context, ...string) (map[string]model.KeyMemory, error) {
	return nil, nil
}

func (m *memory) Holders(context.Context, pki.PublicKey) ([]string, error) { return nil, nil }

func (m *memory) Append(context.Context, ...master.HistoryLine) error { return nil }

func (m *memory) Keys(context.Context) (map[string]pki.Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.keys), nil
}

func (m *memory) Read(ctx context.Context, id string) (pki.Entry, error) {
	keys, err := m.Keys(ctx)
	return keys[id], err
}

func (m *memory) Write(_ context.Context, changes ...master.Change) []error {
	m.mu.Lock()
	defer m.mu.Unlock()
	results := make([]error, len(changes))
	for i, change := range changes {
		if m.keys[change.ID] == change.From {
			m.keys[change.ID] = change.To
		} else {
			results[i] = fault.New(fault.MasterChanged, "changed")
		}
	}
	return results
}

func (m *memory) Ping(_ context.Context, id string) (bool, error) {
	if id == "stopped" {
		return false, master.ErrStopped
	}
	return id == "up", nil
}

func (m *memory) Fire(_ context.Context, event master.Event) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.events = append(m.events, event.Tag)
	return nil
}

type rig struct {
	*testing.T
	store registry.Store
	local *memory
}

func newRig(t *testing.T, config model.Registry) rig {
	t.Helper()
	r := rig{T: t, local: &memory{keys: map[string]pki.Entry{}}}
	var err error
	r.store, err = registry.Open(t.Context(), config)
	r.must(err)
	t.Cleanup(func() { _ = r.store.Close() })
	return r
}

func (r rig) must(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r rig) refuses(code fault.Code, errs ...error) {
	r.Helper()
	if !fault.Is(errs[0], code) {
		r.Fatalf("got %v, want %s", errs[0], code)
	}
}

func (r rig) watch() (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	watcher := &Watcher{Store: r.store, Address: address, Log: func(string) {}, Open: func(context.Context) (master.Master, error) {
		return r.local, nil
	}}
	ended := make(chan error)
	go func() { ended <- watcher.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		r.must(<-ended)
	})
	r.Cleanup(stop)
	return stop
}

func (r rig) open() master.Master {
	r.Helper()
	m, err := Open(r.Context(), r.store, address)
	r.must(err)
	r.Cleanup(func() { _ = m.Close() })
	return m
}

func (r rig) put(id string, state model.RecordState, key pki.PublicKey, masters ...string) {
	r.Helper()
	record, err := r.store.Get(r.Context(), id)
	record.State, record.PublicKey, record.Masters = state, key, masters
	r.must(err, r.store.Put(r.Context(), record))
}

func (r rig) await(id string, want pki.Entry) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if got, _ := r.local.Read(r.Context(), id); got == want {
			return
		}
	}
	r.Fatalf("%s never became %v", id, want.Files())
}

func TestOnEtcd(t *testing.T) {
	t.Parallel()
	etcd := registrytest.StartEtcd(t, 1)
	feed(t, etcd.Config, etcd.Members[0])
}

func TestOnMongoDB(t *testing.T) {
	t.Parallel()
	mongo := registrytest.StartMongoDB(t)
	feed(t, mongo.Config, mongo.Server)
}

func feed(t *testing.T, config func(name string) model.Registry, server *registrytest.Server) {
	for name, test := range map[string]func(rig){"absence": testAbsence, "writes": testWrites, "requests": testRequests, "bulk": testBulk} {
		t.Run(name, func(t *testing.T) { test(newRig(t, config(name))) })
	}
	t.Run("outage", func(t *testing.T) {
		r := newRig(t, config("outage"))
		r.watch()
		m := r.open()
		server.Kill()
		server.Start(t)
		r.put("web", model.RecordAccepted, key(1), address)
		r.await("web", pki.Entry{Accepted: key(1)})
		_, err := m.Ping(t.Context(), "up")
		r.must(err)
	})
}

func testAbsence(r rig) {
	stop := r.watch()
	for i, id := range []string{"destroyed", "rekeyed", "moved"} {
		r.put(id, model.RecordAccepted, key(i), address)
		r.await(id, pki.Entry{Accepted: key(i)})
	}
	stop()
	r.put("destroyed", model.RecordRevoked, key(0), address)
	r.put("rekeyed", model.RecordRevoked, key(1), address)
	r.put("rekeyed", model.RecordAccepted, key(7), address)
	r.put("moved", model.RecordAccepted, key(2), "other")
	r.put("foreign", model.RecordAccepted, key(8), "other")
	r.watch()
	r.await("rekeyed", pki.Entry{Accepted: key(7)})
	for _, id := range []string{"destroyed", "moved", "foreign"} {
		r.await(id, pki.Entry{})
	}
}

func testWrites(r rig) {
	ctx, accepted, rejected := r.Context(), pki.Entry{Accepted: key(1)}, pki.Entry{Rejected: key(1)}
	r.watch()
	m := r.open()

	r.put("web", model.RecordAccepted, key(1), address)
	r.await("web", accepted)
	r.must(m.Write(ctx, master.Change{ID: "web", To: accepted})...)
	r.refuses(fault.MasterChanged, m.Write(ctx, master.Change{ID: "web", From: pki.Entry{Accepted: key(2)}})...)

	// The record takes the files half of the way before the request comes.
	r.put("web", model.RecordRevoked, key(1), address)
	r.await("web", pki.Entry{})
	r.must(m.Write(ctx, master.Change{ID: "web", From: accepted, To: rejected})...)
	r.refuses("key-revoked", m.Write(ctx, master.Change{ID: "web", From: rejected, To: accepted})...)
	r.refuses("bad-key", m.Write(ctx, master.Change{ID: "db", To: pki.Entry{Accepted: "junk"}})...)
	r.refuses("unsafe-id", m.Write(ctx, master.Change{ID: "../master.pub", To: accepted})...)
	if got, err := m.Read(ctx, "web"); err != nil || got != rejected {
		r.Errorf("read %v, %v", got.Files(), err)
	}
}

func testRequests(r rig) {
	ctx := r.Context()
	pair, err := pki.Generate(2048)
	r.must(err)
	r.local.keys["mistake"] = pki.Entry{Accepted: pki.Clean(string(pair.Private))}
	r.watch()
	m := r.open()
	if info := m.Info(); info.Version != "3007.8" || info.AESRotationOwed {
		r.Errorf("info %+v", info)
	}
	for id, want := range map[string]bool{"up": true, "down": false} {
		if got, err := m.Ping(ctx, id); got != want || err != nil {
			r.Errorf("ping %s: %t, %v", id, got, err)
		}
	}
	if _, err := m.Ping(ctx, "stopped"); !errors.Is(err, master.ErrStopped) {
		r.Errorf("a stopped master gave %v", err)
	}
	_, err = m.Ping(ctx, "up,down")
	r.refuses("unsafe-id", err)
	_, err = m.Call(ctx, []string{"up"}, "test.version")
	r.refuses(fault.FedMaster, err)
	if got, err := m.Read(ctx, "mistake"); err != nil || !strings.Contains(string(got.Accepted), "withheld") {
		r.Errorf("a private key was not withheld: %v", err)
	}

	late := request{Protocol: protocol, Verb: verbFire, Event: master.Event{Tag: "salt/cloud/late/created"},
		Expires: time.Now().Add(-time.Second)}
	r.must(send(ctx, r.store, requests(address), "late", late), r.store.Send(ctx, requests(address), []byte("junk")))
	r.refuses(fault.FedMaster, m.Fire(ctx, master.Event{Tag: "salt/job/1/new"}))
	r.must(m.Fire(ctx, master.Event{Tag: "salt/cloud/up/created"}))
	r.local.mu.Lock()
	defer r.local.mu.Unlock()
	if got := strings.Join(r.local.events, " "); got != "salt/cloud/up/created" {
		r.Errorf("fired %s", got)
	}
}

func testBulk(r rig) {
	r.watch()
	m, want := r.open(), map[string]pki.Entry{}
	var changes []master.Change
	for i := range 5000 {
		change := master.Change{ID: fmt.Sprint("web", i), To: pki.Entry{Accepted: key(i)}}
		changes, want[change.ID] = append(changes, change), change.To
	}
	r.must(m.Write(r.Context(), changes...)...)
	if got, err := m.Keys(r.Context()); err != nil || !maps.Equal(got, want) {
		r.Errorf("read %d keys, %v", len(got), err)
	}
}

func TestAMasterWithoutAWatcherIsUnreachable(t *testing.T) {
	t.Parallel()
	r := newRig(t, registrytest.StartEtcd(t, 1).Config(""))
	_, err := Open(t.Context(), r.store, address)
	r.refuses("master-unreachable", err)
}
