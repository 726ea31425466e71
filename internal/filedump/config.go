package filedump

import (
	"context"

	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

// CompleteConfig reads from a machine the files that a tree includes.
func CompleteConfig(
	ctx context.Context,
	run func(context.Context, posixsh.Command) (posixsh.Result, error),
	tree saltconf.Tree,
) (saltconf.Tree, error) {
	return saltconf.Complete(tree, func(patterns []string) (map[string]string, error) {
		result, err := run(ctx, posixsh.Command{
			Name: "read included configuration", Script: Functions + `dump_config "$@"`, Args: patterns, Private: true,
		})
		return Parse(result.Stdout).Files, err
	})
}
