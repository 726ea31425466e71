package saltconf

import (
	"maps"
	"slices"
)

// Complete adds the files that the tree includes, given one that holds the main
// file and its drop-ins. It calls read once for each level of includes.
// A file that does not parse ends the search, and is left for Resolve to report.
func Complete(tree Tree, read func(patterns []string) (map[string]string, error)) (Tree, error) {
	fetched := []string{tree.DropIns()}
	for {
		config, _ := tree.Resolve()
		missing := slices.DeleteFunc(config.patterns, func(pattern string) bool { return slices.Contains(fetched, pattern) })
		if len(missing) == 0 {
			return tree, nil
		}
		files, err := read(missing)
		if err != nil {
			return Tree{}, err
		}
		maps.Copy(tree.Files, files)
		fetched = append(fetched, missing...)
	}
}
