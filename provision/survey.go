package provision

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"saltstrap/bootstrap"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/plan"
)

// Plan looks at the hosts and their masters, changes nothing, and reports what
// Execute would do. An error concerns the whole run; a host's own is in the report.
func (r *Run) Plan(ctx context.Context, goal Goal, hosts []mapfile.Host) (Report, error) {
	tasks := make([]*task, len(hosts))
	for i, want := range hosts {
		tasks[i] = r.newTask(want, goal)
	}
	return r.planTasks(ctx, goal, tasks)
}

// PlanRetire plans a Destroy of ids that are in no map, on the masters alone.
func (r *Run) PlanRetire(ctx context.Context, ids, masters []string) (Report, error) {
	var tasks []*task
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		t := r.newTask(mapfile.Host{ID: id, Masters: masters}, Destroy)
		t.absent, t.report.Port, t.report.User = true, 0, ""
		tasks = append(tasks, t)
	}
	return r.planTasks(ctx, Destroy, tasks)
}

func (r *Run) planTasks(ctx context.Context, goal Goal, tasks []*task) (Report, error) {
	if err := r.prepare(ctx, goal); err != nil {
		return Report{}, err
	}
	slices.SortFunc(tasks, func(a, b *task) int { return strings.Compare(a.id(), b.id()) })
	r.goal, r.tasks = goal, tasks
	r.survey(ctx, goal, tasks)
	if goal == Apply {
		refuseTwins(ctx, tasks)
	}
	return r.report(nil), nil
}

func (r *Run) prepare(ctx context.Context, goal Goal) error {
	if r.opts.Packages != "" && goal != Destroy {
		var err error
		if r.packages, err = bootstrap.OpenDirectory(r.opts.Packages); err != nil {
			return err
		}
	}
	store, err := r.registry(ctx)
	if store == nil || goal == Status {
		return err
	}
	return store.CheckWrite(ctx)
}

// survey looks at all hosts, while their masters are being opened.
func (r *Run) survey(ctx context.Context, goal Goal, tasks []*task) {
	var wg sync.WaitGroup
	opening := map[string]bool{}
	for _, t := range tasks {
		if reason := t.exempt(goal); reason != "" {
			t.conclude(ctx, Skipped, nil, reason)
			continue
		}
		for _, address := range t.want.Host.Masters {
			if !opening[address] && !t.want.Host.LoginOnly {
				opening[address] = true
				wg.Go(func() { r.view(ctx, []string{address}, "", "", false) })
			}
		}
		if !acquire(ctx, r.slots) {
			t.conclude(ctx, Skipped, ctx.Err())
			continue
		}
		wg.Go(func() { t.survey(ctx, goal) })
	}
	wg.Wait()
}

func (t *task) exempt(goal Goal) string {
	switch want := t.want.Host; {
	case want.Hold != "":
		return "on hold: " + want.Hold
	case want.LoginOnly && goal != Apply:
		return "deploy is false"
	}
	return ""
}

// survey plans one host. It holds a slot, which it frees before waiting for a ping.
func (t *task) survey(ctx context.Context, goal Goal) {
	seen, err := t.look(ctx, goal)
	t.idle()
	<-t.run.slots
	switch {
	case seen.Host != nil && goal == Status:
		err = t.assess(ctx, seen)
	case err == nil && len(t.plan.Steps) == 0 && len(t.plan.Witnesses) > 0:
		err = t.confirmHealthy(ctx, seen)
	}

	result := Unchanged
	switch {
	case err != nil:
		t.plan = plan.Plan{}
	case t.plan.Skip:
		result = Skipped
	case len(t.plan.Steps) > 0:
		result, t.report.Steps = Changed, reportSteps(t.plan.Steps)
	}
	if result != Changed {
		t.disconnect()
	}
	t.conclude(ctx, result, err)
}

