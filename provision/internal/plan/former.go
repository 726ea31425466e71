package plan

import (
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

// FormerMasters lists the addresses that may accept the host's key though the map
// no longer gives them to it, or that may have revoked it.
func FormerMasters(want model.Host, host model.HostFacts) []string {
	who := identify(want.ID, host, nil)
	who.journal.NewKey = false // An enrolment or rekey that is still open may have registered its key already.
	return slices.Sorted(maps.Keys(formerKeys(want, host, who)))
}

// formerKeys maps each such address to the fingerprint that it may accept.
func formerKeys(want model.Host, host model.HostFacts, who identity) map[string]string {
	former := map[string]string{}
	if who.other != "" {
		return former
	}
	if who.used && host.Key != "" && !who.journal.NewKey {
		for _, address := range who.configured() {
			former[address] = host.Key.Fingerprint()
		}
	}
	for address, fingerprint := range who.journal.Former {
		if former[address] == "" {
			former[address] = fingerprint
		}
	}
	maps.DeleteFunc(former, func(address, _ string) bool {
		return slices.Contains(want.Masters, address) || slices.Contains(want.GoneMasters, address) ||
			slices.Contains(host.SameMasters, address)
	})
	return former
}

func (p *planner) former() map[string]string {
	if p.setup.leftToStates {
		return nil
	}
	return formerKeys(p.want.Host, p.host, p.who)
}

// leaveFormerMasters removes the key from the masters that the host has left. One that fails is left to the next run.
func (p *planner) leaveFormerMasters() Phase {
	former := p.former()
	steps := p.leave(former, p.facts, op.Causes{p.key: model.Released}, func(string) string {
		if !p.setup.changed() {
			return ""
		}
		return "name it under saltstrap.masters and the next run removes it"
	})
	// The task of a killed rotation ends only when one of those masters answers it, and they may soon be gone.
	leavesAll := len(without(p.who.configured(), slices.Collect(maps.Keys(former)))) == 0
	return Phase{Stage: Finish, Open: when[op.Op](p.host.StagedTrust.Waits && leavesAll, op.UnstageTrust{}), Steps: steps}
}

// forgetFormerMasters takes the masters that no longer have the key out of the journal and the registry.
func (p *planner) forgetFormerMasters() Phase {
	phase := Phase{Stage: Finish}
	if after := p.facts.Findings.AfterLeave; len(after) > 0 {
		// A former master may share its key directory with a present one in a way that we cannot see.
		emptied := where(after, func(m Master) bool {
			return slices.Contains(p.masters, m.Address) && m.Down == nil && m.Entry.Accepted == "" && m.Entry.Rejected == ""
		})
		stillAccepting := where(after, func(m Master) bool {
			left := slices.Contains(names(stillHolding(p.journal.Former, p.facts)), m.Name)
			return left && (m.Down != nil || m.Entry.Accepted.Fingerprint() == p.journal.Former[m.Address])
		})
		p.journal.Former = p.stillFormer(p.journal.Former, stillAccepting)
		phase.Open = append(when[op.Op](len(emptied) > 0, op.Accept{Key: p.key, Expect: expected(emptied)}), write(p.journal))
	}
	if record := p.facts.Record; record != nil && !p.newKey && p.setup.managed && len(without(record.Masters, p.want.Host.Masters)) > 0 {
		phase.Steps = []Step{p.recordStep("take the former masters out of the registry", p.want.Host.Masters)}
	}
	return phase
}

// stillFormer drops the addresses whose machines were all reached and are not among holding.
func (p *planner) stillFormer(former map[string]string, holding []Master) map[string]string {
	former = maps.Clone(former)
	maps.DeleteFunc(former, func(address, _ string) bool {
		machines := where(p.facts.Former, func(m Master) bool { return m.Address == address })
		mayHold := func(m Master) bool { return m.Down != nil || slices.Contains(names(holding), m.Name) }
		return len(machines) > 0 && !slices.ContainsFunc(machines, mayHold)
	})
	return former
}

// stillHolding returns the former masters' machines that accept the key which the host had there.
func stillHolding(former map[string]string, facts Facts) []Master {
	return where(facts.Former, func(m Master) bool {
		// A master that was only renamed is not one that the host has left.
		sameKeys := slices.ContainsFunc(facts.Masters, func(current Master) bool { return m.Info.SharesKeysWith(current.Info) })
		return m.Down == nil && !sameKeys && former[m.Address] != "" && m.Entry.Accepted.Fingerprint() == former[m.Address]
	})
}

// leave returns the step that removes the host's key from former masters, and notes those where it cannot.
// An address that nobody names is mentioned only if there is a remedy to offer.
func (p *Plan) leave(former map[string]string, facts Facts, causes op.Causes, remedy func(address string) string) []Step {
	for _, address := range slices.Sorted(maps.Keys(former)) {
		machines := where(facts.Former, func(m Master) bool { return m.Address == address })
		if len(machines) == 0 && remedy(address) != "" {
			p.note("the former master %s keeps the key; %s", address, remedy(address))
		}
		for _, m := range where(machines, func(m Master) bool { return m.Down != nil }) {
			p.note("the key could not be removed from a former master: %v; if it is gone for good, list it under saltstrap.gone_masters", m.Down)
		}
	}
	holding := stillHolding(former, facts)
	if len(holding) == 0 {
		return nil
	}
	do := op.Leave{Expect: expected(holding), Causes: causes}
	for _, m := range slices.Concat(holding, where(facts.Masters, func(m Master) bool { return m.Down == nil })) {
		do.ThenRead = union(do.ThenRead, []string{m.Address})
	}
	return []Step{newKeyStep(Leave, "remove the key from the former master", holding, "", do)}
}
