package plan

import (
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// Health is what can be said of a host without changing it.
type Health struct {
	// Pingable machines accept the very key that the running minion holds.
	Pingable []string
	// Proof is as in Plan.
	Proof op.Prove
	// Problem is why the host is unhealthy, whatever a ping may show.
	Problem error
	Notes   []string
	// Drift holds the steps of an apply that mend a difference from the map.
	Drift []Line
}

// Assess judges a host for status.
func Assess(want Want, facts Facts) Health {
	host, id := *facts.Host, want.Host.ID
	who := identify(id, host, facts.Masters)
	var health Health
	if host.Running() && host.Key != "" && who.other == "" && !host.Blocked && !host.PublicKeyWrong && !stale(host, facts.Masters) {
		health.Pingable = names(where(facts.Masters, func(m Master) bool {
			return m.Entry.Accepted == host.Key && m.Entry.Rejected == "" && !m.Info.Stopped
		}))
	}
	pending, err := planApply(want, facts)
	var stopped error
	if fault.Is(err, fault.MasterStopped) { // That must not hide what else is wrong.
		stopped = err
		pending, err = planApply(want, withMastersRunning(facts))
	}
	health.Drift = slices.DeleteFunc(pending.Lines(), func(line Line) bool {
		return slices.Contains([]string{Block, Stop, CheckID, Start, Unblock, Ping}, line.Action)
	})
	health.Proof, health.Notes, health.Problem = pending.Proof, pending.Notes, err
	if did := host.Recovered; did.Note != "" {
		note := fmt.Sprintf("a run was cut off, and at %s the host went on by itself: %s", did.Time.Format(time.RFC3339), did.Note)
		health.Notes = append(health.Notes, note)
	}
	unhealthy := func(code fault.Code, cause string) {
		health.Problem = fault.New(code, "%s", cause).WithHint("see what would mend it: saltstrap plan %s", id)
	}
	switch {
	case err != nil:
	case who.journal.Operation != "":
		unhealthy(fault.Unfinished, fmt.Sprintf("an operation (%s) is under way or was cut off", who.journal.Operation))
	case pending.has(NewKey):
		unhealthy(fault.NotEnrolled, "the host is not enrolled")
	case pending.has(Register, Accept):
		unhealthy(fault.NotRegistered, "not every master accepts the host's key")
	case !host.Running() || host.Blocked:
		unhealthy(fault.MinionStopped, "the minion is not running")
	case host.PublicKeyWrong:
		unhealthy(fault.MinionStale, "minion.pub is missing or belongs to another key, so a ping could get the minion denied")
	case stale(host, facts.Masters):
		unhealthy(fault.MinionStale, "the minion is older than its key files, so a ping could get it denied")
	case pending.has(Inline, Sync, StartAction):
		unhealthy(fault.Unfinished, "the enrolment is unfinished: a hook has failed, or has yet to run")
	default:
		health.Problem = stopped
	}
	return health
}

func withMastersRunning(facts Facts) Facts {
	facts.Masters = slices.Clone(facts.Masters)
	for i := range facts.Masters {
		facts.Masters[i].Info.Stopped = false
	}
	return facts
}

// StillToProve returns the proof less the groups that have had an answer, and the machines that must not ping.
func (h Health) StillToProve(answered []string) op.Prove {
	proof := op.Prove{Endpoints: h.Proof.Endpoints}
	for _, group := range h.Proof.Groups {
		if pingable := without(group, without(group, h.Pingable)); len(pingable) > 0 && len(without(group, answered)) == len(group) {
			proof.Groups = append(proof.Groups, pingable)
		}
	}
	return proof
}

// HostStatus is what the Status goal saw.
type HostStatus struct {
	// Version is empty when no minion is installed.
	Version string `json:"version"`
	// Service is "running", "stopped", "blocked" or "absent".
	Service     string `json:"service"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// KeyDate is when the key was made.
	KeyDate time.Time      `json:"key_date,omitzero"`
	Masters []MasterStatus `json:"masters"`
	// Drift is as in Health. Never nil.
	Drift []Line `json:"drift"`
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

// Status sums the host up, given the machines that got an answer.
func (h Health) Status(facts Facts, answered []string) *HostStatus {
	host := facts.Host
	status := &HostStatus{Version: host.Version, Service: "stopped", Fingerprint: host.Key.Fingerprint(), KeyDate: host.KeyDate.UTC(), Drift: h.Drift}
	switch {
	case host.Blocked:
		status.Service = "blocked"
	case host.Running():
		status.Service = "running"
	case host.Version == "":
		status.Service = "absent"
	}
	for _, m := range facts.Masters {
		ping := "not-sent"
		if slices.Contains(answered, m.Name) {
			ping = "answered"
		} else if slices.Contains(h.Pingable, m.Name) {
			ping = "silent"
		}
		status.Masters = append(status.Masters, MasterStatus{m.Name, keyState(m, host.Key), m.Entry.Denied != "", ping})
	}
	return status
}

func keyState(m Master, key pki.PublicKey) string {
	switch {
	case m.Down != nil:
		return "unknown"
	case m.Entry.Rejected != "":
		return "rejected"
	case m.Entry.Accepted == "" && m.Entry.Pending != "":
		return "pending"
	case m.Entry.Accepted == "":
		return "missing"
	case m.Entry.Accepted == key:
		return "accepted"
	}
	return "different"
}
