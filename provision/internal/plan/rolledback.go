package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

// attempt names the change of version and settings that this plan tries. It is nil if there is none.
func (p *planner) attempt() *model.Attempt {
	attempt := model.Attempt{Time: p.facts.Now.UTC().Truncate(time.Second)}
	if change := p.change; change.Source.Name != "" {
		attempt.Version = cmp.Or(change.To.Pin, change.To.Ceiling)
	} else if change.Way.Kept {
		attempt.Version = saltversion.Clean(p.host.Version) // A run that was cut off has installed it.
	}
	if p.opening.Previous != nil && p.opening.Previous.DropIn != p.setup.files.DropIn {
		attempt.Settings = fmt.Sprintf("%x", sha256.Sum256([]byte(p.setup.files.DropIn)))
	}
	if attempt.Version == "" && attempt.Settings == "" {
		return nil
	}
	return &attempt
}

// retries reports whether the plan tries again what the host had to roll back. One release stands for its whole line.
func (p *planner) retries() bool {
	before, now := p.who.journal.RolledBack, p.attempt()
	if before == nil || now == nil {
		return false
	}
	sameVersion := now.Version != "" && saltversion.Major(before.Version) == saltversion.Major(now.Version)
	return sameVersion || now.Settings != "" && before.Settings == now.Settings
}

// WouldRetry reports whether the map still asks a host that is refused for what it had to roll back.
func WouldRetry(want Want, facts Facts) bool {
	if facts.Host == nil || facts.Host.Journal.RolledBack == nil {
		return false
	}
	p := newPlanner(want, facts)
	p.up, p.masters = where(facts.Masters, func(m Master) bool { return m.Down == nil }), want.Host.Masters
	p.opening.Previous = new(p.host.Setup())
	// Where that cannot be told, it is safer to hold the others back.
	if len(p.up) == 0 {
		return true
	}
	var err error
	if p.setup, err = p.decideSetup(); err != nil || p.decidePackages() != nil {
		return true
	}
	return p.retries()
}

// decideFirst has a host go before all others if the change has already failed on it.
func (p *planner) decideFirst() {
	switch journal := p.who.journal; {
	case p.retries():
		p.First = true
		p.note("it rolled this change back on %s, so it goes first, and the others wait for it",
			journal.RolledBack.Time.Format(time.DateOnly))
	case journal.Operation != "" && journal.WasRunning:
		p.First = true // The change may have left it silent, with nothing to roll back to.
	}
}

// rememberRollback returns the journal with this plan's change as the one that was rolled back.
func (p *planner) rememberRollback(journal model.Journal) model.Journal {
	if attempt := p.attempt(); attempt != nil {
		journal.ID, journal.RolledBack = p.opening.ID, attempt
	}
	return journal
}
