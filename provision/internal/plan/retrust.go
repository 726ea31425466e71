package plan

import (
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
	p := newPlanner(want, facts)
	if err := p.checkSettled(); err != nil {
		return Plan{}, err
	}
	masters := p.inUse()
	if err := p.decideNewTrust(masters); err != nil {
		return Plan{}, err
	}
	for i := range masters {
		masters[i].Info.Stopped = false // The rotation starts one that it left stopped.
	}
	failover := isFailover(p.who.config)
	p.Proof.Groups, _ = pingGroups(masters, failover, false)
	p.Proof.Endpoints = endpoints(masters, p.who.config)
	restart := startAt(p.Proof.Endpoints, failover)
	restart.Restart = true

	var steps []Step
	if p.setup.changed() {
		step := newStep(Configure, "trust the masters' new key", op.Configure{Setup: p.setup.files})
		if step.Before = p.setup.finger; want.Trust.To != "" {
			step.Settings = p.setup.changes
		}
		steps = append(steps, step)
	}
	switch {
	case p.staysStopped():
		p.Proof.Groups = nil
		p.note(notStartedNote)
	case !p.host.Running():
		steps = append(steps, newStep(Start, "enable and start the minion", restart))
	case p.setup.changed() || facts.Silent || stale(p.host, masters):
		steps = append(steps, newStep(Restart, "restart the minion", restart))
	default:
		p.Proof.Restart = &restart
	}
	pings := len(p.Proof.Groups) > 0 && (len(steps) > 0 || !want.Trust.Served)
	p.Phases = []Phase{
		{Stage: Switch, Steps: steps},
		{Stage: Prove, Steps: when(pings, newStep(Ping, "ping from "+describeGroups(p.Proof.Groups), p.Proof))},
	}
	return p.Plan, nil
}

// checkSettled refuses a minion that could not be restarted as it is, or not be served by the rotated masters alone.
func (p *planner) checkSettled() (err error) {
	if p.up, _, err = reachable(p.facts.Masters, false); err != nil {
		return err
	}
	if p.who.broken != nil {
		return p.who.broken
	}
	if p.keyDecision, err = p.decideKey(); err != nil {
		return err
	}
	if p.masters = p.who.configured(); len(p.masters) == 0 {
		p.masters = []string{"salt"}
	}
	trust := p.want.Trust
	strangers := where(p.inUse(), func(m Master) bool { return m.Info.PublicKey != trust.From && m.Info.PublicKey != trust.To })
	lacking := where(p.inUse(), func(m Master) bool { return m.Entry.Accepted != p.host.Key || m.Entry.Pending != "" })
	switch unknown := without(p.masters, p.want.Host.Masters); {
	case p.who.journal.Operation != "" || p.host.Blocked:
		return p.needsApply("an operation on the host is under way or was cut off")
	case p.newKey || p.host.PublicKeyWrong:
		return p.needsApply("the minion's own key files are not in order")
	case len(unknown) > 0:
		return fault.New(fault.NeedsApply, "the minion uses the master %s, which the map does not give it", unknown[0]).
			WithHint("add that master to the map, or take it from the minion: saltstrap apply %s", p.want.Host.ID)
	case len(strangers) > 0:
		return p.needsApply("its master " + strangers[0].Name + " has another key pair")
	case len(lacking) > 0:
		return p.needsApply("master " + lacking[0].Name + " does not accept just the host's key")
	}
	return nil
}

func (p *planner) needsApply(cause string) error {
	return fault.New(fault.NeedsApply, "%s", cause).WithHint("see what would mend it: saltstrap plan %s", p.want.Host.ID)
}

func (p *planner) decideNewTrust(masters []Master) error {
	trust, d := p.want.Trust, &p.setup
	*d = setupDecision{files: p.host.Setup(), config: p.who.config}
	known := append(rotatedKeys(masters), trust.From, trust.To)
	// This also keeps a run that was suspended from undoing a later rotation.
	if held := p.host.MasterKey; held != "" && !slices.Contains(known, held) {
		return p.needsApply("the minion trusts the key " + held.Fingerprint() + ", which is not its masters'")
	}
	if pinned := p.pinned(); pinned != "" && !trust.To.HasFingerprint(pinned) {
		if !trust.From.HasFingerprint(pinned) {
			return wrongFinger(pinned, masters[0]).WithHint("if that is the right master, correct master_finger in your files")
		}
		p.Notes = append(p.Notes, pinNote(pinned, trust.To))
	}
	finger := d.config.String(fingerSetting, "")
	if finger != "" && !trust.To.HasFingerprint(finger) && (!hasFingerprint(known, finger) || !p.replaceFinger(d, finger, trust.To)) {
		return fault.New(fault.MasterFinger, "master_finger is %s on the host, which is not its masters' or is not spelt out there", finger).
			WithHint("correct it in %s", p.fingerSource(d))
	}
	if trust.To == "" || p.host.MasterKey != trust.To {
		d.files.MasterKey, d.trustChanges = trust.To, true
		d.changes = append(d.changes, SettingChange{Name: "minion_master.pub", From: p.host.MasterKey.Fingerprint(), To: trust.To.Fingerprint()})
	}
	return nil
}

func pinNote(pinned string, key pki.PublicKey) string {
	if key == "" {
		return "your files set master_finger: you will have to change it there afterwards"
	}
	return "set master_finger to " + key.FingerprintLike(pinned) + " in your files; until then apply refuses the host"
}
