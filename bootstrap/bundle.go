package bootstrap

import (
	"context"

	"saltstrap/bootstrap/internal/bundle"
	"saltstrap/internal/model"
)

// BundleOptions says which packages Bundle fetches, and where it puts them.
type BundleOptions = bundle.Options

// Bundle downloads and verifies one release of the minion, so that the directory
// can serve hosts that have no route out. A file gets its name only once it is
// verified, and a second call fetches only what is missing or damaged.
func Bundle(ctx context.Context, options BundleOptions) error { return bundle.Fetch(ctx, options) }

// Release asks a change's repository, from this machine, which release a host of that architecture would get today.
func Release(ctx context.Context, change model.PackageChange, arch string) (string, error) {
	return bundle.Release(ctx, change, arch)
}
