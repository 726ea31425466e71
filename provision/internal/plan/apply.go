package plan

import (
	"slices"

	"saltstrap/internal/op"
)

func planApply(want Want, facts Facts) (Plan, error) {
	p := newPlanner(want, facts)
	p.followDeclarations()
	if err := p.decideIdentity(); err != nil {
		return Plan{}, err
	}
	return p.converge()
}

// converge brings a host, new or enrolled, in line with the map. A host gets only the steps that it needs.
func (p *planner) converge() (Plan, error) {
	var err error
	if p.setup, err = p.decideSetup(); err != nil {
		return Plan{}, err
	}
	for _, decide := range []func() error{p.decideProof, p.decidePackages, p.checkOutcome} {
		if err := decide(); err != nil {
			return Plan{}, err
		}
	}
	p.openJournal()
	p.decideFirst()
	p.noteDestroyed()
	p.noteUnreadConfig()

	return p.assemble(
		// A failure leaves the minion untouched.
		Phase{Stage: Prepare, Steps: slices.Concat(p.fetch(), p.stageKey(), p.findClones()), Recovery: p.dropStaged(), Interruptible: true},
		Phase{Stage: Prepare, Open: p.openOperation(), Recovery: p.cancelOperation(), Interruptible: true},

		// No key has moved yet, so a failure puts the host back as it was.
		p.stopAndCheckID(p.rollback(stopped)),
		Phase{Stage: Switch, Steps: slices.Concat(p.hooksBeforeInstall(), p.install()), Recovery: p.rollback(installed)},

		// A minion that keeps its key can still be put back. One that gets a new key goes forward with it.
		p.revokeOldKey(p.restoreOldKey()),
		Phase{Stage: Switch, Steps: p.placeKey(), Recovery: p.recover(swapped)},
		Phase{Stage: Switch, Open: p.recordGeneration(), Steps: slices.Concat(p.register(), p.clearForOffer()),
			Recovery: p.recover(swapped)},
		Phase{Stage: Switch, Steps: p.configure(), Recovery: p.recover(registered)},
		Phase{Stage: Switch, Steps: p.startMinion(), Recovery: p.recover(started)},

		Phase{Stage: Prove, Steps: slices.Concat(p.prove(), p.checkHealth()), Recovery: p.recover(running), Close: p.closeOperation()},

		// The minion works, and the next run takes up what fails.
		Phase{Stage: Finish, Open: when[op.Op](p.change.Way.Kept, op.Discard{})},
		p.leaveFormerMasters(),
		p.forgetFormerMasters(),
		p.revokeFormerID(),
		p.forgetFormerID(),
		p.runHooks(),
	), nil
}

// assemble makes a plan of a verb's phases.
func (p *planner) assemble(phases ...Phase) Plan {
	steps := stepsOf(phases)
	if len(steps) == 0 || len(steps) == 1 && p.pings() {
		p.Adoption = p.adoption() // A ping alone is no change.
		return p.Plan
	}
	p.guard(phases)
	phases = slices.Insert(phases, 0, Phase{Stage: Prepare, Open: p.remember(false)})
	// A blocked minion is down already, and the sooner it is started the better.
	// A cluster can look well and still take no job.
	clustered := slices.ContainsFunc(p.up, func(m Master) bool { return m.Info.Cluster != "" })
	if !p.host.Blocked && (p.displacesKeys() || p.interruptsMinion() || clustered) {
		phases = slices.Insert(phases, 0, checkMasters(phases))
	}
	p.Phases = phases
	return p.Plan
}
