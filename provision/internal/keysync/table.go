package keysync

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// decide is the table of keys sync in docs/multi-master.md. The first row that matches wins.
func (s Sync) decide(id string) Item {
	source, have := s.Source[id], s.Target.Keys[id]
	want, revoked := source.Trusted(), s.revocation(id, have.Trusted())
	item := Item{ID: id, From: have, To: have}
	switch {
	case have.Rejected != "" && want == "":
	case have.Rejected != "":
		item.Action, item.Why = Keep, fault.New(fault.KeyRejected, "an operator rejected it on this master").
			WithHint("to reject it everywhere, sync from this master; to undo it, delete it there with salt-key -d")
		if against := s.Known.Against(id, want, s.Target); len(against) > 0 && against[0].Cause == model.Banned {
			item.Why = sourceRevoked(against[0])
		}
	case revoked != nil && (want == "" || want == have.Accepted && revoked.Cause == model.Banned):
		item = s.revoke(item, *revoked)
	case source.Rejected != "" && (have.Accepted == "" || have.Accepted == source.Rejected):
		item = s.reject(item)
	case want == "" && have.Accepted == "":
	case want == "":
		item = s.prune(item)
	case want == have.Accepted:
		// From Salt 3008 a pending file hides the accepted one.
		if have.Pending != "" {
			item.Action, item.To.Pending = Tidy, ""
		}
	default:
		item = s.accept(item, want, revoked != nil)
	}
	if item.Writes() && item.Action != "" && !pki.SafeID(id) {
		return item.Refused(fault.New(fault.UnsafeID, "the id is not safe in Salt's target lists").WithHint("handle it with salt-key"))
	}
	return item
}

// revocation returns why the target must lose an id's key unasked, or nil. A deletion by hand is
// not spread, nor is that of a sync, whose source may have been the wrong one. A revocation under
// another id may leave this one's minion blameless.
func (s Sync) revocation(id string, key pki.PublicKey) *model.Testimony {
	for _, found := range s.Known.Against(id, key, s.Target) {
		if found.ID == id && found.Cause != model.ByHand && found.Verb != master.VerbSync {
			return &found
		}
	}
	return nil
}

// revoke sends no ping: a minion that answers with a revoked key is all the more reason.
func (s Sync) revoke(item Item, why model.Testimony) Item {
	if why.Cause == model.Banned || s.Source[item.ID].Rejected != "" {
		item = Rejection(item.ID, item.From, "", s.Target.Info)
	} else {
		item.Action, item.To = Prune, pki.Entry{}
	}
	item.Revoked = true
	if why.Cause == model.Cleaned {
		item.Cause = model.Cleaned
	}
	return item
}

// reject copies the source's rejection, which keeps a minion that still runs from returning as pending.
func (s Sync) reject(unchanged Item) Item {
	id, key := unchanged.ID, s.Source[unchanged.ID].Rejected
	// One master's refusal ends a minion, so a rejection that others have outlived must not spread.
	outlived := slices.ContainsFunc(s.Others, func(keys Keys) bool { return keys[id].Trusted() != "" && keys[id].Trusted() != key })
	item := Rejection(id, unchanged.From, key, s.Target.Info)
	switch {
	case item.Action == Keep, outlived && item.From.Accepted == "":
		return unchanged
	case item.From.Accepted == "":
		return item
	}
	return s.ifSilent(item)
}

