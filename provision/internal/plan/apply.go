package plan

import (
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// applying plans an apply, or a rekey, which is an apply with a new key.
type applying struct {
	want  Want
	facts Facts
	host  model.HostFacts
	who   identity
	// up holds the machines that could be read, and down the addresses of the rest.
	up   []Master
	down []string
	// masters are the addresses that the minion is to use, and leftOut those that are down and must wait.
	masters, leftOut []string
	// awaited holds the machines that must get the key from the minion itself.
	awaited []Master

	keyDecision
	setup setupDecision
	// change is the package work that touches the minion, and tidy any that does not.
	change, tidy model.PackageChange
	start        op.Start
	// record is what the registry holds after the steps so far.
	record model.KeyRecord
	Plan
}

func planApply(want Want, facts Facts) (Plan, error) {
	a := &applying{want: want, facts: facts, host: *facts.Host}
	a.who = identify(want.Host.ID, a.host, facts.Masters)
	if reason := a.notDue(); reason != "" {
		return Plan{Skip: true, Notes: []string{reason}}, nil
	}
	if err := a.decide(); err != nil {
		return Plan{}, err
	}

	a.quiesce()
	a.addHooksBeforeInstall()
	a.install()
	a.placeKey()
	a.register()
	a.makeWay()
	a.configure()
	a.startAndProve()

	journal := a.openingJournal()
	a.addEntries(journal)
	a.addUndo(journal)
	a.addUpgrade(journal)
	// A blocked minion is down already, and the sooner it is started the better.
	if !a.host.Blocked && (a.has(Revoke, CheckID, Accept) || a.host.Running() && a.has(Stop, Install, Restart)) {
		a.checkMastersFirst()
	}
	return a.Plan, nil
}

// quiesce makes sure that no minion can offer a key while keys are in motion.
func (a *applying) quiesce() {
	if a.newKey && len(a.contested) > 0 {
		a.add(StageKey, "make a new key and stage it on the host", op.StoreKey{Pair: a.facts.NewKey, StageOnly: true})
	}
	talksToContested := slices.ContainsFunc(a.contested, func(m Master) bool {
		return !slices.Contains(a.who.journal.LeftOut, m.Address) || slices.Contains(a.who.configured(), m.Address)
	})
	// With the keys in place there is no block, which a killed run would leave behind.
	inPlace := !a.host.PublicKeyWrong && !slices.ContainsFunc(a.up, func(m Master) bool { return m.Entry.Accepted != a.key || m.Entry.Pending != "" })
	mustStop := a.newKey || talksToContested || a.scriptOwed() || stale(a.host, a.up) && !inPlace || a.syndicMissedSwap()
	switch {
	case mustStop && (a.host.Running() || a.host.Syndic.Running):
		a.add(Stop, stopSummary(a.host), op.Block{Stop: true})
	case mustStop || a.change.Needed() && (!inPlace || a.host.Version == ""):
		// A minion may start between our look and the block.
		a.add(Block, "block minion starts", op.Block{Stop: !a.host.Running()})
	}
	// Whoever answers a master now is some other machine.
	occupied := where(a.up, func(m Master) bool {
		return m.Entry.Accepted != "" && (a.newKey || m.Entry.Accepted != a.key) && !m.Info.Stopped
	})
	if len(occupied) > 0 {
		a.add(CheckID, "check that no other machine answers under this id", op.CheckID{Masters: names(occupied)})
	}
}

func (a *applying) placeKey() {
	if !a.newKey {
		if a.host.PublicKeyWrong {
			a.add(MendPublicKey, "rebuild minion.pub from minion.pem", op.MendPublicKey{Key: a.key})
		}
		return
	}
	if holding := where(a.up, a.inTheWay); len(holding) > 0 {
		revoke := op.Revoke{Expect: expected(holding), Record: revocation(a.facts.Record, holding, a.want.Host.Masters)}
		a.addKeyStep(Revoke, "revoke the old key on", holding, "", revoke)
		if revoke.Record != nil {
			a.record = revoke.Record.To
		}
	}
	summary := "make a key and store it on the host"
	if a.has(StageKey) {
		summary = "swap the new key in"
	} else if a.want.Host.PrivateKey != "" {
		summary = "store priv_key on the host"
	}
	a.add(NewKey, summary, op.StoreKey{Pair: a.facts.NewKey})
}

// inTheWay reports whether a machine holds something that a new key must displace.
func (a *applying) inTheWay(m Master) bool {
	return m.Entry.Rejected != "" || m.Entry.Accepted != "" && m.Entry.Accepted != a.key
}

func (a *applying) register() {
	if record := a.facts.Record; record != nil {
		current := !a.newKey && record.State == model.RecordAccepted && record.PublicKey == a.key
		switch wanted := a.want.Host.Masters; {
		case !current:
			a.addRecord("record the key in the registry", wanted)
		case len(without(wanted, record.Masters)) > 0:
			// The masters that it leaves keep the key until the new ones have answered.
			a.addRecord("record the new masters in the registry", union(wanted, record.Masters))
		}
	}
	var lacking, withLeftovers []Master
	for _, m := range a.up {
		if a.has(Revoke) && a.inTheWay(m) {
			m.Entry = pki.Entry{}
		}
		switch {
		case a.mustBeOffered(m):
			a.awaited = append(a.awaited, m)
		case a.key == "" || m.Entry.Accepted != a.key:
			lacking = append(lacking, m)
		case m.Entry != pki.Entry{Accepted: a.key}:
			withLeftovers = append(withLeftovers, m)
		}
	}
	if len(lacking) > 0 {
		a.addKeyStep(Register, "register the key on", lacking, a.key, op.Accept{Key: a.key, Expect: expected(lacking)})
	}
	if len(withLeftovers) > 0 {
		a.addKeyStep(Clear, "clear leftover pending and denied keys on", withLeftovers, a.key, op.Accept{Key: a.key, Expect: expected(withLeftovers)})
	}
}

func (a *applying) addRecord(summary string, masters []string) {
	to := model.KeyRecord{State: model.RecordAccepted, PublicKey: a.key, Masters: masters}
	a.add(Record, summary, op.Record{Expect: a.record, To: to})
	a.record = to
}

func (a *applying) configure() {
	if a.setup.changed() {
		step := a.add(Configure, a.setup.summary(a.host.Layout), op.Configure{Setup: a.setup.files})
		step.Before, step.Settings = a.setup.finger, a.setup.changes
	}
}

func (a *applying) startAndProve() {
	unfinished := a.who.journal.Operation != "" || a.host.Blocked
	restart := a.start
	restart.Restart = true
	switch running := a.host.Running(); {
	case a.want.Host.Install.NoStart && !running && !a.who.journal.WasRunning:
		a.Notes = append(a.Notes, "the minion is not started or pinged, as -X in script_args asks")
		a.Proof.Groups = nil
		if unfinished || a.has(Block, Install, Configure) {
			step := a.add(Unblock, "unblock and enable the minion without starting it", op.Unblock{})
			step.Before, step.Waits = []op.Op{op.Enable{}}, true
		}
		a.startSyndic()
		a.addHooksAfterStart()
		return
	case !running || a.has(Stop):
		// A blocked start lingers for some seconds before it exits, and must not pass for a running minion.
		a.start.Restart = a.has(Block, Stop) || a.host.Blocked
		a.add(Start, "enable and start the minion", a.start).Waits = true
	case a.facts.Silent:
		a.add(Restart, "restart the minion, which does not answer", restart).Waits = true
	case unfinished || len(a.awaited) > 0 || a.has(Install, Configure) || stale(a.host, a.up):
		a.add(Restart, "restart the minion", restart).Waits = true
	case !a.host.Enabled:
		a.add(Enable, "enable the minion at boot", op.Enable{})
	}

	a.acceptOffers()
	a.startSyndic()

	proof, summary := a.Proof, "ping from "+describeGroups(a.Proof.Groups)
	if !a.has(Start, Restart) {
		proof.Restart, summary = &restart, summary+"; restart the minion only if it stays silent"
	}
	a.add(Ping, summary, proof)
	a.leaveFormerMasters()
	a.revokeFormerID()
	a.addHooksAfterStart()
	if len(a.Steps) == 1 {
		a.Steps = nil // A ping alone is no change.
	}
}
