package keys

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/provision/internal/keysync"
)

// FromRegistry is the Sync.From that names the registry.
const FromRegistry = model.TheRegistry

// Sync says which masters are to match which source.
type Sync struct {
	// From is a master's address, or FromRegistry.
	From string
	// Masters holds the addresses to change. Empty means those of the fleet.
	Masters []string
	// Prune deletes the keys that the source does not accept.
	Prune bool
	// Force allows an empty source, a mass deletion, and cutting off a minion that may be alive.
	Force bool
	// Repair adds a key that the source accepts even if it was revoked, unless it was banned.
	Repair bool
}

// SyncReport is the plan of a Sync, or its outcome.
type SyncReport struct {
	From    string       `json:"from"`
	Masters []MasterSync `json:"masters"`

	made time.Time
}

// MasterSync is one master's part of a SyncReport.
type MasterSync struct {
	model.MasterReport
	// Result is Failed when the master or any of its keys has an Error.
	Result model.Result `json:"result"`
	// Keys holds the ids that differ from the source, sorted. Never nil.
	Keys []Step `json:"keys"`
}

// Step is what a sync does about one id on one master.
type Step struct {
	ID string `json:"id"`
	// Action is "add", "replace", "prune", "reject", "tidy" (drop a pending file), "keep" or "refuse".
	Action string `json:"action"`
	// Old and New are fingerprints of the accepted key.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Note explains "keep" and the removal of a revoked key, and Error "refuse".
	Note  string         `json:"note,omitempty"`
	Error *fault.Failure `json:"error,omitempty"`
}

// Changes reports whether the step writes to the master.
func (s Step) Changes() bool { return s.Error == nil && s.Action != string(keysync.Keep) }

// PlanSync is provision.Run.PlanKeySync.
func (f Fleet) PlanSync(ctx context.Context, job Sync) (SyncReport, error) {
	return f.syncKeys(ctx, job, func(ctx context.Context, target *keysync.Target) { target.Check(ctx) })
}

// Sync is provision.Run.SyncKeys.
func (f Fleet) Sync(ctx context.Context, job Sync, plan SyncReport) (SyncReport, error) {
	// Pings take seconds, and need no repeating when nobody was asked in between.
	fresh := time.Since(plan.made) < 5*time.Second
	confirmed := map[string]map[Step]bool{}
	for _, m := range plan.Masters {
		confirmed[m.Master] = map[Step]bool{}
		for _, step := range m.Keys {
			confirmed[m.Master][step] = true
		}
	}
	return f.syncKeys(ctx, job, func(ctx context.Context, target *keysync.Target) {
		isConfirmed := func(item keysync.Item) bool { return confirmed[target.Name][keyStep(item)] }
		if fresh {
			target.SkipChecks(isConfirmed)
		}
		target.Check(ctx)
		target.Write(ctx, isConfirmed)
	})
}

func (f Fleet) syncKeys(ctx context.Context, job Sync, act func(context.Context, *keysync.Target)) (SyncReport, error) {
	records, err := f.records(ctx)
	if err != nil {
		return SyncReport{}, err
	}
	source, targets, err := f.syncParties(ctx, job, records != nil)
	if err != nil {
		return SyncReport{}, err
	}
	planner := f.newSyncPlanner(ctx, job, source, targets, records)
	if source != nil {
		targets = append(targets, source)
	}
	masters := parallel.Map(targets, func(store *keyStore) MasterSync {
		target := planner.plan(ctx, store)
		if target.Err == nil && (store != source || len(target.Items)+len(target.Lines) > 0) {
			act(ctx, target)
		}
		if store.err == nil {
			target.Err = pool.Blame(target.Name, target.Err)
		}
		return masterSync(target)
	})
	// The source is reported only if it had missed a ban.
	if last := masters[max(len(masters)-1, 0):]; source != nil && last[0].Error == nil && len(last[0].Keys) == 0 {
		masters = masters[:len(masters)-1]
	}
	return SyncReport{From: job.From, Masters: masters, made: time.Now()}, nil
}

// ErrNoRegistry refuses work that needs one.
var ErrNoRegistry = fault.New(fault.RegistryConfig, "no registry is set").
	WithHint("set saltstrap.registry in the cloud file, and name its directory with -c")

