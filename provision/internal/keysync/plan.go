// Package keysync decides how to bring one master's keys in line with another's or
// with the registry, and where masters disagree. Only Target does any I/O.
package keysync

import (
	"maps"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Keys is what one master holds, by minion id.
type Keys = map[string]pki.Entry

// Action is what a sync does about one id on one master.
type Action string

// The actions. Keep and Refuse change nothing, and Refuse fails the run.
const (
	Add     Action = "add"
	Replace Action = "replace"
	Prune   Action = "prune"
	Reject  Action = "reject"
	Tidy    Action = "tidy"
	Keep    Action = "keep"
	Refuse  Action = "refuse"
)

// Item is the decision about one id.
type Item struct {
	ID       string
	Action   Action
	From, To pki.Entry
	// Cause is as in master.Change.
	Cause model.Cause
	// Revoked marks the removal of a key that was revoked before, which needs no check.
	Revoked bool
	// Restore, if set, is logged before the key is accepted.
	Restore *master.HistoryLine
	// Why explains Keep and Refuse.
	Why *fault.Error
	// NeedsAge and NeedsSilence are checks still owed, in that order: see CheckAge and CheckSilence.
	NeedsAge, NeedsSilence bool
}

// Writes reports whether the item changes the master.
func (i Item) Writes() bool { return i.Action != Keep && i.Action != Refuse }

func (i Item) removesKey() bool {
	return i.Writes() && i.From.Accepted != "" && i.From.Accepted != i.To.Accepted
}

// Refused returns the item with its change called off.
func (i Item) Refused(why *fault.Error) Item {
	return Item{ID: i.ID, Action: Refuse, From: i.From, To: i.To, Why: why}
}

// Sync is everything known when one target is planned.
type Sync struct {
	Source Keys
	Target Holding
	// Others holds the remaining masters, which may show that an id has another key.
	Others []Keys
	// Records is empty without a registry.
	Records map[string]model.KeyRecord
	Known   Knowledge
	// Covers reports whether the source has a say about an id on the target.
	Covers               func(id string) bool
	By                   model.Actor
	Prune, Force, Repair bool
}

// FromRecords is the registry as a source for one master. It has an entry, empty
// for a revoked or moved id, for each record that concerns the master.
func FromRecords(records map[string]model.KeyRecord, addresses ...string) Keys {
	keys := Keys{}
	for id, record := range records {
		switch {
		case !slices.ContainsFunc(addresses, record.Concerns):
		case record.Ban != nil:
			keys[id] = pki.Entry{Rejected: record.PublicKey}
		default:
			keys[id] = pki.Entry{Accepted: record.KeyFor(addresses...)}
		}
	}
	return keys
}

// Plan lists the ids that differ, sorted. An error means that the target must be left alone.
func (s Sync) Plan() ([]Item, error) {
	var items []Item
	for _, id := range ids(s.Source, s.Target.Keys) {
		// A revoked key goes even where the source has no say.
		if item := s.decide(id); item.Action != "" && (s.Covers(id) || item.Revoked && item.To.Accepted == "") {
			items = append(items, item)
		}
	}
	s.refuseClones(items)
	releaseRenamed(items)
	return items, s.checkLoss(items)
}

func ids(masters ...Keys) []string {
	var all []string
	for _, keys := range masters {
		all = slices.AppendSeq(all, maps.Keys(keys))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// releaseRenamed keeps a key that passes from one id to another from being revoked on its way.
func releaseRenamed(items []Item) {
	arriving := map[pki.PublicKey]bool{}
	for _, item := range items {
		arriving[item.To.Accepted] = arriving[item.To.Accepted] || item.Action == Add || item.Action == Replace
	}
	for i, item := range items {
		if item.removesKey() && arriving[item.From.Accepted] {
			items[i].Cause = model.Released
		}
	}
}

// refuseClones keeps one key from being accepted under two ids.
func (s Sync) refuseClones(items []Item) {
	after := maps.Clone(s.Target.Keys)
	if after == nil {
		after = Keys{}
	}
	for _, item := range items {
		if item.Writes() {
			after[item.ID] = item.To
		}
	}
	holders := acceptedUnder(after)
	for i, item := range items {
		if (item.Action == Add || item.Action == Replace) && len(holders[item.To.Accepted]) > 1 {
			items[i] = item.Refused(fault.New(fault.ClonedKey, "its key is also that of %q", another(holders[item.To.Accepted], item.ID)).
				WithHint("give one of them a new key: saltstrap rekey %s", item.ID))
		}
	}
}

// acceptedUnder lists, sorted, the ids under which each key is accepted anywhere.
func acceptedUnder(masters ...Keys) map[pki.PublicKey][]string {
	holders := map[pki.PublicKey][]string{}
	for _, id := range ids(masters...) {
		for _, keys := range masters {
			key := keys[id].Accepted
			if under := holders[key]; key != "" && key != pki.Blank && (len(under) == 0 || under[len(under)-1] != id) {
				holders[key] = append(under, id)
			}
		}
	}
	return holders
}

func another(ids []string, id string) string {
	if ids[0] == id {
		return ids[1]
	}
	return ids[0]
}

// A loss is a mass deletion above fewKeys if it is over a quarter of the master's keys, and above manyKeys always.
const fewKeys, manyKeys = 3, 100

// IsMassDeletion reports whether a master that holds this many keys would lose too many.
func IsMassDeletion(lost, held int) bool { return lost > manyKeys || lost > fewKeys && lost*4 > held }

func (s Sync) checkLoss(items []Item) error {
	lost, held := 0, len(TrustedKeys(s.Target.Keys))
	for _, item := range items {
		// The rejection of a revoked key is meant, however many there are.
		if item.removesKey() && (!item.Revoked || item.Action != Reject) {
			lost++
		}
	}
	if s.Force || !IsMassDeletion(lost, held) {
		return nil
	}
	return fault.New(fault.MassDeletion, "%d of its %d keys would be deleted or replaced", lost, held).
		WithHint("check that the source is the right one, see the list with --force --dry-run, then use --force")
}

// TrustedKeys is the key of each minion that a master lets sign in.
func TrustedKeys(keys Keys) map[string]pki.PublicKey {
	trusted := map[string]pki.PublicKey{}
	for id, entry := range keys {
		if key := entry.Trusted(); key != "" {
			trusted[id] = key
		}
	}
	return trusted
}

// CheckAge lets a replacement go on only if the target's key is no newer than the
// source's. A newer one may be what a re-key left, and the source's the revoked one.
// Or it was written under a connected minion, which a ping from there would get denied.
func (i Item) CheckAge(target, source time.Time) Item {
	const hint = "sync from the master that has the right key, or let saltstrap apply --repair ask the host; --force replaces it unchecked"
	switch {
	case target.IsZero() || source.IsZero():
		return i.Refused(fault.New(fault.KeyContested, "it cannot be told which of the two keys is newer").WithHint(hint))
	case target.After(source):
		return i.Refused(fault.New(fault.KeyNewer, "this master's key is newer than the source's").WithHint(hint))
	}
	i.NeedsAge = false
	return i
}

// CheckSilence lets a removal go on only if a ping from the target went out and got no answer.
func (i Item) CheckSilence(answered bool, err error) Item {
	switch {
	case err != nil:
		return i.Refused(fault.From(err))
	case answered:
		return i.Refused(fault.New(fault.MinionAnswers, "a minion answers this master with that key").
			WithHint("destroy or rekey the host, or sync from this master; --force cuts the minion off"))
	}
	i.NeedsSilence = false
	return i
}
