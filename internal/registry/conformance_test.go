package registry_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/internal/registry/registrytest"
)

// backend is what the one suite needs from each database.
type backend struct {
	// config locates an empty registry, another for each name.
	config func(name string) model.Registry
	// plant stores JSON as an id's record, behind saltstrap's back.
	plant func(t *testing.T, name, id, text string)
	// crash kills the server that takes writes. The database then recovers.
	crash func(t *testing.T)
}

var key = registrytest.Key

func conform(t *testing.T, b backend) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, registry.Store){
		"swap": testSwap, "race": testRace, "history": testHistory, "refusals": testRefusals,
		"watch": testWatch, "messages": testMessages, "causes": testCauses,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t, b.config(name))) })
	}
	t.Run("foreign", func(t *testing.T) { testForeignRecords(t, b) })
	t.Run("crash", func(t *testing.T) { testCrash(t, b) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, cause string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), cause) || fault.From(err).Hint == "" {
		t.Fatalf("got %#v, want %s with %q and a hint", fault.From(err), code, cause)
	}
	if strings.Contains(err.Error()+fault.From(err).Hint, registrytest.Password) {
		t.Fatalf("the password shows in %q", err)
	}
}

func open(t *testing.T, config model.Registry) registry.Store {
	t.Helper()
	store, err := registry.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func set(t *testing.T, store registry.Store, id string, state model.RecordState, key pki.PublicKey, masters ...string) model.KeyRecord {
	t.Helper()
	record, err := store.Get(t.Context(), id)
	must(t, err)
	must(t, store.Put(t.Context(), model.KeyRecord{ID: id, State: state, PublicKey: key, Masters: masters, Revision: record.Revision}))
	record, err = store.Get(t.Context(), id)
	must(t, err)
	return record
}

func testCauses(t *testing.T, store registry.Store) {
	for want, revoked := range map[model.Cause]model.KeyRecord{
		model.Revoked: {}, model.Cleaned: {Cleaned: true}, model.Banned: {Ban: &model.Revocation{Reason: "stolen"}},
	} {
		revoked.ID, revoked.State, revoked.PublicKey = string(want), model.RecordRevoked, key(1)
		must(t, store.Put(t.Context(), revoked))
		got, err := store.Get(t.Context(), revoked.ID)
		if err != nil || got.Testimony(key(1)).Cause != want {
			t.Errorf("read back %+v, %v; want the cause %s", got, err, want)
		}
	}
}

func testSwap(t *testing.T, store registry.Store) {
	must(t, store.CheckWrite(t.Context()))
	absent, err := store.Get(t.Context(), "web1")
	if err != nil || absent.Revision != "" || absent.ID != "web1" {
		t.Fatalf("absent record: %+v, %v", absent, err)
	}
	first := set(t, store, "web1", model.RecordAccepted, key(1), "b", "a")
	if first.PublicKey != key(1) || first.State != model.RecordAccepted || !slices.Equal(first.Masters, []string{"b", "a"}) {
		t.Fatalf("read back %+v", first)
	}
	set(t, store, "web1", model.RecordRevoked, key(1), "a")
	for _, stale := range []model.Revision{"", first.Revision} {
		first.Revision = stale
		if err := store.Put(t.Context(), first); !errors.Is(err, registry.ErrConflict) {
			t.Fatalf("Put at revision %q: %v", stale, err)
		}
	}
	set(t, store, "Web1", model.RecordAccepted, key(2))
	set(t, store, "007", model.RecordRevoked, "")
	records, err := store.List(t.Context())
	must(t, err)
	var got []string
	for _, record := range records {
		got = append(got, record.ID+" "+string(record.State))
	}
	if want := []string{"007 revoked", "Web1 accepted", "web1 revoked"}; !slices.Equal(got, want) {
		t.Fatalf("listed %q, want %q", got, want)
	}
}

func testRace(t *testing.T, store registry.Store) {
	for range 2 {
		record, err := store.Get(t.Context(), "web1")
		must(t, err)
		var winners atomic.Int32
		var racers sync.WaitGroup
		for i := range 8 {
			racers.Go(func() {
				err := store.Put(t.Context(), model.KeyRecord{ID: "web1", State: model.RecordAccepted, PublicKey: key(i),
					Revision: record.Revision})
				if err == nil {
					winners.Add(1)
				} else if !errors.Is(err, registry.ErrConflict) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if winners.Load() != 1 {
			t.Fatalf("%d writers won at revision %q", winners.Load(), record.Revision)
		}
	}
}

func testHistory(t *testing.T, store registry.Store) {
	first := set(t, store, "web1", model.RecordAccepted, key(1), "a", "b")
	revoked := set(t, store, "web1", model.RecordRevoked, key(1), "a", "b")
	if first.Revokes(key(1)) || !revoked.Revokes(key(1)) || first.Since.IsZero() || !revoked.Since.Equal(first.Since) {
		t.Fatalf("accepted %+v, revoked %+v", first, revoked)
	}
	moved := set(t, store, "web1", model.RecordAccepted, key(2), "b", "c")
	if !moved.Revokes(key(1)) || moved.Revokes(key(2)) || moved.Revokes(key(3)) || !slices.Equal(moved.FormerMasters, []string{"a"}) {
		t.Fatalf("after a new key and a move: %+v", moved)
	}
	back := set(t, store, "web1", model.RecordAccepted, key(1), "a", "b")
	if back.Revokes(key(1)) || !back.Revokes(key(2)) || !slices.Equal(back.FormerMasters, []string{"c"}) {
		t.Fatalf("after going back: %+v", back)
	}
}

func testRefusals(t *testing.T, store registry.Store) {
	pair, err := pki.Generate(2048)
	must(t, err)
	for _, record := range []model.KeyRecord{
		{ID: "web1", State: model.RecordAccepted, PublicKey: pki.Clean(string(pair.Private))},
		{ID: "web1", State: model.RecordAccepted, PublicKey: pki.Clean(string(pair.Public.File()) + string(pair.Private))},
		{ID: "web1", State: model.RecordAccepted},
		{ID: "web1", State: "pending", PublicKey: key(1)},
		{ID: "../web1", State: model.RecordAccepted, PublicKey: key(1)},
	} {
		wantFault(t, store.Put(t.Context(), record), fault.RegistryFormat, "cannot be recorded")
	}
	if records, err := store.List(t.Context()); err != nil || len(records) > 0 {
		t.Fatalf("stored %v, %v", records, err)
	}
	set(t, store, "web1", model.RecordAccepted, key(1))
	for _, id := range []string{`{"$ne": ""}`, "$_id", "web", "web.*"} {
		if record, err := store.Get(t.Context(), id); err != nil || record.Revision != "" {
			t.Errorf("the id %s found %+v, %v", id, record, err)
		}
	}
}

// mirror keeps a copy of the records by watching, as a fed master does.
type mirror struct {
	mu         sync.Mutex
	records    map[string]model.KeyRecord
	unreadable []error
}

func mirrorOf(t *testing.T, store registry.Store) *mirror {
	t.Helper()
	f := &mirror{records: map[string]model.KeyRecord{}}
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() {
		for t.Context().Err() == nil {
			_ = store.Watch(t.Context(), func(update registry.Update) error {
				f.mu.Lock()
				defer f.mu.Unlock()
				for _, record := range update.Records {
					f.records[record.ID] = record
				}
				f.unreadable = append(f.unreadable, update.Unreadable...)
				return nil
			})
			time.Sleep(20 * time.Millisecond)
		}
	})
	return f
}

func (f *mirror) await(t *testing.T, want model.KeyRecord) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		f.mu.Lock()
		got := f.records[want.ID]
		f.mu.Unlock()
		if got.Revision == want.Revision && got.State == want.State {
			return
		}
	}
	t.Fatalf("the watch never delivered %+v", want)
}

func testWatch(t *testing.T, store registry.Store) {
	before := set(t, store, "web1", model.RecordAccepted, key(1), "a")
	f := mirrorOf(t, store)
	f.await(t, before)
	f.await(t, set(t, store, "web2", model.RecordAccepted, key(2), "a"))
	f.await(t, set(t, store, "web1", model.RecordRevoked, key(1), "a"))

	stop := errors.New("stop")
	if err := store.Watch(t.Context(), func(registry.Update) error { return stop }); !errors.Is(err, stop) {
		t.Fatalf("Watch returned %v", err)
	}
}

func testMessages(t *testing.T, store registry.Store) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, store.Send(ctx, "a", []byte("too early")))
	inbox, err := store.Listen(ctx, "a")
	must(t, err)
	sent := [][]byte{[]byte("one"), []byte("one"), bytes.Repeat([]byte{0xff}, registry.MaxMessage), []byte("last")}
	for _, body := range sent {
		must(t, store.Send(ctx, "ab", []byte("for another")))
		must(t, store.Send(ctx, "a", body))
	}
	for _, want := range sent {
		if got, err := inbox(); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("received %.20q, %v; want %.20q", got, err, want)
		}
	}
	if store.Send(ctx, "a", make([]byte, registry.MaxMessage+1)) == nil {
		t.Error("an oversized message was sent")
	}
	cancel()
	if _, err := inbox(); err == nil {
		t.Error("the inbox outlived its context")
	}
}

