package plan

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// This file holds the key table's rows on revoked keys. They rest on what the masters and the
// registry remember, and not on the host's journal, which the host's owner can write.

// RefuseBanned is the answer to all but rekey --force and destroy for an id that saltstrap revoke has shut out.
// A glob or --all, forced for the sake of other hosts, must not let a stolen one back in.
func RefuseBanned(want Want, ban *model.Revocation) error {
	if ban == nil || want.Destroy || want.Rekey && want.Force && (want.Named || want.Reviewed) {
		return nil
	}
	return fault.New(fault.Rejected, "the host was %s", ban).
		WithHint("once the machine can be trusted again, give it a new key: saltstrap rekey --force %s", want.Host.ID)
}

// banOn returns the ban that is in force on the id, or nil.
func banOn(id string, facts Facts) *model.Revocation {
	if ban := model.BanOn(id, facts.Masters); ban != nil || facts.Record == nil {
		return ban
	}
	return facts.Record.Ban
}

// ban also finds one on the host's key, whose rejected files somebody may have deleted.
func (p *planner) ban() *model.Revocation {
	if against := p.againstHostKey(); len(against) > 0 && against[0].Cause == model.Banned {
		return &against[0].Revocation
	}
	return banOn(p.want.Host.ID, p.facts)
}

// staysRejected reports whether a machine keeps a banned id rejected until the write that registers its
// new key. If the id were free in between, auto_accept could give it to the thief.
func (p *planner) staysRejected(m Master) bool {
	return m.Entry.Rejected != "" && m.Entry.Accepted == "" && !m.Info.AcceptsOnlyPending() && banOn(p.want.Host.ID, p.facts) != nil
}

// standing returns what the machines hold against the key for which they were read.
func standing(key pki.PublicKey, masters []Master) []model.Testimony {
	var witnesses []model.Witness
	for _, m := range masters {
		witnesses = append(witnesses, m.Witness(key))
	}
	return model.Standing(key.Fingerprint(), witnesses...)
}

func (p *planner) againstHostKey() []model.Testimony {
	key := p.host.Key
	if key == "" {
		return nil
	}
	// A move must not wash a key clean. Once it is done, what happens on the former masters is only tidying, short of a ban.
	spreads := slices.ContainsFunc(p.up, func(m Master) bool { return m.Entry.Accepted != key })
	heard := where(p.facts.Former, func(m Master) bool {
		return !p.acceptedAnywhere() || spreads && slices.Contains(p.who.configured(), m.Address) || m.Memory.Banned()
	})
	against := standing(key, slices.Concat(p.up, heard))
	if record := p.facts.Record; record != nil && record.Revokes(key) {
		against = append(against, record.Testimony(key))
		model.SortTestimony(against)
	}
	return against
}

// witnessesOf returns the machines as they were read for the decided key, and what stands against it.
func (p *planner) witnessesOf(d keyDecision) ([]Master, []model.Testimony) {
	if !d.newKey {
		return p.up, p.againstHostKey()
	}
	masters := where(p.facts.NewKeyMasters, func(m Master) bool { return m.Down == nil })
	against := standing(d.key, masters)
	// A record of an earlier release, or one whose key has been replaced since, does not say that the host was cleaned.
	if record := p.facts.Record; record != nil && record.Revokes(d.key) && (record.Ban != nil || !onlyCleaned(against)) {
		against = append(against, record.Testimony(d.key))
		model.SortTestimony(against)
	}
	return masters, against
}

// checkRevoked refuses a decided key that was revoked, unless that is to be overruled.
func (p *planner) checkRevoked(d keyDecision) error {
	id := p.want.Host.ID
	_, against := p.witnessesOf(d)
	switch {
	case len(against) == 0:
		return nil
	case p.want.Repair && against[0].Cause != model.Banned, d.key == p.facts.NewKey.Public && onlyCleaned(against), p.finishesRepair(d, against):
		return nil
	case d.newKey && (p.want.Rekey || against[0].Cause == model.Banned):
		return fault.New(fault.KeyRevoked, "priv_key was %s", against[0]).WithHint("change or remove priv_key and pub_key")
	case d.newKey:
		return fault.New(fault.Revoked, "priv_key was %s", against[0]).
			WithHint("change or remove priv_key and pub_key; if no other machine has it: saltstrap apply --repair %s", id)
	}
	return fault.New(fault.Revoked, "the host's key was %s", against[0]).
		WithHint("if that was a mistake: saltstrap apply --repair %s; for a new key: saltstrap rekey %[1]s", id)
}

