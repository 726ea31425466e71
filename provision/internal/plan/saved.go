package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltversion"
)

// Saved is what a plan file holds of one host's plan: its lines, and the values that a later plan must stay within.
type Saved struct {
	// Key is the fingerprint of the key that the host had.
	Key string `json:"key,omitempty"`
	// Enrols is set for a host that is to become this minion, and Destroyed if it was one before.
	Enrols    bool      `json:"enrols,omitempty"`
	Destroyed time.Time `json:"destroyed,omitzero"`
	// Adopt is set for a host that needs no change, but whose key some master has yet to log.
	Adopt bool `json:"adopt,omitempty"`
	// First is as in Plan.
	First bool `json:"first,omitempty"`
	// Revocations names the runs that had revoked Key.
	Revocations []string     `json:"revocations,omitempty"`
	Steps       []*SavedStep `json:"steps,omitempty"`
}

// MayWake is false under a saved plan that found the host switched on.
func (w Want) MayWake() bool {
	return w.Saved == nil || slices.ContainsFunc(w.Saved.Steps, func(step *SavedStep) bool { return step.Action == Wake })
}

// SavedStep is a line, with the values that it states only in words.
type SavedStep struct {
	Line
	// Hook is a hook's place in the map, such as "preflight/0".
	Hook       string         `json:"hook,omitempty"`
	ID         string         `json:"id,omitempty"`
	Masters    []string       `json:"masters,omitempty"`
	Repository bool           `json:"repository,omitempty"`
	Packages   *SavedPackages `json:"packages,omitempty"`
	// Seal stands for the values that the line leaves out because they may be secret.
	Seal string `json:"seal,omitempty"`
}

// SavedPackages says what a step installs.
type SavedPackages struct {
	// Release is empty if the source is to choose one within Version.
	Release       string   `json:"release,omitempty"`
	Version       string   `json:"version"`
	Source        string   `json:"source"`
	Extra         []string `json:"extra,omitempty"`
	UpgradeSystem bool     `json:"upgrade_system,omitempty"`
}

func savedPackages(change model.PackageChange) *SavedPackages {
	saved := &SavedPackages{
		Version: change.To.String(), Source: change.Source.Name,
		Extra: change.Options.ExtraPackages, UpgradeSystem: change.Options.UpgradeSystem,
	}
	if !saltversion.IsMajor(change.To.Pin) {
		saved.Release = change.To.Pin
	}
	return saved
}

// Save returns the plan as a file holds it. The notes say what the file cannot hold the host to.
func (p Plan) Save(want Want, facts Facts) (saved Saved, notes []string) {
	saved = Saved{Key: p.Found.Fingerprint(), Enrols: p.enrols, First: p.First, Destroyed: p.destroyed, Revocations: p.revocations}
	if facts.Host != nil {
		saved.Key = facts.Host.Key.Fingerprint()
	}
	if saved.Adopt = slices.ContainsFunc(p.Adoption, func(do op.Op) bool { _, onHost := do.(op.OnHost); return !onHost }); saved.Adopt {
		notes = append(notes, "its masters are to log its key, so that they notice when it is deleted by hand")
	}
	for _, step := range p.Steps() {
		scope := scopeOf(step)
		slices.Sort(scope.masters)
		one := &SavedStep{
			Line: step.Line, Hook: hookPlace(step.hook), ID: scope.id, Masters: scope.masters, Repository: scope.repository,
			Seal: seal(step, want.Host, facts),
		}
		if step.Action == Install {
			one.Packages = savedPackages(*scope.change)
		}
		if one.Seal == "" && unshown(step, want.Host) != nil {
			notes = []string{"no SSH host key file was found, so the saved plan cannot tell if a command or a secret changes"}
		}
		saved.Steps = append(saved.Steps, one)
	}
	return saved, notes
}

// OpenRelease returns a change of packages that leaves it to the source which release the host gets.
func (p Plan) OpenRelease() (model.PackageChange, bool) {
	for _, step := range p.Steps() {
		if install, ok := step.Op.(op.Install); ok && install.Change.Source.Name != "" {
			return install.Change, savedPackages(install.Change).Release == ""
		}
	}
	return model.PackageChange{}, false
}

// hookPlace drops the hash from a hook's name, since one could guess a password in the command from it.
func hookPlace(name string) string {
	if at := strings.LastIndex(name, "/"); at >= 0 {
		return name[:at]
	}
	return name
}

