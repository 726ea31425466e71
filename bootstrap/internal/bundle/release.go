package bundle

import (
	"context"

	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

// Release returns the release that a change from a repository would install today, on a host of that architecture.
func Release(ctx context.Context, change model.PackageChange, arch string) (string, error) {
	s := &source{repository: change.Source.Repository, client: upstream.Client{SkipTLSVerify: change.Options.SkipTLSVerify}}
	if err := s.loadKeys(ctx, change.Source.KeyURL); err != nil {
		return "", err
	}
	found, err := s.finder(change.Source.Format)(ctx, change.To, arch)
	if err != nil {
		return "", err
	}
	return saltversion.Clean(found[0].version), nil
}

type finder func(ctx context.Context, want saltversion.Want, arch string) ([]file, error)

func (s *source) finder(format model.PackageFormat) finder {
	return map[model.PackageFormat]finder{model.Deb: s.findDebs, model.RPM: s.findRPMs, model.Onedir: s.findTarball}[format]
}
