package plan

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltversion"
	"saltstrap/provision/internal/plan/packages"
)

func (a *applying) decidePackages() error {
	switch install := a.want.Host.Install; {
	case install.ConfigureOnly && a.host.Version == "":
		return fault.New(fault.NotInstalled, "script_args has -C, which only configures, but no minion is installed").WithHint("remove -C")
	case install.ConfigureOnly || install.Script != nil:
		if install.FollowMaster || install.Version != "" && !install.VersionFromArgs && !saltversion.Matches(install.Version, a.host.Version) {
			a.Notes = append(a.Notes, "the version that you ask for is not applied: with a script of your own, or -C, saltstrap installs no packages")
		}
		return nil
	}
	want := packages.Want{
		Install: a.want.Host.Install, Directory: a.facts.Packages,
		InUse: !a.enrols, Unfinished: a.who.journal.Operation != "",
	}
	for _, m := range a.up {
		if version := m.Info.Version; version != "" && (want.MasterVersion == "" || saltversion.Compare(version, want.MasterVersion) < 0) {
			want.MasterVersion = version
		}
	}
	if want.FollowMaster && a.host.Version != "" && slices.ContainsFunc(a.facts.Masters, func(m Master) bool { return m.Info.Version == "" }) {
		want.MasterVersion = "" // That master may be the oldest.
	}
	change, err := packages.Plan(want, a.host.Packages)
	if a.Notes = append(a.Notes, change.Notes...); change.Needed() && !change.TouchesMinion {
		a.tidy = change
	} else {
		a.change = change
	}
	return err
}

func (a *applying) install() {
	if a.tidy.Needed() {
		a.add(Tidy, a.tidy.Summary, op.Install{Change: a.tidy})
	}
	if change := a.change; change.Needed() {
		// A minion in use is upgraded before the other steps, so that a failure can still be undone.
		a.add(Install, change.Summary, op.Install{Change: change}).Alongside = a.enrols || !a.host.Running()
	}
}

// addUpgrade completes steps that have their journal entries and undo: packages are
// fetched before all else, health is checked before the operation ends, and going back
// takes in the packages.
func (a *applying) addUpgrade(opening model.Journal) {
	// The step at "last" ends the operation.
	last := slices.IndexFunc(a.Steps, func(s Step) bool { return s.Action == Ping || s.Action == Unblock })
	if last < 0 {
		return
	}
	way := a.change.Way
	if way.Kept {
		a.addPackagesToUndo(opening, last)
		a.Steps[last].After = append(a.Steps[last].After, op.Discard{})
	}
	if function := a.want.Host.Install.HealthCheck; len(function) > 0 && (opening.Operation == model.Configure || way.Kept) && a.Steps[last].Action == Ping {
		check, ping := a.Steps[last], a.Steps[last]
		check.Line, check.Before, check.Op = Line{Action: HealthCheck, Summary: "check the minion's health with " + function[0]}, nil, op.CheckHealth{Function: function}
		if way.Back == "" {
			check.Undo = a.thenAnswering(check.Undo)
		}
		ping.After, ping.IfInterrupted = nil, nil
		a.Steps = slices.Concat(a.Steps[:last], []Step{ping, check}, a.Steps[last+1:])
	}
	if way.Fetch {
		fetch := Step{Line: Line{Action: Fetch, Summary: "put the new packages on the host"}, Op: op.Fetch{Change: a.change}, Undo: Undo{Ops: []op.Op{op.Discard{}}}}
		if fetch.IfInterrupted = &fetch.Undo; way.Back != "" {
			fetch.Summary += ", and those of " + way.Back + " to go back to"
		}
		a.Steps = slices.Concat([]Step{fetch}, a.Steps)
	}
}

