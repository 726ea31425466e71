package op

import (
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
}

// On makes an OnPair of whatever embeds a PairOf.
func (p PairOf) On() PairOf { return p }

// StagePair stores the new pair and a copy of the former one, and leaves those in use alone.
type StagePair struct {
	PairOf
	Private pki.PrivateKey
}

// ServePair restarts salt-master with one of the staged pairs, unless it runs with that already,
// and waits until it takes jobs. If it does not start with the new pair, it gets the former one
// back. Asking for the former pair fails after CommitPair, and does nothing before StagePair.
type ServePair struct {
	PairOf
	Role model.PairRole
}

// CommitPair notes that minions may come to trust the new key, and adds the former one to
// model.MasterFacts.FormerKeys. The master must serve the new pair.
type CommitPair struct{ PairOf }

// UnstagePair ends the rotation by deleting the pair that is not in use. The master must serve Keep.
type UnstagePair struct {
	PairOf
	Keep model.PairRole
}

// ReplaceFinger replaces one fingerprint by another in the minion's configuration files.
type ReplaceFinger struct {
	onHost
	Files    []string
	From, To string
}
