package provision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/hostrun"
)

// faultKind is what goes wrong at the chosen operation.
type faultKind string

const (
	// killedBefore and killedAfter end the run, with the operation not done or done.
	killedBefore faultKind = "killed before"
	killedAfter  faultKind = "killed after"
	// dropped loses one connection once the operation is done, and the run goes on.
	dropped faultKind = "dropped"
	// refused fails just that operation, as a full disk does.
	refused faultKind = "refused"
	// powerCut reboots the host in the middle of the operation.
	powerCut faultKind = "power cut"
	// interrupted is Ctrl-C.
	interrupted faultKind = "interrupted"
	// suspended stops the run until its locks are gone and another run has had its turn.
	suspended faultKind = "suspended"
)

var faultKinds = []faultKind{killedBefore, killedAfter, dropped, refused, powerCut, interrupted, suspended}

var errLost = fault.New(fault.ConnectionLost, "the connection was lost").WithHint("run again")

// modelWorld is one run's access to the model.
type modelWorld struct {
	*simulation
	command command
	// number counts the runs from 1, and mastersOf gives a host's masters in the map.
	number    int
	mastersOf func(id string) []string
	// The operation numbered faultAt, counting from 1, suffers the fault.
	fault     faultKind
	faultAt   int
	interrupt func()
	// meanwhile is what happens while the run is suspended. It may be nil.
	meanwhile func()
	// latency spaces operations out, so that two runs interleave.
	latency time.Duration

	operations int
	killed     bool
	// resumed holds the hosts whose lock the run lost while it was suspended.
	resumed []string
	awake   chan struct{}
	// cutAt names the operation that suffered the fault.
	cutAt string
}

// operate does one remote operation, made of parts between which power can fail.
// s is nil for an operation that is not on a host. The model must be locked.
func (w *modelWorld) operate(s *session, name string, parts ...func()) error {
	if w.killed || s != nil && s.lost {
		return errLost
	}
	w.operations++
	var kind faultKind
	if w.operations == w.faultAt && w.fault != suspended {
		kind, w.cutAt = w.fault, name
	}
	w.log("    %s %s", name, kind)
	switch {
	case kind == killedBefore:
		w.kill()
		return errLost
	case kind == refused:
		return fault.New(fault.DiskFull, "no space").WithHint("make some")
	case kind == powerCut && s != nil:
		parts = parts[:(len(parts)+1)/2]
	case kind == interrupted:
		w.interrupt()
	}
	for _, part := range parts {
		part()
		w.check()
	}
	switch {
	case kind == "" || kind == interrupted:
		return nil
	case kind == killedAfter:
		w.kill()
	case s != nil:
		s.end()
		if kind == powerCut {
			w.reboot(s.modelHost)
		}
	}
	return errLost
}

func (w *modelWorld) kill() {
	w.killed = true
	for _, h := range w.hosts {
		if h.lockedBy != nil && h.lockedBy.world == w {
			h.lockedBy.end()
		}
	}
}

// do is operate after the network's delay.
func (w *modelWorld) do(s *session, name string, parts ...func()) error {
	w.pause()
	return w.doNow(s, name, parts...)
}

// pause is the network's delay, and the suspension if the next operation is to suffer one.
func (w *modelWorld) pause() {
	time.Sleep(w.latency)
	w.mu.Lock()
	due := w.fault == suspended && w.operations+1 == w.faultAt && w.cutAt == ""
	if due {
		w.cutAt, w.awake = "suspension", make(chan struct{})
		for _, h := range w.hosts {
			if h.lockedBy != nil && h.lockedBy.world == w {
				w.resumed = append(w.resumed, h.name)
				h.lockedBy.end()
			}
		}
	}
	awake := w.awake
	w.mu.Unlock()
	if due {
		time.Sleep(time.Minute)
		if w.letHostsRecover(0); w.meanwhile != nil {
			w.meanwhile()
		}
		close(awake)
	}
	if awake != nil {
		<-awake
	}
}

// wrote holds the rule that a run which has lost a host's lock writes no key for it.
func (w *modelWorld) wrote(id string) {
	if w.changes++; slices.Contains(w.resumed, id) && w.hosts[id].lockedBy == nil {
		w.violate("a key of %s was written without the lock", id)
	}
}

// doNow is for callers that hold a mutex, under which simulated time cannot pass.
func (w *modelWorld) doNow(s *session, name string, parts ...func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.operate(s, name, parts...)
}