func (a *applying) addPackagesToUndo(opening model.Journal, last int) {
	way, keysStay := a.change.Way, opening.Operation == model.Configure
	started := slices.IndexFunc(a.Steps, func(s Step) bool { return s.Action == Start || s.Action == Restart })
	installed, keyMoved := !way.Fetch, false // An earlier run may have installed.
	for i := range a.Steps[:last+1] {
		step := &a.Steps[i]
		installed = installed || step.Action == Install
		keyMoved = keyMoved || step.Action == Revoke || !keysStay && slices.Contains([]string{NewKey, Record, Register, Clear}, step.Action)
		switch onTrial := way.Back != "" && started >= 0 && i >= started; {
		case onTrial && keysStay:
			step.Undo = a.reverting(opening)
		case onTrial:
			step.Undo = a.revertingPackages(opening, a.Steps[started:last+1])
		case keyMoved || len(step.Undo.Ops) == 0:
		case installed && way.Back != "":
			step.Undo = a.reverting(opening)
		default:
			step.Undo.Ops = append(step.Undo.Ops, op.Discard{})
		}
		if proof, pings := step.Op.(op.Prove); pings && way.Back != "" {
			proof.OutlastInterrupt = true
			step.Op = proof
		}
	}
}

// revertingPackages is the way back once a key has moved. The key and the configuration
// stay, and the steps from the start to the ping are taken again with the former packages.
func (a *applying) revertingPackages(opening model.Journal, trial []Step) Undo {
	ops := []op.Op{op.Revert{Change: a.change}}
	for _, step := range trial {
		switch do := step.Op.(type) {
		case op.Start:
			do.Restart = true
			ops = append(ops, do, op.Discard{})
		case op.Prove:
			do.OutlastInterrupt = true
			ops = append(ops, do, write(a.restingJournal(opening)))
		default:
			ops = append(ops, do)
		}
	}
	return Undo{Ops: ops, Note: "the minion went back to " + a.change.Way.Back + ", and answers; the work on its key is done"}
}

// reverting goes back to the former packages, and then as far as wayBack does.
func (a *applying) reverting(opening model.Journal) Undo {
	// A minion that is to stay stopped is blocked meanwhile, which stops a syndic too.
	blocks := !a.startsOnWayBack()
	opening.SyndicWasRunning = opening.SyndicWasRunning || blocks && a.host.Syndic.Running
	rest := a.wayBack(opening, true).Ops
	for i, next := range rest {
		if entry, writes := next.(op.WriteJournal); writes && entry.Journal.Operation == model.Configure {
			entry.Journal.Operation, entry.Journal.WasRunning = "", false
			rest[i] = entry
		}
	}
	undo := Undo{Note: "the minion went back to " + a.change.Way.Back + " and its previous configuration"}
	if blocks {
		undo.Ops = []op.Op{op.Block{Journal: opening.Clone(), Stop: true}}
	}
	undo.Ops = slices.Concat(undo.Ops, []op.Op{op.Revert{Change: a.change}}, rest, []op.Op{op.Discard{}})
	return a.thenAnswering(undo)
}

// thenAnswering ends an undo with a ping, if it starts the minion for the masters that we can ask.
func (a *applying) thenAnswering(undo Undo) Undo {
	before := a.who.journal.Masters
	if len(before) == 0 {
		before = a.who.configured()
	}
	// A master that lacked the key may lack it still.
	accepting := names(where(a.up, func(m Master) bool { return m.Entry.Accepted == a.host.Key }))
	proof := a.Proof
	proof.Groups = slices.DeleteFunc(slices.Clone(proof.Groups), func(group []string) bool { return len(without(group, accepting)) == len(group) })
	if slices.ContainsFunc(undo.Ops, isStart) && len(without(a.masters, before)) == 0 && len(proof.Groups) > 0 {
		proof.OutlastInterrupt = true
		undo.Ops, undo.Note = append(slices.Clip(undo.Ops), proof), undo.Note+", and answers"
	}
	return undo
}

func isStart(do op.Op) bool {
	_, starts := do.(op.Start)
	return starts
}
