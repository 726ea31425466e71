package provision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
)

// modelFleet is a model and the operator's map of it: hosts a and b, and masters m1
// to m3 with one key pair and m4 with another.
type modelFleet struct {
	*simulation
	t     *testing.T
	fleet *mapfile.Fleet
}

func newModelFleet(t *testing.T, ids ...string) *modelFleet {
	f := &modelFleet{
		simulation: &simulation{hosts: map[string]*modelHost{}, masters: map[string]*modelMaster{}},
		t:          t, fleet: &mapfile.Fleet{Masters: map[string]mapfile.Master{}},
	}
	shared := f.newKey()
	for name, key := range map[string]pki.PublicKey{"m1": shared, "m2": shared, "m3": shared, "m4": f.newKey()} {
		f.masters[name] = &modelMaster{key: key, entries: map[string]pki.Entry{}}
		f.fleet.Masters[name] = mapfile.Master{Machines: []model.Login{{Host: name}}}
	}
	for _, id := range ids {
		f.hosts[id] = &modelHost{name: id, hookRuns: map[string]int{}}
		f.fleet.Hosts = append(f.fleet.Hosts, mapfile.Host{ID: id, Login: model.Login{Host: id}, RemoveConfigOnDestroy: true})
		f.assign(id, nil, "m1", "m2")
	}
	return f
}

func (f *modelFleet) want(id string) *mapfile.Host {
	return &f.fleet.Hosts[slices.IndexFunc(f.fleet.Hosts, func(h mapfile.Host) bool { return h.ID == id })]
}

// assign edits the map.
func (f *modelFleet) assign(id string, settings map[string]any, masters ...string) {
	want := f.want(id)
	var list []any
	for _, address := range masters {
		list = append(list, address)
	}
	want.Masters, want.Minion = masters, map[string]any{"id": id, "master": list}
	maps.Copy(want.Minion, settings)
}

// deploy makes a host a healthy minion without saltstrap.
func (f *modelFleet) deploy(name, id string, masters ...string) *modelHost {
	h, key := f.hosts[name], f.newKey()
	h.process, h.syndic = nil, false
	h.disk = disk{
		version: "3007.8", enabled: true, private: key, public: key,
		mainConfig: fmt.Sprintf("id: %s\nmaster: [%s]\n", id, strings.Join(masters, ", ")),
	}
	for _, address := range masters {
		f.masters[address].entries[id] = pki.Entry{Accepted: key}
	}
	f.start(h)
	return h
}

// excuse notes who is headed for a denial through no fault of the coming run.
func (f *modelFleet) excuse() {
	for _, h := range f.hosts {
		h.doomed = true
	}
	f.settle()
	for _, h := range f.hosts {
		h.doomed = f.isDoomed(h)
	}
}

// command is one invocation.
type command struct {
	goal     Goal
	planOnly bool
	opts     Options
	ids      []string
	fault    faultKind
	faultAt  int
	latency  time.Duration
	// meanwhile runs while a suspended run is.
	meanwhile *command
	// hostWaits keeps the hosts from recovering as soon as the run has ended.
	hostWaits bool
	// saltCall has a salt-call sign in between a cut and the host's recovery.
	saltCall bool
}

// world begins a run.
func (f *modelFleet) world(c command, interrupt func()) *modelWorld {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs++
	return &modelWorld{
		simulation: f.simulation, command: c, number: f.runs,
		fault: c.fault, faultAt: c.faultAt, interrupt: interrupt, latency: cmp.Or(c.latency, time.Millisecond),
		mastersOf: func(id string) (masters []string) {
			if at := slices.IndexFunc(f.fleet.Hosts, func(h mapfile.Host) bool { return h.ID == id }); at >= 0 {
				masters = f.fleet.Hosts[at].Masters
			}
			return masters
		},
	}
}

