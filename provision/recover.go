package provision

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

// recover leaves a host as well as it can be after a step has failed: as it was
// before, if there is a way back, and otherwise ready for the next run to finish.
func (p *pipeline) recover(ctx context.Context, failed plan.Step) {
	if p.journal.Operation == "" || p.want.Destroy {
		_ = p.save(ctx) // Unsaved, the next run only proves the minion once more.
		return
	}
	if !p.canUndo(failed) {
		if p.plan.Has(plan.Stop) && !slices.Contains([]plan.Action{plan.Ping, plan.StageKey}, failed.Action) {
			p.notes = append(p.notes, "the minion stays stopped until a run finishes the work")
		}
		return
	}
	p.doing("going back")
	if err := p.undo(ctx); err != nil {
		p.notes = append(p.notes, "the host could not be put back as it was: "+err.Error())
	} else if p.journal.Previous != nil && p.disturbed {
		p.notes = append(p.notes, "the minion went back to its previous masters and configuration")
	}
}

func (p *pipeline) canUndo(failed plan.Step) bool {
	switch {
	case p.plan.Undo == nil || p.keysMoved:
		return false
	case p.journal.Operation != model.Configure && p.plan.Enrols:
		// Later steps may have installed a minion, which must stay blocked.
		return slices.Contains([]plan.Action{plan.StageKey, plan.Block, plan.Stop, plan.CheckID}, failed.Action)
	case failed.Action == plan.Ping:
		return p.journal.Previous != nil
	}
	return true
}

func (p *pipeline) undo(ctx context.Context) error {
	if previous := p.journal.Previous; previous != nil {
		if err := p.host.Configure(ctx, *previous); err != nil {
			return err
		}
	}
	if p.plan.Undo.Start {
		// The previous masters may be out of our reach, so a connection has to do for a ping.
		start := model.Start{Connections: 1, PublishPorts: append([]int{4505}, p.plan.Start.PublishPorts...)}
		start.Restart = p.disturbed || p.seen.Host.Journal.Operation != ""
		if up, err := p.host.Start(ctx, start); !up {
			return cmp.Or(err, errors.New("the minion exits with its previous configuration too"))
		}
	}
	if err := p.host.Unblock(ctx); err != nil {
		return err
	}
	return p.host.Record(ctx, p.plan.Undo.Journal)
}
