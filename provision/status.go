package provision

import (
	"context"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// assess fills in the host's status, and returns why it is unhealthy.
func (t *task) assess(ctx context.Context, seen plan.Seen) error {
	health := plan.Assess(t.want, seen)
	t.plan = plan.Plan{Notes: health.Notes, Endpoints: t.plan.Endpoints}
	t.doing("pinging")
	answered, err := t.run.pingEach(ctx, t.id(), health.Pingable, health.Witnesses)

	t.report.Status = &HostStatus{Version: seen.Host.Version, Service: serviceState(*seen.Host), Fingerprint: seen.Host.Key.Fingerprint()}
	for _, m := range seen.Masters {
		status := MasterStatus{Master: m.Name, Key: m.KeyState(seen.Host.Key), Denied: m.Entry.Denied != "", Ping: "not-sent"}
		if slices.Contains(answered, m.Name) {
			status.Ping = "answered"
		} else if slices.Contains(health.Pingable, m.Name) {
			status.Ping = "silent"
		}
		t.report.Status.Masters = append(t.report.Status.Masters, status)
	}

	silent := unheard(health.Witnesses, answered)
	switch {
	case health.Problem != nil || len(silent) == 0:
		return health.Problem
	case err != nil:
		return err
	}
	return t.revisit(ctx, func() error {
		diagnosis, err := t.host.Diagnose(ctx, t.plan.Endpoints)
		if err != nil {
			return err
		}
		return plan.Explain(diagnosis, silent, seen)
	})
}

// pingEach returns the machines that get an answer. Those that have to get one are
// given time; the rest of a failover pair gets a single try.
func (r *Run) pingEach(ctx context.Context, id string, names []string, witnesses [][]string) (answered []string, err error) {
	heard := inParallel(names, func(name string) bool {
		ok, _ := r.masters.get(name).Ping(ctx, id) // An error that lasts shows again below.
		return ok
	})
	for i, name := range names {
		if heard[i] {
			answered = append(answered, name)
		}
	}
	for _, outcome := range inParallel(unheard(witnesses, answered), func(group []string) witnessed {
		group = slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !slices.Contains(names, name) })
		return r.awaitGroup(ctx, id, group, effort{patience: min(patienceBeforeRestart, r.opts.PingTimeout)})
	}) {
		if outcome.by != "" {
			answered = append(answered, outcome.by)
		} else if outcome.err != nil {
			err = outcome.err
		}
	}
	return answered, err
}

// unheard returns the groups in which no machine got an answer.
func unheard(groups [][]string, answered []string) [][]string {
	return slices.DeleteFunc(slices.Clone(groups), func(group []string) bool {
		return slices.ContainsFunc(group, func(name string) bool { return slices.Contains(answered, name) })
	})
}

func serviceState(state model.HostFacts) string {
	switch {
	case state.Blocked:
		return "blocked"
	case state.Running():
		return "running"
	case state.Version == "":
		return "absent"
	}
	return "stopped"
}
