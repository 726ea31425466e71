package plan

import (
	"fmt"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// formerID returns the id under which masters accept the key that a renamed host gives up, or nil.
// An id that is in the map belongs to the machine that this one was cloned from.
func (p *planner) formerID() *model.FormerID {
	id := p.host.ID(p.who.config)
	holding := where(p.up, func(m Master) bool { return id != "" && m.SharedWith == id })
	switch {
	case p.facts.TwinClaimed:
		return nil
	case p.rekeying && p.newKey && len(holding) > 0:
		return &model.FormerID{ID: id, Key: p.host.Key, Masters: names(holding)}
	}
	return p.who.journal.FormerID
}

// revokeFormerID comes after the host has answered under the new id, when any answer under the old one is a twin's.
func (p *planner) revokeFormerID() Phase {
	phase, former := Phase{Stage: Finish, Interruptible: true}, p.opening.FormerID
	if former == nil || !p.pings() {
		return phase
	}
	if unable := p.cannotAskAbout(former); len(unable) > 0 {
		p.note("the former id %s stays accepted, since master %s is stopped or out of reach, and cannot ask whether it is in use",
			former.ID, unable[0])
		return phase
	}
	summary := fmt.Sprintf("revoke the former id %s on %s, unless another machine answers under it",
		former.ID, strings.Join(former.Masters, ", "))
	step := newStep(RevokeID, summary, op.RevokeID{ID: former.ID, Key: former.Key, Masters: former.Masters})
	for _, name := range former.Masters {
		step.Keys = append(step.Keys, KeyChange{name, string(pki.Accepted), former.Key.Fingerprint(), true})
	}
	phase.Steps = []Step{step}
	return phase
}

func (p *planner) cannotAskAbout(former *model.FormerID) []string {
	return without(former.Masters, names(where(p.up, func(m Master) bool { return !m.Info.Stopped })))
}

// forgetFormerID takes the former id out of the journal, unless it is left to the next run.
func (p *planner) forgetFormerID() Phase {
	former := p.opening.FormerID
	if former == nil || !p.pings() || len(p.cannotAskAbout(former)) > 0 || p.facts.Findings.FormerIDStays {
		return Phase{Stage: Finish}
	}
	p.journal.FormerID = nil
	return Phase{Stage: Finish, Open: []op.Op{write(p.journal)}}
}
