package plan

import (
	"cmp"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// RotateVerb is the command that asks for a Trust.
const RotateVerb = "keys rotate-master"

// Trust is a host's part in a rotation of its masters' key.
type Trust struct {
	// To is empty until the new pair is made, and the plan is then only to be shown.
	model.Rotation
	// Served is set once every master runs with the new pair.
	Served bool
}

// planTrust changes the trusted key and master_finger, and leaves all other drift to apply.
// It opens no journal entry: there is no way back, and the files and a ping show what is left.
func planTrust(want Want, facts Facts) (Plan, error) {
	a := &applying{want: want, facts: facts, host: *facts.Host}
	a.who = identify(want.Host.ID, a.host, facts.Masters)
	if err := a.checkSettled(); err != nil {
		return Plan{}, err
	}
	masters := a.inUse()
	if err := a.decideNewTrust(masters); err != nil {
		return Plan{}, err
	}
	for i := range masters {
		masters[i].Info.Stopped = false // The rotation starts one that it left stopped.
	}
	failover := isFailover(a.who.config)
	a.Proof.Groups, _ = pingGroups(masters, failover, false)
	a.Proof.Endpoints = endpoints(masters, a.who.config)
	restart := startAt(a.Proof.Endpoints, failover)
	restart.Restart = true

	if a.setup.changed() {
		step := a.add(Configure, "trust the masters' new key", op.Configure{Setup: a.setup.files})
		if step.Before = a.setup.finger; want.Trust.To != "" {
			step.Settings = a.setup.changes
		}
	}
	switch {
	case !a.host.Running() && want.Host.Install.NoStart:
		a.Proof.Groups, a.Notes = nil, append(a.Notes, "the minion is not started or pinged, as -X in script_args asks")
		return a.Plan, nil
	case !a.host.Running():
		a.add(Start, "enable and start the minion", restart)
	case a.setup.changed() || facts.Silent || stale(a.host, masters):
		a.add(Restart, "restart the minion", restart)
	default:
		a.Proof.Restart = &restart
	}
	if len(a.Steps) > 0 || !want.Trust.Served {
		a.add(Ping, "ping from "+describeGroups(a.Proof.Groups), a.Proof)
	}
	return a.Plan, nil
}

// checkSettled refuses a minion that could not be restarted as it is, or not be served by the rotated masters alone.
func (a *applying) checkSettled() (err error) {
	if a.up, _, err = reachable(a.facts.Masters, false); err != nil || a.who.broken != nil {
		return cmp.Or(err, a.who.broken)
	}
	if a.keyDecision, err = a.decideKey(); err != nil {
		return err
	}
	if a.masters = a.who.configured(); len(a.masters) == 0 {
		a.masters = []string{"salt"}
	}
	trust := a.want.Trust
	strangers := where(a.inUse(), func(m Master) bool { return m.Info.PublicKey != trust.From && m.Info.PublicKey != trust.To })
	lacking := where(a.inUse(), func(m Master) bool { return m.Entry.Accepted != a.host.Key || m.Entry.Pending != "" })
	switch unknown := without(a.masters, a.want.Host.Masters); {
	case a.who.journal.Operation != "" || a.host.Blocked:
		return a.needsApply("an operation on the host is under way or was cut off")
	case a.newKey || a.host.PublicKeyWrong:
		return a.needsApply("the minion's own key files are not in order")
	case len(unknown) > 0:
		return fault.New(fault.NeedsApply, "the minion uses the master %s, which the map does not give it", unknown[0]).
			WithHint("add that master to the map, or take it from the minion: saltstrap apply %s", a.want.Host.ID)
	case len(strangers) > 0:
		return a.needsApply("its master " + strangers[0].Name + " has another key pair")
	case len(lacking) > 0:
		return a.needsApply("master " + lacking[0].Name + " does not accept just the host's key")
	}
	return nil
}

func (a *applying) needsApply(cause string) error {
	return fault.New(fault.NeedsApply, "%s", cause).WithHint("see what would mend it: saltstrap plan %s", a.want.Host.ID)
}

func (a *applying) decideNewTrust(masters []Master) error {
	trust, d := a.want.Trust, &a.setup
	*d = setupDecision{files: a.host.Setup(), config: a.who.config}
	known := append(rotatedKeys(masters), trust.From, trust.To)
	// This also keeps a run that was suspended from undoing a later rotation.
	if held := a.host.MasterKey; held != "" && !slices.Contains(known, held) {
		return a.needsApply("the minion trusts the key " + held.Fingerprint() + ", which is not its masters'")
	}
	if pinned := a.pinned(); pinned != "" && !trust.To.HasFingerprint(pinned) {
		if !trust.From.HasFingerprint(pinned) {
			return wrongFinger(pinned, masters[0]).WithHint("if that is the right master, correct master_finger in your files")
		}
		a.Notes = append(a.Notes, pinNote(pinned, trust.To))
	}
	finger := d.config.String(fingerSetting, "")
	if finger != "" && !trust.To.HasFingerprint(finger) && (!hasFingerprint(known, finger) || !a.replaceFinger(d, finger, trust.To)) {
		return fault.New(fault.MasterFinger, "master_finger is %s on the host, which is not its masters' or is not spelt out there", finger).
			WithHint("correct it in %s", a.fingerSource(d))
	}
	if trust.To == "" || a.host.MasterKey != trust.To {
		d.files.MasterKey, d.trustChanges = trust.To, true
		d.changes = append(d.changes, SettingChange{Name: "minion_master.pub", From: a.host.MasterKey.Fingerprint(), To: trust.To.Fingerprint()})
	}
	return nil
}

func pinNote(pinned string, key pki.PublicKey) string {
	if key == "" {
		return "your files set master_finger: you will have to change it there afterwards"
	}
	return "set master_finger to " + key.FingerprintLike(pinned) + " in your files; until then apply refuses the host"
}
