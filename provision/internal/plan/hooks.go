package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

func (a *applying) addHooksBeforeInstall() {
	hooks := a.want.Host.Hooks
	for i, file := range hooks.Files {
		a.addHook(FileMap, i, fmt.Sprintf("copy %s to %s", file.Local, file.Remote), file.Remote)
	}
	// Summaries leave the commands out, since they may hold secrets.
	for i, command := range hooks.Preflight {
		a.addHook(Preflight, i, fmt.Sprintf("run preflight_cmds line %d", i+1), command)
	}
	if a.scriptOwed() {
		a.add(Script, "run the deploy script "+a.want.Host.Install.Script.Name).Hook = string(Script)
	}
}

func (a *applying) addHooksAfterStart() {
	hooks := a.want.Host.Hooks
	for i, command := range hooks.Inline {
		a.addHook(Inline, i, fmt.Sprintf("run inline_script line %d", i+1), command)
	}
	if hooks.Sync != "" {
		a.addHook(Sync, 0, "run saltutil.sync_"+hooks.Sync, hooks.Sync)
	}
	if len(hooks.StartAction) > 0 {
		a.addHook(StartAction, 0, "run the start_action "+hooks.StartAction[0], fmt.Sprintf("%q", hooks.StartAction))
	}
}

// addHook names a hook by its text too, so that a corrected one is not taken for done.
func (a *applying) addHook(action Action, index int, summary, text string) {
	hook := fmt.Sprintf("%s/%d/%.4x", action, index, sha256.Sum256([]byte(text)))
	if a.owes(hook) {
		step := a.add(action, summary)
		step.Hook, step.Index = hook, index
	}
}

func (a *applying) owes(hook string) bool {
	return (a.Enrols || a.who.journal.HooksOwed) && !slices.Contains(a.who.journal.HooksDone, hook)
}

func (a *applying) scriptOwed() bool {
	return a.want.Host.Install.Script != nil && a.owes(string(Script))
}
