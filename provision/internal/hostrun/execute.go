package hostrun

import (
	"context"
	"errors"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// Execute carries out the surveyed plan, or what is left of it once the host is locked.
// The caller holds a slot. When interrupted ends, the host stops at the next safe point.
func (h *Host) Execute(interrupted context.Context) {
	defer h.timePhase()()
	h.working = true
	defer h.Disconnect()
	x := &execution{Host: h, interrupted: interrupted}
	p, err := x.lockAndPlan()
	lines, notes := p.Lines(), p.Notes
	if err == nil {
		err = x.carryOut(context.WithoutCancel(interrupted), p)
	} else if x.woken == nil {
		lines, notes = h.surveyed.Lines, h.surveyed.Notes
	}
	if h.machine != nil {
		h.notes = append(h.notes, h.machine.JobNotes()...)
	}
	outcome := Outcome{Result: model.Unchanged, Steps: x.woken, Err: err, Notes: notes}
	for i, line := range lines {
		if slices.Contains(x.done, i) {
			outcome.Steps = append(outcome.Steps, line)
		} else {
			outcome.Left = append(outcome.Left, line)
		}
	}
	if p.Skip {
		outcome.Result = model.Skipped
	} else if len(outcome.Steps) > 0 {
		outcome.Result = model.Changed
	}
	h.surveyed = plan.Shown{} // It is used up, and a big run needs the memory.
	h.conclude(interrupted, outcome)
}

// execution is what Execute learns as it goes.
type execution struct {
	*Host
	// interrupted ends on Ctrl-C or TERM. Ops run under a context that does not.
	interrupted context.Context
	facts       plan.Facts

	// woken holds the wake step once it is done, and done the places of the plan's own.
	woken []plan.Line
	done  []int
	// alongside waits for the step that runs in the background, if there is one.
	alongside func() error
	// idAnswered is set when a CheckID got an answer, and partial when an op left work for a later run.
	idAnswered, partial bool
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
	newKey := x.keyMaker(ctx)
	var err error
	if x.facts, err = x.observe(ctx, x.lock, true); err != nil {
		return plan.Plan{}, err
	}
	p, err := plan.Within(x.surveyed, x.Want, x.facts)
	if p.NeedsKey && x.facts.NewKey.Public == "" {
		x.Doing("generate a key")
		if x.facts.NewKey, err = newKey(); err == nil {
			p, err = plan.Within(x.surveyed, x.Want, x.facts)
		}
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return plan.Plan{}, err
	}
	return p, nil
}

// carryOut does each step, and after a failure that step's undo.
func (x *execution) carryOut(ctx context.Context, p plan.Plan) error {
	if len(p.Steps) == 0 {
		// Somebody else did the work, but success still takes an answer.
		return x.prove(ctx, x.interrupted, p.Proof, x.facts)
	}
	for i, step := range p.Steps {
		if step.Waits {
			if err := x.join(); err != nil {
				x.undo(ctx, step.Undo)
				return err
			}
		}
		if err := x.do(ctx, step.Before...); err != nil {
			return errors.Join(err, x.join())
		}
		if err := x.take(ctx, i, step); err != nil {
			_ = x.join() // Nothing may run on once the lock is gone.
			x.undo(ctx, step.Undo)
			return err
		}
		if err := x.do(ctx, step.After...); err != nil {
			return errors.Join(err, x.join())
		}
		if stop := step.IfInterrupted; stop != nil && x.interrupted.Err() != nil {
			x.undo(ctx, *stop)
			return x.interrupted.Err()
		}
	}
	if err := x.join(); err != nil || x.partial {
		return err
	}
	return x.do(ctx, p.Closing...)
}

// take does the op of the step at the given place, or starts it in the background.
func (x *execution) take(ctx context.Context, place int, step plan.Step) error {
	x.Doing(step.Summary)
	finish := func(err error) error {
		if err == nil {
			x.done = append(x.done, place)
		}
		return err
	}
	if !step.Alongside {
		return finish(x.do(ctx, step.Op))
	}
	outcome := make(chan error, 1)
	go func() { outcome <- x.do(ctx, step.Op) }()
	x.alongside = func() error { x.Doing("wait for the " + step.Action); return finish(<-outcome) }
	return nil
}

func (x *execution) join() error {
	wait := x.alongside
	if x.alongside = nil; wait == nil {
		return nil
	}
	return wait()
}

func (x *execution) undo(ctx context.Context, undo plan.Undo) {
	if len(undo.Ops) > 0 {
		x.Doing("going back")
	}
	if err := x.do(ctx, undo.Ops...); err != nil {
		x.notes = append(x.notes, "the host could not be put back as it was: "+err.Error())
	} else if undo.Note != "" {
		x.notes = append(x.notes, undo.Note)
	}
}
