package plan

import (
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// stagesKey reports whether the new key is put beside the old one while a failure still does no harm.
func (p *planner) stagesKey() bool {
	return p.newKey && (p.InService || len(p.contested) > 0 && !p.keyAwaitsSalt())
}

// keyAwaitsSalt reports whether the host has nothing to make a key with until Salt's Python is installed.
func (p *planner) keyAwaitsSalt() bool {
	return p.want.Host.PrivateKey == "" && !p.host.HasOpenSSL && p.host.Version == ""
}

// newKeyOp has the host make its key, unless the map supplies one.
func (p *planner) newKeyOp(stageOnly bool) op.Op {
	if p.want.Host.PrivateKey != "" {
		return op.StoreKey{Pair: p.facts.NewKey, StageOnly: stageOnly}
	}
	return op.MakeKey{Bits: p.want.Host.KeySize, StageOnly: stageOnly}
}

func (p *planner) stageKey() []Step {
	return when(p.stagesKey(), newStep(StageKey, "make a new key and stage it on the host", p.newKeyOp(true)))
}

// occupied returns the machines that accept a key which is to be replaced, and can ask who uses it.
func (p *planner) occupied() []Master {
	return where(p.up, func(m Master) bool {
		return m.Entry.Accepted != "" && (p.newKey || m.Entry.Accepted != p.key) && !m.Info.Stopped && !p.acceptsStranger(m)
	})
}

const checkIDSummary = "check that no other machine answers under this id"

// askableBeforeStop returns the occupied machines that can send the running minion a job without getting it denied.
func (p *planner) askableBeforeStop() []string {
	if !p.host.Running() || p.host.Blocked || p.host.PublicKeyWrong || p.host.KeyReplaced || p.who.other != "" {
		return nil
	}
	return names(where(p.occupied(), func(m Master) bool {
		return m.Entry.Accepted == p.host.Key && m.Entry.Pending == "" && m.Entry.Rejected == ""
	}))
}

// findClones checks the id while the minion still runs, which spares it those seconds of silence.
func (p *planner) findClones() []Step {
	askable := p.askableBeforeStop()
	return when(len(askable) > 0, newStep(CheckID, checkIDSummary, op.FindClones{Masters: askable}))
}

// stopAndCheckID checks the id on the remaining machines after the stop, when whoever answers is some other machine.
func (p *planner) stopAndCheckID(recovery Recovery) Phase {
	phase := Phase{Stage: Switch, Steps: p.stop(), Recovery: recovery, Interruptible: true}
	check := op.CheckID{Masters: without(names(p.occupied()), p.facts.Findings.AloneOn)}
	switch {
	case len(check.Masters) == 0:
	case len(p.askableBeforeStop()) > 0:
		phase.Close = []op.Op{check} // The check has its line in the plan already.
	default:
		phase.Steps = append(phase.Steps, newStep(CheckID, checkIDSummary, check))
	}
	return phase
}

// revokesOn reports whether a machine holds something that a new key must displace.
func (p *planner) revokesOn(m Master) bool {
	return p.newKey && !p.staysRejected(m) && (m.Entry.Rejected != "" || m.Entry.Accepted != "" && m.Entry.Accepted != p.key)
}

// afterRevoke returns the machines as revokeOldKey leaves them.
func (p *planner) afterRevoke() []Master {
	masters := slices.Clone(p.up)
	for i, m := range masters {
		if p.revokesOn(m) {
			masters[i].Entry = pki.Entry{}
		}
	}
	return masters
}

// displacesKeys reports whether a master is to lose a key, or to wait for one.
func (p *planner) displacesKeys() bool {
	return slices.ContainsFunc(p.up, p.revokesOn) || len(p.occupied()) > 0 || len(p.awaited()) > 0
}

// revokeOldKey leaves the masters with nothing that would get the new key denied.
func (p *planner) revokeOldKey(recovery Recovery) Phase {
	phase, holding := Phase{Stage: Switch, Recovery: recovery}, where(p.up, p.revokesOn)
	if p.newKey && p.key != p.host.Key {
		phase.Open = confirmDeletion(p.host.Key, p.up)
	}
	revoke := op.Revoke{Expect: expected(holding)}
	if p.sharedWith() != "" {
		revoke.Causes = op.Causes{p.host.Key: model.Released} // It is a clone, and the original goes on.
	}
	if p.newKey && p.InService {
		// The minion may have become pending on any other master since we looked, and a recovery may start it at once.
		revoke.Expect = expected(where(p.up, func(m Master) bool { return p.revokesOn(m) || m.Entry.Accepted == "" && !p.staysRejected(m) }))
	}
	if len(holding) == 0 {
		phase.Open = append(phase.Open, when[op.Op](len(revoke.Expect) > 0, revoke)...)
		return phase
	}
	if revoke.Record = revocation(p.facts.Record, holding, p.want.Host.Masters); revoke.Record != nil {
		p.record = revoke.Record.To
	}
	phase.Steps = []Step{newKeyStep(Revoke, "revoke the old key on", holding, "", revoke)}
	return phase
}

// placeKey makes the decided key the one in the minion's files.
func (p *planner) placeKey() []Step {
	if !p.newKey {
		return when(p.host.PublicKeyWrong, newStep(MendPublicKey, "rebuild minion.pub from minion.pem", op.MendPublicKey{Key: p.key}))
	}
	if p.stagesKey() {
		swap := newStep(NewKey, "swap the new key in", op.SwapKey{Public: p.key})
		if p.want.OlderThan > 0 && p.host.Key != "" {
			swap.KeyAgeSeconds = int64(p.facts.Now.Sub(p.host.KeyDate).Seconds())
		}
		return []Step{swap}
	}
	step := newStep(NewKey, "make a key and store it on the host", p.newKeyOp(false))
	if p.want.Host.PrivateKey != "" {
		step.Summary = "store priv_key on the host"
	}
	step.Waits = p.keyAwaitsSalt()
	return []Step{step}
}

// lacking returns the machines on which we are to write the key.
func (p *planner) lacking() []Master {
	return where(p.afterRevoke(), func(m Master) bool { return !p.mustBeOffered(m) && (p.key == "" || m.Entry.Accepted != p.key) })
}

func (p *planner) register() []Step {
	steps := p.recordKey()
	if lacking := p.lacking(); len(lacking) > 0 {
		steps = append(steps, newKeyStep(Register, "register the key on", lacking, p.key, op.Accept{Key: p.key, Expect: expected(lacking)}))
	}
	littered := where(p.afterRevoke(), func(m Master) bool {
		return !p.mustBeOffered(m) && p.key != "" && m.Entry.Accepted == p.key && m.Entry != pki.Entry{Accepted: p.key}
	})
	if len(littered) > 0 {
		accept := op.Accept{Key: p.key, Expect: expected(littered)}
		steps = append(steps, newKeyStep(Clear, "clear leftover pending and denied keys on", littered, p.key, accept))
	}
	return steps
}

// recordKey brings the registry up to date before any master is.
func (p *planner) recordKey() []Step {
	record, wanted := p.facts.Record, p.want.Host.Masters
	switch {
	case record == nil:
	case p.newKey || record.State != model.RecordAccepted || record.PublicKey != p.key:
		return []Step{p.recordStep("record the key in the registry", wanted)}
	case len(without(wanted, record.Masters)) > 0:
		// The masters that it leaves keep the key until the new ones have answered.
		return []Step{p.recordStep("record the new masters in the registry", union(wanted, record.Masters))}
	}
	return nil
}

func (p *planner) recordStep(summary string, masters []string) Step {
	from := p.record
	p.record = model.KeyRecord{State: model.RecordAccepted, PublicKey: p.key, Masters: masters}
	return newStep(Record, summary, op.Record{Expect: from, To: p.record})
}
