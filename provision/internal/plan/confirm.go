package plan

import (
	"maps"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltversion"
)

// Shown is what the operator gets to confirm of a Plan. A run keeps one for every host,
// so it leaves out the ops, which are planned again anyway.
type Shown struct {
	Lines []Line
	Notes []string
	// Wake is set for a host that is switched off.
	Wake *op.Wake
	// Adopts is set for a healthy host whose journal does not say so yet.
	Adopts bool
	// NeedsKey, First, Kept and enrols are the Plan's, and found is the fingerprint of its Found.
	NeedsKey, First bool
	Kept            pki.PublicKey
	found           string
	enrols          bool
	// scopes has an element for each line.
	scopes []scope
}

// Show returns the part of the plan that is confirmed.
func (p Plan) Show() Shown {
	shown := Shown{
		Lines: p.Lines(), Notes: p.Notes, Adopts: len(p.Adoption) > 0,
		NeedsKey: p.NeedsKey, First: p.First, Kept: p.Kept, found: p.Found.Fingerprint(), enrols: p.enrols,
	}
	for _, step := range p.Steps() {
		if wake, ok := step.Op.(op.Wake); ok {
			shown.Wake = new(wake)
		}
		shown.scopes = append(shown.scopes, scopeOf(step))
	}
	return shown
}

func (s Shown) has(actions ...string) bool {
	return slices.ContainsFunc(s.Lines, func(line Line) bool { return slices.Contains(actions, line.Action) })
}

func (s Shown) find(action, hook string) (Line, scope, bool) {
	for i, line := range s.Lines {
		if line.Action == action && s.scopes[i].hook == hook {
			return line, s.scopes[i], true
		}
	}
	return Line{}, scope{}, false
}

// scope holds the values of a step that its Line states only in words.
type scope struct {
	hook, id   string
	masters    []string
	change     *model.PackageChange
	repository bool
}

func scopeOf(step Step) scope {
	s := scope{hook: step.hook}
	switch do := step.Op.(type) {
	case op.Install:
		s.change = new(do.Change)
	case op.Purge:
		s.repository = do.Repository
	case op.Accept:
		s.masters = slices.Collect(maps.Keys(do.Expect))
	case op.Leave:
		s.masters = slices.Collect(maps.Keys(do.Expect))
	case op.AcceptPending:
		s.masters = do.Masters
	case op.RevokeID:
		s.id, s.masters = do.ID, do.Masters
	}
	return s
}

// admits compares the scopes of two steps with one action.
func (s scope) admits(now scope) bool {
	return s.id == now.id && len(without(now.masters, s.masters)) == 0 && (s.repository || !now.repository) &&
		(now.change == nil || s.change.Covers(*now.change))
}

// Within plans a locked host again, and refuses to go beyond what the operator confirmed.
func Within(confirmed Shown, want Want, facts Facts) (Plan, error) {
	if want.Trust != nil {
		return For(want, facts) // Its steps are always the same few, and the new key was not there to be shown.
	}
	var key pki.PublicKey
	if facts.Host != nil {
		key = facts.Host.Key
	}
	want.Rekey = want.Rekey && !confirmed.keyIsMade(facts)
	p, err := For(want, facts)
	for _, step := range p.Steps() {
		if !confirmed.covers(step, key) {
			return Plan{}, fault.New(fault.PlanChanged, "the host or its masters changed after the plan was made; it would now also %s",
				step.Summary).
				WithHint("run again to see the new plan")
		}
	}
	return p, err
}

// keyIsMade reports whether another run has made the new key meanwhile. One is enough.
func (s Shown) keyIsMade(facts Facts) bool {
	if facts.Host == nil || facts.Host.Key == "" {
		return false
	}
	key, journal := facts.Host.Key.Fingerprint(), facts.Host.Journal
	return (key != s.found || !s.NeedsKey) && journal.Operation == "" && journal.Key == key
}

// covers reports whether confirming s agreed to the step, values included.
func (s Shown) covers(step Step, hostKey pki.PublicKey) bool {
	switch step.Action {
	case Tidy, StageKey, HealthCheck, Block, CheckID, Clear, MendPublicKey, Record, Start, StartSyndic, Enable, Unblock, Ping, Retire:
		// These destroy nothing, and finish what a run that was cut off meanwhile has left.
		return true
	case Stop, Restart:
		return s.has(Wake, Stop, Start, Restart, Ping)
	}
	now := scopeOf(step)
	if _, ok := step.Op.(op.Accept); ok {
		// The minion may have offered its key since, which leaves only the accept to do.
		_, awaited, _ := s.find(Accept, "")
		if now.masters = without(now.masters, awaited.masters); len(now.masters) == 0 {
			return true
		}
	}
	agreed, agreedScope, wasShown := s.find(step.Action, step.hook)
	for _, key := range step.Keys {
		decided := key.State == string(pki.Accepted) || key.State == string(pki.Rejected)
		if key.Removed && decided && key.Fingerprint != hostKey.Fingerprint() && !slices.Contains(agreed.Keys, key) {
			return false
		}
	}
	if step.Action == Revoke && s.has(Disable) {
		return true // The minion that is to be destroyed has offered its key since.
	}
	if s.has(Wake) {
		install, _ := step.Op.(op.Install)
		return step.Action != Revoke && !downgrades(install)
	}
	for _, change := range step.Settings {
		// What a host has before it is enrolled is of no account.
		if !slices.ContainsFunc(agreed.Settings, func(c SettingChange) bool {
			return c == change || s.enrols && c.Name == change.Name && c.To == change.To
		}) {
			return false
		}
	}
	return wasShown && agreedScope.admits(now)
}

func downgrades(install op.Install) bool {
	from, to := install.Change.From, install.Change.To.Pin
	return saltversion.Valid(from) && to != "" && !saltversion.Matches(to, from) && saltversion.Compare(to, from) < 0
}
