package op

import (
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

type onMasters struct{}

func (onMasters) isOp() {}

// Expected maps the master machines to write on to what each must still hold for the id.
type Expected map[string]pki.Entry

// CheckMasters changes nothing. It shows that each of Writers can write keys, and that
// one machine of each group of Publishers takes jobs.
type CheckMasters struct {
	onMasters
	Writers    []string
	Publishers [][]string
}

// Accept leaves Key as the id's only file.
type Accept struct {
	onMasters
	Key    pki.PublicKey
	Expect Expected
	// WherePossible passes over masters that fail, unless one has turned to another key.
	WherePossible bool
	// Restore accepts this very key on purpose, though this run has revoked it. Without it, a revoked key is refused.
	Restore bool
}

// AcceptPending waits until the started minion has offered Key to each machine, and accepts it there.
type AcceptPending struct {
	onMasters
	Key       pki.PublicKey
	Masters   []string
	Endpoints []model.Endpoint
}

// Revoke deletes the id's files.
type Revoke struct {
	onMasters
	Expect Expected
	// Record goes to the registry first, if it is set.
	Record *Record
	// Reject is left as a rejected key.
	Reject pki.PublicKey
	Causes Causes
}

// Leave deletes the id's files on former masters. One that fails is left for a later run.
type Leave struct {
	onMasters
	Expect Expected
	Causes Causes
	// ThenRead names the master addresses whose files for the id are a finding afterwards.
	ThenRead []string
}

// RevokeID deletes another id's Key from Masters and the registry, unless something answers under that id.
type RevokeID struct {
	onMasters
	ID      string
	Key     pki.PublicKey
	Masters []string
}

// Record replaces the id's record in the registry, if that still says what Expect does.
type Record struct {
	onMasters
	Expect, To model.KeyRecord
	// WherePossible goes on after a failure.
	WherePossible bool
}

// CheckID pings the id while the host's minion is stopped, so any answer is another machine's.
type CheckID struct {
	onMasters
	Masters []string
	// Tolerate makes an answer a finding, and no failure.
	Tolerate bool
	// Orphan means that the id has no host, so an answer is the minion's own. A plan asks too.
	Orphan bool
}

// FindClones is a CheckID for the time when the host's minion still runs. The machines that could
// tell its answers from any other's, and got no other, are a finding.
type FindClones struct {
	onMasters
	Masters []string
}

// Prove pings until one master machine of each group has had an answer.
type Prove struct {
	onMasters
	Groups    [][]string
	Endpoints []model.Endpoint
	// Restart is tried once if the minion stays silent. It is nil when that cannot help.
	Restart *Start
	// OutlastInterrupt waits the whole time, even in a run that was interrupted.
	OutlastInterrupt bool
}

// Fire puts an event on the buses of Masters. It fails no host.
type Fire struct {
	onMasters
	Masters []string
	Tag     string
	Data    map[string]any
}

// Wake sends the wake-on-LAN packet, through Masters if a minion is to send it.
type Wake struct {
	onMasters
	model.Wake
	Masters []string
}
