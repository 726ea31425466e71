// Package provision brings a fleet of hosts and their masters to a goal. A Run
// observes and plans (Plan), then carries the plan out and verifies it (Execute).
// Each host has a pipeline of its own, so one host's trouble never stops another.
package provision

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"saltstrap/bootstrap"
	"saltstrap/internal/actor"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/keys"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/rollout"
	"saltstrap/provision/internal/rotation"
)

// defaultParallel keeps a master's sign-in queue short, and is still enough to
// hide the time that each host spends waiting for its packages.
const defaultParallel = 50

// leastPatienceWithMasters covers the start of Salt's client on a busy master.
const leastPatienceWithMasters = 15 * time.Second

// Run is one command's work. Use it from one goroutine, and Close it.
type Run struct {
	fleet  *mapfile.Fleet
	opts   Options
	world  world
	shared hostrun.Shared
	// mapped holds the ids of all hosts of the map, selected or not.
	mapped map[string]bool

	goal  Goal
	hosts []*hostrun.Host
	waves [][]*hostrun.Host
	// rotation is set by PlanRotation.
	rotation *rotation.Run
	// revoke is set by PlanRevoke, and carried by carryBans.
	revoke  keys.Revoke
	carried []MasterReport

	registryOnce sync.Once
	store        registry.Store
	storeErr     error
}

// Open prepares a run. It connects to nothing yet.
func Open(fleet *mapfile.Fleet, opts Options) *Run {
	return open(fleet, opts, newNetwork(fleet, opts))
}

func open(fleet *mapfile.Fleet, opts Options, w world) *Run {
	r := &Run{fleet: fleet, opts: opts, world: w}
	pingTimeout := cmp.Or(opts.PingTimeout, time.Minute)
	r.shared = hostrun.Shared{
		World:          w,
		Masters:        pool.New(r.machinesBehind, max(pingTimeout, leastPatienceWithMasters)),
		Named:          namedMasters(fleet),
		Wait:           opts.Wait,
		PingTimeout:    pingTimeout,
		AwaitsSleepers: opts.PingTimeout == 0,
		HasPasswords:   opts.Password != "" || opts.SudoPassword != "",
		Progress: func(id, doing string, result Result) {
			if opts.Progress != nil {
				opts.Progress(Event{ID: id, Doing: doing, Result: result})
			}
		},
	}
	r.shared.ForReview = opts.ForReview || opts.Save || opts.Saved != nil
	if opts.Save {
		r.shared.Saving = askedOnce(w.release)
	}
	r.mapped = make(map[string]bool, len(fleet.Hosts))
	for _, host := range fleet.Hosts {
		r.mapped[host.ID] = true
	}
	foreign := fleet.Foreign()
	r.shared.Claimed = func(id string) bool { return r.mapped[id] || foreign(id) }
	r.shared.Limit(cmp.Or(opts.Parallel, fleet.PoolSize, defaultParallel))
	return r
}

// Plan looks at the hosts and their masters, changes nothing, and reports what
// Execute would do. An error concerns the whole run; a host's own is in the report.
func (r *Run) Plan(ctx context.Context, goal Goal, hosts []mapfile.Host) (Report, error) {
	if goal == Status {
		return r.status(ctx, hosts)
	}
	return r.survey(ctx, goal, r.begin(goal, hosts))
}

// PlanRetire plans a Destroy of ids that are in no map, on the masters alone.
func (r *Run) PlanRetire(ctx context.Context, ids, masters []string) (Report, error) {
	var wanted []mapfile.Host
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		wanted = append(wanted, mapfile.Host{ID: id, Masters: masters})
	}
	hosts := r.begin(Destroy, wanted)
	for _, h := range hosts {
		h.Absent, h.Port, h.User = true, 0, ""
	}
	if _, err := r.survey(ctx, Destroy, hosts); err != nil {
		return Report{}, err
	}
	r.noteLikelyMistakes(ctx, masters)
	return r.report(), nil
}

