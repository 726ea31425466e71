package model

import (
	"maps"
	"slices"
	"time"

	"saltstrap/internal/pki"
)

// JournalVersion is the format that this release writes. docs/keys.md describes it.
const JournalVersion = 1

// Operation is a change that takes several steps.
type Operation string

// The operations. Configure covers moves, upgrades and restarts.
const (
	Enrol     Operation = "enrol"
	Rekey     Operation = "rekey"
	Repair    Operation = "repair"
	Configure Operation = "configure"
	Destroy   Operation = "destroy"
)

// Journal is all that saltstrap remembers about a host, and is kept on the host.
// An entry is written before the step that it describes.
type Journal struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Operation is the one under way, or empty.
	Operation Operation `json:"operation,omitempty"`
	// WasRunning is set when the operation began with a running minion.
	WasRunning bool `json:"was_running,omitempty"`
	// SyndicWasRunning is set when the operation has a running salt-syndic to start again.
	SyndicWasRunning bool `json:"syndic_was_running,omitempty"`
	// Retired is set by a finished destroy, and RetiredAt is when that began.
	Retired   bool      `json:"retired,omitempty"`
	RetiredAt time.Time `json:"retired_at,omitzero"`

	// NewKey is set while the operation gives the host a key. The host has it once
	// its key no longer has the fingerprint OldKey.
	NewKey bool   `json:"new_key,omitempty"`
	OldKey string `json:"old_key,omitempty"`
	// Key is the fingerprint of the key that KeyDate dates.
	Key     string    `json:"key,omitempty"`
	KeyDate time.Time `json:"key_date,omitzero"`
	// Generation is the map's when the host got its key.
	Generation int `json:"generation,omitempty"`

	// Masters accepted the key when the last operation finished.
	Masters []string `json:"masters,omitempty"`
	// Remembered is set if they all logged that. One that then lacks the key, and remembers nothing of it, was rebuilt.
	Remembered bool `json:"remembered,omitempty"`
	// Unverified were told through salt-api to accept the key, and may have accepted another machine's.
	Unverified []string `json:"unverified,omitempty"`
	// Behind were down, and are not yet in the minion's configuration.
	Behind []string `json:"behind,omitempty"`
	// Former maps the masters that the host has left to the fingerprint of the key
	// that they may still accept.
	Former map[string]string `json:"former,omitempty"`
	// FormerID is the id of a renamed host, until it is revoked.
	FormerID *FormerID `json:"former_id,omitempty"`
	// Previous is what to go back to if the operation silences the minion.
	Previous *Setup `json:"previous,omitempty"`
	// RolledBack is the last change that the host had to take back, until that change succeeds.
	RolledBack *Attempt `json:"rolled_back,omitempty"`

	// HooksOwed is set from the start of an enrolment until its last hook has run.
	HooksOwed bool     `json:"hooks_owed,omitempty"`
	HooksDone []string `json:"hooks_done,omitempty"`

	RepositoryAdded bool `json:"repository_added,omitempty"`
}

// Attempt names a change of version, of settings or of both.
type Attempt struct {
	Time    time.Time `json:"time"`
	Version string    `json:"version,omitempty"`
	// Settings is the SHA-256 of the drop-in.
	Settings string `json:"settings,omitempty"`
}

// FormerID says where a renamed host's old key is accepted under its old id.
type FormerID struct {
	ID      string        `json:"id"`
	Key     pki.PublicKey `json:"key"`
	Masters []string      `json:"masters"`
}

// Clone returns a copy that shares nothing that can change.
func (j Journal) Clone() Journal {
	j.Masters, j.Behind, j.HooksDone = slices.Clone(j.Masters), slices.Clone(j.Behind), slices.Clone(j.HooksDone)
	j.Former, j.Unverified = maps.Clone(j.Former), slices.Clone(j.Unverified)
	return j
}
