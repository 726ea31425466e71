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
	case pending.has(NewKey) && !pending.declared:
		unhealthy(fault.NotEnrolled, "the host is not enrolled")
	case pending.has(Register, Accept) && !pending.declared:
		unhealthy(fault.NotRegistered, "not every master accepts the host's key")
	case !host.Running() || host.Blocked:
		unhealthy(fault.MinionStopped, "the minion is not running")
	case host.PublicKeyWrong:
		unhealthy(fault.MinionStale, "minion.pub is missing or belongs to another key, so a ping could get the minion denied")
	case stale(host, facts.Masters):
		unhealthy(fault.MinionStale, "the minion is older than its key files, so a ping could get it denied")
	case host.Daemons > 1:
		unhealthy(fault.MinionDoubled, fmt.Sprintf("%d salt-minion daemons are running, so each job runs that many times", host.Daemons))
	case host.Outdated:
		unhealthy(fault.MinionStale, "Salt was replaced after the minion started, so it does not run the installed version")
	case pending.has(Inline, Sync, StartAction) && !pending.declared:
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

// Where a HostStatus comes from.
const (
	FromHost    = "host"
	FromMasters = "masters"
)

// The outcomes of a ping.
const (
	Answered = "answered"
	Silent   = "silent"
	NotSent  = "not-sent"
)

// HostStatus is what the Status goal saw.
type HostStatus struct {
	// Source is FromMasters when there was no look at the host. Service and Drift are then unknown.
	Source string `json:"source"`
	// Version is empty when no minion is installed, or no master knows it.
	Version string `json:"version"`
	// Service is "running", "stopped", "blocked", "absent" or "unknown".
	Service     string `json:"service"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// KeyDate is when the key was made or, from the masters, when the first of them stored it.
	KeyDate time.Time `json:"key_date,omitzero"`
	// Ping and LastHeard are the best of any master.
	Ping      string         `json:"ping"`
	LastHeard time.Time      `json:"last_heard,omitzero"`
	Masters   []MasterStatus `json:"masters"`
	// Drift is as in Health. Never nil.
	Drift []Line `json:"drift"`
}

// MasterStatus is one host as one master sees it.
type MasterStatus struct {
	Master string `json:"master"`
	// Key is "accepted", "different", "pending", "rejected", "missing" or "unknown".
	Key string `json:"key"`
	// Denied is true when a denied file lies beside it.
	Denied bool   `json:"denied"`
	Ping   string `json:"ping"`
	// LastHeard is the last contact that Salt has recorded. It is read only for a host that was not looked at, and gave no answer.
	LastHeard time.Time `json:"last_heard,omitzero"`
}

// Status sums the host up, given the machines that sent a ping, and those that got an answer.
func (h Health) Status(facts Facts, sent, answered []string) *HostStatus {
	host := facts.Host
	status := &HostStatus{
		Source: FromHost, Version: host.Version, Service: "stopped",
		Fingerprint: host.Key.Fingerprint(), KeyDate: host.KeyDate.UTC(), Drift: h.Drift,
	}
	switch {
	case host.Blocked:
		status.Service = "blocked"
	case host.Running():
		status.Service = "running"
	case host.Version == "":
		status.Service = "absent"
	}
	for _, m := range facts.Masters {
		ping := pingState(slices.Contains(sent, m.Name), slices.Contains(answered, m.Name))
		status.Masters = append(status.Masters, MasterStatus{
			Master: m.Name, Key: keyState(m, host.Key), Denied: m.Entry.Denied != "", Ping: ping,
		})
	}
	return status.summed()
}

// summed fills in what follows from the masters' entries.
func (s *HostStatus) summed() *HostStatus {
	s.Ping = NotSent
	for _, m := range s.Masters {
		if s.Ping != Answered && m.Ping != NotSent {
			s.Ping = m.Ping
		}
		if m.LastHeard.After(s.LastHeard) {
			s.LastHeard = m.LastHeard
		}
	}
	if s.Ping == Answered {
		s.LastHeard = time.Time{}
	}
	return s
}

func pingState(sent, answered bool) string {
	switch {
	case answered:
		return Answered
	case sent:
		return Silent
	}
	return NotSent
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
