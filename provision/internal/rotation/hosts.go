package rotation

import (
	"context"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/rollout"
)

// restartTime outlasts a master's restart, with its going back.
const restartTime = 15 * time.Minute

// changingHost is a host that the run visits before the masters' restarts and after them.
type changingHost struct {
	*hostrun.Host
	// shown is what the operator confirmed, and staged is how the first visit ended.
	shown, staged hostrun.Outcome
	// ended is set once the host has its final outcome.
	ended bool
}

func (r *Run) findChanging() {
	for _, h := range r.enrolled {
		if h.Result == model.Changed {
			r.changing = append(r.changing, &changingHost{Host: h, shown: h.Outcome})
		}
	}
}

// stagingTime is how long the run may take to give all hosts the new key.
func (r *Run) stagingTime() time.Duration {
	return 15*time.Minute + time.Duration(len(r.changing)/cap(r.Shared.Working))*time.Minute
}

// visit takes the hosts through one part of their plan, all in one wave.
func (r *Run) visit(ctx context.Context, part plan.TrustPart, changing []*changingHost) {
	trust := &plan.Trust{Rotation: r.plan.Rotation, Part: part, Patience: r.stagingTime() + time.Duration(len(r.masters)+1)*restartTime}
	var hosts []*hostrun.Host
	for _, h := range changing {
		h.Want.Trust, h.Revisited = trust, part != plan.AfterRestarts
		hosts = append(hosts, h.Host)
	}
	order := rollout.Rollout{Shared: r.Shared, Waves: [][]*hostrun.Host{hosts}}
	order.Run(ctx, hosts)
}

func (r *Run) stageTrust(ctx context.Context) error {
	if len(r.plan.Restarts) == 0 {
		return nil
	}
	r.stagingBegan = time.Now()
	r.visit(ctx, plan.BeforeRestarts, r.changing)
	for _, h := range r.changing {
		h.staged = h.Outcome
	}
	return nil
}

// unstageTrust also visits a host whose staging failed, since that may have got through.
func (r *Run) unstageTrust(ctx context.Context) {
	r.visit(ctx, plan.CalledOff, slices.DeleteFunc(slices.Clone(r.changing), func(h *changingHost) bool {
		return h.staged.Result != model.Changed && h.staged.Result != model.Failed
	}))
}

// proveHosts wants an answer from each host, and switches one that has not yet switched by itself.
func (r *Run) proveHosts(ctx context.Context) error {
	r.visit(ctx, plan.AfterRestarts, r.changing)
	for _, h := range r.changing {
		h.ended = true
		h.Notes = joinNotes(h.staged.Notes, h.Notes)
		if len(h.staged.Steps) == 0 {
			continue
		}
		if trouble(h.Host) != "" {
			h.Steps = slices.Concat(h.staged.Steps, h.Steps)
			continue
		}
		// The steps are done, whether by the host or by the run. Only the staging knew the new key.
		h.Result, h.Steps = model.Changed, slices.Clone(h.shown.Steps)
		for i, step := range h.Steps {
			if step.Action == plan.Configure {
				h.Steps[i].Settings = h.staged.Steps[0].Settings
			}
		}
	}
	r.Report.Stranded = r.stranded()
	return nil
}

// skipHosts ends the hosts of a run that the masters have ended.
func (r *Run) skipHosts(ctx context.Context) {
	for _, h := range r.changing {
		if h.ended {
			continue
		}
		h.Revisited = false
		switch {
		case h.staged.Err != nil:
			h.Skip(ctx, h.staged.Err)
		case h.staged.Result == model.Changed && r.Report.To != "":
			h.Skip(ctx, nil, "not checked: it switches by itself once one of its masters serves the new key")
		default:
			h.Skip(ctx, nil, "not started: the masters do not all have the new key")
		}
		h.Left = h.shown.Steps
	}
}

// joinNotes drops repeats, and the wait for the host's own switch, which is the usual case.
func joinNotes(first, second []string) []string {
	var kept []string
	for _, note := range slices.Concat(first, second) {
		if !slices.Contains(kept, note) && !strings.HasSuffix(note, model.TrustTask) {
			kept = append(kept, note)
		}
	}
	return kept
}
