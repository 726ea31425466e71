package bootstrap

import (
	"context"

	"saltstrap/bootstrap/internal/bundle"
)

// BundleOptions says which packages Bundle fetches, and where it puts them.
type BundleOptions = bundle.Options

// Bundle downloads and verifies one release of the minion, so that the directory
// can serve hosts that have no route out. A file gets its name only once it is
// verified, and a second call fetches only what is missing or damaged.
func Bundle(ctx context.Context, options BundleOptions) error { return bundle.Fetch(ctx, options) }
