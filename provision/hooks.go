package provision

import (
	"cmp"
	"context"
	"fmt"

	"saltstrap/internal/fault"
	"saltstrap/provision/internal/plan"
)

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
		return fault.New(fault.HookFailed, "script %s succeeded, but installed no minion", script.Name).WithHint("make it install salt-minion, or remove the script setting")
	case !p.plan.Has(plan.NewKey) && state.Key != p.plan.Key:
		return fault.New(fault.HookFailed, "script %s replaced the minion's key", script.Name).WithHint("make it leave keys alone, then: saltstrap rekey %s", p.id())
	}
	return nil
}
