package provision

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltversion"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/plan/packages"
)

// task is one host's way through a run.
type task struct {
	run  *Run
	want plan.Want
	// supplied is the host's priv_key, if it has one.
	supplied pki.Pair
	// absent means that a destroy goes on without the host.
	absent bool
	// outsider marks a host that is looked at only because another requires it.
	outsider bool

	host host
	kept bool

	plan plan.Plan
	// silentPID is the minion process that did not answer while planning.
	silentPID int
	// loginNotes outlast the plan's notes, which a new plan replaces.
	loginNotes []string
	report     HostReport
}

func (r *Run) newTask(want mapfile.Host, goal Goal) *task {
	return &task{
		run: r,
		want: plan.Want{
			Host: want, Rekey: goal == Rekey, Destroy: goal == Destroy,
			Repair: r.opts.Repair, Force: r.opts.Force, Purge: r.opts.Purge, AllowDown: r.opts.AllowDownMasters,
			OlderThan: r.opts.OlderThan, Now: time.Now(),
		},
		report: HostReport{
			ID: want.ID, Host: want.Login.Host, Port: cmp.Or(want.Login.Port, 22), User: cmp.Or(want.Login.User, "root"),
			Masters: want.Masters, Steps: []Step{},
		},
	}
}

func (t *task) id() string { return t.want.Host.ID }

func (t *task) doing(what string) { t.tell(Event{ID: t.id(), Doing: what}) }

func (t *task) tell(event Event) {
	if t.run.opts.Progress != nil && !t.outsider {
		t.run.opts.Progress(event)
	}
}

// conclude ends the host's part of Plan or Execute.
func (t *task) conclude(ctx context.Context, result Result, err error, notes ...string) {
	switch {
	case err != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()):
		result, notes = Skipped, append(notes, "the run was interrupted")
	case err != nil:
		result, t.report.Error = Failed, fault.Report(err)
	}
	t.report.Result, t.report.Notes = result, slices.Concat(t.loginNotes, t.plan.Notes, notes)
	t.tell(Event{ID: t.id(), Result: result})
}

func (t *task) connect(ctx context.Context, wait time.Duration) error {
	if t.host != nil {
		return nil
	}
	t.doing("connecting")
	opened, err := t.run.world.dialHost(ctx, t.want.Host, wait)
	if err != nil {
		return err
	}
	t.host = opened
	_, t.report.Port, t.report.User = opened.Endpoint()
	t.loginNotes = append(t.loginNotes, opened.Notes()...)
	return nil
}

// idle keeps the connection for later if the run can afford to.
func (t *task) idle() {
	if t.host == nil || t.kept {
		return
	}
	select {
	case t.run.keptOpen <- struct{}{}:
		t.kept = true
	default:
		t.disconnect()
	}
}

// revisit goes back to an idle host, within the bounds on hosts at work and on connections.
func (t *task) revisit(ctx context.Context, visit func() error) error {
	if !acquire(ctx, t.run.slots) {
		return ctx.Err()
	}
	defer func() { <-t.run.slots }()
	defer t.idle()
	if err := t.connect(ctx, 0); err != nil {
		return err
	}
	return visit()
}

func (t *task) disconnect() {
	if t.host != nil {
		_ = t.host.Close() // Every change has been acknowledged already.
		t.host = nil
	}
	if t.kept {
		<-t.run.keptOpen
		t.kept = false
	}
}

// observe adds what masters and registry hold to a look at the host, which is nil
// for an absent one.
func (t *task) observe(ctx context.Context, state *model.HostFacts, fresh bool) (plan.Seen, error) {
	seen, want := plan.Seen{Host: state}, t.want.Host
	var key pki.PublicKey
	if state != nil {
		key = state.Key
		seen.Silent = state.Running() && state.PID == t.silentPID
		former := slices.DeleteFunc(plan.FormerMasters(want, *state), func(address string) bool { return !t.run.isNamed(address) })
		seen.Former = t.run.view(ctx, former, want.ID, key, fresh)
	}
	seen.Masters = t.run.view(ctx, want.Masters, want.ID, key, fresh)
	if t.want.SuppliedKey != "" {
		for _, m := range t.run.view(ctx, want.Masters, want.ID, t.want.SuppliedKey, false) {
			seen.SuppliedKeyUser = cmp.Or(seen.SuppliedKeyUser, m.SharedWith)
		}
	}
	if state != nil && !t.want.Destroy {
		seen.Install, seen.Uninstallable = packages.Plan(t.source(seen.Masters), state.Packages)
	}
	if t.run.store != nil {
		record, err := t.run.store.Get(ctx, want.ID)
		if err != nil {
			return seen, err
		}
		seen.Record = &record
	}
	return seen, ctx.Err()
}

func (t *task) source(masters []plan.Master) packages.Want {
	source := packages.Want{Install: t.want.Host.Install, Directory: t.run.packages}
	for _, m := range masters {
		if version := m.Info.Version; version != "" && (source.MasterVersion == "" || saltversion.Compare(version, source.MasterVersion) < 0) {
			source.MasterVersion = version
		}
	}
	return source
}

func reportSteps(steps []plan.Step) []Step {
	reported := make([]Step, len(steps))
	for i, step := range steps {
		reported[i] = Step{Action: string(step.Action), Summary: step.Summary}
		for _, key := range step.Keys {
			reported[i].Keys = append(reported[i].Keys, KeyChange(key))
		}
		for _, setting := range step.Settings {
			reported[i].Settings = append(reported[i].Settings, SettingChange(setting))
		}
	}
	return reported
}
