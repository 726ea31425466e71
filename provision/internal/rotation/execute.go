package rotation

import (
	"context"

	"saltstrap/provision/internal/plan/masterkey"
)

// phase is a stretch of a rotation that has one recovery.
type phase struct {
	do func(context.Context) error
	// recovery follows a failure. It is nil if there is nothing to do.
	recovery func(context.Context)
	// interruptible lets Ctrl-C end the run here, unless a master may serve the new key already.
	interruptible bool
}

// phases is the whole verb. From stagePair on, each master has a task that takes over if the run is lost.
func (r *Run) phases() []phase {
	return []phase{
		// If either fails, nothing has changed.
		{do: r.lockAndPlan, interruptible: true},
		{do: r.checkMasters, interruptible: true},

		// If one of these fails, or the run is lost, the new pair is deleted. No minion or master was restarted.
		{do: r.stagePair, recovery: r.callOff},
		{do: r.stageTrust, recovery: r.callOff, interruptible: true},
		{do: r.checkAgain, recovery: r.callOff, interruptible: true},

		// This restart decides. If the master does not come up with the new pair, the rotation is called off.
		// Once it serves the new key, its hosts switch by themselves, and there is no way back.
		{do: r.restartFirstMaster, recovery: r.callOff},

		// If the run is lost, the other masters follow the first by themselves.
		// One that does not come up with the new pair keeps the former, and the rotation stays open.
		{do: r.restartOtherMasters, recovery: r.leaveToTasks},
		{do: r.commitPair, recovery: r.leaveToTasks},

		// A host that fails keeps the rotation open. Its error is in its own outcome.
		{do: r.proveHosts},
		{do: r.deleteFormerPair},
	}
}

// Execute carries out the plan, or what is left of it once the masters are locked. The error is the masters'.
func (r *Run) Execute(interrupted context.Context) error {
	ctx := context.WithoutCancel(interrupted)
	r.Report.Steps, r.Report.Left = []masterkey.Line{}, r.confirmed.Lines()
	r.findChanging()
	for _, phase := range r.phases() {
		within := ctx
		if phase.interruptible && !r.plan.Begun {
			within = interrupted
		}
		err := phase.do(within)
		if within.Err() != nil && !r.plan.Begun {
			err = within.Err()
		}
		if err == nil {
			continue
		}
		if phase.recovery != nil {
			phase.recovery(ctx)
		}
		r.Report.InUse = r.keyInUse(ctx).Fingerprint()
		r.skipHosts(ctx)
		return err
	}
	r.Report.InUse = r.plan.To.Fingerprint()
	if r.Report.Resumed {
		// After a break-in, the operator must not take this for a fresh key.
		r.note("this key was made by an earlier run; once its rotation is finished, the same command makes another")
	}
	return nil
}
