package hostrun

import (
	"context"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/provision/internal/plan"
)

// patienceBeforeRestart covers the 10 s that a pending minion sleeps between sign-ins.
const patienceBeforeRestart = 15 * time.Second

// listen pings the minion for a while.
// If some group got none, it asks the host why. Every verb judges silence through here.
func (h *Host) listen(ctx context.Context, proof op.Prove, patience time.Duration) (pool.Pings, *plan.Silence, error) {
	effort := pool.Effort{Patience: min(patience, patienceBeforeRestart, h.run.PingTimeout)}
	if effort.Patience == patienceBeforeRestart {
		effort.Silences = master.SilencesForProof
	}
	pings := h.run.Masters.Ping(ctx, h.ID(), proof.Groups, effort)
	if len(pings.Silent) == 0 {
		return pings, nil, nil
	}
	silence := &plan.Silence{Groups: pings.Silent, PingErr: pings.Err}
	return pings, silence, h.visit(ctx, func() (err error) {
		silence.Diagnosis, err = h.machine.Diagnose(ctx, proof.Endpoints)
		return err
	})
}

// prove waits until every group has had its answer, or says why not. It gives up early when patient ends.
func (h *Host) prove(ctx, patient context.Context, proof op.Prove, facts plan.Facts) error {
	deadline, waiting := time.Now().Add(h.run.PingTimeout), proof
	for {
		_, silence, err := h.listen(ctx, waiting, time.Until(deadline))
		switch {
		case silence == nil || err != nil:
			return err
		case proof.Restart != nil && silence.RestartMayHelp():
			h.notes = append(h.notes, "the minion stayed silent, so it was restarted")
			if err := h.start(ctx, *proof.Restart, facts); err != nil {
				return err
			}
			proof.Restart = nil
			return h.prove(ctx, patient, proof, facts)
		case h.run.AwaitsSleepers && silence.MaySleep() > 0 && patient.Err() == nil:
			deadline = time.Now().Add(silence.MaySleep() + h.run.PingTimeout)
		case !silence.Running || !time.Now().Before(deadline) || fault.Is(silence.PingErr, fault.MasterUnresponsive):
			return silence.Cause(facts)
		case patient.Err() != nil:
			return patient.Err()
		}
		waiting.Groups = silence.Groups
	}
}

// status judges the host's health.
func (h *Host) status(ctx context.Context, facts plan.Facts) Outcome {
	health := plan.Assess(h.Want, facts)
	h.Doing("pinging")
	// Each machine gets one try, so that the report shows which of a failover pair is in use.
	first := h.run.Masters.Ping(ctx, h.ID(), slices.Collect(slices.Chunk(health.Pingable, 1)), pool.Effort{})
	later, silence, err := h.listen(ctx, health.StillToProve(first.Answered), patienceBeforeRestart)
	if silence != nil && err == nil {
		err = silence.Cause(facts)
	}
	if health.Problem != nil {
		err = health.Problem
	}
	status := health.Status(facts, append(first.Sent, later.Sent...), append(first.Answered, later.Answered...))
	return Outcome{Result: model.Unchanged, Err: err, Notes: health.Notes, Status: status}
}
