package provision

import (
	"context"

	"saltstrap/provision/internal/discover"
)

type (
	// Imported is what Import returns.
	Imported = discover.Fleet
	// ImportedMinion is what could be found out about one minion.
	ImportedMinion = discover.Minion
)

// Accepted lists the ids that any of Options.Masters accepts.
func (r *Run) Accepted(ctx context.Context) ([]string, error) {
	return r.shared.Masters.Accepted(ctx, r.opts.Masters)
}

// Import finds out, through Options.Masters, what a map needs to say of these accepted
// ids. It logs in to no minion, and changes nothing.
func (r *Run) Import(ctx context.Context, ids []string) (Imported, error) {
	return discover.Minions(ctx, r.shared.Masters, r.opts.Masters, ids)
}
