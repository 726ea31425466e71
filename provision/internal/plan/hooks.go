package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

// hook is a step of the user's that an enrolment runs once.
type hook struct {
	action, summary string
	// index and text name it in the journal. With the text, a corrected hook is not taken for done.
	index int
	text  string
	do    op.Op
}

func (h hook) name() string {
	return fmt.Sprintf("%s/%d/%.4x", h.action, h.index, sha256.Sum256([]byte(h.text)))
}

func (p *planner) hooksBeforeInstall() []Step {
	wanted, install := p.want.Host.Hooks, p.want.Host.Install
	var hooks []hook
	for i, file := range wanted.Files {
		summary := fmt.Sprintf("copy %s to %s", file.Local, file.Remote)
		hooks = append(hooks, hook{FileMap, summary, i, file.Remote, op.Upload{File: file, TmpDir: install.TmpDir}})
	}
	var steps []Step
	for _, h := range p.owed(append(hooks, commands(Preflight, "preflight_cmds", wanted.Preflight)...)) {
		steps = append(steps, p.hookStep(h.name(), newStep(h.action, h.summary, h.do)))
	}
	if p.scriptOwed() {
		run := op.RunScript{Script: *install.Script, Then: op.Block{Journal: p.journal.Clone(), Stop: true}, Keep: p.Kept}
		steps = append(steps, p.hookStep(Script, newStep(Script, "run the deploy script "+install.Script.Name, run)))
	}
	return steps
}

func (p *planner) owedAfterStart() []hook {
	wanted := p.want.Host.Hooks
	hooks := commands(Inline, "inline_script", wanted.Inline)
	if function := "saltutil.sync_" + wanted.Sync; wanted.Sync != "" {
		hooks = append(hooks, hook{Sync, "run " + function, 0, wanted.Sync, op.RunSalt{Name: "sync_after_install", Function: []string{function}}})
	}
	if call := wanted.StartAction; len(call) > 0 {
		run := op.RunSalt{Name: "start_action", Function: call}
		hooks = append(hooks, hook{StartAction, "run the start_action " + call[0], 0, fmt.Sprintf("%q", call), run})
	}
	return p.owed(hooks)
}

// runHooks ends an enrolment.
func (p *planner) runHooks() Phase {
	phase := Phase{Stage: Finish, Interruptible: true}
	hooks := p.owedAfterStart()
	for i, h := range hooks {
		p.journal.HooksOwed = i < len(hooks)-1
		phase.Steps = append(phase.Steps, p.hookStep(h.name(), newStep(h.action, h.summary, h.do)))
	}
	return phase
}

// commands leaves the commands out of the summaries, since they may hold secrets.
func commands(action, setting string, lines []string) []hook {
	var hooks []hook
	for i, line := range lines {
		name := fmt.Sprintf("%s line %d", setting, i+1)
		hooks = append(hooks, hook{action, "run " + name, i, line, op.RunCommand{Name: name, Line: model.Secret(line)}})
	}
	return hooks
}

// hookStep has the journal say that the step is done, so that no later run repeats it.
func (p *planner) hookStep(name string, step Step) Step {
	p.journal.HooksDone = append(p.journal.HooksDone, name)
	step.hook, step.After = name, []op.Op{write(p.journal)}
	return step
}

func (p *planner) owed(hooks []hook) []hook {
	return slices.DeleteFunc(hooks, func(h hook) bool { return !p.owes(h.name()) })
}

func (p *planner) owes(hook string) bool {
	return (p.enrols || p.who.journal.HooksOwed) && !slices.Contains(p.who.journal.HooksDone, hook)
}

func (p *planner) scriptOwed() bool { return p.want.Host.Install.Script != nil && p.owes(Script) }
