package plan

import (
	"slices"

	"saltstrap/internal/pki"
)

// Action names a kind of step. The words are promised to users of --json.
type Action string

// The actions, in the order in which they can occur.
const (
	Wake          Action = "wake"
	StageKey      Action = "stage-key"
	Block         Action = "block"
	Stop          Action = "stop"
	Disable       Action = "disable"
	CheckID       Action = "check-id"
	FileMap       Action = "file-map"
	Preflight     Action = "preflight"
	Script        Action = "script"
	Install       Action = "install"
	Revoke        Action = "revoke"
	NewKey        Action = "new-key"
	MendPublicKey Action = "mend-public-key"
	Record        Action = "record"
	Register      Action = "register"
	Clear         Action = "clear"
	Configure     Action = "configure"
	Start         Action = "start"
	Restart       Action = "restart"
	Enable        Action = "enable"
	Unblock       Action = "unblock"
	Ping          Action = "ping"
	Leave         Action = "leave"
	Inline        Action = "inline-script"
	Sync          Action = "sync"
	StartAction   Action = "start-action"
	Clean         Action = "clean"
	Purge         Action = "purge"
	Retire        Action = "retire"
	Shutdown      Action = "shutdown"
)

// Step is one thing to do.
type Step struct {
	Action   Action
	Summary  string
	Keys     []KeyChange
	Settings []SettingChange

	// Masters names the machines to act on. For Record it holds addresses.
	Masters []string
	// Hook is the journal's name for a hook, and Index its place in the user's list.
	Hook  string
	Index int
	// Reject makes Revoke leave this key as rejected.
	Reject pki.PublicKey
}

// KeyChange is a key file that a step adds to or removes from a master.
type KeyChange struct {
	Master      string
	State       string
	Fingerprint string
	Removed     bool
}

// SettingChange is one line of a configuration diff.
type SettingChange struct{ Name, From, To string }

// onMasters aims the step at machines whose files are all to give way to the
// accepted key, if there is one.
func (s *Step) onMasters(masters []Master, accepted pki.PublicKey) *Step {
	s.Masters = names(masters)
	for _, m := range masters {
		for _, file := range m.Entry.Files() {
			if file != (pki.Filed{State: pki.Accepted, Key: accepted}) {
				s.Keys = append(s.Keys, KeyChange{m.Name, string(file.State), file.Key.Fingerprint(), true})
			}
		}
		if accepted != "" && m.Entry.Accepted != accepted {
			s.Keys = append(s.Keys, KeyChange{m.Name, string(pki.Accepted), accepted.Fingerprint(), false})
		}
	}
	return s
}

// Beyond returns a step that the operator did not agree to by confirming the
// earlier plan, or nil. hostKey is the key that the host has now.
func (p Plan) Beyond(confirmed Plan, hostKey pki.PublicKey) *Step {
	if confirmed.Has(Wake) {
		return nil
	}
	for i, step := range p.Steps {
		if !confirmed.covers(step, hostKey.Fingerprint()) {
			return &p.Steps[i]
		}
	}
	return nil
}

func (p Plan) covers(step Step, hostKey string) bool {
	switch step.Action {
	case Block, CheckID, Clear, MendPublicKey, Record, Start, Enable, Unblock, Ping, Retire:
		// These cost nobody anything.
		return true
	case Stop, Restart:
		return p.Has(Stop, Start, Restart, Ping)
	}
	var agreed Step
	for _, other := range p.Steps {
		if other.Action == step.Action && other.Hook == step.Hook {
			agreed = other
		}
	}
	for _, key := range step.Keys {
		decided := key.State == string(pki.Accepted) || key.State == string(pki.Rejected)
		if key.Removed && decided && key.Fingerprint != hostKey && !slices.Contains(agreed.Keys, key) {
			return false
		}
	}
	for _, setting := range step.Settings {
		if !slices.Contains(agreed.Settings, setting) && !p.Enrols {
			return false
		}
	}
	return agreed.Action != ""
}
