package plan

import (
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltconf"
)

// openJournal works out what a later run would need in order to finish this one's work.
func (p *planner) openJournal() {
	before := p.who.journal
	journal := before.Clone()
	journal.Operation = p.operation()
	journal.WasRunning = journal.Operation != "" && (before.WasRunning || p.host.Running() && !p.host.Blocked && !p.enrols)
	journal.SyndicWasRunning = p.mustRestartSyndic()
	journal.Behind = union(before.Behind, p.behind)
	journal.Former = p.former()
	journal.FormerID = p.formerID()
	journal.HooksOwed = before.HooksOwed || p.enrols
	journal.RepositoryAdded = before.RepositoryAdded || p.change.AddsRepository()
	if p.newKey || p.rekeying {
		journal.Generation = max(before.Generation, p.want.Host.Generation)
	}
	if p.newKey {
		journal.NewKey, journal.OldKey = true, p.host.Key.Fingerprint()
	}
	// Our own files are worth going back to only if they are known to work. Lines of other files always are.
	works, takesOver := p.host.Running() && !stale(p.host, p.up), len(p.setup.files.CommentOut) > 0
	if journal.Previous == nil && p.setup.changed() && !p.host.Blocked && (works || takesOver && journal.Operation == model.Configure) {
		journal.Previous = new(p.host.Setup())
	}
	if journal.Previous != nil {
		journal.Previous = p.withLinesRestored(*journal.Previous)
	}
	if journal.Previous != nil && journal.Operation != model.Configure && !p.worksWithNewKey(*journal.Previous) {
		journal.Previous = nil
	}
	if takesOver && journal.Previous == nil {
		p.note("a failure leaves %s commented out, since the minion cannot go back to its former configuration",
			describeLines(p.setup.files.CommentOut))
	}
	p.opening, p.journal = journal, journal.Clone()
}

// worksWithNewKey reports whether all the masters that a configuration names are to accept the decided key.
func (p *planner) worksWithNewKey(setup model.Setup) bool {
	config, err := p.host.ConfigWith(setup).Resolve()
	masters := saltconf.Strings(config.Settings["master"])
	return err == nil && !p.enrols && len(masters) > 0 && len(without(masters, without(p.masters, p.down))) == 0
}

func (p *planner) operation() model.Operation {
	unfinished := p.who.journal.Operation
	replacesKey := slices.ContainsFunc(p.contested, func(m Master) bool { return !slices.Contains(p.who.journal.Behind, m.Address) })
	switch {
	case p.rekeying:
		return model.Rekey
	case p.newKey:
		return model.Enrol
	case replacesKey:
		return model.Repair
	case unfinished == "" && (p.blocks() || p.change.Needed() || p.setup.changed()):
		return model.Configure
	}
	return unfinished
}

// openOperation writes the opening journal, unless the block is about to.
func (p *planner) openOperation() []op.Op {
	return slices.Concat(when(p.enrols, deploying(p.want, p.facts)), when(p.opening.Operation != "" && !p.blocks(), write(p.opening)))
}

// closeOperation ends the operation. Leaving former masters and running hooks need none.
func (p *planner) closeOperation() []op.Op {
	if p.staysStopped() && p.opening.Operation == "" && !p.host.Blocked {
		return nil // Nothing has shown that the masters accept the key.
	}
	p.journal = p.restingJournal()
	return append(when(p.enrols, deployed(p.want, p.facts)), write(p.journal))
}

func (p *planner) restingJournal() model.Journal {
	j := p.journal.Clone()
	if j.NewKey {
		j.Key, j.KeyDate = p.key.Fingerprint(), p.facts.Now.UTC().Truncate(time.Second)
	}
	j.Operation, j.WasRunning, j.NewKey, j.OldKey, j.Previous = "", false, false, "", nil
	j.SyndicWasRunning = false
	if p.retries() {
		j.RolledBack = nil
	}
	j.Masters, j.Behind, j.Unverified, j.Remembered = p.masters, p.behind, nil, p.mastersRemember()
	j.HooksOwed = len(p.owedAfterStart()) > 0
	if p.pings() {
		j.Former = p.stillFormer(j.Former, stillHolding(j.Former, p.facts))
	}
	return j
}

func write(journal model.Journal) op.Op { return op.WriteJournal{Journal: journal.Clone()} }
