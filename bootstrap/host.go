// Package bootstrap reports the facts of one host, and carries out ops on it: on its
// packages, key, configuration, service and journal. It decides nothing.
package bootstrap

import (
	"context"
	"embed"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
)

//go:embed scripts
var scripts embed.FS

// Host is one machine on which we have a root shell. Inspect or Lock comes first.
type Host struct {
	shell posixsh.Runner

	// What the last look found.
	system  model.PackageFacts
	pkiDir  string
	logFile string

	// newPKIDir is where the user's settings put the keys of a host that has none.
	newPKIDir string
	lastStart filedump.Dump
}

// New wraps a shell. pkiDir is the minion setting of that name, or empty.
func New(shell posixsh.Runner, pkiDir string) *Host {
	return &Host{shell: shell, newPKIDir: pkiDir}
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
	cmd.Script = "set -e\n" + script("files", "service") + cmd.Script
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
