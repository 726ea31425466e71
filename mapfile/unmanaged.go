package mapfile

import (
	"path"
	"slices"
	"strings"

	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// collectUnmanaged adds one layer's globs to those of the others.
func (r *resolver) collectUnmanaged(own option.Reader) {
	for _, item := range layer.Items(own.Node("unmanaged")) {
		glob := strings.TrimSpace(own.Scalar("each item of unmanaged", item))
		switch _, err := path.Match(glob, ""); {
		case err != nil:
			r.report.Error(item.Place, "unmanaged holds "+report.Quote(glob)+", which is not a valid glob", "close each [ with a ]")
		case strings.ContainsAny(glob, ", "):
			r.report.Error(item.Place, "unmanaged holds "+report.Quote(glob)+", which is not one glob",
				"write a list, such as ['db*', salt1]")
		case glob != "":
			r.unmanaged[glob] = true
		}
	}
}

// Foreign returns a test for the ids that are somebody else's: those that match Unmanaged, and
// those of Skipped hosts. Their settings are not read, so their names count with any domain.
// The id of one of the Hosts is never foreign.
func (f *Fleet) Foreign() func(id string) bool {
	ours, named := make(map[string]bool, len(f.Hosts)), map[string]bool{}
	for i := range f.Hosts {
		ours[f.Hosts[i].ID] = true
	}
	for _, name := range slices.Concat(f.Skipped, f.Unmanaged) {
		named[name] = true
	}
	skipped := map[string]bool{}
	for _, name := range f.Skipped {
		skipped[name] = true
	}
	globs := slices.DeleteFunc(slices.Clone(f.Unmanaged), func(glob string) bool { return !strings.ContainsAny(glob, "*?[") })
	return func(id string) bool {
		if ours[id] {
			return false
		}
		for i, c := range id {
			if c == '.' && skipped[id[:i]] {
				return true
			}
		}
		return named[id] || slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, id) })
	}
}
