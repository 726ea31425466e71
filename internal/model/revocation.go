package model

import (
	"fmt"
	"slices"
	"time"
)

// Actor is who changes keys, as they describe themselves.
type Actor struct {
	Operator string `json:"operator"`
	Machine  string `json:"machine"`
	Verb     string `json:"verb"`
	// Run is the same for all that one command does, on every master.
	Run string `json:"run"`
}

// Cause is why a master no longer accepts a key.
type Cause string

// The causes. All but Released revoke the key.
const (
	// Released means that the key stays in use, on other masters or under another id.
	Released Cause = "released"
	Revoked  Cause = "revoked"
	// Cleaned means that a destroy took the key off its host too.
	Cleaned Cause = "cleaned"
	// Banned means that saltstrap revoke gave the key up for stolen. Nothing restores it.
	Banned Cause = "banned"
	// ByHand means that somebody deleted the key by other means, such as salt-key.
	ByHand Cause = "by-hand"
)

// Revocation says who revoked a key, when and why.
type Revocation struct {
	Actor
	Time        time.Time `json:"time,omitzero"`
	ID          string    `json:"id"`
	Fingerprint string    `json:"fingerprint"`
	Cause       Cause     `json:"cause"`
	Reason      string    `json:"reason,omitempty"`
}

// String completes the sentence "The key was ...".
func (r Revocation) String() string {
	if r.Cause == ByHand {
		return "deleted by other means than saltstrap"
	}
	text := fmt.Sprintf("revoked by %s@%s at %s (%s)", r.Operator, r.Machine, r.Time.UTC().Format(time.RFC3339), r.Verb)
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	return text
}

// KeyMemory is what one master's history says about one key.
type KeyMemory struct {
	// Revocations holds those that this master has not seen lifted, oldest first.
	Revocations []Revocation `json:"revocations,omitempty"`
	// Lifted holds the runs whose revocations were overruled here. That counts on the other masters too.
	Lifted []string `json:"lifted,omitempty"`
	// AcceptedAs is the id under which the master should still accept the key, and AcceptedIn the run that logged that.
	AcceptedAs string `json:"accepted_as,omitempty"`
	AcceptedIn string `json:"accepted_in,omitempty"`
	// FirstAs and FirstIn say the same of the first time that the master accepted it.
	FirstAs string `json:"first_as,omitempty"`
	FirstIn string `json:"first_in,omitempty"`
}

// Banned reports whether the master knows that saltstrap revoke gave the key up.
func (m KeyMemory) Banned() bool {
	return slices.ContainsFunc(m.Revocations, func(r Revocation) bool { return r.Cause == Banned })
}

// Against returns the master's revocations of the key. They include a deletion by hand if the
// master should accept the key, but does so under no id.
func (m KeyMemory) Against(fingerprint string, accepted bool) []Revocation {
	if m.AcceptedAs == "" || accepted {
		return m.Revocations
	}
	// Nobody knows when it happened, so it is named after the acceptance that it undid.
	lost := Revocation{Actor: Actor{Run: "after-" + m.AcceptedIn}, ID: m.AcceptedAs, Fingerprint: fingerprint, Cause: ByHand}
	return append(slices.Clip(m.Revocations), lost)
}

// Witness is one master, and what it knows about one key.
type Witness struct {
	Name   string
	Memory KeyMemory
	// Accepts is true when the master accepts the key under any id.
	Accepts bool
}

// Testimony is a revocation, and the master that remembers it.
type Testimony struct {
	Revocation
	Master string
}

// Standing returns the revocations of a key that none of the masters has seen lifted. They are sorted.
func Standing(fingerprint string, masters ...Witness) []Testimony {
	var lifted []string
	for _, m := range masters {
		lifted = append(lifted, m.Memory.Lifted...)
	}
	var standing []Testimony
	for _, m := range masters {
		for i, revocation := range m.Memory.Against(fingerprint, m.Accepts) {
			// A file that is missing now is not made up for by a repair on another master.
			missingNow := i == len(m.Memory.Revocations)
			if revocation.Cause == Banned || missingNow || !slices.Contains(lifted, revocation.Run) {
				standing = append(standing, Testimony{revocation, m.Name})
			}
		}
	}
	SortTestimony(standing)
	return standing
}

// SortTestimony puts bans first, and deletions by hand last.
func SortTestimony(all []Testimony) {
	rank := map[Cause]int{Banned: -1, ByHand: 1}
	slices.SortStableFunc(all, func(a, b Testimony) int { return rank[a.Cause] - rank[b.Cause] })
}

// String completes the sentence "The key was ...".
func (t Testimony) String() string {
	switch {
	case t.Cause == ByHand:
		return fmt.Sprintf("deleted on master %s by other means than saltstrap", t.Master)
	case t.Master == TheRegistry && t.Run == "":
		return "revoked, as the registry says"
	}
	return t.Revocation.String()
}

// BanOn returns the ban for which any of the masters rejects the id, or nil.
func BanOn(id string, masters []MasterView) *Revocation {
	for _, rejecting := range masters {
		if rejecting.Entry.Rejected == "" {
			continue
		}
		fingerprint := rejecting.Entry.Rejected.Fingerprint()
		for _, m := range masters {
			at := slices.IndexFunc(m.Info.Bans, func(ban Revocation) bool { return ban.ID == id && ban.Fingerprint == fingerprint })
			if at >= 0 {
				return &m.Info.Bans[at]
			}
		}
	}
	return nil
}

// Runs names the revocations, as a line that lifts them does.
func Runs(standing []Testimony) []string {
	var runs []string
	for _, found := range standing {
		if found.Run != "" {
			runs = append(runs, found.Run)
		}
	}
	slices.Sort(runs)
	return slices.Compact(runs)
}
