package model

import (
	"time"

	"saltstrap/internal/pki"
)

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
	// KeySize and RequestPort are the master's keysize and ret_port.
	KeySize, RequestPort int
	Running              bool
	// SeesFirst means that its task can ask the first master of the rotation which key that serves.
	SeesFirst bool

	// Staged is zero unless the master holds both pairs of a rotation.
	Staged Rotation
	// Serves is the one that salt-master was last started with. It is empty if a restart was cut off.
	Serves PairRole
	// Committed means that the former key is among the master's FormerKeys.
	Committed bool
}

// TrustTask is the name under which a host holds its own lock while it switches.
const TrustTask = "the host's own switch to the masters' new key"

// StagedTrust describes the task with which a host waits for its masters' new key.
type StagedTrust struct {
	Waits bool
	// Age is by the host's own clock.
	Age time.Duration
}
