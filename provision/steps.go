package provision

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// perform carries out the step at the given place in the plan.
func (p *pipeline) perform(ctx context.Context, index int, step plan.Step) error {
	if slices.Contains([]plan.Action{plan.Start, plan.Restart, plan.Unblock}, step.Action) {
		if err := p.installed(); err != nil {
			return err
		}
	}
	p.doing(step.Summary)
	switch step.Action {
	case plan.StageKey:
		return p.withNewKey(ctx, p.host.StageKey)
	case plan.Block, plan.Stop:
		// A minion may have started since we looked, so even a plain block stops it before a key moves.
		return p.host.Block(ctx, p.journal, step.Action == plan.Stop || !p.seen.Host.Running())
	case plan.CheckID:
		return p.checkID(ctx, step)
	case plan.Install:
		return p.install(ctx, index)
	case plan.Revoke:
		return p.revoke(ctx, step)
	case plan.NewKey:
		p.keysMoved = true
		return p.withNewKey(ctx, p.host.StoreKey)
	case plan.MendPublicKey:
		return p.host.MendPublicKey(ctx, p.plan.Key)
	case plan.Record, plan.Register, plan.Clear:
		return p.register(ctx, step)
	case plan.Configure:
		return p.host.Configure(ctx, p.plan.Setup)
	case plan.Start, plan.Restart:
		return p.start(ctx, p.plan.Start)
	case plan.Enable:
		return p.host.Enable(ctx)
	case plan.Unblock:
		return p.leaveStopped(ctx)
	case plan.Ping:
		return p.prove(ctx)
	case plan.Leave:
		return p.leave(ctx, step)
	case plan.FileMap, plan.Preflight, plan.Script, plan.Inline, plan.Sync, plan.StartAction:
		return p.runHook(ctx, step)
	case plan.Disable:
		return p.host.Disable(ctx)
	case plan.Clean:
		return p.host.Clean(ctx)
	case plan.Purge:
		return p.host.Purge(ctx, p.journal.RepositoryAdded)
	case plan.Retire, plan.Shutdown:
		return p.retire(ctx, step.Action == plan.Shutdown)
	default:
		return fmt.Errorf("the step %q has no place here", step.Action)
	}
}

func (p *pipeline) withNewKey(ctx context.Context, put func(context.Context, pki.Pair) error) error {
	pair, err := p.newKey()
	if err != nil {
		return err
	}
	p.plan.Key = pair.Public
	return put(ctx, pair)
}

func (p *pipeline) install(ctx context.Context, index int) error {
	p.disturbed = true
	if !p.plan.InstallAlongside {
		err := p.host.Install(ctx, p.seen.Install)
		p.done[index] = err == nil
		return err
	}
	outcome := make(chan error, 1)
	go func() { outcome <- p.host.Install(ctx, p.seen.Install) }()
	p.installed = sync.OnceValue(func() error {
		p.doing("wait for the install")
		err := <-outcome
		p.done[index] = err == nil
		return err
	})
	return nil
}

func (p *pipeline) start(ctx context.Context, start model.Start) error {
	p.disturbed = true
	up, err := p.host.Start(ctx, start)
	if up || err != nil {
		return err
	}
	diagnosis, err := p.host.Diagnose(ctx, nil)
	if err != nil {
		return err
	}
	diagnosis.Running = false
	return plan.Explain(diagnosis, nil, p.seen)
}

func (p *pipeline) leaveStopped(ctx context.Context) error {
	if err := p.host.Enable(ctx); err != nil {
		return err
	}
	if err := p.host.Unblock(ctx); err != nil {
		return err
	}
	p.finishOperation(ctx)
	return nil
}

func (p *pipeline) retire(ctx context.Context, shutdown bool) error {
	// The journal stays to mark a key that is left as revoked, and to tell a later --purge what we added.
	journal := &model.Journal{ID: p.id(), Retired: true, RepositoryAdded: p.journal.RepositoryAdded}
	if p.plan.Has(plan.Purge) {
		if journal.RepositoryAdded = false; p.want.Host.RemoveConfigOnDestroy {
			journal = nil
		}
	}
	return p.host.Retire(ctx, journal, shutdown)
}
