package op

import (
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// OnPair is an Op on the key pair of one master. Each is safe to repeat, runs to its end even if
// the connection is lost, and fails with master-changed on a master that is in another rotation.
type OnPair interface {
	Op
	On() PairOf
}

// PairOf names a master machine, and the rotation that it must be in.
type PairOf struct {
	onMasters
	Master string
	model.Rotation
	// By is for the master's history.
	By model.Actor
}

// On makes an OnPair of whatever embeds a PairOf.
func (p PairOf) On() PairOf { return p }

// GuardPair starts a task on the master, in place of any earlier one, that ends the rotation there if the run is
// lost: with the new pair if the first master serves it, and otherwise with the former. It may come before StagePair.
type GuardPair struct {
	PairOf
	// First is the master that is restarted first. It is nil on that master itself.
	First *model.Endpoint
	// Unprompted has the task take up the new pair without asking First. Every host must hold the new key by then.
	Unprompted bool
	// Begun keeps the task from ever deleting the new pair, since another master may serve it.
	Begun bool
}

// UnguardPair ends the task, and leaves the rotation open.
type UnguardPair struct{ PairOf }

// StagePair stores the new pair and a copy of the former one, and leaves those in use alone.
type StagePair struct {
	PairOf
	Private pki.PrivateKey
}

// ServePair restarts salt-master with the new pair, unless it runs with that already, and waits
// until it takes jobs. If it does not start with the new pair, it gets the former one back.
type ServePair struct{ PairOf }

// CommitPair adds the former key to model.MasterFacts.FormerKeys, and the rotation to the master's
// history. The master must serve the new pair.
type CommitPair struct{ PairOf }

// UnstagePair ends the rotation and its task, and deletes the pair that is not in use.
// To keep the former pair, the master must never have served the new one.
type UnstagePair struct {
	PairOf
	Keep model.PairRole
}

// StageTrust shows that the host can write the files of a switch to the masters' new key, and can tell which key its
// masters serve. It then starts a task, in place of any earlier one, that does Switch once one of them serves the new key.
type StageTrust struct {
	onHost
	model.Rotation
	Masters []model.Endpoint
	Switch  []OnHost
	// Patience is how long the task waits at least. It waits on for as long as no master answers.
	Patience time.Duration
}

// UnstageTrust ends that task.
type UnstageTrust struct{ onHost }

// TrustKey replaces minion_master.pub.
type TrustKey struct {
	onHost
	Key pki.PublicKey
}

// ReplaceFinger replaces one fingerprint by another in the minion's configuration files.
type ReplaceFinger struct {
	onHost
	Files    []string
	From, To string
}
