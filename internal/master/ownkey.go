package master

import "time"

// OwnKey is the state of the files that hold a master's key pair.
type OwnKey struct {
	// Written is the date of the private key's file.
	Written time.Time
	// Damage says what is wrong with the files, or is empty.
	Damage string
}