// run carries a command out through the real planner and executor.
func (f *modelFleet) run(c command) (Report, *modelWorld) {
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	w := f.world(c, interrupt)
	if c.meanwhile != nil {
		w.meanwhile = func() { f.run(*c.meanwhile) }
	}
	hosts := slices.DeleteFunc(slices.Clone(f.fleet.Hosts), func(h mapfile.Host) bool { return c.ids != nil && !slices.Contains(c.ids, h.ID) })
	f.mu.Lock()
	f.log(
		"%s %v plan=%v repair=%v force=%v purge=%v allowDown=%v",
		c.goal,
		c.ids,
		c.planOnly,
		c.opts.Repair,
		c.opts.Force,
		c.opts.Purge,
		c.opts.AllowDownMasters,
	)
	f.mu.Unlock()

	r := open(f.fleet, c.opts, w)
	defer r.Close()
	var (
		report Report
		err    error
	)
	if c.goal == Revoke {
		report = r.PlanRevoke(ctx, hosts, "it was stolen")
	} else {
		report, err = r.Plan(ctx, c.goal, hosts)
	}
	// A status fails as a whole if the cut falls on its listing of the registry.
	if err != nil && (c.goal != Status || w.cutAt == "") {
		f.t.Errorf("plan: %v", err)
	}
	if !c.planOnly {
		report = r.Execute(ctx)
	}
	if !c.hostWaits {
		f.letHostsRecover(0)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, h := range report.Hosts {
		f.log("  -> %s %s %q", h.ID, outcome(h), h.Notes)
		if h.Error != nil && (h.Error.Hint == "" || h.Error.Code == "unexpected") {
			f.violate("%s failed without a code or a hint: %+v", h.ID, h.Error)
		}
	}
	return report, w
}

// outcome is "unchanged", "failed CODE", or "changed" and the actions.
func outcome(h HostReport) string {
	if h.Error != nil {
		return "failed " + h.Error.Code
	}
	words := []string{string(h.Result)}
	for _, step := range h.Steps {
		words = append(words, step.Action)
	}
	return strings.Join(words, " ")
}

// expect runs a command on the host "a" and wants an outcome.
func (f *modelFleet) expect(c command, want string) {
	f.t.Helper()
	c.ids = []string{"a"}
	f.excuse()
	report, _ := f.run(c)
	if got := outcome(report.Hosts[0]); got != want {
		f.violate("%s: %s, want %s", c.goal, got, want)
	}
	f.verdict()
}

// serves reports whether the host answers all its masters that are up.
func (f *modelFleet) serves(id string) bool {
	return !slices.ContainsFunc(f.want(id).Masters, func(address string) bool {
		return !f.masters[address].down && !f.answers(f.hosts[id], id, address)
	})
}

// wantConverged wants a host at rest: answering, tidy, and left alone by another run.
func (f *modelFleet) wantConverged(id string) {
	h := f.hosts[id]
	if !f.serves(id) || h.blocked || !h.enabled || h.journal.Operation != "" || h.journal.HooksOwed || h.public != h.private ||
		h.syndic != h.syndicEnabled || !f.answersAfterReboot(h) {
		f.violate("%s has not converged", id)
	}
	for _, address := range f.want(id).Masters {
		if m := f.masters[address]; m.entries[id] != (pki.Entry{Accepted: h.private}) {
			f.violate("%s holds more or less than the key of %s", address, id)
		}
	}
	f.wantNoOp(id, command{goal: Apply})
}

func (f *modelFleet) wantDestroyed(id string) {
	h := f.hosts[id]
	if h.process != nil || h.syndic || h.enabled || h.blocked || h.private != "" ||
		!reflect.DeepEqual(h.setup, model.Setup{}) || h.journal.Operation != "" {
		f.violate("%s is not clean", id)
	}
	for _, address := range f.want(id).Masters {
		if _, held := f.masters[address].entries[id]; held {
			f.violate("%s still holds %s", address, id)
		}
	}
	f.wantNoOp(id, command{goal: Destroy})
}

func (f *modelFleet) wantNoOp(id string, c command) {
	c.ids = []string{id}
	changes := f.changes
	report, _ := f.run(c)
	if outcome(report.Hosts[0]) != "unchanged" || f.changes != changes {
		f.violate("one more %s changed %s", c.goal, id)
	}
	for _, address := range f.want(id).Masters {
		if f.masters[address].owed {
			f.violate("%s is still owed a rotation", address)
		}
	}
}

func (f *modelFleet) verdict() {
	f.t.Helper()
	if len(f.violations) > 0 {
		f.t.Fatalf("%s\n\n%s", f.violations[0], f.describe())
	}
}
