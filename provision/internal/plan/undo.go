package plan

import (
	"cmp"
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// addUndo gives each step of an operation its way back. There is one until a key moves.
func (a *applying) addUndo(journal model.Journal) {
	if journal.Operation == "" {
		return
	}
	possible := !a.host.Blocked || a.host.Journal.Operation == model.Configure
	// reloaded is set once a running minion may have loaded something new.
	reloaded := false
	for i := range a.Steps {
		step := &a.Steps[i]
		switch step.Action {
		case StageKey, Block, Stop, CheckID:
		case Revoke, NewKey:
			possible = false
		case Record, Register, Clear:
			possible = possible && journal.Operation == model.Configure
		case Accept, Ping:
			possible = possible && journal.Previous != nil
		default:
			reloaded = reloaded || slices.Contains([]string{Install, Start, Restart}, step.Action)
			// An enrolment may have installed a minion by now, which must stay blocked.
			possible = possible && (journal.Operation == model.Configure || !a.enrols)
		}
		if possible {
			step.Undo = a.wayBack(journal, reloaded)
			if slices.Contains([]string{StageKey, Block, Stop, CheckID}, step.Action) {
				step.IfInterrupted = &step.Undo
			}
		} else if undo, ok := a.wayOn(*step); ok {
			step.Undo = undo
		} else if a.has(Stop) && step.Action != StageKey && step.Action != Accept && step.Action != Ping {
			step.Undo.Note = "the minion stays stopped until a run finishes the work"
		}
		if step.Action == Ping || step.Action == Unblock {
			return
		}
	}
}

func (a *applying) wayBack(opening model.Journal, reloaded bool) Undo {
	var undo Undo
	journal := a.host.Journal.Clone()
	journal.RepositoryAdded = opening.RepositoryAdded
	if opening.Previous != nil {
		journal.ID, journal.Operation, journal.WasRunning, journal.Previous = opening.ID, "", false, nil
		// Masters that were tried in vain keep the key until a later run can remove it.
		journal.Former = map[string]string{}
		maps.Copy(journal.Former, opening.Former)
		for _, address := range a.masters {
			journal.Former[address] = a.key.Fingerprint()
		}
		undo.Ops = append(undo.Ops, op.Configure{Setup: *opening.Previous})
		if reloaded {
			undo.Note = "the minion went back to its previous masters and configuration"
		}
	}
	if a.startsOnWayBack() {
		// The previous masters may be out of our reach, so a connection has to do for a ping.
		undo.Ops = append(undo.Ops, op.Start{
			Restart: reloaded || a.host.Journal.Operation != "", Connections: 1, PublishPorts: append([]int{4505}, a.start.PublishPorts...),
		})
	}
	undo.Ops = append(undo.Ops, op.Unblock{})
	// A syndic that would be denied now is owed its start until the keys are mended.
	if journal.SyndicWasRunning = opening.SyndicWasRunning && !a.safeToStart(); journal.SyndicWasRunning {
		journal.ID = cmp.Or(journal.ID, opening.ID)
	} else if opening.SyndicWasRunning {
		undo.Ops = append(undo.Ops, op.StartSyndic{PublishPorts: append([]int{4505}, a.start.PublishPorts...)})
	}
	undo.Ops = append(undo.Ops, write(journal))
	return undo
}

func (a *applying) startsOnWayBack() bool {
	return (a.host.Running() || a.host.Journal.WasRunning) && a.safeToStart()
}

// wayOn starts the stopped minion for the masters that work, after one has failed in the
// middle of a swap of keys. The journal stays open, so the next run finishes the swap.
func (a *applying) wayOn(step Step) (Undo, bool) {
	var accept op.Accept
	switch do := step.Op.(type) {
	case op.Revoke:
		if step.Action == Clear {
			return Undo{}, false
		}
		accept = op.Accept{Key: a.host.Key, Expect: op.Expected{}}
		for name := range do.Expect {
			accept.Expect[name] = pki.Entry{}
		}
	case op.Accept, op.Record:
		if at := slices.IndexFunc(a.Steps, func(s Step) bool { return s.Action == Register }); at >= 0 {
			accept = a.Steps[at].Op.(op.Accept)
		}
	}
	// No master that the minion knows may hold another key, whichever of the writes went through.
	safe := !slices.ContainsFunc(a.up, func(m Master) bool {
		return m.Entry.Pending != "" || m.Entry.Rejected != "" || m.Entry.Accepted != "" && m.Entry.Accepted != a.host.Key
	}) && len(without(a.who.configured(), without(a.masters, a.down))) == 0
	if !safe || accept.Key == "" || !a.has(Stop) || a.enrols || a.host.PublicKeyWrong || a.change.Needed() {
		return Undo{}, false
	}
	accept.WherePossible = true
	start := a.start
	start.Connections = 1
	ops := []op.Op{accept, start}
	if a.owesSyndic() {
		ops = append(ops, op.StartSyndic{PublishPorts: start.PublishPorts})
	}
	return Undo{Ops: ops, Note: "the minion runs again, for the masters that took its key; the next run finishes the work"}, true
}

// safeToStart reports whether the minion, as it was found, could sign in without being denied.
func (a *applying) safeToStart() bool {
	key := a.host.Key
	denied := a.who.other == "" && slices.ContainsFunc(a.up, func(m Master) bool {
		refuses := m.Entry.Accepted != key && (m.Entry.Accepted != "" || m.Entry.Pending != "" && m.Entry.Pending != key)
		return refuses && (slices.Contains(a.who.configured(), m.Address) || !slices.Contains(a.host.Journal.LeftOut, m.Address))
	})
	return !denied && key != "" && !a.host.PublicKeyWrong
}
