package op

import (
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Causes says why keys go, where that is anything but model.Revoked.
type Causes map[pki.PublicKey]model.Cause

// Of returns the cause for one key.
func (c Causes) Of(key pki.PublicKey) model.Cause {
	if cause, ok := c[key]; ok {
		return cause
	}
	return model.Revoked
}

// Restore lifts what Masters hold against Key, short of a ban, and what the runs in Lifts left on any other master.
type Restore struct {
	onMasters
	Key     pki.PublicKey
	Masters []string
	Lifts   []string
}

// Adopt has Masters log that they accept Key.
type Adopt struct {
	onMasters
	Key     pki.PublicKey
	Masters []string
	// WherePossible leaves masters that fail to a later run.
	WherePossible bool
}

// LogRevocation has Masters remember that Key is revoked, though they do not hold it.
type LogRevocation struct {
	onMasters
	Key     pki.PublicKey
	Masters []string
	Cause   model.Cause
}

// RecordGeneration tells the masters' histories for which generation the host has got its key.
type RecordGeneration struct {
	onMasters
	Generation int
	Masters    []string
}
