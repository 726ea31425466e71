package plan

import (
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

const fingerSetting = "master_finger"

// decideFinger refuses a master_finger that is not the masters'. One on the host that is merely
// older than a rotation of their key is replaced; one in the operator's files is theirs to correct.
func (p *planner) decideFinger(d *setupDecision, masters []Master) error {
	finger := d.config.String(fingerSetting, "")
	others := where(masters, func(m Master) bool { return !m.Info.PublicKey.HasFingerprint(finger) })
	if finger == "" {
		return nil
	}
	if len(others) == 0 {
		if hashType, key := d.config.String("hash_type", "sha256"), masters[0].Info.PublicKey; key.FingerprintBy(hashType) != finger {
			return fault.New(fault.MasterFinger, "master_finger is the masters' key under another hash than the minion's hash_type, which is %s",
				hashType).
				WithHint("set master_finger to %s in %s", key.FingerprintBy(hashType), p.fingerSource(d))
		}
		return nil
	}
	key := others[0].Info.PublicKey
	refusal := wrongFinger(finger, others[0])
	if !hasFingerprint(rotatedKeys(masters), finger) {
		return refusal.WithHint("if that is the right master, correct master_finger in %s", p.fingerSource(d))
	}
	// A host that moves may have to go back to masters that still have the former key.
	moves := len(without(p.who.configured(), p.masters))+len(without(p.masters, p.who.configured())) > 0
	if pinned := p.pinned(); moves || pinned != "" && !key.HasFingerprint(pinned) || !p.replaceFinger(d, finger, key) {
		return refusal.WithHint("its key was rotated: set master_finger to %s in %s", key.FingerprintLike(finger), p.fingerSource(d))
	}
	return nil
}

// pinned is the master_finger of the operator's files.
func (p *planner) pinned() string {
	finger, _ := p.want.Host.Minion[fingerSetting].(string)
	return finger
}

func wrongFinger(finger string, m Master) *fault.Error {
	return fault.New(fault.MasterFinger, "master_finger is %s, but master %s has the key %s", finger, m.Name, m.Info.PublicKey.Fingerprint())
}

func rotatedKeys(masters []Master) (keys []pki.PublicKey) {
	for _, m := range masters {
		keys = append(keys, m.Info.FormerKeys...)
	}
	return keys
}

func hasFingerprint(keys []pki.PublicKey, finger string) bool {
	return slices.ContainsFunc(keys, func(key pki.PublicKey) bool { return key.HasFingerprint(finger) })
}

// replaceFinger changes the text of the fingerprint in the files that set it. An override in our
// drop-in would not last, since apply takes out what the map does not say. It reports whether that works.
func (p *planner) replaceFinger(d *setupDecision, finger string, key pki.PublicKey) bool {
	replace := op.ReplaceFinger{From: finger, To: key.FingerprintLike(finger)}
	tree := p.host.ConfigWith(d.files)
	sources := d.config.Sources[fingerSetting]
	if !strings.Contains(tree.Files[sources[len(sources)-1]], finger) {
		return false
	}
	for _, file := range sources {
		if file == p.host.Layout.DropIn {
			d.files.DropIn = strings.ReplaceAll(d.files.DropIn, finger, replace.To)
		} else if strings.Contains(tree.Files[file], finger) {
			replace.Files = append(replace.Files, file)
			p.Notes = append(p.Notes, "master_finger changes in "+file+": if your states manage that file, change it there too")
		}
	}
	if len(replace.Files) > 0 {
		d.finger = []op.Op{replace}
	}
	d.trustChanges = true
	d.changes = append(d.changes, SettingChange{Name: fingerSetting, From: finger, To: replace.To})
	return true
}

// fingerSource names where the master_finger in force comes from.
func (p *planner) fingerSource(d *setupDecision) string {
	sources := d.config.Sources[fingerSetting]
	if last := sources[len(sources)-1]; last != p.host.Layout.DropIn {
		return last + " on the host"
	}
	return "your files"
}
