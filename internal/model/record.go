package model

import (
	"slices"
	"time"

	"saltstrap/internal/pki"
)

// RecordState says whether masters should trust a record's key.
type RecordState string

// The states. A revoked record stays, so that a master that was off learns of it.
const (
	RecordAccepted RecordState = "accepted"
	RecordRevoked  RecordState = "revoked"
)

// Revision names one version of a record. It is empty when there is no record.
type Revision string

// KeyRecord is what the registry knows about one minion id.
type KeyRecord struct {
	ID string
	// PublicKey may be empty in a revoked record, when the key was not known.
	PublicKey pki.PublicKey
	// Masters holds addresses as the operator's files name them.
	Masters  []string
	State    RecordState
	Revision Revision

	// The rest is kept by Put, which ignores what the caller sets.

	// Since is when the record got this key.
	Since time.Time
	// FormerKeys holds the fingerprints of the keys that the id had before.
	FormerKeys []string
	// FormerMasters holds the masters that the id was taken away from.
	FormerMasters []string
}

// Revokes reports whether the record says that key must no longer be trusted.
func (r KeyRecord) Revokes(key pki.PublicKey) bool {
	if key == "" {
		return false
	}
	return r.State == RecordRevoked && key == r.PublicKey || slices.Contains(r.FormerKeys, key.Fingerprint())
}
