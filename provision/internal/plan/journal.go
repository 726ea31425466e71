package plan

import (
	"maps"
	"slices"

	"saltstrap/internal/model"
)

// writeJournal records what a later run needs in order to finish these steps.
func (a *applying) writeJournal() {
	before := a.who.journal
	journal := before.Clone()
	journal.Operation = a.operation()
	journal.WasRunning = journal.Operation != "" && (before.WasRunning || a.host.Running() && !a.host.Blocked && !a.Enrols)
	journal.Behind = union(before.Behind, a.Behind)
	journal.Former = a.former()
	journal.HooksOwed = before.HooksOwed || a.Enrols
	journal.RepositoryAdded = before.RepositoryAdded || a.seen.Install.AddsRepository()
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
	a.Journal = journal
	if operation := a.host.Journal.Operation; operation == "" && !a.host.Blocked || operation == model.Configure {
		a.Undo = a.undo()
	}
}

func (a *applying) operation() model.Operation {
	unfinished := a.who.journal.Operation
	replacesKey := slices.ContainsFunc(a.contested, func(m Master) bool { return !slices.Contains(a.who.journal.Behind, m.Address) })
	switch {
	case a.rekeying:
		return model.Rekey
	case a.newKey:
		return model.Enrol
	case replacesKey:
		return model.Repair
	case unfinished == "" && a.Has(Block, Stop, Configure):
		return model.Configure
	}
	return unfinished
}

func (a *applying) undo() *Undo {
	journal := a.host.Journal.Clone()
	journal.RepositoryAdded = a.Journal.RepositoryAdded
	wasRunning := a.host.Running() || journal.WasRunning
	if a.Journal.Previous != nil {
		journal.Operation, journal.WasRunning, journal.Previous = "", false, nil
		// Masters that were tried in vain keep the key until a later run can remove it.
		former := map[string]string{}
		maps.Copy(former, a.Journal.Former)
		for _, address := range a.Masters {
			former[address] = a.key.Fingerprint()
		}
		journal.ID, journal.Former = a.Journal.ID, former
	}
	wouldBeDenied := a.who.other == "" && slices.ContainsFunc(a.up, func(m Master) bool {
		refuses := m.Entry.Accepted != a.host.Key && (m.Entry.Accepted != "" || m.Entry.Pending != "" && m.Entry.Pending != a.host.Key)
		return refuses && (slices.Contains(a.who.configured(), m.Address) || !slices.Contains(journal.Behind, m.Address))
	})
	return &Undo{Journal: journal, Start: wasRunning && !wouldBeDenied && a.host.Key != "" && !a.host.PublicKeyWrong}
}
