package plan

// noteDestroyed tells the reviewer that an enrolment undoes a destroy.
func (p *planner) noteDestroyed() {
	journal := p.host.Journal
	retired := journal.Retired && journal.ID == p.want.Host.ID
	if retired {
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
