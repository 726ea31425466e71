package plan

import (
	"slices"

	"saltstrap/internal/op"
)

// Stage says what part a phase has in a verb.
type Stage string

// The stages, in their order.
const (
	// Prepare holds all that can fail without harm. The minion is not touched.
	Prepare Stage = "prepare"
	// Switch stops the minion, changes it and starts it.
	Switch Stage = "switch"
	// Prove shows that the changed minion works.
	Prove Stage = "prove"
	// Finish holds what the next run can take up, while the minion works.
	Finish Stage = "finish"
)

// Phase is a stretch of a verb that has one recovery.
type Phase struct {
	Stage Stage
	// Open and Close surround the steps. They hold journal entries, events and checks, which have no line in the plan.
	Open  []op.Op
	Steps []Step
	Close []op.Op
	// Recovery follows a failure of any op of the phase.
	Recovery Recovery
	// Interruptible lets Ctrl-C end the run here, with the recovery. In other phases it is safer to go on.
	Interruptible bool
}

// Empty reports whether the host needs nothing of the phase.
func (p Phase) Empty() bool { return len(p.Open)+len(p.Steps)+len(p.Close) == 0 }

// Ops lists all that the phase does, in order.
func (p Phase) Ops() []op.Op { return slices.Concat(p.Open, opsOf(p.Steps), p.Close) }

func opsOf(steps []Step) []op.Op {
	var ops []op.Op
	for _, step := range steps {
		ops = append(ops, step.Ops()...)
	}
	return ops
}

// Recovery makes the best of a phase that failed. With no Ops, the host stays as it is until the next run.
type Recovery struct {
	Ops []op.Op
	// Then follows Ops, when the minion is safe. It holds what must not be done before Ops might be repeated.
	Then []op.Op
	// InSwap is set from the revocation of an old key until the new one is registered.
	InSwap bool
	// RollsBack is set if the steps done so far are undone, so that all are left to do.
	RollsBack bool
	// Note tells the operator how that leaves the host, and IfItFails what becomes of the host otherwise.
	Note, IfItFails string
}

func stepsOf(phases []Phase) []Step {
	var steps []Step
	for _, phase := range phases {
		steps = append(steps, phase.Steps...)
	}
	return steps
}

// when returns the items if the condition holds, and otherwise none.
func when[T any](condition bool, items ...T) []T {
	if !condition {
		return nil
	}
	return items
}