// syncParties tells the source, which is nil for the registry, from the masters to change.
func (f Fleet) syncParties(ctx context.Context, job Sync, hasRegistry bool) (source *keyStore, targets []*keyStore, err error) {
	read := func(addresses []string) []*keyStore { return recallAll(ctx, f.readKeyStores(ctx, addresses)) }
	addresses := f.Map.MasterAddresses(job.Masters)
	if job.From == FromRegistry {
		if !hasRegistry {
			return nil, nil, ErrNoRegistry
		}
		return nil, read(addresses), nil
	}
	for _, store := range read(slices.Concat([]string{job.From}, addresses)) {
		switch {
		case !slices.Contains(store.Addresses, job.From):
			targets = append(targets, store)
		case store.err != nil:
			return nil, nil, fmt.Errorf("cannot read the source: %w", store.err)
		case source == nil:
			source = store
		case !maps.Equal(keysync.TrustedKeys(source.Keys), keysync.TrustedKeys(store.Keys)):
			const cause = "%s and %s, both behind %s, accept different keys"
			return nil, nil, fault.New(fault.SourceDisagrees, cause, source.Name, store.Name, job.From).
				WithHint("give --from the address of the machine that is right")
		}
	}
	if len(targets) == 0 {
		return nil, nil, fault.New(fault.NoTarget, "there is no master besides the source %s", job.From).
			WithHint("name the others with --master or a map")
	}
	// A source whose keys were all revoked still has that to pass on.
	blank := len(source.Keys)+len(source.Memories) == 0
	if len(keysync.TrustedKeys(source.Keys)) == 0 && (blank || job.Prune) && !job.Force {
		return nil, nil, emptySource("the source %s accepts no key", job.From)
	}
	return source, targets, nil
}

// witnesses reads the masters that the files give the hosts, where --master has left them out of a sync. They
// are not changed, but one may know of a revocation that the parties have missed.
func (f Fleet) witnesses(ctx context.Context, source *keyStore, parties []*keyStore) []*keyStore {
	inFiles, named := map[string][]string{}, map[string]bool{}
	for _, host := range f.Map.Hosts {
		inFiles[host.ID] = host.ReplacedMasters
		for _, address := range host.ReplacedMasters {
			if !slices.Contains(host.GoneMasters, address) {
				named[address] = true
			}
		}
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(address string) bool {
		return slices.ContainsFunc(parties, func(party *keyStore) bool { return model.ListsMaster(party.Addresses, address) })
	})
	witnesses, layout := recallAll(ctx, f.readKeyStores(ctx, others)), keysync.NewLayout(inFiles)
	for _, witness := range witnesses {
		// Short of a ban, a master has no say on a key that it does not share with the source.
		maps.DeleteFunc(witness.Memories, func(fingerprint string, memory model.KeyMemory) bool {
			against := memory.Against(fingerprint, false)
			return source != nil && len(against) > 0 && !memory.Banned() && !layout.Shared(against[0].ID, witness.Addresses, source.Addresses)
		})
	}
	return witnesses
}

func recallAll(ctx context.Context, stores []*keyStore) []*keyStore {
	return eachStore(stores, func(store *keyStore) (err error) {
		store.Memories, err = store.master.RecallAll(ctx)
		return err
	})
}

func emptySource(format, name string) error {
	return fault.New(fault.EmptySource, format, name).WithHint("check --from and the master's address; if both are right, use --force")
}

func masterSync(target *keysync.Target) MasterSync {
	report := model.MasterReport{Master: target.Name, Error: fault.Report(target.Err), Notes: target.Notes}
	m := MasterSync{MasterReport: report, Result: model.Unchanged, Keys: []Step{}}
	for _, item := range target.Items {
		m.Keys = append(m.Keys, keyStep(item))
	}
	switch {
	case m.Error != nil || slices.ContainsFunc(m.Keys, func(s Step) bool { return s.Error != nil }):
		m.Result = model.Failed
	case slices.ContainsFunc(m.Keys, Step.Changes):
		m.Result = model.Changed
	}
	return m
}

func keyStep(item keysync.Item) Step {
	step := Step{ID: item.ID, Action: string(item.Action), Old: item.From.Accepted.Fingerprint(), New: item.To.Accepted.Fingerprint()}
	switch {
	case item.Action == keysync.Keep:
		step.Note = item.Why.Cause + "; " + item.Why.Hint
	case item.Revoked:
		step.Note = "the old key was revoked"
	case item.Why != nil:
		step.Error = fault.Report(item.Why)
	}
	return step
}
