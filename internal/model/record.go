package model

import (
	"net"
	"slices"
	"strings"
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

// TheRegistry stands for the registry where a master's name would.
const TheRegistry = "registry"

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
	// Ban is set in a record that saltstrap revoke has revoked. It goes with the next key.
	Ban *Revocation
	// Cleaned is set in a record that a destroy has revoked which took the key off its host too.
	Cleaned bool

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
	return r.State == RecordRevoked && key == r.PublicKey || len(r.FormerKeys) > 0 && slices.Contains(r.FormerKeys, key.Fingerprint())
}

// Testimony is the registry's word on a key that the record Revokes.
func (r KeyRecord) Testimony(key pki.PublicKey) Testimony {
	if r.Ban != nil && key == r.PublicKey {
		return Testimony{*r.Ban, TheRegistry}
	}
	cause := Revoked
	if r.Cleaned && key == r.PublicKey {
		cause = Cleaned
	}
	return Testimony{Revocation{ID: r.ID, Fingerprint: key.Fingerprint(), Cause: cause}, TheRegistry}
}

// CanonicalMaster is an address without the differences that cannot matter: case and Salt's default port.
func CanonicalMaster(address string) string {
	if strings.HasSuffix(address, ":4506") {
		if host, _, err := net.SplitHostPort(address); err == nil {
			address = host
		}
	}
	return strings.ToLower(address)
}

// ListsMaster reports whether the list has the address.
func ListsMaster(addresses []string, address string) bool {
	address = CanonicalMaster(address)
	return slices.ContainsFunc(addresses, func(a string) bool { return CanonicalMaster(a) == address })
}

// Concerns reports whether a record has anything to say to a master.
func (r KeyRecord) Concerns(address string) bool {
	return ListsMaster(r.Masters, address) || ListsMaster(r.FormerMasters, address)
}

// KeyFor is the key that a record gives to the master at any of the addresses.
func (r KeyRecord) KeyFor(addresses ...string) pki.PublicKey {
	listed := func(address string) bool { return ListsMaster(r.Masters, address) }
	if r.State == RecordAccepted && slices.ContainsFunc(addresses, listed) {
		return r.PublicKey
	}
	return ""
}

// OnlyPublicKey reports whether the text is an RSA public key with no other PEM
// block beside it, so that a pasted pair cannot carry its private half along.
func OnlyPublicKey(key pki.PublicKey) bool {
	return key.Valid() && strings.Count(string(key), "-----BEGIN") == 1
}
