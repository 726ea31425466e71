package bootstrap

import (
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
