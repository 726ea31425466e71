package bootstrap

import (
	"context"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/model"
)

// Source says which Salt to install, and from where.
//
// Deprecated: nothing reads it. Set mapfile.Host.Install and provision.Options.Packages.
type Source struct {
	Version, MasterVersion string
	Directory              *Directory
	HostSources            bool
	Mirror, Proxy          string
	SkipTLSVerify          bool
	UpgradeSystem          bool
	ExtraPackages          []string
	TmpDir                 string
}

// Directory is a local directory of packages, shared by the hosts of a run.
type Directory = model.PackageDirectory

// OpenDirectory lists the packages in a directory.
func OpenDirectory(path string) (*Directory, error) { return install.OpenDirectory(path) }

// Install carries out a change, and checks the installed version. Starts must be blocked.
func (h *Host) Install(ctx context.Context, change model.PackageChange) error {
	return install.Run(ctx, h.shell, h.system, change)
}

// Purge removes the minion's packages and, if asked, the repository that we added.
func (h *Host) Purge(ctx context.Context, removeRepository bool) error {
	return install.Purge(ctx, h.shell, h.system, removeRepository)
}
