package bootstrap

import (
	"context"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/model"
)

// fetch also waits for running jobs, since an interrupt up to its end costs no restart.
func (h *Host) fetch(ctx context.Context, change model.PackageChange) error {
	if err := install.Fetch(ctx, h.shell, h.system, change, h.interrupt); err != nil {
		return err
	}
	return h.awaitJobs(ctx)
}

func (h *Host) install(ctx context.Context, change model.PackageChange) error {
	if change.TouchesMinion && !change.Way.Fetch {
		if err := h.awaitJobs(ctx); err != nil {
			return err
		}
	}
	return install.Run(ctx, h.shell, h.system, change, h.interrupt)
}