// look connects, observes and plans.
func (t *task) look(ctx context.Context, goal Goal) (plan.Seen, error) {
	want := t.want.Host
	if err := t.readSuppliedKey(); err != nil {
		return plan.Seen{}, err
	}
	if !t.absent {
		wakeable := want.Wake.MAC != "" && goal == Apply
		wait := t.run.opts.Wait
		if wakeable {
			wait = 0
		}
		switch err := t.connect(ctx, wait); {
		case err == nil && want.LoginOnly:
			t.plan.Notes = []string{"deploy is false, so only the login was checked"}
			return plan.Seen{}, nil
		case err == nil:
		case fault.Is(err, fault.Unreachable) && wakeable:
			t.plan.Steps = []plan.Step{{Action: plan.Wake, Summary: "wake the host, then carry out what it turns out to need"}}
			return plan.Seen{}, nil
		case fault.Is(err, fault.Unreachable) && goal == Destroy && ctx.Err() == nil:
			t.absent, t.loginNotes = true, []string{"the host was not cleaned: " + err.Error()}
		case goal == Destroy:
			cause := fault.From(err)
			return plan.Seen{}, cause.WithHint("%s; or revoke its keys alone: saltstrap destroy --id %s --master %s", cause.Hint, want.ID, strings.Join(want.Masters, " --master "))
		default:
			return plan.Seen{}, err
		}
	}
	t.doing("inspecting")
	seen, err := t.planOnce(ctx, false)
	// Host and masters were read at different moments, and another run may have
	// been at work in between. A true conflict is still there on a second look.
	for range 2 {
		if fault.Is(err, fault.ReinstalledHost, fault.KeyMismatch, fault.Revoked) {
			seen, err = t.planOnce(ctx, true)
		}
	}
	return seen, err
}

func (t *task) planOnce(ctx context.Context, fresh bool) (seen plan.Seen, err error) {
	if !t.absent {
		state, err := t.host.Inspect(ctx)
		if err != nil {
			return seen, err
		}
		seen.Host = &state
	}
	if seen, err = t.observe(ctx, seen.Host, fresh); err != nil {
		return plan.Seen{}, err
	}
	t.plan, err = plan.For(t.want, seen)
	return seen, err
}

func (t *task) readSuppliedKey() error {
	if t.want.Host.PrivateKey == "" {
		return nil
	}
	var err error
	t.supplied, err = pki.ParsePair([]byte(t.want.Host.PrivateKey))
	t.want.SuppliedKey = t.supplied.Public
	return err
}

// confirmHealthy pings a host that looks converged, and plans a restart if that may help.
func (t *task) confirmHealthy(ctx context.Context, seen plan.Seen) error {
	t.doing("pinging")
	silent, err := t.run.awaitAnswers(ctx, t.id(), t.plan.Witnesses, min(patienceBeforeRestart, t.run.opts.PingTimeout))
	if len(silent) == 0 || err != nil {
		return err
	}
	var diagnosis model.Diagnosis
	err = t.revisit(ctx, func() (err error) {
		if diagnosis, err = t.host.Diagnose(ctx, t.plan.Endpoints); err != nil {
			return err
		}
		// A restart mends no network, and would cost the minion the masters that it does answer.
		if len(diagnosis.Unresolved)+len(diagnosis.Closed) > 0 {
			return plan.Explain(diagnosis, silent, seen)
		}
		t.silentPID = seen.Host.PID
		_, err = t.planOnce(ctx, true)
		return err
	})
	if err == nil && len(t.plan.Steps) == 0 {
		// The process is a new one: another run has restarted it meanwhile.
		if silent, err = t.run.awaitAnswers(ctx, t.id(), t.plan.Witnesses, t.run.opts.PingTimeout); len(silent) > 0 {
			return errors.Join(err, plan.Explain(diagnosis, silent, seen))
		}
	}
	return err
}

// refuseTwins fails hosts that would register a key that another host of the run has too.
func refuseTwins(ctx context.Context, tasks []*task) {
	holders := map[pki.PublicKey][]string{}
	for _, t := range tasks {
		holders[t.plan.Key] = append(holders[t.plan.Key], t.id())
	}
	for _, t := range tasks {
		if ids := holders[t.plan.Key]; t.plan.Key != "" && len(ids) > 1 && t.plan.Has(plan.Register) {
			twin := ids[0]
			if twin == t.id() {
				twin = ids[1]
			}
			t.plan, t.report.Steps = plan.Plan{}, []Step{}
			t.disconnect()
			t.conclude(ctx, Failed, plan.Cloned(t.id(), twin))
		}
	}
}

// report gathers the hosts' reports, and the masters' with any errors of theirs.
func (r *Run) report(masterErrors map[string]error) Report {
	report := Report{Hosts: make([]HostReport, len(r.tasks))}
	for i, t := range r.tasks {
		report.Hosts[i] = t.report
	}
	for _, m := range r.masters.opened() {
		entry := MasterReport{Master: m.name, Error: fault.Report(masterErrors[m.name]), Notes: m.notes}
		if r.opts.AllowDownMasters && fault.Is(m.err, fault.MasterUnreachable) {
			entry.Notes = append(entry.Notes, "it is down, and behind on any change made by this run")
		}
		if entry.Error != nil || len(entry.Notes) > 0 {
			report.Masters = append(report.Masters, entry)
		}
	}
	return report
}
