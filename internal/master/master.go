// Package master reads and writes one Salt master's minion keys and pings from it.
package master

import (
	"context"
	"encoding/json"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// ErrStopped is what Ping and Call return while salt-master is not running.
var ErrStopped = fault.New(fault.MasterStopped, "salt-master is not running").
	WithHint("start it, or pass --allow-down-masters to go on without it")

// SilencesForProof is how many pings must go unanswered before a restart or a change
// of key, since one is easily lost.
const SilencesForProof = 2

// Master is one master machine. Its methods may run concurrently, and calls made
// at about the same time share one round trip and one Salt job.
type Master interface {
	Info() model.MasterFacts
	// Keys reads every id's files.
	Keys(ctx context.Context) (map[string]pki.Entry, error)
	// Read reads one id's files afresh.
	Read(ctx context.Context, id string) (pki.Entry, error)
	// Written returns when each id's accepted key was stored, by the master's clock.
	// Ids without one are left out.
	Written(ctx context.Context, ids ...string) (map[string]time.Time, error)
	// Write applies each change by compare-and-swap under the master's lock, and
	// returns one error or nil for each. Files that are already as wanted count as
	// success. Removing or replacing an accepted key
	// records on the master that an AES rotation is owed.
	Write(ctx context.Context, changes ...Change) []error
	// Ping makes one short attempt. Never ping a running minion from a master that
	// accepts another key for it: the minion would be denied and exit.
	Ping(ctx context.Context, id string) (answered bool, err error)
	// Call runs a Salt function on minions and returns the answers that came.
	// The warning on Ping applies.
	Call(ctx context.Context, ids []string, function ...string) (map[string]json.RawMessage, error)
	// Fire puts an event on the master's bus.
	Fire(ctx context.Context, event Event) error
	// Rotate asks for one AES rotation if any run has left one owed.
	Rotate(ctx context.Context) (asked bool, err error)
	Close() error
}

// Change replaces one id's files, if they are still From.
type Change struct {
	ID       string
	From, To pki.Entry
}

// Event is a tag and its free-form data.
type Event struct {
	Tag  string         `json:"tag"`
	Data map[string]any `json:"data"`
}
