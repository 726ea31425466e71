package plan

import (
	"fmt"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
)

// Health is what can be said of a host without changing it.
type Health struct {
	// Pingable machines accept the very key that the running minion holds.
	Pingable []string
	// Witnesses is as in Plan.
	Witnesses [][]string
	// Problem is why the host is unhealthy, whatever a ping may show.
	Problem error
	Notes   []string
}

// Assess judges a host for status.
func Assess(want Want, seen Seen) Health {
	host, id := *seen.Host, want.Host.ID
	who := identify(id, host, seen.Masters)
	var health Health
	if host.Running() && host.Key != "" && who.other == "" && !host.Blocked && !host.PublicKeyWrong && !stale(host, seen.Masters) {
		health.Pingable = names(where(seen.Masters, func(m Master) bool {
			return m.Entry.Accepted == host.Key && m.Entry.Rejected == "" && !m.Info.Stopped
		}))
	}
	pending, err := planApply(want, seen)
	health.Witnesses, health.Notes, health.Problem = pending.Witnesses, pending.Notes, err
	unhealthy := func(code fault.Code, cause string) {
		health.Problem = fault.New(code, "%s", cause).WithHint("see what would mend it: saltstrap plan %s", id)
	}
	switch {
	case err != nil:
	case who.journal.Operation != "":
		unhealthy(fault.Unfinished, fmt.Sprintf("an operation (%s) is under way or was cut off", who.journal.Operation))
	case pending.Has(NewKey):
		unhealthy(fault.NotEnrolled, "the host is not enrolled")
	case pending.Has(Register):
		unhealthy(fault.NotRegistered, "not every master accepts the host's key")
	case !host.Running() || host.Blocked:
		unhealthy(fault.MinionStopped, "the minion is not running")
	case host.PublicKeyWrong:
		unhealthy(fault.MinionStale, "minion.pub is missing or belongs to another key, so a ping could get the minion denied")
	case stale(host, seen.Masters):
		unhealthy(fault.MinionStale, "the minion is older than its key files, so a ping could get it denied")
	case len(pending.Steps) > 0:
		health.Notes = append(health.Notes, "apply has changes to make")
	}
	return health
}

// KeyState names what a machine holds for a host with this key.
func (m Master) KeyState(key pki.PublicKey) string {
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
