// Package op lists everything that a run can do to a host or a master, as values.
// The planner picks them and fills in every argument; those who carry them out
// decide nothing.
package op

import (
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Op is one of the types of this package.
type Op interface{ isOp() }

// OnHost is an Op that bootstrap carries out. Each is safe to repeat, and runs to its
// end even if the connection is lost.
type OnHost interface {
	Op
	isOnHost()
}

type onHost struct{}

func (onHost) isOp()     {}
func (onHost) isOnHost() {}

// WriteJournal replaces the host's journal.
type WriteJournal struct {
	onHost
	Journal model.Journal
}

// Block writes the journal and keeps the minion from starting, also after a reboot.
type Block struct {
	onHost
	Journal model.Journal
	// Stop first waits for running jobs, and ends every process of the minion and of a syndic.
	Stop bool
}

// Unblock lifts the block and drops a staged key, without starting anything.
type Unblock struct{ onHost }

// DropStagedKey removes a key that was only staged.
type DropStagedKey struct{ onHost }

// Enable makes the minion start at boot.
type Enable struct{ onHost }

// Disable keeps the minion, and a syndic, from starting at boot.
type Disable struct{ onHost }

// Start unblocks, enables and starts the minion. It fails with model.ErrMinionExited
// if the minion does not stay up.
type Start struct {
	onHost
	// Restart first ends a minion that is running.
	Restart bool
	// The minion is ready for a ping once it holds this many connections to these ports.
	Connections  int
	PublishPorts []int
}

// StartSyndic starts salt-syndic afresh, and waits until it is connected to one of these ports.
type StartSyndic struct {
	onHost
	PublishPorts []int
}

// Install changes the minion's packages.
type Install struct {
	onHost
	Change model.PackageChange
}

// Purge removes the minion's packages.
type Purge struct {
	onHost
	// Repository removes the one that we added, too.
	Repository bool
}

// MakeKey has the host make a pair for the minion, which must be stopped and blocked. The public half is a finding.
type MakeKey struct {
	onHost
	Bits int
	// StageOnly leaves it beside the pair in use, where no minion reads it. The minion may then run on.
	StageOnly bool
}

// SwapKey makes the staged pair the minion's, which must be stopped and blocked.
type SwapKey struct {
	onHost
	Public pki.PublicKey
}

// Mark writes a text into a file that the minion can read, or with no Text removes that file.
type Mark struct {
	onHost
	File, Text string
}

// StoreKey is MakeKey for a pair that the map supplies.
type StoreKey struct {
	onHost
	Pair      pki.Pair
	StageOnly bool
}

// MendPublicKey rewrites minion.pub.
type MendPublicKey struct {
	onHost
	Key pki.PublicKey
}

// Configure writes or removes our drop-in and the trusted master keys.
type Configure struct {
	onHost
	Setup model.Setup
}

// Clean removes the minion's keys and our drop-in.
type Clean struct{ onHost }

// Retire ends a destroy: it lifts the block and leaves Journal, or for nil no trace of ours.
type Retire struct {
	onHost
	Journal  *model.Journal
	Shutdown bool
}

// Upload copies a local file, or the files in a directory, with their permissions.
type Upload struct {
	onHost
	File   model.File
	TmpDir string
}

// RunCommand runs a line of the user's shell text as root.
type RunCommand struct {
	onHost
	Name string
	Line model.Secret
}

// RunSalt runs a Salt function on the host, which must be enrolled.
type RunSalt struct {
	onHost
	Name     string
	Function []string
}

// RunScript runs the user's own installer, then stops whatever that started.
type RunScript struct {
	onHost
	Script model.Script
	Then   Block
	// Keep is a key that the script must not replace, or empty.
	Keep pki.PublicKey
}
