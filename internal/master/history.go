package master

import (
	"context"
	"time"

	"saltstrap/internal/pki"
)

// HistoryVersion numbers the format of a HistoryLine. Fields may be added within a version.
const HistoryVersion = 1

// Actor is who changes keys, as they describe themselves.
type Actor struct {
	Operator string `json:"operator"`
	Machine  string `json:"machine"`
	Verb     string `json:"verb"`
	// Run is the same for all that one command does, on every master.
	Run string `json:"run"`
}

// Act is what was done to a key, in the words of Salt's salt/key event.
type Act string

// The acts.
const (
	Accept Act = "accept"
	Reject Act = "reject"
	Delete Act = "delete"
)

// HistoryLine is one line of a master's history.
type HistoryLine struct {
	// Time is by the master's clock.
	Time    time.Time `json:"time,omitzero"`
	Version int       `json:"version"`
	Actor
	Act Act    `json:"act"`
	ID  string `json:"id"`
	// State is that of the file which was written or deleted.
	State pki.State `json:"state"`
	// Old is the fingerprint of the key that was deleted or is no longer accepted, and New that of the key that was stored.
	Old string `json:"old"`
	New string `json:"new"`
}

// Historian is a Master that logs each change of a key as part of the change.
type Historian interface {
	// History returns the lines in the order of their changes, and the number of lines that are none.
	History(ctx context.Context) (lines []HistoryLine, unreadable int, err error)
}

// Announcer is a Master that fires events about its Writes in the background.
type Announcer interface {
	// Announced waits for the events so far, and returns why any was lost since the last call.
	Announced() error
}

// MissedEvents waits for a master's events about keys. It returns a note for the operator if any was lost.
func MissedEvents(m Master) string {
	if announcer, ok := m.(Announcer); ok {
		if err := announcer.Announced(); err != nil && !m.Info().Stopped {
			return "its reactors missed events about keys: " + err.Error()
		}
	}
	return ""
}

// HistoryLines describes the change. A key that only moves to accepted or rejected is not deleted.
func (c Change) HistoryLines() []HistoryLine {
	var lines []HistoryLine
	add := func(act Act, state pki.State, from, to pki.PublicKey) {
		lines = append(lines, HistoryLine{Version: HistoryVersion, Actor: c.By, Act: act, ID: c.ID, State: state, Old: from.Fingerprint(), New: to.Fingerprint()})
	}
	rejects := c.To.Rejected != "" && c.To.Rejected != c.From.Rejected
	staying := map[pki.State]bool{}
	for _, file := range c.To.Files() {
		staying[file.State] = true
	}
	for _, file := range c.From.Files() {
		if moves := c.Accepts() && file.Key == c.To.Accepted || rejects && file.Key == c.To.Rejected; !moves && !staying[file.State] {
			add(Delete, file.State, file.Key, "")
		}
	}
	if rejects && c.From.Accepted == c.To.Rejected {
		add(Reject, pki.Rejected, c.From.Accepted, c.To.Rejected)
	} else if rejects {
		add(Reject, pki.Rejected, "", c.To.Rejected)
	}
	if c.Accepts() {
		add(Accept, pki.Accepted, c.From.Accepted, c.To.Accepted)
	}
	return lines
}

// Event is the line as the data of an event. Salt adds the time.
func (l HistoryLine) Event(tag string) Event {
	return Event{Tag: tag, Data: map[string]any{
		"result": true, "act": l.Act, "id": l.ID, "state": l.State, "old": l.Old, "new": l.New,
		"operator": l.Operator, "machine": l.Machine, "verb": l.Verb, "run": l.Run,
	}}
}
