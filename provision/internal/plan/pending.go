package plan

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltversion"
)

// A master that cannot pre-seed gets a key from the minion itself: the id is cleared, the
// minion starts and offers its key, and that key is accepted if it is the host's own.

// mustBeOffered reports whether the machine can get the key only from a starting minion.
func (a *applying) mustBeOffered(m Master) bool {
	offered := m.Entry.Pending == a.key && m.Entry.Accepted == "" && m.Entry.Rejected == ""
	has := a.key != "" && (m.Entry.Trusted() == a.key || offered)
	return m.Info.NoPreseed && !has
}

// checkOffers refuses a host whose minion would never offer its key to a machine that needs that.
func (a *applying) checkOffers(failover bool) error {
	for _, m := range where(a.up, a.mustBeOffered) {
		var reason string
		switch {
		case a.want.Host.Install.NoStart:
			reason = "-X in script_args keeps it from starting"
		case !slices.Contains(names(a.toBeAnswered()), m.Name):
			reason = "its configuration does not name that master"
		case failover && len(a.masters) > 1:
			reason = "in failover mode it signs in to only one master"
		case len(where(a.up, func(other Master) bool { return other.Address == m.Address })) > 1:
			reason = "it reaches only one of the machines behind " + m.Address
		default:
			continue
		}
		return fault.New(fault.NoPreseed, "master %s can accept only a key that the minion offers, and %s", m.Name, reason).
			WithHint("reach that master over SSH, or let it follow the registry")
	}
	return nil
}

// noteUnknownVersion warns of an install that may be newer than its master.
func (a *applying) noteUnknownVersion() {
	unknown := where(a.up, func(m Master) bool { return m.Info.NoPreseed && m.Info.Version == "" })
	switch to := a.change.To.Pin; {
	case len(unknown) == 0 || !a.change.Needed():
	case a.host.Version == "" && to == "" && a.facts.Packages == nil:
		a.Notes = append(a.Notes, "salt-api does not show the version of master "+unknown[0].Name+": use --salt-version, since a minion must not be newer")
	case a.host.Version != "" && to != "" && saltversion.ComparePackages(to, a.host.Version) > 0:
		a.Notes = append(a.Notes, "salt-api does not show the version of master "+unknown[0].Name+": check that it has "+to+" or later, since a minion must not be newer")
	}
}

// makeWay clears the id on the machines where no earlier step has. It does so even for an
// empty entry, since the old minion may be pending by then.
func (a *applying) makeWay() {
	a.start.Connections = max(0, a.start.Connections-len(a.awaited))
	uncleared := where(a.up, func(m Master) bool { return a.mustBeOffered(m) && (!a.has(Revoke) || !a.inTheWay(m)) })
	if len(uncleared) == 0 {
		return
	}
	action, summary := Clear, "clear the id on"
	if slices.ContainsFunc(uncleared, func(m Master) bool { return m.Entry.Accepted != "" }) {
		action, summary = Revoke, "revoke the other key on"
	}
	// Coming after the install, it leaves a stranger the least time to take the id.
	a.addKeyStep(action, summary, uncleared, "", op.Revoke{Expect: expected(uncleared)}).Waits = true
}

func (a *applying) acceptOffers() {
	if len(a.awaited) == 0 {
		return
	}
	cleared := slices.Clone(a.awaited)
	for i := range cleared {
		cleared[i].Entry = pki.Entry{}
	}
	do := op.AcceptPending{Key: a.key, Masters: names(cleared), Endpoints: a.Proof.Endpoints}
	a.addKeyStep(Accept, "wait for the minion's key, compare it and accept it on", cleared, a.key, do)
}