// onlyCleaned reports whether the key went with a destroy that took it off its host, so that no copy is at large.
func onlyCleaned(against []model.Testimony) bool {
	cleaned := slices.DeleteFunc(slices.Clone(against), func(t model.Testimony) bool { return t.Cause != model.Cleaned })
	return len(cleaned) > 0 && !slices.ContainsFunc(against, func(t model.Testimony) bool {
		// A watcher that saw the record first knows that destroy only as a revocation.
		sameDestroy := t.Cause == model.Revoked && (t.Verb == master.VerbWatch || slices.Contains(model.Runs(cleaned), t.Run))
		return t.Cause != model.Cleaned && !sameDestroy
	})
}

// finishesRepair lets a repair go on that an earlier release began, where the key was only overwritten with another.
// This release restores a key before it writes the journal.
func (p *planner) finishesRepair(d keyDecision, against []model.Testimony) bool {
	return p.who.journal.Operation == model.Repair && !d.newKey && !slices.ContainsFunc(against, func(t model.Testimony) bool {
		return t.Cause != model.ByHand || !slices.Contains(names(d.contested), t.Master)
	})
}

// goneEverywhere is the sign of a revocation where the masters cannot have remembered one: they
// accepted the key when the last operation finished, and none does now.
func (p *planner) goneEverywhere() bool {
	journal := p.who.journal
	forgetful := slices.ContainsFunc(p.up, func(m Master) bool {
		return slices.Contains(journal.Masters, m.Address) && (!journal.Remembered || !m.Info.KeepsHistory)
	})
	return forgetful && journal.Operation != model.Enrol && !p.acceptedAnywhere()
}

// noteRevocations tells of a key that is restored, or put back on a master that cannot say why it lacks it.
func (p *planner) noteRevocations() {
	_, against := p.witnessesOf(p.keyDecision)
	if len(against) > 0 && !onlyCleaned(against) || len(against) > 0 && !p.newKey {
		p.note("the key was %s; it is restored", against[0])
		return
	}
	for _, m := range p.up {
		lost := !p.newKey && p.who.journal.Operation == "" && m.Entry.Accepted == "" && slices.Contains(p.who.journal.Masters, m.Address)
		if lost && !p.want.Repair {
			p.note("master %s has lost the key and remembers no deletion, so it is taken for rebuilt", m.Name)
		}
	}
}

// remember brings the masters' histories up to date before anything else changes. It lifts the
// revocations that are overruled, and has a master that accepted the key by other means log it,
// since only then can it tell a deletion by hand from a key that it never had.
func (p *planner) remember(mustAdopt bool) []op.Op {
	masters, against := p.witnessesOf(p.keyDecision)
	return rememberKey(p.want.Host.ID, p.key, masters, against, mustAdopt)
}

// Adoption returns what the masters alone do of a saved host's adoption. They were read for key.
// It is empty if the key was revoked since the plan was made.
func (s Saved) Adoption(id string, key pki.PublicKey, masters []Master) []op.Op {
	masters = where(masters, func(m Master) bool { return m.Down == nil })
	against := standing(key, masters)
	if len(without(model.Runs(against), s.Revocations)) > 0 {
		return nil
	}
	return rememberKey(id, key, masters, against, true)
}

func rememberKey(id string, key pki.PublicKey, masters []Master, against []model.Testimony, mustAdopt bool) []op.Op {
	masters = where(masters, func(m Master) bool { return m.Info.KeepsHistory })
	// A master may also hold a revocation that was lifted while it was down.
	restoring := where(masters, func(m Master) bool { return len(m.Memory.Against("", m.Witness(key).Accepts)) > 0 })
	if len(restoring) == 0 && len(against) > 0 {
		restoring = masters
	}
	adopting := where(masters, func(m Master) bool {
		// After a rename by hand, the history has the key under an id that is gone.
		unlogged := m.Memory.AcceptedAs == "" || m.Memory.AcceptedAs != id && m.SharedWith == ""
		return m.Entry.Accepted == key && (unlogged || slices.Contains(names(restoring), m.Name))
	})
	return slices.Concat(
		when[op.Op](len(restoring) > 0, op.Restore{Key: key, Masters: names(restoring), Lifts: model.Runs(against)}),
		when[op.Op](len(adopting) > 0, op.Adopt{Key: key, Masters: names(adopting), WherePossible: !mustAdopt}),
	)
}

