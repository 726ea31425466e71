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
func (p *planner) mustBeOffered(m Master) bool {
	offered := m.Entry.Pending == p.key && m.Entry.Accepted == "" && m.Entry.Rejected == ""
	has := p.key != "" && (m.Entry.Trusted() == p.key || offered)
	return m.Info.AcceptsOnlyPending() && !has
}

// checkOffers refuses a host whose minion would never offer its key to a machine that needs that.
func (p *planner) checkOffers(failover bool) error {
	for _, m := range where(p.up, p.mustBeOffered) {
		var reason string
		switch {
		case p.want.Host.Install.NoStart:
			reason = "-X in script_args keeps it from starting"
		case !slices.Contains(names(p.toBeAnswered()), m.Name):
			reason = "its configuration does not name that master"
		case failover && len(p.masters) > 1:
			reason = "in failover mode it signs in to only one master"
		case len(where(p.up, func(other Master) bool { return other.Address == m.Address })) > 1:
			reason = "it reaches only one of the machines behind " + m.Address
		default:
			continue
		}
		return fault.New(fault.NoPreseed, "master %s can accept only a key that the minion offers, and %s", m.Name, reason).
			WithHint("reach that master over SSH, or have the registry feed it")
	}
	return nil
}

// noteUnknownVersion warns of an install that may be newer than its master.
func (p *planner) noteUnknownVersion() {
	unknown := where(p.up, func(m Master) bool { return !m.Info.ShowsSettings() && m.Info.Version == "" })
	switch to := p.change.To.Pin; {
	case len(unknown) == 0 || !p.change.Needed():
	case p.host.Version == "" && to == "" && p.facts.Packages == nil:
		p.note("salt-api does not show the version of master %s: use --salt-version, since a minion must not be newer", unknown[0].Name)
	case p.host.Version != "" && to != "" && saltversion.ComparePackages(to, p.host.Version) > 0:
		p.note("salt-api does not show the version of master %s: check that it has %s or later, since a minion must not be newer",
			unknown[0].Name, to)
	}
}

// awaited returns the machines that must get the key from the minion itself.
func (p *planner) awaited() []Master { return where(p.afterRevoke(), p.mustBeOffered) }

// uncleared returns the awaited machines on which no earlier step has cleared the id. An empty
// entry counts too, since the old minion may be pending by then.
func (p *planner) uncleared() []Master {
	return where(p.up, func(m Master) bool { return p.mustBeOffered(m) && !p.revokesOn(m) })
}

func (p *planner) clearForOffer() []Step {
	uncleared := p.uncleared()
	if len(uncleared) == 0 {
		return nil
	}
	action, summary := Clear, "clear the id on"
	if slices.ContainsFunc(uncleared, func(m Master) bool { return m.Entry.Accepted != "" }) {
		action, summary = Revoke, "revoke the other key on"
	}
	step := newKeyStep(action, summary, uncleared, "", op.Revoke{Expect: expected(uncleared)})
	// Coming after the install, it leaves a stranger the least time to take the id.
	step.Waits = true
	return []Step{step}
}

func (p *planner) acceptOffers() []Step {
	cleared := p.awaited()
	if len(cleared) == 0 {
		return nil
	}
	for i := range cleared {
		cleared[i].Entry = pki.Entry{}
	}
	do := op.AcceptPending{Key: p.key, Masters: names(cleared), Endpoints: p.Proof.Endpoints}
	return []Step{newKeyStep(Accept, "wait for the minion's key, compare it and accept it on", cleared, p.key, do)}
}
