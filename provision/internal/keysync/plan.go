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
	Tidy    Action = "tidy"
	Keep    Action = "keep"
	Refuse  Action = "refuse"
)

// Item is the decision about one id.
type Item struct {
	ID       string
	Action   Action
	From, To pki.Entry
	// Why explains Keep and Refuse.
	Why *fault.Error
	// NeedsAge and NeedsSilence are checks still owed, in that order: see CheckAge and CheckSilence.
	NeedsAge, NeedsSilence bool
}

// Writes reports whether the item changes the master.
func (i Item) Writes() bool { return i.Action != Keep && i.Action != Refuse }

func (i Item) removesKey() bool { return i.Action == Replace || i.Action == Prune }

// Refused returns the item with its change called off.
func (i Item) Refused(why *fault.Error) Item {
	return Item{ID: i.ID, Action: Refuse, From: i.From, To: i.To, Why: why}
}

// Sync is everything known when one target is planned.
type Sync struct {
	Source, Target Keys
	// Others holds the remaining masters, which may show that an id has another key.
	Others []Keys
	// Records is empty without a registry.
	Records map[string]model.KeyRecord
	// Addresses are those under which records know the target.
	Addresses []string
	// Covers reports whether the source has a say about an id on the target.
	Covers       func(id string) bool
	Prune, Force bool
	// NoPreseed is the target's.
	NoPreseed bool
}

// FromRecords is the registry as a source for one master. It has an entry, empty
// for a revoked or moved id, for each record that concerns the master.
func FromRecords(records map[string]model.KeyRecord, addresses ...string) Keys {
	keys := Keys{}
	for id, record := range records {
		if slices.ContainsFunc(addresses, record.Concerns) {
			keys[id] = pki.Entry{Accepted: record.KeyFor(addresses...)}
		}
	}
	return keys
}

// Plan lists the ids that differ, sorted. An error means that the target must be left alone.
func (s Sync) Plan() ([]Item, error) {
	var items []Item
	for _, id := range ids(s.Source, s.Target) {
		if item := s.decide(id); item.Action != "" && s.Covers(id) {
			items = append(items, item)
		}
	}
	s.refuseClones(items)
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

func (s Sync) decide(id string) Item {
	want, have := s.Source[id].Trusted(), s.Target[id]
	item := Item{ID: id, From: have, To: have}
	switch {
	case want == "" && have.Trusted() == "":
	case have.Rejected != "":
		item.Action, item.Why = Keep, fault.New(fault.KeyRejected, "an operator rejected it on this master").
			WithHint("to undo that, delete it there with salt-key -d and sync again")
	case want == have.Accepted:
		// From Salt 3008 a pending file hides the accepted one.
		if have.Pending != "" {
			item.Action, item.To.Pending = Tidy, ""
		}
	case want == "":
		item = s.prune(item)
	default:
		item = s.accept(item, want)
	}
	if item.Writes() && item.Action != "" && !pki.SafeID(id) {
		return item.Refused(fault.New(fault.UnsafeID, "the id is not safe in Salt's target lists").WithHint("handle it with salt-key"))
	}
	return item
}

func (s Sync) prune(item Item) Item {
	if !s.Prune {
		item.Action, item.Why = Keep, fault.New(fault.NotOnSource, "the source does not accept it").WithHint("add --prune to delete it")
		return item
	}
	// The source's rejection is what keeps a minion that still runs from returning as pending.
	item.Action, item.To = Prune, pki.Entry{Rejected: s.Source[item.ID].Rejected}
	if s.NoPreseed && item.To.Rejected != "" {
		item.To.Rejected = item.From.Accepted // salt-api can reject only the key that it holds.
	}
	switch {
	case s.Force:
	case item.To.Rejected == "" && s.Records[item.ID].KeyFor(s.Addresses...) == item.From.Accepted:
		// Silence proves nothing here: the host may only be switched off.
		return item.Refused(fault.New(fault.KeyRecorded, "the registry says that this master should accept it").
			WithHint("if the source is behind, bring it up to date with --from registry; if the host is retired, use saltstrap destroy"))
	case s.contested(item.ID):
		return item.Refused(fault.New(fault.KeyContested, "the id has another key elsewhere, so a ping to see whether this one is in use could get the minion denied").
			WithHint("stop the minion, then sync with --force"))
	default:
		item.NeedsSilence = true
	}
	return item
}

func (s Sync) contested(id string) bool {
	key, record := s.Target[id].Accepted, s.Records[id]
	if record.Revokes(key) {
		return false
	}
	other := func(k pki.PublicKey) bool { return k != "" && k != key }
	return record.State == model.RecordAccepted && other(record.PublicKey) ||
		slices.ContainsFunc(append([]Keys{s.Source}, s.Others...), func(keys Keys) bool {
			return other(keys[id].Accepted) || other(keys[id].Pending)
		})
}

func (s Sync) accept(item Item, want pki.PublicKey) Item {
	have, record := item.From, s.Records[item.ID]
	item.Action, item.To = Add, pki.Entry{Accepted: want}
	if have.Accepted != "" {
		item.Action = Replace
	}
	switch {
	case !model.OnlyPublicKey(want):
		return item.Refused(fault.New(fault.BadKey, "the source's file is not one RSA public key").WithHint("give the host a new key with saltstrap rekey"))
	case record.Revokes(want):
		return item.Refused(fault.New(fault.KeyRevoked, "the registry says that the source's key was revoked").
			WithHint("the source is behind: bring it up to date with --from registry --prune"))
	case s.NoPreseed && (have.Accepted != "" || have.Pending != want):
		return item.Refused(master.ErrNoPreseed)
	case s.Force:
	case have.Pending != "" && have.Pending != want:
		return item.Refused(fault.New(fault.OtherKeyPending, "a minion waits here with another key, and would be denied").
			WithHint("find out which machine that is; if it is gone, sync with --force"))
	case item.Action == Replace:
		item.NeedsAge, item.NeedsSilence = !record.Revokes(have.Accepted), true
	}
	return item
}

// refuseClones keeps one key from being accepted under two ids.
func (s Sync) refuseClones(items []Item) {
	after := maps.Clone(s.Target)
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
				WithHint("give one of them a new key with saltstrap rekey"))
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
	lost, held := 0, len(TrustedKeys(s.Target))
	for _, item := range items {
		if item.removesKey() {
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
