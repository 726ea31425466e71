package plan

import (
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
)

const lookAtHost = "a status that logs in to the host can say why: saltstrap status %s"

// Sighting is what one master machine knows of a minion.
type Sighting struct {
	Master
	// Stored is the date of the accepted key's file, which a copy may keep. Placed is when that file was put there,
	// and Heard when the minion last made contact. Each may be unknown,
	// but where Placed is known, a contact since then would be too.
	Stored, Placed, Heard time.Time
	// Undated is why Placed or Heard could not be read, on a machine that keeps both.
	Undated error
	// NoJobs is why a machine whose keys were read cannot ping.
	NoJobs error
	// Asked and Answered are about this run's pings.
	Asked, Answered bool
	Version         string
}

// Sightings is all that is known of a host without a login to it.
type Sightings struct {
	ID string
	// Held means that the host is on hold, and is not to be pinged.
	Failover, Held bool
	Masters        []Sighting
	// Recorded is the key that the registry has accepted for the id, if any.
	Recorded pki.PublicKey
	// Revoked completes "The key was ...", if one of Masters accepts a revoked key for the id.
	Revoked string
}

// risk says why a ping could get the minion denied, or is nil. That happens to a minion
// that signed in with another key than the one that the master accepts now.
func (s Sightings) risk() error {
	contested := func(why string) error {
		return fault.New(fault.KeyContested, "%s, so a ping could get the minion denied", why).WithHint(lookAtHost, s.ID)
	}
	var key pki.PublicKey
	for _, m := range s.Masters {
		for _, held := range []pki.PublicKey{m.Entry.Accepted, m.Entry.Pending} {
			if held != "" && key != "" && held != key {
				return contested("the masters hold different keys for it")
			} else if held != "" {
				key = held
			}
		}
	}
	// A minion that fails over asks for no pillar, so only the master that is down may have heard from it.
	failedOver := s.Failover && slices.ContainsFunc(s.Masters, func(m Sighting) bool { return m.Down != nil })
	dated := func(m Sighting) bool {
		return m.Undated == nil && !m.Placed.IsZero() && (!failedOver || !m.Heard.IsZero())
	}
	if slices.ContainsFunc(s.Masters, func(m Sighting) bool { return dated(m) && !m.Heard.Before(m.Placed) }) {
		return nil // It has made contact with this very key.
	}
	for _, m := range s.Masters {
		if dated(m) {
			// That includes no contact on record: salt-key forgets a minion's contacts when it deletes its key.
			return contested("master " + m.Name + " has no record of a contact since its key was written there")
		}
		if m.Entry.Denied != "" && m.Entry.Denied != key {
			return contested("master " + m.Name + " has denied another key under its id")
		}
		if m.Undated != nil {
			return m.Undated
		}
	}
	if key != "" && s.Recorded != "" && s.Recorded != key {
		return contested("the registry records another key for it than the masters hold")
	}
	return nil
}

// unanswered returns the machines that can ping, of the groups that have had no answer.
func (s Sightings) unanswered() [][]string {
	able := make([]Master, 0, len(s.Masters))
	var answered []string
	for _, m := range s.Masters {
		if m.Down == nil && m.NoJobs == nil && m.Entry.Trusted() != "" {
			able = append(able, m.Master)
		}
		if m.Answered {
			answered = append(answered, m.Name)
		}
	}
	groups, _ := pingGroups(able, s.Failover, true) // None of them is stopped.
	return slices.DeleteFunc(groups, func(group []string) bool { return len(without(group, answered)) < len(group) })
}

// ToAsk returns the machines that may ping the minion, and still need an answer.
func (s Sightings) ToAsk() []string {
	if s.Held || s.risk() != nil {
		return nil
	}
	return slices.Concat(s.unanswered()...)
}

// Status sums the host up.
func (s Sightings) Status() *HostStatus {
	status := &HostStatus{Source: FromMasters, Service: "unknown", Drift: []Line{}}
	var (
		key   pki.PublicKey
		heard time.Time
	)
	for _, m := range s.Masters {
		if key == "" {
			key = m.Entry.Accepted
		}
		seen := MasterStatus{
			Master: m.Name, Key: keyState(m.Master, key), Denied: m.Entry.Denied != "", Ping: pingState(m.Asked, m.Answered),
		}
		if !m.Answered {
			seen.LastHeard = m.Heard.Truncate(time.Second)
		}
		status.Masters = append(status.Masters, seen)
		// A master that got the key later, as by keys sync, does not make it younger.
		if m.Entry.Accepted == key && !m.Stored.IsZero() && (status.KeyDate.IsZero() || m.Stored.Before(status.KeyDate)) {
			status.KeyDate = m.Stored.UTC().Truncate(time.Second)
		}
		if m.Version != "" && (status.Version == "" || m.Answered || m.Heard.After(heard)) {
			status.Version, heard = m.Version, m.Heard
		}
	}
	status.Fingerprint = key.Fingerprint()
	return status.summed()
}

// Problem is why the masters show the host to be unhealthy, or nil.
func (s Sightings) Problem() error {
	read := slices.DeleteFunc(slices.Clone(s.Masters), func(m Sighting) bool { return m.Down != nil })
	if len(read) == 0 {
		return s.Masters[0].Down
	}
	for _, m := range read {
		if m.Entry.Rejected != "" {
			return fault.New(fault.Rejected, "master %s has rejected this id", m.Name).
				WithHint("see who did that: saltstrap keys history %s", s.ID)
		}
		if m.SharedWith != "" {
			return cloned(s.ID, m.SharedWith)
		}
	}
	for _, m := range read {
		if m.Entry.Accepted == "" {
			return fault.New(fault.NotRegistered, "master %s accepts no key for this id", m.Name).WithHint(lookAtHost, s.ID)
		}
	}
	if risk := s.risk(); risk != nil {
		return risk
	}
	if s.Revoked != "" {
		return fault.New(fault.Revoked, "a master accepts a key for this id that was %s", s.Revoked).WithHint(lookAtHost, s.ID)
	}
	if silent := s.unanswered(); len(silent) > 0 {
		return fault.New(fault.MinionSilent, "the minion does not answer %s", describeGroups(silent)).WithHint(lookAtHost, s.ID)
	}
	if !slices.ContainsFunc(read, func(m Sighting) bool { return m.Answered }) {
		return read[0].NoJobs
	}
	return nil
}

// Explain adds what the masters know to the reason why the host could not be looked at. The code stays.
func (s Sightings) Explain(failure error) error {
	known, status := *fault.From(failure), s.Status()
	switch problem := s.Problem(); {
	case status.Ping == Answered:
		known.Cause += "\nbut the minion answers, so the host is up"
		if fault.Is(failure, fault.Unreachable) {
			known.Hint = "check the host's sshd and firewall, and its ssh_host and ssh_port in the map"
		}
	case status.Ping == Silent:
		known.Cause += "\nand the minion is silent too"
	case problem != nil:
		known.Cause += "\nand the minion was not pinged: " + fault.From(problem).Cause
	}
	return &known
}
