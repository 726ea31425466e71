package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

func (a *applying) addHooksBeforeInstall() {
	hooks, install := a.want.Host.Hooks, a.want.Host.Install
	for i, file := range hooks.Files {
		a.addHook(FileMap, i, file.Remote, fmt.Sprintf("copy %s to %s", file.Local, file.Remote), op.Upload{File: file, TmpDir: install.TmpDir})
	}
	a.addCommands(Preflight, "preflight_cmds", hooks.Preflight)
	if a.scriptOwed() {
		run := op.RunScript{Script: *install.Script, Then: op.Block{Stop: true}, Keep: a.Kept}
		a.add(Script, "run the deploy script "+install.Script.Name, run).hook = Script
	}
}

func (a *applying) addHooksAfterStart() {
	hooks := a.want.Host.Hooks
	a.addCommands(Inline, "inline_script", hooks.Inline)
	if function := "saltutil.sync_" + hooks.Sync; hooks.Sync != "" {
		a.addHook(Sync, 0, hooks.Sync, "run "+function, op.RunSalt{Name: "sync_after_install", Function: []string{function}})
	}
	if call := hooks.StartAction; len(call) > 0 {
		a.addHook(StartAction, 0, fmt.Sprintf("%q", call), "run the start_action "+call[0], op.RunSalt{Name: "start_action", Function: call})
	}
}

// addCommands leaves the commands out of the summaries, since they may hold secrets.
func (a *applying) addCommands(action, setting string, commands []string) {
	for i, command := range commands {
		name := fmt.Sprintf("%s line %d", setting, i+1)
		a.addHook(action, i, command, "run "+name, op.RunCommand{Name: name, Line: model.Secret(command)})
	}
}

// addHook names a hook by its text too, so that a corrected one is not taken for done.
func (a *applying) addHook(action string, index int, text, summary string, do op.Op) {
	if hook := fmt.Sprintf("%s/%d/%.4x", action, index, sha256.Sum256([]byte(text))); a.owes(hook) {
		a.add(action, summary, do).hook = hook
	}
}

func (a *applying) owes(hook string) bool {
	return (a.enrols || a.who.journal.HooksOwed) && !slices.Contains(a.who.journal.HooksDone, hook)
}

func (a *applying) scriptOwed() bool { return a.want.Host.Install.Script != nil && a.owes(Script) }