func (s Sync) prune(item Item) Item {
	key, record := item.From.Accepted, s.Records[item.ID]
	if !s.Prune {
		cause := "the source does not accept it"
		if against := s.Known.Against(item.ID, key, s.Target); len(against) > 0 {
			cause = "it was " + against[0].String()
		}
		item.Action, item.Why = Keep, fault.New(fault.NotOnSource, "%s", cause).WithHint("add --prune to delete it")
		return item
	}
	item.Action, item.To = Prune, pki.Entry{Rejected: s.Source[item.ID].Rejected}
	if s.Target.Info.AcceptsOnlyPending() && item.To.Rejected != "" {
		item.To.Rejected = key
	}
	if !s.Force && item.To.Rejected == "" && record.KeyFor(s.Target.Addresses...) == key {
		// Silence proves nothing here: the host may only be switched off.
		return item.Refused(fault.New(fault.KeyRecorded, "the registry says that this master should accept it").
			WithHint("if the source is behind, bring it up to date with --from registry; "+
				"if the host is retired: saltstrap destroy --id %s", item.ID))
	}
	if moved := record.State == model.RecordAccepted && record.PublicKey == key && record.KeyFor(s.Target.Addresses...) == ""; moved {
		item.Cause = model.Released
	}
	return s.ifSilent(item)
}

// ifSilent makes the removal of a key wait for a ping that goes unanswered.
func (s Sync) ifSilent(item Item) Item {
	if !s.Force && s.contested(item.ID) {
		const cause = "the id has another key elsewhere, so a ping to see whether this one is in use could get the minion denied"
		return item.Refused(fault.New(fault.KeyContested, cause).WithHint("stop the minion, then sync with --force"))
	}
	item.NeedsSilence = !s.Force
	return item
}

func (s Sync) contested(id string) bool {
	key, record := s.Target.Keys[id].Accepted, s.Records[id]
	other := func(k pki.PublicKey) bool { return k != "" && k != key }
	return record.State == model.RecordAccepted && other(record.PublicKey) ||
		slices.ContainsFunc(append([]Keys{s.Source}, s.Others...), func(keys Keys) bool {
			return other(keys[id].Accepted) || other(keys[id].Pending)
		})
}

func (s Sync) accept(item Item, want pki.PublicKey, oldKeyRevoked bool) Item {
	have, against := item.From, s.Known.Against(item.ID, want, s.Target)
	item.Action, item.To, item.Revoked = Add, pki.Entry{Accepted: want}, oldKeyRevoked
	if have.Accepted != "" {
		item.Action = Replace
	}
	switch {
	case !model.OnlyPublicKey(want):
		return item.Refused(fault.New(fault.BadKey, "the source's file is not one RSA public key").
			WithHint("give the host a new key: saltstrap rekey %s", item.ID))
	case s.Records[item.ID].Revokes(want):
		return item.Refused(sourceRevoked(s.Records[item.ID].Testimony(want)))
	case len(against) > 0 && (!s.Repair || against[0].Cause == model.Banned):
		return item.Refused(sourceRevoked(against[0]))
	case s.Target.Info.AcceptsOnlyPending() && (have.Accepted != "" || have.Pending != want):
		return item.Refused(master.ErrNoPreseed)
	case s.Force:
	case have.Pending != "" && have.Pending != want:
		return item.Refused(fault.New(fault.OtherKeyPending, "a minion waits here with another key, and would be denied").
			WithHint("find out which machine that is; if it is gone, sync with --force"))
	case item.Action == Replace && !oldKeyRevoked:
		item.NeedsAge, item.NeedsSilence = true, true
	}
	// The target may also hold a revocation that was lifted while it was down.
	if len(against) > 0 || len(s.Target.Memories[want.Fingerprint()].Revocations) > 0 {
		item.Restore = new(master.RestoreLine(s.By, item.ID, want, model.Runs(against)))
	}
	return item
}

func sourceRevoked(why model.Testimony) *fault.Error {
	refusal := fault.New(fault.KeyRevoked, "the source's key was %s", why)
	switch {
	case why.Master == model.TheRegistry:
		return refusal.WithHint("the source is behind: bring it up to date with --from registry")
	case why.Cause == model.Banned:
		return refusal.WithHint("to bring the host back with a new key: saltstrap rekey --force %s", why.ID)
	case why.Cause == model.ByHand:
		return refusal.WithHint("if that was a mistake, add --repair; if not, delete it everywhere with --from %s --prune", why.Master)
	}
	return refusal.WithHint("the source is behind: bring it up to date with --from %s; if the revocation was a mistake, add --repair",
		why.Master)
}