func (w *modelWorld) Dial(_ context.Context, want mapfile.Host, _ time.Duration) (hostrun.Machine, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := w.hosts[want.Login.Host]
	if w.killed {
		return nil, errLost
	}
	if h.off {
		return nil, fault.New(fault.Unreachable, "no answer").WithHint("switch it on")
	}
	return &session{modelHost: h, world: w}, nil
}

func (w *modelWorld) openMaster(_ context.Context, login model.Login) (master.Master, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.masters[login.Host]
	if m.down {
		return nil, fault.New(fault.Unreachable, "no answer")
	}
	return masterLink{w: w, address: login.Host, m: m, owedAtOpen: m.owed, keyAtOpen: m.key, pairAtOpen: m.pair, bansAtOpen: m.bans()}, nil
}

func (w *modelWorld) openRegistry(context.Context, model.Registry) (registry.Store, error) {
	return modelStore{w: w}, nil
}

func (w *modelWorld) GenerateKey(int) (pki.Pair, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return pki.Pair{Public: w.newKey()}, nil
}

// Wake takes a host's name for its MAC address.
func (w *modelWorld) Wake(_ context.Context, mac string) error {
	return w.do(nil, "wake "+mac, func() { w.hosts[mac].off = false })
}

func (*modelWorld) close() {}

type masterLink struct {
	master.Master
	w          *modelWorld
	address    string
	m          *modelMaster
	owedAtOpen bool
	keyAtOpen  pki.PublicKey
	pairAtOpen modelPair
	bansAtOpen []model.Revocation
}

func (l masterLink) Info() model.MasterFacts {
	way := model.RootShell
	if l.m.noPreseed {
		way = model.SaltAPI
	}
	return model.MasterFacts{
		Version:            "3007.8",
		PublicKey:          l.keyAtOpen,
		Store:              l.address,
		AESRotationOwed:    l.owedAtOpen,
		MinimumAuthVersion: l.m.minimumAuthVersion,
		Way:                way,
		KeepsHistory:       !l.m.noPreseed,
		Bans:               l.bansAtOpen,
		FormerKeys:         l.pairAtOpen.formerKeys,
		Rotating:           l.pairAtOpen.Staged.To != "",
		KeyChanging:        l.pairAtOpen.guard != nil,
	}
}

func (l masterLink) Keys(context.Context) (keys map[string]pki.Entry, err error) {
	err = l.w.doNow(nil, l.address+" keys", func() { keys = maps.Clone(l.m.entries) })
	return keys, err
}

func (l masterLink) Holders(_ context.Context, key pki.PublicKey) (ids []string, err error) {
	err = l.w.doNow(nil, l.address+" holders", func() { ids = pki.Holders(l.m.entries)[key] })
	return ids, err
}

func (l masterLink) Read(_ context.Context, id string) (entry pki.Entry, err error) {
	err = l.w.do(nil, l.address+" read "+id, func() { entry = l.m.entries[id] })
	return entry, err
}

var errReadOnly = fault.New(fault.MasterFailed, "read-only file system").WithHint("mend it")

func (l masterLink) CheckWrite(context.Context) error {
	if err := l.w.do(nil, l.address+" check write"); err != nil || !l.m.readOnly {
		return err
	}
	return errReadOnly
}

func (l masterLink) CheckPublish(ctx context.Context) error {
	if l.m.frozen {
		<-ctx.Done()
		return master.Unresponsive(ctx.Err())
	}
	return l.w.do(nil, l.address+" check publish")
}

func (l masterLink) RollCall(ctx context.Context, ids []string) (map[string]string, error) {
	if err := l.w.do(nil, l.address+" roll call"); err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, id := range ids {
		answered, err := l.Ping(ctx, id)
		if err != nil {
			return nil, err
		}
		if answered {
			versions[id] = ""
		}
	}
	return versions, nil
}

func (l masterLink) Write(ctx context.Context, changes ...master.Change) (errs []error) {
	for _, change := range changes {
		errs = append(errs, l.write(ctx, change))
	}
	return errs
}

func (l masterLink) write(ctx context.Context, change master.Change) error {
	// A suspension ends the link to the master too, and the guard is asked after the redial.
	if l.w.pause(); change.Guard != nil {
		if err := change.Guard(ctx); err != nil {
			return err
		}
	}
	var verdict error
	if err := l.w.doNow(nil, l.address+" write "+change.ID, func() { verdict = l.compareAndSwap(change) }); err != nil {
		return err
	}
	return verdict
}

