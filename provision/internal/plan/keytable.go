package plan

import (
	"cmp"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// keyDecision is the outcome of the key table in docs/keys.md.
type keyDecision struct {
	// rekeying is set while a rekey is asked for or unfinished.
	rekeying bool
	newKey   bool
	// key is the one to end up with, or empty if it has yet to be generated.
	key pki.PublicKey
	// contested machines accept another key than that.
	contested []Master
}

// decideKey walks the key table from the top. The first row that matches wins.
func (p *planner) decideKey() (keyDecision, error) {
	id, operation := p.want.Host.ID, p.who.journal.Operation
	forced := p.want.Rekey && p.want.Force
	if err := RefuseBanned(p.want, p.ban()); err != nil {
		return keyDecision{}, err
	}
	if p.who.other != "" && !forced && !p.renames {
		return keyDecision{}, fault.New(fault.WrongMachine, "this machine is in use as the minion %s", p.who.other).
			WithHint("check its address; if it is a clone or is meant to become %s, take it over with: saltstrap rekey --force %[1]s; "+
				"or declare a rename in the map with saltstrap.renamed_from", id)
	}
	if rejecting := where(p.up, func(m Master) bool { return m.Entry.Rejected != "" }); len(rejecting) > 0 && !forced {
		m := rejecting[0]
		return keyDecision{}, fault.New(fault.Rejected, "master %s has rejected this id (%s)", m.Name, m.Entry.Rejected.Fingerprint()).
			WithHint("an operator or a destroy decided that; to overrule it: saltstrap rekey --force %s", id)
	}
	if operation == model.Destroy {
		return keyDecision{}, fault.New(fault.HalfDestroyed, "a destroy of this host was cut off").
			WithHint("finish it first: saltstrap destroy %s", id)
	}

	d := p.chooseKey()
	d.contested = where(p.up, func(m Master) bool { return m.Entry.Accepted != "" && m.Entry.Accepted != d.key })
	if d.newKey && d.key != "" && d.key == p.host.Key && p.who.used {
		return d, fault.New(fault.SameKey, "priv_key is the key that the host already has").
			WithHint("change or remove priv_key and pub_key")
	}
	if twin := p.facts.NewKeyUser; twin != "" && d.newKey {
		return d, fault.New(fault.ClonedKey, "priv_key is already accepted for %s", twin).
			WithHint("give each host a priv_key of its own, or none")
	}
	if twin := p.sharedWith(); twin != "" && !d.newKey {
		return d, cloned(id, twin)
	}
	if d.rekeying || !d.newKey && (p.want.Repair || operation == model.Repair) {
		return d, p.checkRevoked(d)
	}
	if holder, key := p.otherKeyHolder(d); holder != "" {
		return d, p.refuseOtherKey(d, holder, key)
	}
	if err := p.checkRevoked(d); err != nil {
		return d, err
	}
	if !d.newKey && p.goneEverywhere() {
		return d, fault.New(fault.Revoked, "the host was enrolled, but its key has been revoked since").
			WithHint("if that was a mistake: saltstrap apply --repair %s; for a new key: saltstrap rekey %[1]s", id)
	}
	return d, nil
}

// refuseOtherKey says why a master or the registry accepts another key than the host is to have.
func (p *planner) refuseOtherKey(d keyDecision, holder string, key pki.PublicKey) error {
	id := p.want.Host.ID
	switch {
	case p.host.KeyDamaged:
		return fault.New(fault.KeyDamaged, "%s/minion.pem is damaged: it is not a whole, unencrypted RSA private key", p.host.Layout.PKIDir).
			WithHint("restore it from a backup, or give the host a new key: saltstrap rekey %s", id)
	case d.newKey:
		return fault.New(fault.ReinstalledHost, "the host has no key in use, but %s accepts %s for this id", holder, key.Fingerprint()).
			WithHint("check the address; if the host was reinstalled: saltstrap rekey %s%s", id, p.howToDeclare())
	}
	const cause = "the host's key is %s, but %s accepts %s; a second run of salt-cloud does this damage"
	return fault.New(fault.KeyMismatch, cause, d.key.Fingerprint(), holder, key.Fingerprint()).
		WithHint("to register the host's own key in its place: saltstrap apply --repair %s", id)
}

// RefuseTwin refuses a plan that would register a key that the host twin of the same run has too.
func (s Shown) RefuseTwin(id, twin string) error {
	if s.has(Register, Accept) {
		return cloned(id, twin)
	}
	return nil
}

func cloned(id, twin string) error {
	return fault.New(fault.ClonedKey, "the host has the same key as %s, so it was probably cloned", twin).
		WithHint("give it a key of its own: saltstrap rekey %s", id)
}

func (p *planner) chooseKey() keyDecision {
	journal := p.who.journal
	d := keyDecision{rekeying: p.want.Rekey || journal.Operation == model.Rekey}
	switch {
	case p.host.Key == "", p.want.Rekey && (journal.Operation != model.Rekey || p.sharedWith() != "" || len(p.againstHostKey()) > 0):
		d.newKey = true
	case journal.NewKey:
		d.newKey = p.host.Key.Fingerprint() == journal.OldKey
	default:
		d.newKey = !p.who.used
	}
	if d.key = p.host.Key; d.newKey {
		d.key = cmp.Or(p.facts.NewKey.Public, p.facts.Findings.NewKey)
	}
	return d
}

func (p *planner) sharedWith() string {
	for _, m := range p.up {
		if m.SharedWith != "" {
			return m.SharedWith
		}
	}
	return ""
}

// otherKeyHolder returns who accepts a key that apply alone must not replace. A master that
// was down when the host got its key is only out of date, and one that is unverified may have a stranger's through our doing.
func (p *planner) otherKeyHolder(d keyDecision) (string, pki.PublicKey) {
	for _, m := range d.contested {
		if !slices.Contains(p.who.journal.Behind, m.Address) && !p.acceptsStranger(m) {
			return "master " + m.Name, m.Entry.Accepted
		}
	}
	record := p.facts.Record
	if record == nil || record.State != model.RecordAccepted || record.PublicKey == d.key {
		return "", ""
	}
	// When the record's own masters accept the host's key, it is the record that is out of date.
	if d.newKey || !p.acceptedAnywhere() || len(without(record.Masters, p.want.Host.Masters)) > 0 {
		return "the registry", record.PublicKey
	}
	return "", ""
}

func (p *planner) acceptedAnywhere() bool {
	return slices.ContainsFunc(p.up, func(m Master) bool { return m.Entry.Accepted == p.host.Key })
}

// acceptsStranger reports whether salt-api took another machine's key when an earlier run told it to accept the host's.
func (p *planner) acceptsStranger(m Master) bool {
	return slices.Contains(p.who.journal.Unverified, m.Address) && m.Entry.Accepted != "" && m.Entry.Accepted != p.host.Key
}

// Unverified is the journal after an accept whose outcome could not be seen.
func Unverified(id string, journal model.Journal, masters []Master) model.Journal {
	journal.ID = id
	for _, m := range where(masters, func(m Master) bool { return m.Info.AcceptsOnlyPending() }) {
		journal.Unverified = union(journal.Unverified, []string{m.Address})
	}
	return journal
}

// stale reports whether the running minion may hold another key than its files do.
// A pending file with the key on disk shows that it does not.
func stale(host model.HostFacts, masters []Master) bool {
	return host.KeyReplaced && !slices.ContainsFunc(masters, func(m Master) bool { return m.Entry.Pending == host.Key })
}
