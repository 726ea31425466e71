package hostrun

import (
	"context"
	"strings"
	"sync"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// Survey looks at the hosts and plans each, while their masters are being opened. It changes nothing.
func (s *Shared) Survey(ctx context.Context, hosts []*Host) {
	var wg sync.WaitGroup
	opening := map[string]bool{}
	s.keepsNone = s.keepsNone || len(hosts) >= hugeRun
	s.looking.Add(1)
	for _, h := range hosts {
		if reason := h.exempt(); reason != "" {
			h.skipExempt(ctx, reason)
			continue
		}
		for _, address := range h.Want.Host.Masters {
			if !opening[address] && !h.Want.Host.LoginOnly {
				opening[address] = true
				wg.Go(func() { s.Masters.View(ctx, []string{address}, "", "", false) })
			}
		}
		if err := s.Working.Acquire(ctx); err != nil {
			h.Skip(ctx, err)
			continue
		}
		h.working = true
		s.looking.Add(1)
		wg.Go(func() { h.survey(ctx) })
	}
	s.looking.Done()
	wg.Wait()
	refuseTwins(ctx, hosts)
}

func (h *Host) applies() bool { return !h.StatusOnly && h.Want.Verb() == "apply" }

func (h *Host) exempt() string {
	switch want := h.Want.Host; {
	case want.Hold != "":
		return "on hold: " + want.Hold
	case want.LoginOnly && !h.applies():
		return "deploy is false"
	}
	return ""
}

// skipExempt fails a host whose key the operator wants gone by name, since a skip would pass for success.
func (h *Host) skipExempt(ctx context.Context, reason string) {
	if !h.Want.Named || !h.Want.Rekey && !h.Want.Destroy {
		h.Skip(ctx, nil, reason)
		return
	}
	h.Skip(ctx, fault.New(fault.OnHold, "the host is left out of %s: %s", h.Want.Verb(), reason).
		WithHint("change that in the map and run again; or, to shut it out without logging in: saltstrap revoke %s", h.ID()))
}

func (h *Host) survey(ctx context.Context) {
	defer h.timePhase()()
	facts, p, err := h.look(ctx)
	h.idle() // Waiting for a ping takes no slot.
	h.run.gatherPings(facts)
	outcome := Outcome{Result: model.Unchanged}
	switch {
	case facts.Host != nil && h.StatusOnly:
		p, outcome = plan.Plan{}, h.status(ctx, facts)
		err = outcome.Err
	case err == nil && len(p.Steps()) == 0 && len(p.Proof.Groups) > 0:
		p, err = h.confirmHealthy(ctx, facts, p)
	case err == nil && len(p.Steps()) > 0:
		if check, ok := p.Steps()[0].Op.(op.CheckID); ok && check.Orphan {
			err = (&execution{Host: h}).checkID(ctx, check)
		}
	}
	if err == nil && h.run.Saving != nil {
		p, err = h.save(ctx, facts, p)
	}
	switch outcome.Err = err; {
	case err != nil:
		p = plan.Plan{}
		h.FailedBefore = h.FailedBefore || h.applies() && plan.WouldRetry(h.Want, facts)
	case p.Skip:
		outcome.Result = model.Skipped
	case len(p.Steps()) > 0:
		outcome.Result = model.Changed
	}
	if h.surveyed = p.Show(); outcome.Result != model.Changed && !h.ToAdopt() {
		h.Disconnect()
	}
	outcome.Steps, outcome.Notes = h.surveyed.Lines, append(outcome.Notes, p.Notes...)
	h.conclude(ctx, outcome)
}

// look connects, observes and plans.
func (h *Host) look(ctx context.Context) (facts plan.Facts, p plan.Plan, err error) {
	if want := h.Want.Host; !h.Absent {
		wakeable, wait := want.Wake.MAC != "" && h.applies() && h.Want.MayWake(), h.run.Wait
		if wakeable {
			wait = 0
		}
		switch refusal, err := h.connectUnlessBanned(ctx, wait); {
		case refusal != nil:
			return facts, p, refusal
		case err == nil && want.LoginOnly:
			return facts, plan.Plan{Notes: []string{"deploy is false, so only the login was checked"}}, nil
		case err == nil:
		case fault.Is(err, fault.Unreachable) && wakeable:
			return facts, plan.Waking(want), nil
		case fault.Is(err, fault.Unreachable) && h.Want.Destroy && ctx.Err() == nil:
			h.Absent, h.notes = true, []string{"the host was not cleaned: " + err.Error()}
		case h.Want.Destroy:
			cause := fault.From(err)
			return facts, p, cause.WithHint(
				"%s; or revoke its keys alone: saltstrap destroy --id %s --master %s",
				cause.Hint,
				want.ID,
				strings.Join(want.Masters, " --master "),
			)
		default:
			return facts, p, err
		}
	}
	h.Doing("inspecting")
	// Host and masters are read at different moments, and another run may be at work
	// in between. A true conflict is still there on a later look.
	for attempt := 1; ; attempt++ {
		if facts, p, err = h.plan(ctx, attempt > 1); attempt == 3 || !fault.Is(err, fault.ReinstalledHost, fault.KeyMismatch, fault.Revoked) {
			return facts, p, err
		}
	}
}

func (h *Host) plan(ctx context.Context, fresh bool) (facts plan.Facts, p plan.Plan, err error) {
	if facts, err = h.observe(ctx, h.inspect, fresh); err == nil {
		p, err = plan.For(h.Want, facts)
	}
	return facts, p, err
}

// confirmHealthy pings a host that looks converged, and plans a restart if that may help.
func (h *Host) confirmHealthy(ctx context.Context, facts plan.Facts, p plan.Plan) (plan.Plan, error) {
	h.Doing("pinging")
	_, silence, err := h.listen(ctx, p.Proof, patienceBeforeRestart)
	if silence == nil || err != nil {
		return p, err
	}
	if !silence.RestartMayHelp() {
		return p, silence.Cause(facts)
	}
	h.silentPID = facts.Host.PID
	if err = h.visit(ctx, func() error { facts, p, err = h.plan(ctx, true); return err }); err != nil || len(p.Steps()) > 0 {
		return p, err
	}
	// The process is a new one: another run has restarted it meanwhile.
	return p, h.prove(ctx, ctx, p.Proof, facts)
}

// refuseTwins fails hosts that would register a key that another host of the run has too.
func refuseTwins(ctx context.Context, hosts []*Host) {
	holders := map[pki.PublicKey][]*Host{}
	for _, h := range hosts {
		if key := h.surveyed.Kept; key != "" {
			holders[key] = append(holders[key], h)
		}
	}
	for _, twins := range holders {
		for i, h := range twins {
			twin := twins[(i+1)%len(twins)]
			if err := h.surveyed.RefuseTwin(h.ID(), twin.ID()); err != nil && twin != h {
				h.surveyed = plan.Shown{}
				h.Skip(ctx, err)
			}
		}
	}
}
