// Package master says what saltstrap needs of a Salt master: a KeyStore, a Historian and a Bus.
// Each way to reach one is a package below this one.
package master

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// ErrStopped is what a Bus returns while salt-master is not running.
var ErrStopped = fault.New(fault.MasterStopped, "salt-master is not running").
	WithHint("start it, or pass --allow-down-masters to go on without it")

// ErrUnresponsive is what a Bus returns when salt-master listens but takes no job in time.
var ErrUnresponsive = fault.New(fault.MasterUnresponsive, "salt-master is running, but does not answer").
	WithHint("it is frozen or overloaded: look at its log and load, and restart it if need be")

// Unresponsive blames the master for a deadline that has passed.
func Unresponsive(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrUnresponsive
	}
	return err
}

// ProbeID is an id that no minion has, for requests that must change nothing.
const ProbeID = "saltstrap-probe"

// SilencesForProof is how many pings must go unanswered before a restart or a change
// of key, since one is easily lost.
const SilencesForProof = 2

// Master is one master machine. Its methods may run concurrently, and calls made
// at about the same time share one round trip and one Salt job.
type Master interface {
	// Info is what was read when the master was opened, and what it can do.
	Info() model.MasterFacts
	// CheckOwnKey looks at its key pair, or gives errors.ErrUnsupported. The private key stays on the master.
	CheckOwnKey(ctx context.Context) (OwnKey, error)
	KeyStore
	Historian
	Bus
	Close() error
}

// KeyStore holds a master's minion keys.
type KeyStore interface {
	// Keys reads every id's entry.
	Keys(ctx context.Context) (map[string]pki.Entry, error)
	// Read reads one id's entry afresh.
	Read(ctx context.Context, id string) (pki.Entry, error)
	// Holders returns, sorted, the ids under which a key is accepted. The answer may be as
	// old as the run; Write looks afresh.
	Holders(ctx context.Context, key pki.PublicKey) ([]string, error)
	// Written returns when each id's accepted key was stored, by the master's clock.
	// Ids without one are left out, as all are without MasterFacts.DatesKeys.
	Written(ctx context.Context, ids ...string) (map[string]time.Time, error)
	// Placed is like Written, but gives the latest time at which each file can have been put there.
	// A file that was moved or restored keeps its date, but not this one.
	Placed(ctx context.Context, ids ...string) (map[string]time.Time, error)
	// Write applies each change by compare-and-swap, and returns one error or nil for
	// each. An entry that is already as wanted counts as success. Removing or
	// replacing an accepted key notes that an AES rotation is owed. Each key
	// that is to be accepted must pass CheckAccept.
	Write(ctx context.Context, changes ...Change) []error
	// CheckWrite shows, without changing a key, that Write can work.
	CheckWrite(ctx context.Context) error
	// RotateAES asks for one AES rotation if any run has left one owed.
	RotateAES(ctx context.Context) (asked bool, err error)
}

// Bus publishes jobs and events. Never publish to a running minion from a master that
// accepts another key for it: the minion would be denied and exit.
// No call outlasts its context, and nothing but a ping is ever sent twice.
type Bus interface {
	// CheckPublish shows that salt-master takes jobs from us. It asks nothing of any minion.
	// When ctx's deadline passes, the error is ErrUnresponsive.
	CheckPublish(ctx context.Context) error
	// Ping makes one short attempt.
	Ping(ctx context.Context, id string) (answered bool, err error)
	// RollCall asks any number of minions with one job, and maps those that answered to their
	// versions. A version that cannot be had is empty.
	RollCall(ctx context.Context, ids []string) (map[string]string, error)
	// Call runs a Salt function on minions and returns the answers that came.
	Call(ctx context.Context, ids []string, function ...string) (map[string]json.RawMessage, error)
	// Fire puts an event on the master's bus.
	Fire(ctx context.Context, event Event) error
}

// GrainsCache is a Master that can tell the grains that it last had from minions.
type GrainsCache interface {
	CachedGrains(ctx context.Context, ids []string) (map[string]json.RawMessage, error)
}

// Event is a tag and its free-form data.
type Event struct {
	Tag  string         `json:"tag"`
	Data map[string]any `json:"data"`
}
