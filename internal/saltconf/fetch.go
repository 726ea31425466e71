package saltconf

import (
	"context"
	"maps"
	"slices"

	"saltstrap/internal/filedump"
	"saltstrap/internal/remote"
)

// Complete adds the files that the tree includes, given one that holds the main
// file and its drop-ins. It costs a round trip only for each level of includes.
// A file that does not parse ends the search, and is left for Resolve to report.
func Complete(ctx context.Context, run func(context.Context, remote.Command) (remote.Result, error), tree Tree) (Tree, error) {
	fetched := []string{tree.DropIns()}
	for {
		config, _ := tree.Resolve()
		missing := slices.DeleteFunc(config.patterns, func(pattern string) bool { return slices.Contains(fetched, pattern) })
		if len(missing) == 0 {
			return tree, nil
		}
		result, err := run(ctx, remote.Command{
			Name: "read included configuration", Script: filedump.Functions + `dump_config "$@"`, Args: missing, Private: true,
		})
		if err != nil {
			return Tree{}, err
		}
		maps.Copy(tree.Files, filedump.Parse(result.Stdout).Files)
		fetched = append(fetched, missing...)
	}
}
