package model

import "saltstrap/internal/pki"

// Rotation is one change of the key pair that some masters share.
type Rotation struct {
	From, To pki.PublicKey
}

// PairRole is the part that a key pair has in a Rotation.
type PairRole string

// The roles.
const (
	FormerPair PairRole = "former"
	NewPair    PairRole = "new"
)

// PairFacts is one look at a master's own key pair, and at the rotation that it is in.
type PairFacts struct {
	// Machine is the same for two addresses that lead to one salt-master.
	Machine string
	// Obstacle is why we cannot replace the pair, as a phrase that follows the master's name.
	Obstacle string
	// KeySize is the master's setting of that name.
	KeySize int
	Running bool

	// Staged is zero unless the master holds both pairs of a rotation.
	Staged Rotation
	// Serves is the one that salt-master was last started with. It is empty if a restart was cut off.
	Serves PairRole
	// Committed means that minions may trust the new key, so there is no way back.
	Committed bool
}
