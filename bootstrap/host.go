// Package bootstrap reports the facts of one host, and carries out ops on it: on its
// packages, key, configuration, service and journal. It decides nothing.
package bootstrap

import (
	"cmp"
	"context"
	"embed"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/initsh"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

//go:embed scripts
var scripts embed.FS

// helpers defines the functions that most scripts use.
var helpers = script("files") + initsh.Functions + script("service")

// Host is one machine on which we have a root shell. Inspect or Lock comes first.
type Host struct {
	shell posixsh.Runner
	opts  Options

	// What the last look found. config follows what Configure writes.
	facts  model.HostFacts
	system model.PackageFacts
	keys   keyFiles
	config saltconf.Config
	// armed is set while a run's recovery lies on the host.
	armed bool
	// serviceUser is the minion's user where the configuration names none.
	serviceUser, syndicLog string

	// interrupt is closed when the run that took the lock is interrupted.
	interrupt <-chan struct{}
	lastStart filedump.Dump
	endedJobs map[string]string
}

// Options may be left zero.
type Options struct {
	// Minion holds the wanted settings, which say where the keys of a host that has none belong.
	Minion map[string]any
	// JobWait is how long running jobs get before the minion is stopped. Zero means a minute.
	JobWait time.Duration
}

// New wraps a shell.
func New(shell posixsh.Runner, opts Options) *Host {
	opts.JobWait = cmp.Or(opts.JobWait, time.Minute)
	return &Host{shell: shell, opts: opts, keys: keyFiles{model.SaltPKIDir, "master_sign", defaultIDFile}, endedJobs: map[string]string{}}
}

// script joins embedded files.
func script(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := scripts.ReadFile("scripts/" + name + ".sh")
		if err != nil {
			panic(err)
		}
		text.Write(content)
	}
	return text.String()
}

// change runs a script that stops at its first error, with our helpers defined.
func (h *Host) change(ctx context.Context, cmd posixsh.Command) (filedump.Dump, error) {
	cmd.Script, cmd.Vars = "set -e\n"+helpers+cmd.Script, h.vars(cmd.Vars)
	result, err := h.shell.Run(ctx, cmd)
	if err != nil {
		return filedump.Dump{}, err
	}
	if result.Status != 0 {
		return filedump.Dump{}, fault.Script(fault.HostFailed, cmd.Name, result.Tail(5))
	}
	return filedump.Parse(result.Stdout), nil
}

func (h *Host) run(ctx context.Context, task, text string, vars map[string]string) error {
	_, err := h.change(ctx, posixsh.Command{Name: task, Script: text, Vars: vars})
	return err
}

// flag spells a boolean for the shell's -n test.
func flag(set bool) string {
	if set {
		return "yes"
	}
	return ""
}
