package hostrun

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/op"
)

// pingUntilSure pings an id from each machine, long enough for silence to count.
func (x *execution) pingUntilSure(ctx context.Context, id string, masters []string) pool.Pings {
	effort := pool.Effort{Patience: 3 * time.Second, Silences: master.SilencesForProof}
	return x.run.Masters.Ping(ctx, id, slices.Collect(slices.Chunk(masters, 1)), effort)
}

func (x *execution) checkID(ctx context.Context, check op.CheckID) error {
	switch pings := x.pingUntilSure(ctx, x.ID(), check.Masters); {
	case len(pings.Answered) == 0:
		return pings.Err
	case check.Orphan:
		return fault.New(fault.MinionAnswers, "the id is in no map, but a minion answers master %s under it", pings.Answered[0]).
			WithHint("add it to the map or to saltstrap.unmanaged, or stop that minion; --force cuts it off")
	case !check.Tolerate:
		return idInUse(pings.Answered[0])
	}
	x.facts.Findings.IDAnswers, x.found = true, true
	return nil
}

func (x *execution) findClones(ctx context.Context, find op.FindClones) error {
	mark := rand.Text()
	if err := x.machine.Do(ctx, op.Mark{File: master.MarkFile, Text: mark}); err != nil {
		return err
	}
	answerers := x.run.Masters.WhoAnswers(x.interrupted, x.ID(), find.Masters, mark)
	if err := x.machine.Do(ctx, op.Mark{File: master.MarkFile}); err != nil {
		return err
	}
	if len(answerers.Shared) > 0 {
		return idInUse(answerers.Shared[0])
	}
	x.facts.Findings.AloneOn, x.found = answerers.Alone, true
	return nil
}

func idInUse(master string) error {
	return fault.New(fault.IDInUse, "another machine answers master %s under this id", master).
		WithHint("check the host's address; if that other machine is a clone or is retired, stop its minion first")
}
