package master_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
)

var key = registrytest.Key

// suite is what every way to a master must do. The master has one minion, "web".
type suite struct {
	*testing.T
	master.Master
	bed     *testbed.Bed
	machine *testbed.Master
	// open opens the master as one more run would.
	open func() master.Master
}

func conform(t *testing.T, bed *testbed.Bed, machine *testbed.Master, open func(*testing.T) master.Master) {
	for _, check := range []struct {
		name string
		run  func(suite)
	}{
		{"facts", suite.facts}, {"reads", suite.reads}, {"writes", suite.writes}, {"guards", suite.guards},
		{"races", suite.races}, {"bus", suite.bus}, {"roll call", suite.rollCall},
		{"revocation", suite.revocation}, {"audit", suite.audit},
		{"memory", suite.memory}, {"read-only", suite.readOnly}, {"frozen", suite.frozen},
	} {
		t.Run(check.name, func(t *testing.T) {
			s := suite{T: t, bed: bed, machine: machine, open: func() master.Master {
				m := open(t)
				t.Cleanup(func() { _ = m.Close() })
				return m
			}}
			defer machine.Run(`rm -rf "$1"/minions*/id* "$1"/.saltstrap-history.jsonl "$1"/.saltstrap-memory "$1"/.saltstrap-rotation-owed`,
				machine.KeyDir)
			s.Master = s.open()
			check.run(s)
		})
	}
}

func (s suite) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

func (s suite) gives(errs []error, want ...fault.Code) {
	s.Helper()
	got := make([]fault.Code, len(errs))
	for i, err := range errs {
		if got[i] = "done"; err != nil {
			got[i] = fault.CodeOf(err)
		}
	}
	if !slices.Equal(got, want) {
		s.Errorf("got %v, want %v: %v", got, want, errs)
	}
}

// holds looks at the master's own files.
func (s suite) holds(id string, want pki.Entry) {
	s.Helper()
	var got pki.Entry
	for i, slot := range got.Slots() {
		if text := s.machine.Key(testbed.KeyState(pki.Directories[i]), id); text != "" {
			*slot = pki.Clean(text)
		}
	}
	if got != want {
		s.Errorf("%s has %v, want %v", id, got.Files(), want.Files())
	}
}

func (s suite) put(id string, entry pki.Entry) {
	for i, slot := range entry.Slots() {
		if *slot != "" {
			s.machine.PutKey(testbed.KeyState(pki.Directories[i]), id, string(slot.File()))
		}
	}
}

// accept returns the change that accepts a key, which it makes pending if the way needs that.
func (s suite) accept(id string, key pki.PublicKey) master.Change {
	change := master.Change{ID: id, To: pki.Entry{Accepted: key}}
	if s.Info().AcceptsOnlyPending() {
		change.From.Pending = key
		s.put(id, change.From)
	}
	return change
}

func (s suite) facts() {
	info := s.Info()
	if info.PublicKey != pki.Clean(s.machine.PublicKey()) || info.Stopped || info.PublishPort != 4505 {
		s.Errorf("facts: %+v", info)
	}
	if info.ShowsSettings() && (info.Version != s.bed.Version() || info.Transport != "zeromq" || info.HashType != "sha256" ||
		info.MinimumAuthVersion != 3) {
		s.Errorf("settings: %+v", info)
	}
	s.must(s.CheckWrite(s.Context()), s.CheckPublish(s.Context()))
	if left := s.machine.Run(`find "$1" /var/cache/salt -name '*saltstrap-probe*'`, s.machine.KeyDir); left != "" {
		s.Errorf("the checks left %s", left)
	}
}

func (s suite) rollCall() {
	// A key that was put back is old, but newly placed.
	s.put("id1", pki.Entry{Accepted: key(1)})
	s.machine.Run(`touch -d '200 days ago' "$1/minions/id1"`, s.machine.KeyDir)
	ids := []string{"web", "id1"}
	s.machine.AwaitPing("web")
	versions, err := s.RollCall(s.Context(), ids)
	if err == nil && len(versions) == 0 { // Its callers ask twice too, since a minion misses a job while it signs in again.
		versions, err = s.RollCall(s.Context(), ids)
	}
	if want := map[string]string{"web": s.bed.Version()}; err != nil || !maps.Equal(versions, want) {
		s.Errorf("the roll call gave %v, %v; want %v", versions, err, want)
	}
	log, logs := s.Master.(master.ContactLog)
	if logs != s.Info().DatesKeys() {
		s.Errorf("it can tell the contacts: %v", logs)
	}
	if !logs {
		return
	}
	contacts, err := log.Contacts(s.Context(), ids)
	s.must(err)
	if web := contacts["web"]; web.Placed.IsZero() || !web.Heard.After(web.Placed) {
		s.Errorf("a minion that answers: %+v", web)
	}
	if unheard := contacts["id1"]; time.Since(unheard.Placed) > time.Hour || !unheard.Heard.IsZero() {
		s.Errorf("an id that has made no contact: %+v", unheard)
	}
	if cached, err := log.CachedVersions(s.Context(), ids); err != nil || cached["web"] != versions["web"] || cached["id1"] != "" {
		s.Errorf("cached versions: %v, %v", cached, err)
	}
}

