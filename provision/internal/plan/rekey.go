package plan

import (
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

func planRekey(want Want, facts Facts) (Plan, error) {
	p := newPlanner(want, facts)
	if reason := p.notDue(); reason != "" {
		return Plan{Skip: true, Notes: []string{reason}}, nil
	}
	if err := p.decideIdentity(); err != nil {
		return Plan{}, err
	}
	// A host that was reinstalled, or is taken over from another id, is enrolled with the new key.
	if p.enrols && !p.worksBeforeEnrolled() || p.host.Key == "" || p.host.Version == "" {
		return p.converge()
	}
	if obstacle := p.obstacleToRekey(); obstacle != "" {
		// An apply that refuses the host's key cannot come first, so then the rekey does both.
		if p.applyRefusesKey() {
			return p.converge()
		}
		return Plan{}, fault.New(fault.NeedsApply, "%s, and a rekey changes only the key", obstacle).
			WithHint("first run: saltstrap apply %s", want.Host.ID)
	}
	return p.replaceKey()
}

// replaceKey gives a minion a new key, and leaves its version and settings as they are.
// No master ever accepts a key other than the one that the host holds, so the minion is never denied.
func (p *planner) replaceKey() (Plan, error) {
	p.noteDrift()
	p.setup = setupDecision{files: p.host.Setup(), config: p.who.config}
	if err := p.decideTrust(&p.setup); err != nil {
		return Plan{}, err
	}
	for _, decide := range []func() error{p.decideProof, p.checkOutcome} {
		if err := decide(); err != nil {
			return Plan{}, err
		}
	}
	p.openJournal()
	p.decideFirst()

	// Before these, each master shows that it can write keys and send jobs. If the run dies in a
	// Switch or Prove phase, the host does its own part of that phase's recovery: see guard.
	return p.assemble(
		// If either fails, the new key is dropped. The minion was not touched.
		Phase{Stage: Prepare, Steps: slices.Concat(p.stageKey(), p.findClones()), Recovery: p.dropStaged(), Interruptible: true},
		Phase{Stage: Prepare, Open: p.openOperation(), Recovery: p.cancelOperation(), Interruptible: true},

		// If this fails, the minion is started again as it was.
		p.stopAndCheckID(p.rollback(stopped)),

		// If a master fails here, the others accept the old key again, and the minion is started with it.
		p.revokeOldKey(p.restoreOldKey()),

		// From here on there is no way back to the old key. If anything fails, the new key is registered
		// on the masters that work, and the minion is started with it. The next run does the rest.
		Phase{Stage: Switch, Steps: p.placeKey(), Recovery: p.rollForward(swapped)},
		Phase{Stage: Switch, Open: p.recordGeneration(), Steps: slices.Concat(p.register(), p.clearForOffer()),
			Recovery: p.rollForward(swapped)},
		Phase{Stage: Switch, Steps: slices.Concat(p.configure(), p.startMinion()), Recovery: p.rollForward(started)},

		// If a master gets no answer, the minion runs on with the new key, and the journal stays open for the next run.
		Phase{Stage: Prove, Steps: p.prove(), Close: p.closeOperation()},

		// The next run takes up what fails.
		p.leaveFormerMasters(),
		p.forgetFormerMasters(),
		p.revokeFormerID(),
		p.forgetFormerID(),
	), nil
}

func (p *planner) notDue() string {
	switch age := p.facts.Now.Sub(p.host.KeyDate); {
	case p.want.OlderThan == 0:
		return ""
	case p.revokedOnPurpose():
		return "its key was revoked; rekey it by name, without --older-than"
	case p.who.journal.Operation == model.Rekey:
		return ""
	case p.host.Key == "" || !p.who.used:
		return "it has no key in use, so none is older than asked"
	case age < p.want.OlderThan:
		return "its key is not old enough: it dates from " + p.host.KeyDate.Format(time.DateOnly)
	// A scheduled run must not undo what an operator has decided.
	case !p.host.Running():
		return "its minion is stopped, and a new key would start it; rekey it by name, without --older-than"
	case slices.ContainsFunc(p.facts.Masters, func(m Master) bool { return m.Down == nil && m.Entry.Accepted != p.host.Key }):
		return "not every master accepts its key, which may have been revoked; rekey it by name, without --older-than"
	}
	return ""
}

// revokedOnPurpose leaves out what a rekey that was cut off has revoked, since that is only half of a swap.
func (p *planner) revokedOnPurpose() bool {
	against := standing(p.host.Key, where(p.facts.Masters, func(m Master) bool { return m.Down == nil }))
	return slices.ContainsFunc(against, func(t model.Testimony) bool {
		// A watcher often learns of the rekey's revocation from the registry, before the rekey's own request arrives.
		byWatcher := t.Verb == master.VerbWatch && p.who.journal.Operation == model.Rekey
		return t.Verb != "rekey" && t.Verb != "apply" && !byWatcher
	})
}

// worksBeforeEnrolled holds for a minion that an enrolment has started, and then failed on, as for one master's ping.
func (p *planner) worksBeforeEnrolled() bool {
	return p.InService && p.who.other == "" && p.who.journal.Operation == model.Enrol
}

// obstacleToRekey says why the minion would not work with a new key and nothing else changed.
func (p *planner) obstacleToRekey() string {
	journal := p.who.journal
	switch unknown := without(p.who.configured(), p.masters); {
	case len(unknown) > 0:
		return "the minion uses the master " + unknown[0] + ", which the map does not give it"
	case len(p.who.configured()) == 0:
		return "the minion's configuration names no master"
	case p.worksBeforeEnrolled():
		return "the minion's enrolment is unfinished"
	case len(journal.Behind) > 0:
		return "master " + journal.Behind[0] + " has yet to be added to the minion's configuration"
	case journal.Operation == model.Configure || journal.Previous != nil || p.host.Packages.Broken:
		return "a change of the minion's settings or version was cut off"
	}
	return ""
}

func (p *planner) applyRefusesKey() bool {
	want := p.want
	want.Rekey, want.Force, want.Repair = false, false, false
	return newPlanner(want, p.facts).decideIdentity() != nil
}

// noteDrift names what an apply would change.
func (p *planner) noteDrift() {
	apply := *p
	apply.Notes = nil
	var drift []string
	setup, err := apply.decideSetup()
	for _, change := range setup.changes {
		drift = append(drift, change.Name)
	}
	if apply.decidePackages() == nil && apply.change.Needed() {
		drift = append(drift, "Salt's packages")
	}
	if err == nil && setup.dropInChanges || apply.change.Needed() {
		p.note("the host differs from the map in %s; that is left to apply", strings.Join(drift, ", "))
	}
}
