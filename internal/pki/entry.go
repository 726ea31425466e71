package pki

import (
	"regexp"
	"slices"
)

// Entry is what one master holds for one id: a file in any of four directories.
type Entry struct {
	Accepted PublicKey `json:"accepted,omitempty"`
	Pending  PublicKey `json:"pending,omitempty"`
	Rejected PublicKey `json:"rejected,omitempty"`
	Denied   PublicKey `json:"denied,omitempty"`
}

// Directories names where a master keeps each state, in the order of Slots.
var Directories = [...]string{"minions", "minions_pre", "minions_rejected", "minions_denied"}

// Slots returns the entry's fields.
func (e *Entry) Slots() [len(Directories)]*PublicKey {
	return [...]*PublicKey{&e.Accepted, &e.Pending, &e.Rejected, &e.Denied}
}

// Trusted is the key that the master lets sign in: a rejected file beats an accepted one.
func (e Entry) Trusted() PublicKey {
	if e.Rejected != "" {
		return ""
	}
	return e.Accepted
}

// State names one of the four directories.
type State string

// The states, as salt-key names them.
const (
	Accepted State = "accepted"
	Pending  State = "pending"
	Rejected State = "rejected"
	Denied   State = "denied"
)

// Filed is a key and the directory that it lies in.
type Filed struct {
	State State
	Key   PublicKey
}

// Files lists the files that exist.
func (e Entry) Files() []Filed {
	var files []Filed
	for _, f := range []Filed{{Accepted, e.Accepted}, {Pending, e.Pending}, {Rejected, e.Rejected}, {Denied, e.Denied}} {
		if f.Key != "" {
			files = append(files, f)
		}
	}
	return files
}

// Holders lists, sorted, the ids under which each key is accepted.
func Holders(entries map[string]Entry) map[PublicKey][]string {
	holders := make(map[PublicKey][]string, len(entries))
	for id, entry := range entries {
		if entry.Accepted != "" {
			holders[entry.Accepted] = append(holders[entry.Accepted], id)
		}
	}
	for _, ids := range holders {
		slices.Sort(ids)
	}
	return holders
}

var safeID = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._@+:=-]{0,254}$`)

// SafeID reports whether id is harmless as a file name and in salt's target lists.
func SafeID(id string) bool { return safeID.MatchString(id) }
