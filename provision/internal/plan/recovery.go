package plan

import (
	"cmp"
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// progress says how far the work may have got when a phase fails.
type progress int

const (
	// stopped: the minion may be stopped and blocked.
	stopped progress = iota
	// installed: its packages may have changed, and hooks may have run.
	installed
	// swapped: the old key is revoked. The new one may be on the host, and on some masters.
	swapped
	// registered: the masters accept the key, and the configuration may have changed.
	registered
	// started: the minion may have loaded the change.
	started
	// running: it has loaded the change.
	running
)

const (
	stoppedNote = "the minion stays stopped until a run finishes the work"
	andAnswers  = ", and answers"
)

// dropStaged removes what was put on the host in preparation.
func (p *planner) dropStaged() Recovery {
	ops := slices.Concat(when[op.Op](p.stagesKey(), op.DropStagedKey{}), when[op.Op](p.change.Way.Fetch, op.Discard{}))
	return Recovery{Ops: ops, RollsBack: true}
}

// cancelOperation also takes back the journal's entry.
func (p *planner) cancelOperation() Recovery {
	recovery := p.dropStaged()
	recovery.Ops = append(recovery.Ops, when(p.opening.Operation != "" && !p.blocks(), write(p.host.Journal))...)
	return recovery
}

// recover rolls back a minion that keeps its key, and rolls forward one whose key has moved.
func (p *planner) recover(reached progress) Recovery {
	if p.opening.Operation == model.Configure {
		return p.rollback(reached)
	}
	return p.rollForward(reached)
}

// canGoBack reports whether the minion has former settings or packages to return to.
func (p *planner) canGoBack() bool { return p.opening.Previous != nil || p.change.Way.Back != "" }

// stuck leaves the host to the next run.
func (p *planner) stuck() Recovery {
	if p.mustStop() && p.host.Running() {
		return Recovery{Note: stoppedNote}
	}
	return Recovery{}
}

// rollback puts the host back as it was found.
func (p *planner) rollback(reached progress) Recovery {
	keyStays, way := p.opening.Operation == model.Configure, p.change.Way
	switch {
	case p.opening.Operation == "", reached == running && !p.canGoBack():
		return Recovery{}
	// An earlier run was cut off while keys were in motion, or an enrolment may have installed a minion by now.
	case p.host.Blocked && p.host.Journal.Operation != model.Configure, reached > stopped && p.enrols && !keyStays:
		return p.stuck()
	}
	// Without a fetch, it was an earlier run that installed.
	reverts := way.Back != "" && (reached >= installed || !way.Fetch)
	reloaded := reverts || reached >= started || reached >= installed && p.change.Needed()

	recovery, syndicStopped := Recovery{Ops: p.mendAsFound(), RollsBack: true}, p.opening.SyndicWasRunning
	recovery.Note = p.rollbackNote(reached, reverts, reloaded)
	restoresLines := keyStays && p.opening.Previous != nil && len(p.opening.Previous.Restore) > 0
	if !p.restartsAsFound() && (reverts || restoresLines && reached >= started) {
		// Salt's packages would start it, or we have. The block stops a syndic too.
		syndicStopped = syndicStopped || p.host.Syndic.Running
		blocked := p.opening.Clone()
		blocked.SyndicWasRunning = syndicStopped
		recovery.Ops = append(recovery.Ops, op.Block{Journal: blocked, Stop: true})
	}
	if reverts {
		recovery.Ops = append(recovery.Ops, op.Revert{Change: p.change})
	}
	if previous := p.opening.Previous; previous != nil && keyStays {
		recovery.Ops = append(recovery.Ops, op.Configure{Setup: *previous})
	}
	journal := p.journalAsFound(reverts, syndicStopped)
	if reached > stopped {
		journal = p.rememberRollback(journal)
	}
	recovery.Ops = slices.Concat(recovery.Ops,
		p.startAsFound(reloaded, syndicStopped),
		[]op.Op{write(journal)},
	)
	recovery.Then = when[op.Op](way.Kept, op.Discard{})
	if reverts || reached == running && p.checksHealth() {
		return p.withPing(recovery)
	}
	return recovery
}

func (p *planner) rollbackNote(reached progress, reverts, reloaded bool) string {
	switch way := p.change.Way; {
	case reverts:
		return "the minion went back to " + way.Back + " and its previous configuration"
	case way.Kept && way.Back == "" && reached >= installed:
		return "the former packages cannot be had, so the minion keeps the version that is installed now"
	case reloaded && p.opening.Previous != nil && p.opening.Operation == model.Configure:
		return "the minion went back to its previous masters and configuration"
	}
	return ""
}

func (p *planner) restartsAsFound() bool {
	return (p.host.Running() || p.host.Journal.WasRunning) && p.safeAsFound()
}

// mendAsFound rebuilds a wrong minion.pub. A running minion can do without it, but one that starts cannot.
func (p *planner) mendAsFound() []op.Op {
	return when[op.Op](p.host.PublicKeyWrong && p.safeAsFound(), op.MendPublicKey{Key: p.host.Key})
}

// startAsFound lifts the block, and starts what was running.
func (p *planner) startAsFound(reloaded, syndicStopped bool) []op.Op {
	// The previous masters may be out of our reach, so we cannot ping. One connection to a master is taken as the sign of life.
	ports := append([]int{4505}, p.start.PublishPorts...)
	start := op.Start{Restart: reloaded || p.host.Journal.Operation != "", Connections: 1, PublishPorts: ports}
	return slices.Concat(
		when[op.Op](p.restartsAsFound(), start),
		[]op.Op{op.Unblock{}},
		when[op.Op](syndicStopped && p.safeAsFound(), op.StartSyndic{PublishPorts: ports}),
	)
}

// journalAsFound is the journal after a rollback. Going back also ends an earlier run's change of settings or version.
func (p *planner) journalAsFound(reverted, syndicStopped bool) model.Journal {
	journal := p.host.Journal.Clone()
	journal.RepositoryAdded = p.opening.RepositoryAdded
	if p.opening.Previous != nil && p.opening.Operation == model.Configure {
		journal.ID, journal.Operation, journal.WasRunning, journal.Previous = p.opening.ID, "", false, nil
		// Masters that were tried in vain keep the key until a later run can remove it.
		journal.Former = map[string]string{}
		maps.Copy(journal.Former, p.opening.Former)
		for _, address := range p.masters {
			journal.Former[address] = p.key.Fingerprint()
		}
	}
	if reverted && journal.Operation == model.Configure {
		journal.Operation, journal.WasRunning = "", false
	}
	// A syndic that would be denied now stays stopped until a run has mended the keys.
	journal.SyndicWasRunning = syndicStopped && !p.safeAsFound()
	if journal.SyndicWasRunning {
		journal.ID = cmp.Or(journal.ID, p.opening.ID)
	}
	return journal
}

// withPing ends a rollback with a ping, if it starts the minion for masters that we can ask.
func (p *planner) withPing(recovery Recovery) Recovery {
	before := p.who.journal.Masters
	if len(before) == 0 {
		before = p.who.configured()
	}
	// A master that lacked the key may lack it still.
	accepting := names(where(p.up, func(m Master) bool { return m.Entry.Accepted == p.host.Key }))
	proof := p.Proof
	proof.Groups = slices.DeleteFunc(slices.Clone(proof.Groups), func(group []string) bool {
		return len(without(group, accepting)) == len(group)
	})
	if p.restartsAsFound() && len(without(p.masters, before)) == 0 && len(proof.Groups) > 0 {
		proof.OutlastInterrupt = true
		recovery.Then, recovery.Note = append(recovery.Then, proof), recovery.Note+andAnswers
	}
	return recovery
}

// restoreOldKey starts the minion with the key that it still has, after some masters may have revoked it.
// The journal stays open, so the next run finishes the swap.
func (p *planner) restoreOldKey() Recovery {
	if !p.InService || !p.restartsAsFound() || !p.noStranger() || p.enrols && (p.change.Needed() || p.scriptOwed()) {
		return p.stuck()
	}
	return Recovery{
		Ops:    slices.Concat(p.takeBackOldKey(), p.mendAsFound(), p.revertPackages(), p.startAsFound(true, p.opening.SyndicWasRunning)),
		Then:   p.discardReverted(),
		Note:   "the minion runs again with its old key, which is pending where it was revoked; the next run finishes the work",
		InSwap: p.newKey,
	}
}

// rollForward starts the minion with the decided key. Former packages and settings come back where there are any,
// since they are known to work. The journal stays open unless the minion then answers.
func (p *planner) rollForward(reached progress) Recovery {
	onTrial := reached >= started && p.canGoBack()
	switch {
	case onTrial && p.pings():
	case reached == running || p.opening.Operation == "":
		return Recovery{}
	case !p.InService || p.staysStopped(), reached == swapped && !p.noStranger(), p.enrols && p.change.Needed():
		return p.stuck()
	}
	var ops []op.Op
	if reached == swapped {
		for _, step := range p.placeKey() {
			ops = append(ops, step.Op)
		}
		ops = append(ops, op.Accept{Key: p.key, Expect: expected(p.lacking()), WherePossible: true})
	}
	ops = append(ops, p.revertPackages()...)
	if previous := p.opening.Previous; previous != nil {
		ops = append(ops, op.Configure{Setup: *previous})
	} else {
		ops = append(ops, opsOf(p.configure())...)
	}
	if !onTrial {
		start := p.restart()
		start.Connections = 1
		ops = slices.Concat(ops, []op.Op{start}, opsOf(p.startSyndic()))
		return Recovery{
			Ops: ops, Then: p.discardReverted(),
			Note:   "the minion runs again, and is pending on any master that lacks its key; the next run finishes the work",
			InSwap: p.newKey && reached == swapped,
		}
	}
	former := cmp.Or(p.change.Way.Back, "its previous configuration")
	return Recovery{
		Ops:  slices.Concat(ops, []op.Op{p.restart()}, opsOf(p.prove()), []op.Op{write(p.rememberRollback(p.restingJournal()))}),
		Then: p.discardReverted(),
		Note: "the minion went back to " + former + andAnswers + "; the work on its key is done",
	}
}

func (p *planner) revertPackages() []op.Op {
	return when[op.Op](p.change.Way.Back != "", op.Revert{Change: p.change})
}

func (p *planner) discardReverted() []op.Op {
	return when[op.Op](p.change.Way.Back != "", op.Discard{})
}

// noStranger reports whether every key that the masters hold for the id is the host's own, old or new.
// A stranger could take the id while it is free, and the minion would then be denied.
func (p *planner) noStranger() bool {
	own := []pki.PublicKey{"", p.host.Key, p.key}
	return !slices.ContainsFunc(p.up, func(m Master) bool {
		return m.Entry.Rejected != "" || !slices.Contains(own, m.Entry.Accepted) || !slices.Contains(own, m.Entry.Pending)
	})
}

// safeAsFound reports whether the minion, as it was found, could sign in without being denied.
func (p *planner) safeAsFound() bool {
	key := p.host.Key
	denied := p.who.other == "" && slices.ContainsFunc(p.up, func(m Master) bool {
		refuses := m.Entry.Accepted != key && (m.Entry.Accepted != "" || m.Entry.Pending != "" && m.Entry.Pending != key)
		return refuses && (slices.Contains(p.who.configured(), m.Address) || !slices.Contains(p.host.Journal.Behind, m.Address))
	})
	return !denied && key != ""
}
