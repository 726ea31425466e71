package plan

import (
	"maps"
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

// openingJournal says what a later run needs in order to finish these steps.
func (a *applying) openingJournal() model.Journal {
	before := a.who.journal
	journal := before.Clone()
	journal.Operation = a.operation()
	journal.WasRunning = journal.Operation != "" && (before.WasRunning || a.host.Running() && !a.host.Blocked && !a.enrols)
	journal.SyndicWasRunning = a.owesSyndic()
	journal.LeftOut = union(before.LeftOut, a.leftOut)
	journal.Former = a.former()
	journal.HooksOwed = before.HooksOwed || a.enrols
	journal.RepositoryAdded = before.RepositoryAdded || a.change.AddsRepository()
	if a.newKey {
		journal.NewKey, journal.OldKey = true, a.host.Key.Fingerprint()
	}
	switch {
	case journal.Operation != model.Configure:
		// The old masters do not know the new key, so there is no way back.
		journal.Previous = nil
	case journal.Previous == nil && a.setup.changed() && a.host.Running() && !a.host.Blocked && !stale(a.host, a.up):
		journal.Previous = new(a.host.Setup())
	}
	return journal
}

func (a *applying) operation() model.Operation {
	unfinished := a.who.journal.Operation
	replacesKey := slices.ContainsFunc(a.contested, func(m Master) bool { return !slices.Contains(a.who.journal.LeftOut, m.Address) })
	switch {
	case a.rekeying:
		return model.Rekey
	case a.newKey:
		return model.Enrol
	case replacesKey:
		return model.Repair
	case unfinished == "" && a.has(Block, Stop, Install, Configure):
		return model.Configure
	}
	return unfinished
}

// addEntries gives each step the journal as it stands by then, and its events.
func (a *applying) addEntries(journal model.Journal) {
	if len(a.Steps) == 0 {
		// Only the journal can tell a revoked key from one that the masters never had.
		if len(a.Proof.Groups) > 0 && len(without(a.masters, journal.Masters)) > 0 {
			a.Closing = []op.Op{write(a.restingJournal(journal))}
		}
		return
	}
	first := &a.Steps[0]
	if journal.Operation != "" && !a.has(Block, Stop) {
		first.Before = slices.Insert(first.Before, 0, write(journal))
	}
	if a.enrols {
		first.Before = slices.Insert(first.Before, 0, deploying(a.want, a.facts))
	}
	atRest := false
	for i := range a.Steps {
		step := &a.Steps[i]
		switch do := step.Op.(type) {
		case op.Block:
			do.Journal = journal.Clone()
			step.Op = do
		case op.RunScript:
			do.Then.Journal = journal.Clone()
			step.Op = do
		case op.Prove:
			// With nothing to fall back to, waiting longer would change nothing on the host.
			do.OutlastInterrupt = journal.Previous != nil
			step.Op = do
		}
		if step.Action == Ping || step.Action == Unblock {
			journal, atRest = a.restingJournal(journal), true
			if a.enrols {
				step.After = append(step.After, deployed(a.want, a.facts))
			}
			step.After = append(step.After, write(journal))
		}
		if step.hook != "" {
			journal.HooksDone = append(journal.HooksDone, step.hook)
			journal.HooksOwed = journal.HooksOwed && (!atRest || i < len(a.Steps)-1)
			step.After = append(step.After, write(journal))
		}
		if atRest && i < len(a.Steps)-1 {
			step.IfInterrupted = &Undo{}
		}
	}
	if a.has(Leave) {
		journal.Former = a.stillFormer(journal.Former, nil)
		a.Closing = []op.Op{write(journal)}
	}
}

// restingJournal ends the operation. Leaving former masters and running hooks need none.
func (a *applying) restingJournal(j model.Journal) model.Journal {
	if j.NewKey {
		j.Key, j.KeyDate = a.key.Fingerprint(), a.facts.Now.UTC().Truncate(time.Second)
	}
	j.Operation, j.WasRunning, j.NewKey, j.OldKey, j.Previous = "", false, false, "", nil
	j.SyndicWasRunning = false
	j.Masters, j.LeftOut = a.masters, a.leftOut
	j.HooksOwed = a.has(Inline, Sync, StartAction)
	if len(a.Proof.Groups) > 0 {
		j.Former = a.stillFormer(j.Former, stillHolding(j.Former, a.facts))
	}
	return j
}

// stillFormer drops the addresses whose machines were all reached and are not among holding.
func (a *applying) stillFormer(former map[string]string, holding []Master) map[string]string {
	former = maps.Clone(former)
	maps.DeleteFunc(former, func(address, _ string) bool {
		machines := where(a.facts.Former, func(m Master) bool { return m.Address == address })
		return len(machines) > 0 && !slices.ContainsFunc(machines, func(m Master) bool { return m.Down != nil || slices.Contains(names(holding), m.Name) })
	})
	return former
}

func write(journal model.Journal) op.Op { return op.WriteJournal{Journal: journal.Clone()} }