func testForeignRecords(t *testing.T, b backend) {
	store := open(t, b.config("foreign"))
	for id, c := range map[string]struct{ text, cause string }{
		"newer":  {`{"format": 2, "masters": {"a": true}}`, "has format 2"},
		"other":  {`{"rack": 4}`, "not a saltstrap record"},
		"text":   {`"hello"`, "not a saltstrap record"},
		"no-key": {`{"format": 1, "revision": "x", "state": "accepted", "public_key": "junk"}`, "not one RSA public key"},
	} {
		b.plant(t, "foreign", id, c.text)
		_, err := store.Get(t.Context(), id)
		wantFault(t, err, fault.RegistryFormat, c.cause)
		wantFault(t, store.Put(t.Context(), model.KeyRecord{ID: id, State: model.RecordRevoked}), fault.RegistryFormat, c.cause)
	}
	_, err := store.List(t.Context())
	wantFault(t, err, fault.RegistryFormat, "newer")

	good := set(t, store, "web1", model.RecordAccepted, key(1))
	f := mirrorOf(t, store)
	f.await(t, good)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unreadable) < 4 {
		t.Errorf("the watch reported %v", f.unreadable)
	}
}

func testCrash(t *testing.T, b backend) {
	store := open(t, b.config("crash"))
	f := mirrorOf(t, store)
	const count = 40
	underway, done := make(chan struct{}), make(chan error, 1)
	go func() {
		var failures error
		for i := range count {
			if i == count/4 {
				close(underway)
			}
			failures = errors.Join(failures, store.Put(t.Context(),
				model.KeyRecord{ID: fmt.Sprint("web", i), State: model.RecordAccepted, PublicKey: key(i)}))
		}
		done <- failures
	}()
	<-underway
	b.crash(t)
	must(t, <-done)
	set(t, store, "web0", model.RecordRevoked, key(0))
	records, err := store.List(t.Context())
	if err != nil || len(records) != count {
		t.Fatalf("%d of %d records survived: %v", len(records), count, err)
	}
	for _, record := range records {
		f.await(t, record)
	}
}

