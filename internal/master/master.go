// Package master says what saltstrap needs of a Salt master: a KeyStore and a Bus.
// Each way to reach one is a package below this one.
package master

import (
	"context"
	"encoding/json"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// ErrStopped is what a Bus returns while salt-master is not running.
var ErrStopped = fault.New(fault.MasterStopped, "salt-master is not running").
	WithHint("start it, or pass --allow-down-masters to go on without it")

// SilencesForProof is how many pings must go unanswered before a restart or a change
// of key, since one is easily lost.
const SilencesForProof = 2

// Master is one master machine. Its methods may run concurrently, and calls made
// at about the same time share one round trip and one Salt job.
type Master interface {
	// Info is what was read when the master was opened, and what it can do.
	Info() model.MasterFacts
	KeyStore
	Bus
	Close() error
}

// KeyStore holds a master's minion keys.
type KeyStore interface {
	// Keys reads every id's entry.
	Keys(ctx context.Context) (map[string]pki.Entry, error)
	// Read reads one id's entry afresh.
	Read(ctx context.Context, id string) (pki.Entry, error)
	// Written returns when each id's accepted key was stored, by the master's clock.
	// Ids without one are left out, as all are with MasterFacts.NoDates.
	Written(ctx context.Context, ids ...string) (map[string]time.Time, error)
	// Write applies each change by compare-and-swap, and returns one error or nil for
	// each. An entry that is already as wanted counts as success. Removing or
	// replacing an accepted key records that an AES rotation is owed.
	Write(ctx context.Context, changes ...Change) []error
	// Rotate asks for one AES rotation if any run has left one owed.
	Rotate(ctx context.Context) (asked bool, err error)
}

// Bus publishes jobs and events. Never publish to a running minion from a master that
// accepts another key for it: the minion would be denied and exit.
type Bus interface {
	// Ping makes one short attempt.
	Ping(ctx context.Context, id string) (answered bool, err error)
	// Call runs a Salt function on minions and returns the answers that came.
	Call(ctx context.Context, ids []string, function ...string) (map[string]json.RawMessage, error)
	// Fire puts an event on the master's bus.
	Fire(ctx context.Context, event Event) error
}

// Change replaces one id's entry, if it is still From.
type Change struct {
	ID       string
	From, To pki.Entry
}

// Event is a tag and its free-form data.
type Event struct {
	Tag  string         `json:"tag"`
	Data map[string]any `json:"data"`
}
