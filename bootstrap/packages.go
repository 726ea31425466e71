package bootstrap

import (
	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/model"
)

// OpenDirectory lists the packages in a local directory, which the hosts of a run share.
func OpenDirectory(path string) (*model.PackageDirectory, error) { return install.OpenDirectory(path) }
