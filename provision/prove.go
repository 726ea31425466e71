package provision

import (
	"context"
	"fmt"
	"time"

	"saltstrap/provision/internal/plan"
)

func (p *pipeline) prove(ctx context.Context) error {
	if err := p.awaitMinion(ctx, !p.plan.Has(plan.Start, plan.Restart)); err != nil {
		return err
	}
	p.finishOperation(ctx)
	return nil
}

// awaitMinion pings until every master has had its answer, or says why not.
func (p *pipeline) awaitMinion(ctx context.Context, mayRestart bool) error {
	timeout := p.run.opts.PingTimeout
	deadline, silent := time.Now().Add(timeout), p.plan.Witnesses
	for {
		var pingErr error
		if silent, pingErr = p.run.awaitAnswers(ctx, p.id(), silent, min(patienceBeforeRestart, time.Until(deadline))); len(silent) == 0 {
			return nil
		}
		diagnosis, err := p.host.Diagnose(ctx, p.plan.Endpoints)
		networkIsFine := pingErr == nil && len(diagnosis.Unresolved)+len(diagnosis.Closed) == 0
		switch {
		case err != nil:
			return err
		case mayRestart && (networkIsFine || !diagnosis.Running):
			restart := p.plan.Start
			restart.Restart = true
			p.notes = append(p.notes, "the minion stayed silent, so it was restarted")
			if err := p.start(ctx, restart); err != nil {
				return err
			}
			deadline, silent, mayRestart = time.Now().Add(timeout), p.plan.Witnesses, false
		case diagnosis.Running && pingErr != nil && !time.Now().Before(deadline):
			return pingErr
		case !diagnosis.Running || !time.Now().Before(deadline):
			return plan.Explain(diagnosis, silent, p.seen)
		case p.interrupted.Err() != nil && p.journal.Previous == nil:
			// With nothing to fall back to, waiting longer would change nothing on the host.
			return p.interrupted.Err()
		}
	}
}

// finishOperation brings the journal to rest. What remains needs no operation.
func (p *pipeline) finishOperation(ctx context.Context) {
	j := &p.journal
	if j.NewKey {
		j.Key, j.KeyDate = p.plan.Key.Fingerprint(), time.Now().UTC().Truncate(time.Second)
	}
	j.Operation, j.WasRunning, j.NewKey, j.OldKey, j.Previous = "", false, false, "", nil
	j.Masters, j.Behind = p.plan.Masters, p.plan.Behind
	j.HooksOwed = p.plan.Has(plan.Inline, plan.Sync, plan.StartAction)
	p.proved, p.unsaved = true, true
	if p.plan.Enrols {
		p.fire(ctx, "deploy_script", fmt.Sprintf("%s has been deployed at %s", p.id(), p.report.Host), nil)
	}
}
