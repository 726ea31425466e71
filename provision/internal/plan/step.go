package plan

import (
	"slices"
	"strings"

	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// The actions, in the order in which they can occur. The words are promised to users of --json.
const (
	Wake          = "wake"
	Fetch         = "fetch"
	StageKey      = "stage-key"
	Block         = "block"
	Stop          = "stop"
	Disable       = "disable"
	CheckID       = "check-id"
	FileMap       = "file-map"
	Preflight     = "preflight"
	Script        = "script"
	Tidy          = "tidy"
	Install       = "install"
	Revoke        = "revoke"
	NewKey        = "new-key"
	MendPublicKey = "mend-public-key"
	Record        = "record"
	Register      = "register"
	Clear         = "clear"
	StageTrust    = "stage-trust"
	Configure     = "configure"
	Start         = "start"
	Restart       = "restart"
	Enable        = "enable"
	Unblock       = "unblock"
	Accept        = "accept"
	StartSyndic   = "start-syndic"
	Ping          = "ping"
	HealthCheck   = "health-check"
	Leave         = "leave"
	RevokeID      = "revoke-id"
	Inline        = "inline-script"
	Sync          = "sync"
	StartAction   = "start-action"
	Clean         = "clean"
	Purge         = "purge"
	Retire        = "retire"
	Shutdown      = "shutdown"
)

// Step is one line of a plan, with all that carrying it out takes.
type Step struct {
	Line
	Op op.Op
	// Before and After hold ops that only prepare or finish the step.
	Before, After []op.Op
	// Alongside lets later steps run meanwhile, up to the first one that Waits.
	Alongside, Waits bool

	// hook is the journal's name for a hook.
	hook string
}

// Ops lists all that the step does, in order.
func (s Step) Ops() []op.Op { return slices.Concat(s.Before, []op.Op{s.Op}, s.After) }

// Line is one thing done to a host or, for it, to its masters.
type Line struct {
	// Action is a stable word such as "install" or "register".
	Action string `json:"action"`
	// Summary is a phrase for people. Hosts that need the same work get the same phrase.
	Summary string `json:"summary"`
	// Keys names the keys that the step adds or removes, where they already exist.
	Keys []KeyChange `json:"keys,omitempty"`
	// KeyAgeSeconds is the age of the key that the step replaces because of its age.
	KeyAgeSeconds int64 `json:"key_age_seconds,omitempty"`
	// Settings lists the minion settings that change.
	Settings []SettingChange `json:"settings,omitempty"`
}

// KeyChange is a key file that a step adds to or removes from a master.
type KeyChange struct {
	Master      string `json:"master"`
	State       string `json:"state"`
	Fingerprint string `json:"fingerprint"`
	Removed     bool   `json:"removed"`
}

// SettingChange holds values as one-line YAML, secrets masked. An absent value is empty.
type SettingChange struct {
	Name string `json:"name"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// TakenFrom names the lines of other files that are commented out, so that To holds.
	TakenFrom string `json:"taken_from,omitempty"`
}

// Steps lists the steps of all phases.
func (p Plan) Steps() []Step { return stepsOf(p.Phases) }

// Lines returns the plan as it is shown. It is never nil.
func (p Plan) Lines() []Line {
	lines := []Line{}
	for _, step := range p.Steps() {
		lines = append(lines, step.Line)
	}
	return lines
}

func (p Plan) has(actions ...string) bool {
	return slices.ContainsFunc(p.Steps(), func(step Step) bool { return slices.Contains(actions, step.Action) })
}

func newStep(action, summary string, do op.Op) Step {
	return Step{Line: Line{Action: action, Summary: summary}, Op: do}
}

// newKeyStep returns a step after which the machines hold no file but the accepted key,
// if there is one. Their names end the summary.
func newKeyStep(action, summary string, masters []Master, accepted pki.PublicKey, do op.Op) Step {
	step := newStep(action, summary+" "+strings.Join(names(masters), ", "), do)
	for _, m := range masters {
		for _, file := range m.Entry.Files() {
			if file != (pki.Filed{State: pki.Accepted, Key: accepted}) {
				step.Keys = append(step.Keys, KeyChange{m.Name, string(file.State), file.Key.Fingerprint(), true})
			}
		}
		if accepted != "" && m.Entry.Accepted != accepted {
			step.Keys = append(step.Keys, KeyChange{m.Name, string(pki.Accepted), accepted.Fingerprint(), false})
		}
	}
	return step
}

func expected(masters []Master) op.Expected {
	entries := op.Expected{}
	for _, m := range masters {
		entries[m.Name] = m.Entry
	}
	return entries
}
