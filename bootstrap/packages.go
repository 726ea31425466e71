package bootstrap

import (
	"context"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/model"
)

// Source says which Salt to install, and from where.
type Source = install.Request

// Directory is a local directory of packages, shared by the hosts of a run.
type Directory = install.Directory

// OpenDirectory lists the packages in a directory.
func OpenDirectory(path string) (*Directory, error) { return install.OpenDirectory(path) }

// PlanInstall works out what Install will do, from the last look and without I/O.
func (h *Host) PlanInstall(source Source) (model.PackageChange, error) {
	var err error
	if h.job, err = install.Plan(h.system, source); h.job == nil {
		return model.PackageChange{}, err
	}
	return model.PackageChange{Summary: h.job.Summary, AddsRepository: h.job.AddsRepository}, err
}

// Install carries out what PlanInstall planned. Starts must be blocked.
func (h *Host) Install(ctx context.Context) error { return h.job.Run(ctx, h.shell) }

// Purge removes the minion's packages and, if asked, the repository that we added.
func (h *Host) Purge(ctx context.Context, removeRepository bool) error {
	return install.Purge(ctx, h.shell, h.system, removeRepository)
}