func (r *Run) begin(goal Goal, wanted []mapfile.Host) []*hostrun.Host {
	hosts := make([]*hostrun.Host, len(wanted))
	for i, host := range wanted {
		h := r.shared.Host(plan.Want{
			Host: host, Rekey: goal == Rekey, Destroy: goal == Destroy,
			TakeOver: r.opts.TakeOver,
			Repair:   r.opts.Repair, Force: r.opts.Force, Purge: r.opts.Purge, AllowDown: r.opts.AllowDownMasters,
			OlderThan: r.opts.OlderThan, AllowNewer: r.opts.AllowNewer, Reviewed: r.opts.Saved != nil,
		})
		h.Want.Named = slices.Contains(r.opts.Names, host.Name) || slices.Contains(r.opts.Names, host.ID)
		// A status judges each host by the masters that work, and reports the others by themselves.
		h.Want.AllowDown = h.Want.AllowDown || goal == Status
		h.StatusOnly, h.Port, h.User = goal == Status, cmp.Or(host.Login.Port, 22), host.Login.HostUser()
		hosts[i] = h
	}
	slices.SortFunc(hosts, func(a, b *hostrun.Host) int { return strings.Compare(a.ID(), b.ID()) })
	return hosts
}

func (r *Run) survey(ctx context.Context, goal Goal, hosts []*hostrun.Host) (_ Report, err error) {
	if r.opts.Packages != "" && goal != Destroy {
		if r.shared.Packages, err = bootstrap.OpenDirectory(r.opts.Packages); err != nil {
			return Report{}, err
		}
	}
	if r.shared.Registry, err = r.registry(ctx); err == nil && r.shared.Registry != nil && goal != Status {
		err = r.shared.Registry.CheckWrite(ctx)
	}
	if err != nil {
		return Report{}, err
	}
	r.goal, r.hosts = goal, hosts
	if r.opts.Saved != nil {
		r.hosts, hosts = r.keepToSavedPlan(ctx, hosts)
	}
	r.shared.Masters.Expect(len(hosts))
	r.shared.Masters.By, r.shared.Masters.Final = actor.For(string(goal)), goal == Destroy
	r.shared.Survey(ctx, hosts)
	r.carryBans(ctx, true)
	r.waves = rollout.Waves(r.hosts, r.opts.Waves, r.requirable())
	return r.report(), nil
}

// Execute carries out the last plan and reports on all its hosts. Call it even if
// no host would change: it also makes up for an AES rotation that an earlier run
// owed. When ctx ends, nothing new starts, and hosts at work reach a safe point.
func (r *Run) Execute(ctx context.Context) Report {
	if r.goal == Revoke {
		return r.executeRevoke(ctx)
	}
	if r.goal != Status {
		r.carryBans(ctx, false)
		order := rollout.Rollout{Shared: &r.shared, Fleet: r.requirable(), Waves: r.waves, Pause: r.opts.Pause, Budget: r.budget()}
		order.Run(ctx, r.hosts)
		r.shared.Masters.Finish(context.WithoutCancel(ctx))
	}
	return r.report()
}

// budget lets no failure spread, unless the operator has said how many to allow.
func (r *Run) budget() rollout.Budget {
	if r.opts.MaxFailures != nil {
		return rollout.Budget{MaxFailures: r.opts.MaxFailures}
	}
	budget := rollout.Budget{NoDisruption: true}
	if at := slices.IndexFunc(r.hosts, func(h *hostrun.Host) bool { return h.First() && h.Result == Failed }); at >= 0 {
		budget.HaltedBy = r.hosts[at].ID()
	}
	for i, wave := range r.waves {
		if len(r.opts.Waves) > 1 || slices.ContainsFunc(wave, (*hostrun.Host).First) {
			budget.TrialWaves = i + 1
		}
	}
	return budget
}

// requirable returns the hosts that requires can name. Only Apply heeds it.
func (r *Run) requirable() []mapfile.Host {
	if r.goal != Apply {
		return nil
	}
	return r.fleet.Hosts
}

// Close ends every connection, which frees every lock.
func (r *Run) Close() {
	for _, h := range r.hosts {
		h.Disconnect()
	}
	r.shared.Masters.Close()
	if r.store != nil {
		_ = r.store.Close() // Every write has been acknowledged already.
	}
	r.world.close()
}

// registry returns the open registry, or nil when there is none.
func (r *Run) registry(ctx context.Context) (registry.Store, error) {
	r.registryOnce.Do(func() {
		if r.fleet.Registry != nil {
			r.store, r.storeErr = r.world.openRegistry(ctx, *r.fleet.Registry)
		}
	})
	return r.store, r.storeErr
}