func (s suite) reads() {
	want := map[string]pki.Entry{
		"id1": {Accepted: key(1), Denied: key(2)}, "id2": {Pending: key(1)}, "id3": {Rejected: key(3)}, "id4": {Accepted: key(1)},
	}
	for id, entry := range want {
		s.put(id, entry)
	}
	all, err := s.Keys(s.Context())
	s.must(err)
	if delete(all, "web"); !maps.Equal(all, want) {
		s.Errorf("all keys: %v", all)
	}
	for _, id := range []string{"id1", "id2", "id3", "id"} {
		if got, err := s.Read(s.Context(), id); got != want[id] || err != nil {
			s.Errorf("%s reads as %v, %v", id, got.Files(), err)
		}
	}
	for key, want := range map[pki.PublicKey][]string{key(1): {"id1", "id4"}, key(2): nil, key(3): nil, "": nil} {
		if got, err := s.Holders(s.Context(), key); !slices.Equal(got, want) || err != nil {
			s.Errorf("holders: %v, %v; want %v", got, err, want)
		}
	}
	dates, err := s.Written(s.Context(), "id1", "id2")
	s.must(err)
	if dated := time.Since(dates["id1"]).Abs() < time.Hour; dated != s.Info().DatesKeys() || !dates["id2"].IsZero() {
		s.Errorf("dates: %v", dates)
	}
}

func (s suite) writes() {
	ctx, first := s.Context(), s.accept("id1", key(1))
	s.gives(s.Write(ctx, first, s.accept("id2", key(1)), master.Change{ID: "../id3", To: first.To}), "done", fault.ClonedKey,
		fault.UnsafeID)
	s.holds("id1", first.To)
	s.gives(s.Write(ctx, first), "done")
	s.gives(s.Write(ctx, s.accept("id4", key(1))), fault.ClonedKey)
	s.gives(s.Write(ctx, master.Change{ID: "id1", From: pki.Entry{Accepted: key(2)}}), fault.MasterChanged)

	s.put("id1", pki.Entry{Denied: key(2)})
	s.gives(s.Write(ctx, master.Change{ID: "id1", From: pki.Entry{Accepted: key(1), Denied: key(2)}, To: first.To}), "done")
	s.holds("id1", first.To)

	// Another key is pending than the one that we expect.
	s.put("id5", pki.Entry{Pending: key(6)})
	s.gives(s.Write(ctx, master.Change{ID: "id5", From: pki.Entry{Pending: key(5)}, To: pki.Entry{Accepted: key(5)}}), fault.MasterChanged)
	s.holds("id5", pki.Entry{Pending: key(6)})
}

func (s suite) guards() {
	refused, passed := s.accept("id1", key(1)), s.accept("id2", key(2))
	refused.Guard = func(context.Context) error { return fault.New(fault.HostLocked, "the lock is lost") }
	passed.Guard = func(context.Context) error { return nil }
	s.gives(s.Write(s.Context(), refused, passed), fault.HostLocked, "done")
	s.holds("id1", refused.From)
	s.holds("id2", passed.To)
}

// races has two runs want different things of each id.
func (s suite) races() {
	runs := []master.Master{s.Master, s.open()}
	if s.Info().AcceptsOnlyPending() {
		// An id has one pending key, so only the run that wants that one can win.
		ours, theirs := s.accept("id1", key(1)), master.Change{ID: "id1", From: pki.Entry{Pending: key(2)}, To: pki.Entry{Accepted: key(2)}}
		lost := make(chan []error)
		go func() { lost <- runs[1].Write(s.Context(), theirs) }()
		s.gives(append(s.Write(s.Context(), ours), <-lost...), "done", fault.MasterChanged)
		s.holds("id1", ours.To)
		return
	}
	var errs [10][2]error
	var writers sync.WaitGroup
	for i := range errs {
		for run := range runs {
			writers.Go(func() { errs[i][run] = runs[run].Write(s.Context(), s.accept(fmt.Sprint("id", i), key(2*i+run)))[0] })
		}
	}
	writers.Wait()
	for i, pair := range errs {
		winner := max(0, slices.Index(pair[:], nil))
		s.gives([]error{pair[winner], pair[1-winner]}, "done", fault.MasterChanged)
		s.holds(fmt.Sprint("id", i), pki.Entry{Accepted: key(2*i + winner)})
	}
}

