package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

const (
	finishedNote = "it finished the change, and the minion connected to its masters"
	guardedNote  = "the host now recovers by itself, and status will say what it did"
)

// guard has a host with a working minion hold each phase's recovery before that phase begins, so that
// it can carry the recovery out alone if the run dies. It is disarmed once the minion is proven.
func (p *planner) guard(phases []Phase) {
	if !p.InService || p.opening.Operation == "" {
		return
	}
	first := slices.IndexFunc(phases, func(phase Phase) bool { return phase.Stage == Switch })
	last := slices.IndexFunc(phases, func(phase Phase) bool { return phase.Stage == Prove })
	if len(p.dropStaged().Ops) > 0 {
		guardPreparation(phases[:first])
	}
	// Arming ends the phase before, since a failure to arm must not be taken for one of a phase that has not begun.
	before, armed := &phases[first-1], op.Arm{}
	before.Recovery.Ops = slices.Insert(before.Recovery.Ops, 0, op.Op(op.Disarm{}))
	for i := first; i <= last; i++ {
		phase := &phases[i]
		if phase.Empty() {
			continue
		}
		arm := p.armFor(phases[i : last+1])
		if !reflect.DeepEqual(arm, armed) {
			before.Close, armed = append(before.Close, arm), arm
		}
		recovery := &phase.Recovery
		recovery.Ops = slices.Concat(when[op.Op](len(arm.Forward.Ops) > 0, op.DropForward{}), recovery.Ops)
		recovery.Ops, recovery.Then = disarm(recovery.Ops, recovery.Then, op.KeepTidy{})
		if recovery.IfItFails = recovery.Note; len(arm.Forward.Ops)+len(arm.Back.Ops)+len(arm.Unswapped.Ops) > 0 {
			recovery.IfItFails = guardedNote
		}
		before = phase
	}
	keep := op.KeepTidy{OfForward: len(armed.Forward.Ops) > 0}
	phases[last].Close, phases[last+1].Open = disarm(phases[last].Close, phases[last+1].Open, keep)
}

// disarm ends the guard after the work that makes the minion safe. If the fetched packages are to be
// discarded next, the host is left with only that to do until they are gone.
func disarm(work, next []op.Op, keep op.KeepTidy) (guarded, after []op.Op) {
	at := slices.Index(next, op.Op(op.Discard{}))
	if at < 0 {
		return append(work, op.Disarm{}), next
	}
	return append(work, keep), slices.Insert(slices.Clone(next), at+1, op.Op(op.Disarm{}))
}

// guardPreparation has the host drop what was staged. A fetch moves the pin, which the host's own upgrades would follow.
func guardPreparation(phases []Phase) {
	staging, last := &phases[0], phases[len(phases)-1]
	staging.Open = append(staging.Open, op.Arm{Back: pathOf(last.Recovery)})
	staging.Recovery.Ops = append(staging.Recovery.Ops, op.Disarm{})
}

// armFor returns what the host is to do if the run dies in the first of the remaining phases.
// It finishes the change if nothing of that needs the run, and otherwise does its part of the recovery.
func (p *planner) armFor(remaining []Phase) op.Arm {
	if remaining[0].Recovery.InSwap {
		// A host alone begins no swap. By then a salt-call may have made its old key pending, which would get the new one denied.
		return op.Arm{NewKey: p.key, Back: pathOf(p.rollForward(swapped)), Unswapped: pathOf(p.restoreOldKey())}
	}
	var arm op.Arm
	var rest []op.Op
	for _, phase := range remaining {
		rest = append(rest, phase.Ops()...)
	}
	forward, finishes := withoutRun(rest)
	if finishes {
		arm.Forward = op.Path{Ops: forward, Note: finishedNote, Tidy: when[op.OnHost](p.change.Way.Kept, op.Discard{})}
	}
	recovery := remaining[0].Recovery
	// A try at finishing, or a reboot, starts the changed minion. So the host goes back as a run does after that start.
	if finishes || p.opening.Operation == model.Configure {
		for _, phase := range remaining {
			if phase.Stage == Switch && !phase.Empty() {
				recovery = phase.Recovery
			}
		}
	}
	if remaining[0].Stage == Prove && len(recovery.Ops) == 0 {
		recovery.Note = "the minion keeps the change, since there is no way back"
	}
	arm.Back = pathOf(recovery)
	return arm
}

// pathOf returns the host's own part of a recovery.
func pathOf(recovery Recovery) op.Path {
	ops, _ := withoutRun(recovery.Ops)
	tidy, _ := withoutRun(recovery.Then)
	// Only a run can ping, so only its own note says that the minion answers.
	note := strings.Replace(cmp.Or(recovery.Note, "the minion is left as it was"), andAnswers, "", 1)
	return op.Path{Ops: ops, Tidy: tidy, Note: note}
}

// withoutRun returns the ops as a host does them alone, up to the first that needs the run. It reports whether none does.
func withoutRun(ops []op.Op) (alone []op.OnHost, whole bool) {
	for _, do := range ops {
		switch do := do.(type) {
		case op.Fire:
			// An event can be lost.
		case op.Accept:
			if !do.WherePossible {
				return alone, false
			}
		case op.Record:
			if !do.WherePossible {
				return alone, false
			}
		case op.Prove:
			alone = append(alone, op.AwaitConnection{Connections: len(do.Groups), PublishPorts: startAt(do.Endpoints, false).PublishPorts})
		case op.Install:
			if !do.Change.Way.Fetch {
				return alone, false
			}
			alone = append(alone, do)
		case op.Upload, op.RunCommand, op.RunScript:
			return alone, false
		case op.OnHost:
			alone = append(alone, do)
		default:
			return alone, false
		}
	}
	return alone, true
}
