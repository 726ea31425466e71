package install

import (
	"context"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
)

// keptDir is upgrade.sh's $kept.
const keptDir = "/var/lib/saltstrap/upgrade"

// Fetch puts the new and the former packages of a change on the host, and leaves the minion alone.
func Fetch(
	ctx context.Context, runner posixsh.Runner, system model.PackageFacts, change model.PackageChange, interrupt <-chan struct{},
) error {
	j := newJob(runner, system, change)
	j.fetching, j.interrupt = true, interrupt
	if err := j.tidy(ctx); err != nil {
		return err
	}
	if _, err := j.step(ctx, "keep", nil); err != nil {
		return err
	}
	j.scratch = keptDir + "/new"
	return j.install(ctx)
}

// Revert puts the former packages and pin back. It needs no source.
func Revert(ctx context.Context, runner posixsh.Runner, system model.PackageFacts, change model.PackageChange) error {
	change.Options = model.Install{}
	return newJob(runner, system, change).installKept(ctx, "revert")
}

// Discard removes what Fetch left on the host.
func Discard(ctx context.Context, runner posixsh.Runner, system model.PackageFacts) error {
	_, err := newJob(runner, system, model.PackageChange{}).step(ctx, "discard", nil)
	return err
}

// installKept runs a step that takes both packages and version from keptDir.
func (j *job) installKept(ctx context.Context, step string) error {
	reply, err := j.step(ctx, step, nil)
	if err != nil {
		return err
	}
	return reply.expectInstalled(strings.Join(reply.all("chosen"), ""))
}
