package bootstrap

import (
	"context"

	"saltstrap/bootstrap/internal/bundle"
)

// BundleOptions says which packages Bundle fetches, and where it puts them.
type BundleOptions struct {
	// Version is a major ("3007") or a release ("3007.8"). Empty means the newest.
	Version string
	// Dir is created if need be. Files of other versions in it are kept.
	Dir string
	// Mirror stands in for the base URL of Salt's repository.
	Mirror string
	// Formats holds "deb", "rpm" or "onedir", and Arches "amd64" or "arm64". Empty means all.
	Formats, Arches []string
	// Progress, if set, gets a line of text for each file.
	Progress func(string)
}

// Bundle downloads and verifies one release of the minion, so that the directory
// can serve hosts that have no route out. A file gets its name only once it is
// verified, and a second call fetches only what is missing or damaged.
func Bundle(ctx context.Context, options BundleOptions) error {
	return bundle.Fetch(ctx, bundle.Options{
		Version: options.Version, Dir: options.Dir, Mirror: options.Mirror,
		Formats: options.Formats, Arches: options.Arches, Progress: options.Progress,
	})
}