// plan is For, within the saved plan. What a killed run has done of it, or a finished one, is not done again.
func (s *Saved) plan(want Want, facts Facts) (Plan, error) {
	shown := s.shown()
	rekeyed := want.Rekey && shown.keyIsMade(facts)
	want.Saved, want.Rekey = nil, want.Rekey && !rekeyed
	if install := s.step(Install, "").Packages; install != nil {
		want.Release = install.Release
	}
	p, err := For(want, facts)
	if err != nil {
		return Plan{}, err
	}
	if len(p.Steps()) > 0 && p.destroyed.After(s.Destroyed) {
		return Plan{}, Changed("the host was destroyed after the plan was made")
	}
	// An open operation may have revoked the key itself.
	if len(p.Steps()) > 0 && len(without(p.revocations, s.Revocations)) > 0 && facts.Host.Journal.Operation == "" {
		return Plan{}, Changed("the host's key was revoked after the plan was made")
	}
	for _, step := range p.Steps() {
		switch why := s.whyNot(shown, step, want.Host, facts); {
		case why == "":
		case rekeyed:
			return Plan{Notes: []string{"it has its new key; what else it needs is left to apply"}}, nil
		default:
			return Plan{}, Changed(why)
		}
	}
	if now := p.Show(); shown.has(HealthCheck) && now.has(Install, Configure) && !now.has(HealthCheck) {
		return Plan{}, Changed("the plan has a health check, which the host would now go without")
	}
	return p, nil
}

// Changed is the error for a host to which a saved plan no longer fits.
func Changed(why string) error {
	return fault.New(fault.PlanChanged, "%s", why).WithHint("make a new plan, and have it reviewed")
}

func (s *Saved) shown() Shown {
	shown := Shown{found: s.Key, enrols: s.Enrols}
	for _, step := range s.Steps {
		shown.Lines = append(shown.Lines, step.Line)
		shown.scopes = append(shown.scopes, scope{hook: step.Hook, id: step.ID, masters: step.Masters, repository: step.Repository})
	}
	shown.NeedsKey = shown.has(NewKey, Wake)
	return shown
}

// step returns the zero value if there is no such step.
func (s *Saved) step(action, hook string) SavedStep {
	if at := slices.IndexFunc(s.Steps, func(step *SavedStep) bool { return step.Action == action && step.Hook == hook }); at >= 0 {
		return *s.Steps[at]
	}
	return SavedStep{}
}

// whyNot says why the saved plan does not hold the step, or nothing. It is stricter than a confirmation, which is
// minutes old: it takes no step that it lacks, however harmless, except to finish an operation that was cut off.
func (s *Saved) whyNot(shown Shown, step Step, want model.Host, facts Facts) string {
	var host model.HostFacts
	if facts.Host != nil {
		host = *facts.Host
	}
	step.hook = hookPlace(step.hook)
	agreed := s.step(step.Action, step.hook)
	cutOff := host.Journal.Operation != "" || host.Blocked
	keyChanged := facts.Host != nil && !cutOff && host.Key.Fingerprint() != s.Key

	var fits bool
	switch {
	case step.Action == Ping, step.Action == Tidy && shown.has(Install, Tidy):
		fits = true
	case shown.has(Wake):
		fits = shown.covers(step, host.Key)
	case keyChanged && !slices.Contains([]string{Leave, RevokeID, Inline, Sync, StartAction}, step.Action):
		return "the host's key changed after the plan was made, and it would now " + step.Summary
	case step.Action == Block && shown.has(Stop) && wouldBeDenied(host, facts.Masters):
		fits = true
	case agreed.Action == "":
		fits = cutOff && shown.covers(step, host.Key)
	case agreed.Seal != seal(step, want, facts):
		return fmt.Sprintf("a command or a secret of the step %q changed after the plan was made", step.Summary)
	case step.Action == Install:
		change := step.Op.(op.Install).Change
		same := reflect.DeepEqual(savedPackages(change), agreed.Packages)
		fits = step.Summary == agreed.Summary || cutOff && (same || change.Source.Name == "" && !change.Way.Revert)
	case step.hook != "":
		fits = step.Summary == agreed.Summary
	case step.Action == Configure && !s.Enrols && !strings.Contains(agreed.Summary, step.Summary):
	default:
		fits = shown.covers(step, host.Key)
	}
	if !fits {
		return "the host or its masters changed after the plan was made; it would now also " + step.Summary
	}
	return ""
}

// wouldBeDenied explains a stopped minion without anybody having stopped it: it exits once
// a master denies its key, and a host that recovers by itself does not start it.
func wouldBeDenied(host model.HostFacts, masters []Master) bool {
	return slices.ContainsFunc(masters, func(m Master) bool { return m.Entry.Accepted != "" && m.Entry.Accepted != host.Key })
}
