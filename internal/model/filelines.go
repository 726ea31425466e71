package model

import (
	"slices"

	"saltstrap/internal/saltconf"
)

// FileLines names lines of a configuration file that is not ours. They count from 1, in order.
type FileLines struct {
	File  string `json:"file"`
	Lines []int  `json:"lines"`
	// Digest is saltconf.Digest of the file once the lines are commented out. It shows that nobody has edited the file meanwhile.
	Digest string `json:"-"`
}

// JoinLines gives one element for each file. It changes neither of its arguments.
func JoinLines(a, b []FileLines) []FileLines {
	var joined []FileLines
	for _, one := range slices.Concat(a, b) {
		i := slices.IndexFunc(joined, func(other FileLines) bool { return other.File == one.File })
		if i < 0 {
			i, joined = len(joined), append(joined, FileLines{File: one.File})
		}
		joined[i].Lines = slices.Compact(slices.Sorted(slices.Values(slices.Concat(joined[i].Lines, one.Lines))))
	}
	return joined
}

// ConfigWith returns the minion's configuration files as they are once setup is in place.
func (s HostFacts) ConfigWith(setup Setup) saltconf.Tree {
	tree := s.Config.With(s.Layout.DropIn, setup.DropIn)
	for _, one := range setup.Restore {
		tree.Files[one.File] = saltconf.Restore(tree.Files[one.File], one.Lines)
	}
	for _, one := range setup.CommentOut {
		tree.Files[one.File] = saltconf.CommentOut(tree.Files[one.File], one.Lines)
	}
	return tree
}
