package plan

import (
	"fmt"
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

// FormerMasters lists the addresses that may accept the host's key though the map
// no longer gives them to it.
func FormerMasters(want model.Host, host model.HostFacts) []string {
	return slices.Sorted(maps.Keys(formerKeys(want, host, identify(want.ID, host, nil))))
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
		return slices.Contains(want.Masters, address) || slices.Contains(want.GoneMasters, address)
	})
	return former
}

func (a *applying) former() map[string]string {
	if !a.setup.managed {
		return nil
	}
	return formerKeys(a.want.Host, a.host, a.who)
}

func (a *applying) leaveFormerMasters() {
	a.leave(a.former(), a.facts, op.Leave{Staying: a.masters, Key: a.key}, func(string) string {
		if !a.has(Configure) {
			return ""
		}
		return "name it under saltstrap.masters and the next run removes it"
	})
	if record := a.facts.Record; record != nil && !a.newKey && a.setup.managed && len(without(record.Masters, a.want.Host.Masters)) > 0 {
		a.addRecord("take the former masters out of the registry", a.want.Host.Masters)
	}
}

// stillHolding returns the former masters' machines that accept the key which the host had there.
func stillHolding(former map[string]string, facts Facts) []Master {
	return where(facts.Former, func(m Master) bool {
		// A master that was only renamed is not one that the host has left.
		sameKeys := slices.ContainsFunc(facts.Masters, func(current Master) bool { return m.Info.SharesKeysWith(current.Info) })
		return m.Down == nil && !sameKeys && former[m.Address] != "" && m.Entry.Accepted.Fingerprint() == former[m.Address]
	})
}

// leave removes the host's key from former masters, and notes those where it cannot.
// An address that nobody names is mentioned only if there is a remedy to offer.
func (p *Plan) leave(former map[string]string, facts Facts, do op.Leave, remedy func(address string) string) {
	if holding := stillHolding(former, facts); len(holding) > 0 {
		do.Expect = expected(holding)
		p.addKeyStep(Leave, "remove the key from the former master", holding, "", do)
	}
	for _, address := range slices.Sorted(maps.Keys(former)) {
		machines := where(facts.Former, func(m Master) bool { return m.Address == address })
		if len(machines) == 0 && remedy(address) != "" {
			p.Notes = append(p.Notes, fmt.Sprintf("the former master %s keeps the key; %s", address, remedy(address)))
		}
		for _, m := range where(machines, func(m Master) bool { return m.Down != nil }) {
			p.Notes = append(p.Notes, fmt.Sprintf("the key could not be removed from a former master: %v; if it is gone for good, list it under saltstrap.gone_masters", m.Down))
		}
	}
}
