package master

import (
	"context"
	"strings"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// HistoryVersion numbers the format of a HistoryLine. Fields and acts may be added within a version.
const HistoryVersion = 1

// Act is what was done to a key.
type Act string

// The acts that change a file, in the words of Salt's salt/key event.
const (
	Accept Act = "accept"
	Reject Act = "reject"
	Delete Act = "delete"
)

// The acts that change only what the master remembers.
const (
	// Revoke tells of a revocation, whether or not the master had the key.
	Revoke Act = "revoke"
	// Restore lifts a key's revocations, on purpose.
	Restore Act = "restore"
	// Adopt tells of a key that was accepted by other means.
	Adopt Act = "adopt"
	// Generation tells for which of the map's generations the id has got its key.
	Generation Act = "generation"
)

// The acts that only inform the reader.
const (
	// Rename says that the minion FormerID has become ID.
	Rename Act = "rename"
	// RotateMaster says that the master has begun to serve another key of its own. It has no ID.
	RotateMaster Act = "rotate-master"
)

// HistoryLine is one line of a master's history. docs/audit.md describes it.
type HistoryLine struct {
	// Time is by the clock of the master that first logged it.
	Time    time.Time `json:"time,omitzero"`
	Version int       `json:"version"`
	model.Actor
	Act Act    `json:"act"`
	ID  string `json:"id"`
	// State is that of the file which was written or deleted.
	State pki.State `json:"state"`
	// Old is the fingerprint of the key that was deleted or is no longer accepted, and New that of the key that was stored.
	Old string `json:"old"`
	New string `json:"new"`
	// Cause is why Old is no longer accepted, and Reason the operator's words for that.
	Cause  model.Cause `json:"cause,omitempty"`
	Reason string      `json:"reason,omitempty"`
	// Lifts names, between spaces, the runs whose revocations a Restore overrules on all masters.
	Lifts string `json:"lifts,omitempty"`
	// Generation is set for the act of that name.
	Generation int `json:"generation,omitempty"`
	// Inherited is the master that the line was copied from.
	Inherited string `json:"inherited,omitempty"`
	FormerID  string `json:"former_id,omitempty"`
	// OldMasterKey and NewMasterKey are fingerprints. They are apart from Old and New, which the index takes for minions' keys.
	OldMasterKey string `json:"old_master_key,omitempty"`
	NewMasterKey string `json:"new_master_key,omitempty"`
}

// Historian keeps a master's history, to which each Write adds. Without
// MasterFacts.KeepsHistory it stores nothing, and remembers nothing.
type Historian interface {
	// History returns the lines in the order of their changes, and the number of those that cannot be read.
	History(ctx context.Context) (lines []HistoryLine, unreadable int, err error)
	// Append adds lines that change no file. Those without a time get the master's.
	// With no lines, it only brings the index that Recall reads up to date.
	Append(ctx context.Context, lines ...HistoryLine) error
	// Recall returns, by fingerprint, what the master remembers of the keys. It changes nothing.
	Recall(ctx context.Context, fingerprints ...string) (map[string]model.KeyMemory, error)
	// RecallAll is Recall for every key that the master has ever known.
	RecallAll(ctx context.Context) (map[string]model.KeyMemory, error)
}

// LossRecaller is a Historian that can spare a big fleet's status the history of every key in use.
type LossRecaller interface {
	// RecallLost is Recall, less the keys of which the master knows only that it accepted them.
	RecallLost(ctx context.Context, fingerprints []string) (map[string]model.KeyMemory, error)
}

// HistoryLines describes the change. A key that only moves to accepted or rejected is not deleted.
func (c Change) HistoryLines() []HistoryLine {
	var lines []HistoryLine
	add := func(act Act, state pki.State, from, to pki.PublicKey) {
		line := HistoryLine{
			Version: HistoryVersion, Actor: c.By, Act: act, ID: c.ID, State: state, Old: from.Fingerprint(), New: to.Fingerprint(),
		}
		if from != "" && (act != Delete || state == pki.Accepted) {
			line.Cause = c.cause()
		}
		lines = append(lines, line)
	}
	rejects := c.To.Rejected != "" && c.To.Rejected != c.From.Rejected
	staying := map[pki.State]bool{}
	for _, file := range c.To.Files() {
		staying[file.State] = true
	}
	for _, file := range c.From.Files() {
		moves := c.Accepts() && file.Key == c.To.Accepted || rejects && file.Key == c.To.Rejected
		if !moves && !staying[file.State] {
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

// RevokeLine tells a master of a revocation. from is the master that remembered it, or empty for a new one.
func RevokeLine(r model.Revocation, from string) HistoryLine {
	return HistoryLine{
		Time: r.Time, Version: HistoryVersion, Actor: r.Actor, Act: Revoke, ID: r.ID, State: pki.Accepted, Old: r.Fingerprint,
		Cause: r.Cause, Reason: r.Reason, Inherited: from,
	}
}

// RestoreLine lifts all that the master holds against a key, short of a ban, and what the given runs left on other masters.
func RestoreLine(by model.Actor, id string, key pki.PublicKey, runs []string) HistoryLine {
	return HistoryLine{
		Version: HistoryVersion, Actor: by, Act: Restore, ID: id, State: pki.Accepted, New: key.Fingerprint(), Lifts: strings.Join(runs, " "),
	}
}

// AdoptLine tells a master that it accepts a key, so that it will notice if that is deleted by hand.
func AdoptLine(by model.Actor, id string, key pki.PublicKey) HistoryLine {
	return HistoryLine{Version: HistoryVersion, Actor: by, Act: Adopt, ID: id, State: pki.Accepted, New: key.Fingerprint()}
}

// RenameLine links the two ids of one machine.
func RenameLine(by model.Actor, formerID, id string) HistoryLine {
	return HistoryLine{Version: HistoryVersion, Actor: by, Act: Rename, ID: id, FormerID: formerID}
}

// RotationLine tells of a change of the master's own key.
func RotationLine(by model.Actor, from, to pki.PublicKey) HistoryLine {
	return HistoryLine{
		Version: HistoryVersion, Actor: by, Act: RotateMaster, OldMasterKey: from.Fingerprint(), NewMasterKey: to.Fingerprint(),
	}
}

// GenerationLine tells a master for which generation an id has got its key.
func GenerationLine(by model.Actor, id string, generation int) HistoryLine {
	return HistoryLine{Version: HistoryVersion, Actor: by, Act: Generation, ID: id, State: pki.Accepted, Generation: generation}
}