// awaitAnswer allows for a ping that is lost on a busy machine, but for no error.
func (s suite) awaitAnswer() {
	s.bed.Eventually("web answers", func() bool {
		answered, err := s.Ping(s.Context(), "web")
		s.must(err)
		return answered
	})
}

func (s suite) bus() {
	s.awaitAnswer()
	s.put("id1", pki.Entry{Accepted: key(1)})
	for _, id := range []string{"id1", "id2"} {
		if answered, err := s.Ping(s.Context(), id); answered || err != nil {
			s.Errorf("a ping of %s gave %t, %v; want silence", id, answered, err)
		}
	}

	answers, err := s.Call(s.Context(), []string{"web", "id2"}, "test.arg", "a b", "n=1")
	var echo struct {
		Args   []string
		Kwargs struct{ N int }
	}
	if !s.Info().RunsJobs() {
		s.gives([]error{err}, fault.FedMaster)
	} else if s.must(err, json.Unmarshal(answers["web"], &echo)); len(answers) != 1 || !slices.Equal(echo.Args, []string{"a b"}) ||
		echo.Kwargs.N != 1 {
		s.Errorf("a call gave %s", answers)
	}

	event := master.Event{Tag: "salt/cloud/" + rand.Text() + "/created", Data: map[string]any{"name": "é \n"}}
	s.must(s.Fire(s.Context(), event))
	s.bed.Eventually("the event is on the bus", func() bool {
		return slices.ContainsFunc(s.machine.Events(), func(e testbed.Event) bool { return e.Tag == event.Tag && e.Data["name"] == "é \n" })
	})
}

func (s suite) revocation() {
	ctx := s.Context()
	_, err := s.RotateAES(ctx)
	s.must(err)
	s.bed.Eventually("no rotation is waiting", func() bool { return !s.machine.Exists("/var/cache/salt/master/.dfn") })
	if asked, err := s.RotateAES(ctx); asked || err != nil {
		s.Errorf("with nothing revoked, RotateAES gives %t, %v", asked, err)
	}

	before := s.machine.Rotations()
	s.put("id1", pki.Entry{Accepted: key(1), Denied: key(3)})
	s.put("id2", pki.Entry{Accepted: key(2)})
	s.must(s.Write(ctx,
		master.Change{ID: "id1", From: pki.Entry{Accepted: key(1), Denied: key(3)}},
		master.Change{ID: "id2", From: pki.Entry{Accepted: key(2)}, To: pki.Entry{Rejected: key(2)}})...)
	s.holds("id1", pki.Entry{})
	s.holds("id2", pki.Entry{Rejected: key(2)})
	_, err = s.RotateAES(ctx)
	s.must(err)
	// The master removes a request only when it carries it out.
	s.bed.Eventually("the master rotates", func() bool {
		return s.machine.Rotations() > before && !s.machine.Exists("/var/cache/salt/master/.dfn")
	})
	s.awaitAnswer()
}

func (s suite) readOnly() {
	if s.Info().AcceptsOnlyPending() {
		change := s.accept("id1", key(1))
		defer s.mountReadOnly()()
		// salt-api has no write that changes no key, so only the write itself can tell.
		s.gives(s.Write(s.Context(), change), fault.MasterFailed)
		return
	}
	defer s.mountReadOnly()()
	if err := s.CheckWrite(s.Context()); !fault.Is(err, fault.MasterFailed) || !strings.Contains(err.Error(), "Read-only") {
		s.Errorf("CheckWrite gave %v", err)
	}
	s.gives(s.Write(s.Context(), s.accept("id1", key(1))), fault.MasterFailed)
}

func (s suite) mountReadOnly() (undo func()) {
	s.machine.Run(`mount --bind -o ro "$1/minions" "$1/minions"`, s.machine.KeyDir)
	return func() { s.machine.Run(`umount "$1/minions"`, s.machine.KeyDir) }
}

func (s suite) frozen() {
	s.awaitAnswer()
	thaw := sync.OnceFunc(s.machine.Freeze())
	defer thaw()
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Second)
	defer cancel()
	var calls sync.WaitGroup
	calls.Go(func() { s.gives([]error{s.CheckPublish(ctx)}, fault.MasterUnresponsive) })
	calls.Go(func() {
		if _, err := s.Ping(ctx, "web"); err == nil {
			s.Error("a frozen master passed for a silent minion")
		}
	})
	calls.Go(func() {
		if _, err := s.Call(ctx, []string{"web"}, "test.version"); err == nil {
			s.Error("a call succeeded")
		}
	})
	// The bus's socket may take an event into its buffer, so this only has to return.
	calls.Go(func() { _ = s.Fire(ctx, master.Event{Tag: "salt/cloud/frozen/created", Data: map[string]any{}}) })
	calls.Wait()
	thaw()
	s.must(s.CheckPublish(s.Context()))
	s.awaitAnswer()
}
