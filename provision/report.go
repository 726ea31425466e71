package provision

import "saltstrap/internal/fault"

// Result is how a host fared. In a plan, Changed means that it would change.
type Result string

// The results.
const (
	Unchanged Result = "unchanged"
	Changed   Result = "changed"
	Failed    Result = "failed"
	Skipped   Result = "skipped"
)

// Report is a plan, or the outcome of carrying one out.
type Report struct {
	// Hosts is sorted by ID.
	Hosts []HostReport `json:"hosts"`
	// Masters lists the masters that failed, are behind, or rotated their AES key.
	Masters []MasterReport `json:"masters,omitempty"`
}

// HostReport is one host's part of a Report.
type HostReport struct {
	ID      string   `json:"id"`
	Host    string   `json:"host"`
	Port    int      `json:"port"`
	User    string   `json:"user"`
	Masters []string `json:"masters"`

	Result Result `json:"result"`
	// Steps holds the planned steps in a plan, and afterwards those carried out. Never nil.
	Steps []Step `json:"steps"`
	// Left holds the planned steps that a failed or skipped host did not get to.
	Left  []Step   `json:"left,omitempty"`
	Error *Failure `json:"error,omitempty"`
	// Notes are things that the operator should know, such as why a host was skipped.
	Notes []string `json:"notes,omitempty"`
	// Status is set for the Status goal, where an unhealthy host is Failed.
	Status *HostStatus `json:"status,omitempty"`
}

// Step is one thing done to a host or, for it, to its masters.
type Step struct {
	// Action is a stable word such as "install" or "register".
	Action string `json:"action"`
	// Summary is a phrase for people. Hosts that need the same work get the same phrase.
	Summary string `json:"summary"`
	// Keys names the keys that the step adds or removes, where they already exist.
	Keys []KeyChange `json:"keys,omitempty"`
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
}

// Failure says why something failed and what to do about it.
type Failure = fault.Failure

// CodeUnreachable is the code of a host that did not answer SSH at all.
const CodeUnreachable = "unreachable"

// HostStatus is what the Status goal saw.
type HostStatus struct {
	// Version is empty when no minion is installed.
	Version string `json:"version"`
	// Service is "running", "stopped", "blocked" or "absent".
	Service     string         `json:"service"`
	Fingerprint string         `json:"fingerprint,omitempty"`
	Masters     []MasterStatus `json:"masters"`
}

// MasterStatus is one host as one master sees it.
type MasterStatus struct {
	Master string `json:"master"`
	// Key is "accepted", "different", "pending", "rejected", "missing" or "unknown".
	Key string `json:"key"`
	// Denied is true when a denied file lies beside it.
	Denied bool `json:"denied"`
	// Ping is "answered", "silent" or "not-sent".
	Ping string `json:"ping"`
}

// MasterReport is what a run has to say about a master itself.
type MasterReport struct {
	Master string `json:"master"`
	// Error is set when the master failed, which makes the run fail.
	Error *Failure `json:"error,omitempty"`
	Notes []string `json:"notes,omitempty"`
}
