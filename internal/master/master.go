// Package master reads and writes one Salt master's minion keys and pings from it.
package master

import (
	"context"
	"encoding/json"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
)

// ErrStopped is what Ping and Call return while salt-master is not running.
var ErrStopped = fault.New("master-stopped", "salt-master is not running").
	WithHint("start it, or pass --allow-down-masters to go on without it")

// Codes of the faults that a Master returns.
const (
	// CodeFailed means that a command on the master failed.
	CodeFailed = "master-failed"
	// CodeChanged means that the id's files were not as the Change expected.
	CodeChanged = "master-changed"
	// CodeKeyInUse means that another id holds the key to be accepted.
	CodeKeyInUse = "cloned-key"
)

// SilencesForProof is how many pings must go unanswered before a restart or a change
// of key, since one is easily lost.
const SilencesForProof = 2

// Master is one master machine. Its methods may run concurrently, and calls made
// at about the same time share one round trip and one Salt job.
type Master interface {
	Info() Info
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

// Info is what was read from a master when it was opened.
type Info struct {
	// Version is a release such as "3007.8", or empty when unknown.
	Version string `json:"version"`
	// PublicKey is what minions see: master.pub, or cluster.pub in a cluster.
	PublicKey pki.PublicKey `json:"public_key"`
	// SignKey is master_sign.pub when the master signs its key.
	SignKey pki.PublicKey `json:"sign_key,omitempty"`
	// Cluster is the cluster_id. Peers with one id and key share their minion keys.
	Cluster     string `json:"cluster,omitempty"`
	PublishPort int    `json:"publish_port"`
	RequestPort int    `json:"request_port"`
	// Store is the same for two addresses that lead to one key directory. It may be empty.
	Store string `json:"store,omitempty"`
	// Stopped is true when salt-master was not running. Its keys can still be changed.
	Stopped bool `json:"stopped,omitempty"`
	// RotationOwed is true when an earlier run revoked a key and did not call Rotate.
	RotationOwed bool `json:"rotation_owed,omitempty"`
}

// SharesKeysWith reports whether two masters are known to read the same minion keys:
// one machine under two addresses, or peers in a cluster.
func (i Info) SharesKeysWith(other Info) bool {
	sameCluster := i.Cluster != "" && i.Cluster == other.Cluster && i.PublicKey == other.PublicKey
	return sameCluster || i.Store != "" && i.Store == other.Store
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
