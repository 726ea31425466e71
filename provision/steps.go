package provision

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/minion"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// perform carries out the step at the given place in the plan.
func (p *pipeline) perform(ctx context.Context, index int, step plan.Step) error {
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

// keyMaker starts on the key at once if one is planned, since making it takes
// about as long as the install.
func (p *pipeline) keyMaker() func() (pki.Pair, error) {
	supplied, bits, run := p.supplied, p.want.Host.KeySize, p.run
	generate := sync.OnceValues(func() (pki.Pair, error) {
		if supplied.Public != "" {
			return supplied, nil
		}
		run.cores <- struct{}{}
		defer func() { <-run.cores }()
		return run.world.generateKey(bits)
	})
	if p.plan.Has(plan.NewKey) {
		go func() { _, _ = generate() }()
	}
	return generate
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
	outcome := make(chan error, 1)
	go func() { outcome <- p.host.Install(ctx) }()
	p.installed = sync.OnceValue(func() error {
		p.doing("wait for the install")
		err := <-outcome
		p.done[index] = err == nil
		return err
	})
	if p.plan.InstallAlongside {
		return nil
	}
	return p.installed()
}

func (p *pipeline) start(ctx context.Context, start minion.Start) error {
	if err := p.installed(); err != nil {
		return err
	}
	if p.plan.Has(plan.Install) {
		p.doing("start the minion")
	}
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
	if err := p.installed(); err != nil {
		return err
	}
	if err := p.host.Enable(ctx); err != nil {
		return err
	}
	if err := p.host.Unblock(ctx); err != nil {
		return err
	}
	p.finishOperation(ctx)
	return nil
}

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

func (p *pipeline) retire(ctx context.Context, shutdown bool) error {
	// The journal stays to mark a key that is left as revoked, and to tell a later --purge what we added.
	journal := &minion.Journal{ID: p.id(), Retired: true, RepositoryAdded: p.journal.RepositoryAdded}
	if p.plan.Has(plan.Purge) {
		if journal.RepositoryAdded = false; p.want.Host.RemoveConfigOnDestroy {
			journal = nil
		}
	}
	return p.host.Retire(ctx, journal, shutdown)
}

func (p *pipeline) runHook(ctx context.Context, step plan.Step) error {
	// The journal must show what is done before a hook that may take the host down.
	if err := p.save(ctx); err != nil {
		return err
	}
	if err := p.callHook(ctx, step); err != nil {
		return err
	}
	p.journal.HooksDone = append(p.journal.HooksDone, step.Hook)
	if p.proved && step.Hook == p.plan.Steps[len(p.plan.Steps)-1].Hook {
		p.journal.HooksOwed = false
	}
	return p.host.Record(ctx, p.journal)
}

func (p *pipeline) callHook(ctx context.Context, step plan.Step) error {
	hooks := p.want.Host.Hooks
	switch step.Action {
	case plan.FileMap:
		return p.host.Upload(ctx, hooks.Files[step.Index].Local, hooks.Files[step.Index].Remote, p.want.Host.Install.TmpDir)
	case plan.Preflight:
		return p.host.RunCommand(ctx, fmt.Sprintf("preflight_cmds line %d", step.Index+1), hooks.Preflight[step.Index])
	case plan.Inline:
		return p.host.RunCommand(ctx, fmt.Sprintf("inline_script line %d", step.Index+1), hooks.Inline[step.Index])
	case plan.Sync:
		return p.host.RunSalt(ctx, "sync_after_install", "saltutil.sync_"+hooks.Sync)
	case plan.StartAction:
		return p.host.RunSalt(ctx, "start_action", hooks.StartAction...)
	default:
		return p.runOwnScript(ctx)
	}
}

// runOwnScript runs the user's installer, then takes back what is ours.
func (p *pipeline) runOwnScript(ctx context.Context) error {
	script, env := p.want.Host.Install.Script, map[string]string{}
	for name, value := range script.Env {
		env[name] = string(value)
	}
	err := p.host.RunScript(ctx, "script "+script.Name, string(script.Text), script.Args, env)
	if blockErr := p.host.Block(ctx, p.journal, true); err != nil || blockErr != nil {
		return cmp.Or(err, blockErr)
	}
	state, err := p.host.Inspect(ctx)
	switch {
	case err != nil:
		return err
	case state.Version == "":
		return fault.New("hook-failed", "script %s succeeded, but installed no minion", script.Name).WithHint("make it install salt-minion, or remove the script setting")
	case !p.plan.Has(plan.NewKey) && state.Key != p.plan.Key:
		return fault.New("hook-failed", "script %s replaced the minion's key", script.Name).WithHint("make it leave keys alone, then: saltstrap rekey %s", p.id())
	}
	return nil
}
