package master

import (
	"context"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// PairStore holds a master's own key pair, and restarts the master with another. Only a
// Master that is reached through a root shell is one too.
type PairStore interface {
	// InspectPair changes nothing.
	InspectPair(ctx context.Context) (model.PairFacts, error)
	// LockPair keeps other runs from the pair until Close. While another has it, busy is told who.
	LockPair(ctx context.Context, holder string, busy func(holder string)) error
	// ReadStagedPair returns the new pair of the rotation that the master is in.
	ReadStagedPair(ctx context.Context) (pki.Pair, error)
	// ChangePair carries out one op, after LockPair.
	ChangePair(ctx context.Context, do op.OnPair) error
}
