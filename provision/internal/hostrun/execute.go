package hostrun

import (
	"context"
	"errors"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// Execute carries out the surveyed plan, or what is left of it once the host is locked.
// The caller holds a slot. When interrupted ends, the host stops at the next safe point.
func (h *Host) Execute(interrupted context.Context) {
	defer h.timePhase()()
	h.working = true
	defer h.Disconnect()
	x := &execution{Host: h, interrupted: interrupted, done: map[place]bool{}}
	var err error
	if x.plan, err = x.lockAndPlan(); err == nil {
		err = x.carryOut(context.WithoutCancel(interrupted))
	} else if x.woken == nil {
		h.Skip(interrupted, err)
		return
	}
	if h.machine != nil {
		h.notes = append(h.notes, h.machine.JobNotes()...)
	}
	h.surveyed = plan.Shown{} // It is used up, and a big run needs the memory.
	h.conclude(interrupted, x.outcome(err))
}

// execution is what Execute learns as it goes.
type execution struct {
	*Host
	// interrupted ends on Ctrl-C or TERM. Ops run under a context that does not.
	interrupted context.Context
	facts       plan.Facts
	plan        plan.Plan
	// found is set when an op has added to the facts' findings since the plan was made.
	found bool

	// woken holds the wake step once it is done, and done the plan's own.
	woken []plan.Line
	done  map[place]bool
	// alongside waits for the step that runs in the background, if there is one.
	alongside func() error
	// disrupted is as in Outcome. rolledBack is set when the steps that were done are undone again.
	disrupted, rolledBack bool
}

// place is a step's place in the plan.
type place struct{ phase, step int }

func (x *execution) outcome(err error) Outcome {
	outcome := Outcome{Result: model.Unchanged, Steps: x.woken, Err: err, Notes: x.plan.Notes, Disrupted: x.disrupted}
	for i, phase := range x.plan.Phases {
		for j, step := range phase.Steps {
			done := x.done[place{i, j}]
			if done {
				outcome.Steps = append(outcome.Steps, step.Line)
			}
			if !done || x.rolledBack {
				outcome.Left = append(outcome.Left, step.Line)
			}
		}
	}
	if x.plan.Skip {
		outcome.Result = model.Skipped
	} else if len(outcome.Steps) > 0 {
		outcome.Result = model.Changed
	}
	return outcome
}

// lockAndPlan observes again under the lock, since the confirmed plan may be old.
func (x *execution) lockAndPlan() (plan.Plan, error) {
	ctx := x.interrupted
	if wake := x.surveyed.Wake; wake != nil {
		if err := x.wake(ctx, *wake); err != nil {
			return plan.Plan{}, err
		}
		if x.woken = x.surveyed.Lines; x.Want.Host.LoginOnly {
			return plan.Plan{}, nil
		}
	}
	var err error
	if x.facts, err = x.observe(ctx, x.lock, true); err != nil {
		return plan.Plan{}, err
	}
	p, err := plan.Within(x.surveyed, x.Want, x.facts)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return plan.Plan{}, err
	}
	return p, nil
}

// carryOut does each phase, and after a failure that phase's recovery.
func (x *execution) carryOut(ctx context.Context) error {
	if len(x.plan.Steps()) == 0 {
		// Somebody else did the work, but success still takes an answer.
		return x.prove(ctx, x.interrupted, x.plan.Proof, x.facts)
	}
	for i := range len(x.plan.Phases) {
		phase := x.plan.Phases[i]
		if phase.Empty() {
			continue
		}
		err := x.doPhase(ctx, i, phase)
		if err == nil && x.found {
			err = x.replan()
		}
		if err != nil {
			_ = x.join() // Nothing may run on once the lock is gone.
			x.recover(ctx, phase, err)
			x.noteUnverified(ctx, err)
			return err
		}
	}
	return x.join()
}

func (x *execution) doPhase(ctx context.Context, index int, phase plan.Phase) error {
	interruption := func() error {
		if phase.Interruptible {
			return x.interrupted.Err()
		}
		return nil
	}
	if err := x.do(ctx, phase.Open...); err != nil {
		return err
	}
	for i, step := range phase.Steps {
		if err := interruption(); err != nil {
			return err
		}
		if err := x.take(ctx, place{index, i}, step); err != nil {
			return err
		}
	}
	// A host that has got to its end has succeeded, interrupted or not.
	if err := x.do(ctx, phase.Close...); err != nil || phase.Stage == plan.Finish {
		return err
	}
	return interruption()
}

// replan lets the planner decide what follows from a finding.
func (x *execution) replan() error {
	p, err := plan.Within(x.surveyed, x.Want, x.facts)
	if err == nil {
		x.plan, x.found = p, false
	}
	return err
}

// take does a step, or starts it in the background.
func (x *execution) take(ctx context.Context, at place, step plan.Step) error {
	if step.Waits {
		if err := x.join(); err != nil {
			return err
		}
	}
	x.Doing(step.Summary)
	finish := func(err error) error {
		x.done[at] = err == nil
		return err
	}
	if !step.Alongside {
		return finish(x.do(ctx, step.Ops()...))
	}
	outcome := make(chan error, 1)
	go func() { outcome <- x.do(ctx, step.Ops()...) }()
	x.alongside = func() error {
		x.Doing("wait for the " + step.Action)
		return finish(<-outcome)
	}
	return nil
}

func (x *execution) join() error {
	wait := x.alongside
	if x.alongside = nil; wait == nil {
		return nil
	}
	return wait()
}

func (x *execution) recover(ctx context.Context, phase plan.Phase, cause error) {
	touched := phase.Stage == plan.Switch || phase.Stage == plan.Prove
	x.disrupted = x.plan.InService && touched && !errors.Is(cause, context.Canceled)
	recovery := phase.Recovery
	if len(recovery.Ops) > 0 {
		x.Doing("going back")
	}
	if err := x.do(ctx, recovery.Ops...); err != nil {
		x.notes = append(x.notes, "the run could not put the host back: "+err.Error())
		if recovery.IfItFails != "" {
			x.notes = append(x.notes, recovery.IfItFails)
		}
		return
	}
	x.rolledBack = recovery.RollsBack
	if err := x.do(ctx, recovery.Then...); err != nil {
		x.notes = append(x.notes, "the host was put back, but then: "+err.Error())
	} else if recovery.Note != "" {
		x.notes = append(x.notes, recovery.Note)
	}
}
