package plan

import (
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
)

// decideTrust works out which master key the minion must hold. It holds only one,
// so its masters must share a key pair, or else a key that signs theirs.
func (p *planner) decideTrust(d *setupDecision) error {
	verifies := d.config.Bool("verify_master_pubkey_sign")
	masters := p.inUse()
	if err := checkMastersAgree(masters, verifies); err != nil {
		return err
	}
	first := masters[0]
	if err := p.decideFinger(d, masters); err != nil {
		return err
	}
	if text := p.want.Host.MasterSignKey; text != "" {
		d.files.SignKey = pki.Clean(text)
		if verifies && !d.files.SignKey.SameNumber(first.Info.SignKey) {
			return fault.New(fault.MasterSigning, "master_sign_pub_file is not the key that master %s signs with", first.Name).
				WithHint("copy master_sign.pub from that master")
		}
	} else if verifies && !d.files.SignKey.SameNumber(first.Info.SignKey) {
		d.files.SignKey = first.Info.SignKey
	}

	// A minion without the file trusts the first master to accept it, and one that
	// verifies signatures replaces the file itself. Neither is worth a restart.
	trusted := slices.ContainsFunc(masters, func(m Master) bool { return m.Info.PublicKey == p.host.MasterKey })
	wrong := p.host.MasterKey != "" && !verifies
	if !trusted && (wrong || p.newKey || p.enrols || d.dropInChanges) {
		d.files.MasterKey = first.Info.PublicKey
	}
	beforeAndAfter := map[string][2]pki.PublicKey{
		"minion_master.pub": {p.host.MasterKey, d.files.MasterKey},
		"master_sign.pub":   {p.host.SignKey, d.files.SignKey},
	}
	for name, key := range beforeAndAfter {
		if key[0] != key[1] {
			d.trustChanges = true
			d.changes = append(d.changes, SettingChange{Name: name, From: key[0].Fingerprint(), To: key[1].Fingerprint()})
		}
	}
	slices.SortFunc(d.changes, func(a, b SettingChange) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func checkMastersAgree(masters []Master, verifies bool) error {
	first := masters[0]
	for _, m := range masters {
		switch signs := m.Info.SignKey != ""; {
		case verifies && !m.Info.ShowsSettings():
			return fault.New(fault.NoPreseed, "the minion has verify_master_pubkey_sign, and salt-api does not show the signing key of master %s",
				m.Name).
				WithHint("reach that master over SSH")
		case signs && !verifies:
			return fault.New(fault.MasterSigning, "master %s signs its key, and a minion that does not verify the signature refuses it", m.Name).
				WithHint("set verify_master_pubkey_sign: true under minion")
		case verifies && !signs:
			return fault.New(fault.MasterSigning, "the minion has verify_master_pubkey_sign, but master %s does not sign its key", m.Name).
				WithHint("set master_sign_pubkey: true on the master, or drop the minion's setting")
		case verifies && !m.Info.SignKey.SameNumber(first.Info.SignKey):
			return fault.New(fault.MasterKeysDiffer, "masters %s and %s sign with different keys", first.Name, m.Name).
				WithHint("copy master_sign.pem and master_sign.pub from one to the other, and restart it")
		case m.Info.PublicKey != first.Info.PublicKey && (m.Info.Rotating || first.Info.Rotating):
			return fault.New(fault.MasterKeysDiffer, "masters %s and %s have different key pairs, in the middle of a rotation", first.Name, m.Name).
				WithHint("finish it: saltstrap %s", RotateVerb)
		case !verifies && m.Info.PublicKey != first.Info.PublicKey:
			return fault.New(fault.MasterKeysDiffer, "masters %s (%s) and %s (%s) have different key pairs, and a minion trusts only one",
				first.Name, first.Info.PublicKey.Fingerprint(), m.Name, m.Info.PublicKey.Fingerprint()).
				WithHint("copy master.pem and master.pub from one to the other and restart it, or use signed master keys")
		}
	}
	return nil
}