// refused checks the faults that Open must give whichever the database. They wait side by side.
func refused(t *testing.T, good model.TLS, config func(address string, files model.TLS) model.Registry, address string) {
	t.Helper()
	other, nowhere := registrytest.NewAuthority(t), registrytest.FreeAddresses(t, 1)[0]
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, c := range map[string]struct {
		config model.Registry
		code   fault.Code
		cause  string
	}{
		"nothing listens": {config(nowhere, good), fault.RegistryUnreachable, nowhere},
		"unknown server": {config(address, model.TLS{CA: other.CA, Cert: good.Cert, Key: good.Key}), fault.RegistryCertificate,
			"unknown authority"},
		"missing file":   {config(address, model.TLS{CA: good.CA + ".gone"}), fault.RegistryCertificate, "no such file"},
		"key for a CA":   {config(address, model.TLS{CA: good.Key}), fault.RegistryCertificate, "no PEM certificate"},
		"another's key":  {config(address, model.TLS{Cert: good.Cert, Key: other.Key}), fault.RegistryCertificate, "does not match"},
		"unknown client": {config(address, model.TLS{CA: good.CA, Cert: other.Bundle}), "", address},
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				_, err := registry.Open(t.Context(), c.config)
				// In TLS 1.3 a server's refusal of a client may show only as a closed connection.
				if c.code == "" && err != nil && strings.Contains(fault.From(err).Hint, "client certificate") {
					c.code = fault.CodeOf(err)
				}
				wantFault(t, err, c.code, c.cause)
			})
		})
	}
}