// confirmDeletion logs a revocation where the key was deleted by hand. Those masters know of that
// only from the missing file, so they would forget it once the key is accepted under any other id.
func confirmDeletion(key pki.PublicKey, masters []Master) []op.Op {
	deleted := where(masters, func(m Master) bool {
		against := m.Memory.Against(key.Fingerprint(), m.Witness(key).Accepts)
		return len(against) == 1 && against[0].Cause == model.ByHand
	})
	return when[op.Op](key != "" && len(deleted) > 0, op.LogRevocation{Key: key, Masters: names(deleted), Cause: model.Revoked})
}

// mastersRemember reports whether every master will have logged the key once the operation is done.
func (p *planner) mastersRemember() bool {
	return p.allKeepHistory() && !p.facts.Findings.AdoptionFailed
}

func (p *planner) allKeepHistory() bool {
	return !slices.ContainsFunc(p.up, func(m Master) bool { return !m.Info.KeepsHistory })
}

// adoption tells the masters and the journal of a healthy host what they do not know yet.
func (p *planner) adoption() []op.Op {
	journal := p.journal.Clone()
	journal.Remembered = p.allKeepHistory()
	outdated := len(without(p.masters, p.opening.Masters)) > 0 || len(p.opening.Unverified) > 0 || journal.Remembered && !p.opening.Remembered
	return append(p.remember(true), when(p.pings() && outdated, write(journal))...)
}

// takeBackOldKey is the part of a failed rekey's recovery that concerns the masters and the registry.
// A key that was revoked before the rekey stays so.
func (p *planner) takeBackOldKey() []op.Op {
	if len(p.againstHostKey()) > 0 {
		return nil
	}
	accept := op.Accept{Key: p.host.Key, Expect: op.Expected{}, WherePossible: true, Restore: true}
	for _, m := range where(p.up, func(m Master) bool { return m.Entry.Accepted == p.host.Key && !m.Info.AcceptsOnlyPending() }) {
		accept.Expect[m.Name] = pki.Entry{}
	}
	// A fed master takes no key that the registry has revoked.
	revoked := revocation(p.facts.Record, where(p.up, p.revokesOn), p.want.Host.Masters)
	if revoked == nil || revoked.Expect.PublicKey != p.host.Key {
		return []op.Op{accept}
	}
	return []op.Op{op.Record{Expect: revoked.To, To: revoked.Expect, WherePossible: true}, accept}
}

// causesOnDestroy says that the host's key is not at large, since the destroy stops its minion and cleans it.
func (d *destroying) causesOnDestroy() op.Causes {
	switch {
	case !d.live || d.facts.Findings.IDAnswers:
		return nil
	case slices.ContainsFunc(d.up, func(m Master) bool { return m.SharedWith != "" }):
		return op.Causes{d.host.Key: model.Released} // It is a clone, and the original goes on.
	case !d.want.Host.RemoveConfigOnDestroy:
		return nil
	}
	return op.Causes{d.host.Key: model.Cleaned}
}

// tellOtherMasters has the masters that keep a history remember a key that only those without one accept,
// or that was deleted by hand.
func (d *destroying) tellOtherMasters() (ops []op.Op) {
	keepers := where(d.up, func(m Master) bool { return m.Info.KeepsHistory })
	if d.host != nil {
		ops = confirmDeletion(d.host.Key, d.up)
	}
	var told []pki.PublicKey
	for _, m := range d.up {
		key := m.Entry.Accepted
		logged := slices.ContainsFunc(keepers, func(keeper Master) bool { return keeper.Entry.Accepted == key })
		cause := d.causesOnDestroy().Of(key)
		if key != "" && len(keepers) > 0 && !logged && !slices.Contains(told, key) && cause != model.Released {
			told, ops = append(told, key), append(ops, op.LogRevocation{Key: key, Masters: names(keepers), Cause: cause})
		}
	}
	return ops
}