func (l masterLink) compareAndSwap(change master.Change) error {
	found := l.m.entries[change.ID]
	if found == change.To {
		return nil
	}
	if l.m.readOnly || l.m.failsWrites {
		return errReadOnly
	}
	if found != change.From {
		return fault.New(fault.MasterChanged, "changed").WithHint("run again")
	}
	if l.m.noPreseed && change.Accepts() && (found.Accepted != "" || found.Pending != change.To.Accepted) {
		return master.ErrNoPreseed
	}
	for id, entry := range l.m.entries {
		if id != change.ID && entry.Accepted == change.To.Accepted && entry.Accepted != "" {
			return fault.New(fault.ClonedKey, "in use").WithHint("rekey")
		}
	}
	if change.Accepts() {
		if err := master.CheckAccept(change, master.Remember(change.To.Accepted.Fingerprint(), l.m.history)); err != nil {
			return err
		}
		if stranger := l.m.acceptsInstead; stranger != "" {
			l.m.entries[change.ID], l.m.acceptsInstead = pki.Entry{Accepted: stranger}, ""
			return fmt.Errorf("%w: %w", master.ErrUnverified, errLost)
		}
	}
	l.judge(change)
	l.log(change.HistoryLines()...)
	l.w.wrote(change.ID)
	l.m.owed = l.m.owed || found.Accepted != "" && found.Accepted != change.To.Accepted
	if l.m.entries[change.ID] = change.To; change.To == (pki.Entry{}) {
		delete(l.m.entries, change.ID)
	}
	// A minion may sign in again at any moment, so let it be the worst one.
	for _, h := range l.w.hosts {
		if h.process != nil && h.process.id == change.ID {
			delete(h.process.signedIn, l.address)
		}
	}
	return nil
}

func (l masterLink) Ping(ctx context.Context, id string) (answered bool, err error) {
	if l.m.frozen {
		<-ctx.Done()
		return false, ctx.Err()
	}
	if l.m.failsPings {
		return false, fault.New(fault.MasterFailed, "the job was refused")
	}
	err = l.w.do(nil, l.address+" ping "+id, func() {
		if l.m.losesPings > 0 {
			l.m.losesPings--
			return
		}
		for _, h := range l.w.hosts {
			answered = answered || l.w.answers(h, id, l.address)
			if p := h.process; p != nil && p.id == id && p.signedIn[l.address] && l.m.entries[id].Accepted != "" &&
				l.m.entries[id].Accepted != p.key {
				// Only a host that we could look at can be held against us.
				if !h.off && h.name == id {
					l.w.violate("%s pinged %s, which holds another key", l.address, id)
				}
				l.w.signIn(h, l.address)
			}
		}
	})
	if !answered {
		time.Sleep(cmp.Or(l.m.pingWindow, 5*time.Second))
	}
	return answered && err == nil, err
}

func (masterLink) Fire(context.Context, master.Event) error { return nil }

func (l masterLink) RotateAES(context.Context) (asked bool, err error) {
	err = l.w.do(nil, l.address+" rotate", func() {
		if asked, l.m.owed = l.m.owed, false; asked {
			l.m.rotations++
			for _, h := range l.w.hosts {
				if h.process != nil {
					delete(h.process.signedIn, l.address)
				}
			}
		}
	})
	return asked, err
}

func (masterLink) Close() error { return nil }

type modelStore struct {
	registry.Store
	w *modelWorld
}

func (s modelStore) Get(_ context.Context, id string) (record model.KeyRecord, err error) {
	err = s.w.do(nil, "registry get "+id, func() { record = s.w.records[id] })
	record.ID, record.Masters = id, slices.Clone(record.Masters)
	return record, err
}

func (s modelStore) List(context.Context) (records []model.KeyRecord, err error) {
	err = s.w.do(nil, "registry list", func() { records = slices.Collect(maps.Values(s.w.records)) })
	return records, err
}

func (s modelStore) Put(ctx context.Context, record model.KeyRecord) error {
	var verdict error
	err := s.w.do(nil, "registry put "+record.ID, func() {
		if ctx.Err() != nil {
			verdict = fault.New(fault.RegistryUnreachable, "%w", ctx.Err()).WithHint("run again")
			return
		}
		if s.w.records[record.ID].Revision != record.Revision {
			verdict = fault.New(fault.RegistryConflict, "%w", registry.ErrConflict).WithHint("run again")
			return
		}
		s.w.wrote(record.ID)
		record.Revision = model.Revision(strconv.Itoa(s.w.changes))
		s.w.records[record.ID] = record
	})
	if err != nil {
		return err
	}
	return verdict
}

func (modelStore) CheckWrite(context.Context) error { return nil }

func (modelStore) Close() error { return nil }
