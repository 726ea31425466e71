package plan

import (
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

// This file holds what the map declares of a host's life, and what the host and its masters remember of it.

// Past is what the masters' histories say of an id.
type Past struct {
	// Known is false unless a master's history was read.
	Known bool
	// Generation is the highest for which the id got a key.
	Generation int
	// Destroyed is when a destroy deleted its last key. It is zero if a key was accepted since.
	Destroyed time.Time
}

// NeedsPast reports whether only the masters can tell if the host's generation was raised.
func NeedsPast(want Want, host model.HostFacts) bool {
	return !want.Destroy && want.Host.Generation > host.Journal.Generation
}

// followDeclarations turns an apply into a rekey for a host that the map declares renamed or re-imaged.
func (p *planner) followDeclarations() {
	want := p.want.Host
	accepted := slices.ContainsFunc(p.facts.Masters, func(m Master) bool { return m.Entry.Accepted != "" })
	acceptedAsFormer := slices.ContainsFunc(p.facts.Masters, func(m Master) bool { return m.SharedWith == want.RenamedFrom })
	switch {
	case want.RenamedFrom != "" && p.who.other == want.RenamedFrom && acceptedAsFormer && !accepted:
		p.want.Rekey, p.renames, p.declared = true, true, true
		p.note("it is renamed from %s, as the map declares, and so gets a new key", want.RenamedFrom)
	case p.who.other == "" && (p.who.used || accepted) && p.generationRaised():
		p.want.Rekey = true
		p.declared = p.host.Key != "" && slices.ContainsFunc(p.facts.Masters, func(m Master) bool { return m.Entry.Accepted == p.host.Key })
		p.note("its generation is raised to %d, so it gets a new key", want.Generation)
	}
}

// generationRaised cannot go by the journal alone, since a new image has none.
func (p *planner) generationRaised() bool {
	remembered := p.facts.Past.Known || len(p.who.journal.Masters) > 0
	return remembered && p.want.Host.Generation > max(p.who.journal.Generation, p.facts.Past.Generation)
}

// howToDeclare ends the hint for a host that seems to have been reinstalled.
func (p *planner) howToDeclare() string {
	switch generation := p.want.Host.Generation; {
	case generation == 0:
		return "; or declare that in the map with saltstrap.generation"
	case !p.facts.Past.Known:
		return "; saltstrap.generation has no effect here, since salt-api cannot keep it on a master"
	}
	return fmt.Sprintf("; or raise saltstrap.generation above %d", p.facts.Past.Generation)
}

// recordGeneration tells the masters that get the host's key which generation it is for, so that one raise admits one image.
func (p *planner) recordGeneration() []op.Op {
	masters := p.lacking()
	if p.opening.NewKey {
		masters = p.up
	}
	keepers := names(where(masters, func(m Master) bool { return m.Info.KeepsHistory }))
	return when[op.Op](p.opening.Generation > 0 &&
		len(keepers) > 0, op.RecordGeneration{Generation: p.opening.Generation, Masters: keepers})
}

// noteDestroyed tells the reviewer that an enrolment undoes a destroy.
func (p *planner) noteDestroyed() {
	journal := p.host.Journal
	retired := journal.Retired && journal.ID == p.want.Host.ID
	if p.destroyed = p.facts.Past.Destroyed; p.destroyed.IsZero() && retired {
		p.destroyed = journal.RetiredAt
	}
	const advice = "apply enrols it again; to keep it out, remove it from the map or put it on hold"
	switch {
	case !p.newKey:
	case !p.destroyed.IsZero():
		p.note("it was destroyed on %s, and %s", p.destroyed.UTC().Format("2006-01-02 at 15:04 UTC"), advice)
	case retired:
		p.note("it was destroyed, and %s", advice)
	}
}
