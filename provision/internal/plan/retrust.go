package plan

import (
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// RotateVerb is the command that asks for a Trust.
const RotateVerb = "keys rotate-master"

// Trust is a host's share of a rotation of its masters' key.
type Trust struct {
	// To is empty until the new pair is made, and the plan is then only to be shown.
	model.Rotation
	Part TrustPart
	// Patience is as in op.StageTrust.
	Patience time.Duration
}

// TrustPart says which of a rotation's visits to the host is planned.
type TrustPart int

// The parts.
const (
	// WholeTrust is only shown. So is RestOfTrust, once no master is left to restart.
	WholeTrust TrustPart = iota
	RestOfTrust
	// BeforeRestarts and AfterRestarts go around the restarts of the masters.
	BeforeRestarts
	AfterRestarts
	// CalledOff follows BeforeRestarts if no master gets to serve the new key.
	CalledOff
)

// planTrust changes the trusted key and master_finger, and leaves all other drift to apply.
// It opens no journal entry: there is no way back, and the files and a ping show what is left.
func planTrust(want Want, facts Facts) (Plan, error) {
	p := newPlanner(want, facts)
	if want.Trust.Part == CalledOff {
		unstage := newStep(StageTrust, "drop the masters' new key", op.UnstageTrust{})
		return Plan{Phases: []Phase{{Stage: Finish, Steps: []Step{unstage}}}}, nil
	}
	if err := p.checkSettled(); err != nil {
		return Plan{}, err
	}
	if err := p.decideNewTrust(p.inUse()); err != nil {
		return Plan{}, err
	}
	p.decideTrustProof()
	switching := p.switchTrust()

	// If this fails, the minion was not touched, and the rotation is refused.
	prepare := Phase{Stage: Prepare, Steps: p.stageTrust(switching)}
	// The host does this by itself, as soon as one of its masters serves the new key. The run
	// does it for a host that has not got to it. If that fails, the host tries again.
	change := Phase{Stage: Switch, Steps: switching, Close: when[op.Op](p.host.StagedTrust.Waits, op.UnstageTrust{})}
	// If a master gets no answer, the rotation stays open.
	pings := len(p.Proof.Groups) > 0 && (len(switching) > 0 || want.Trust.Part != RestOfTrust)
	prove := Phase{Stage: Prove, Steps: when(pings, newStep(Ping, "ping from "+describeGroups(p.Proof.Groups), p.Proof))}

	switch want.Trust.Part {
	case BeforeRestarts:
		p.Phases, p.Proof = []Phase{prepare}, op.Prove{}
	case AfterRestarts, RestOfTrust:
		p.Phases = []Phase{change, prove}
	default:
		p.Phases = []Phase{prepare, change, prove}
	}
	return p.Plan, nil
}

func (p *planner) decideTrustProof() {
	masters := p.inUse()
	for i := range masters {
		masters[i].Info.Stopped = false // The rotation starts one that it left stopped.
	}
	failover := isFailover(p.who.config)
	p.Proof.Groups, _ = pingGroups(masters, failover, false)
	p.Proof.Endpoints = endpoints(masters, p.who.config)
	p.start = startAt(p.Proof.Endpoints, failover)
	// The other masters may still serve the former key.
	p.start.Restart, p.start.Connections = true, 1
	p.Proof.Restart = new(p.start)
	if p.staysStopped() {
		p.Proof.Groups = nil
		p.note(notStartedNote)
	}
}

// switchTrust writes nothing but the key and its fingerprint, so it is right however late the host does it.
func (p *planner) switchTrust() []Step {
	// A task that still waits may have been cut off between the files and the restart.
	changes := p.setup.changed() || p.host.StagedTrust.Waits
	configure := newStep(Configure, "trust the masters' new key", op.TrustKey{Key: p.want.Trust.To})
	if p.want.Trust.To != "" {
		configure.Settings = p.setup.changes
	}
	configure.Before = p.setup.finger
	if dropIn := p.host.Setup().DropIn; p.setup.files.DropIn != dropIn {
		finger := p.setup.config.String(fingerSetting, "")
		replace := op.ReplaceFinger{Files: []string{p.host.Layout.DropIn}, From: finger, To: p.want.Trust.To.FingerprintLike(finger)}
		configure.Before = append(configure.Before, replace)
	}
	steps := when(changes, configure)
	switch {
	case p.staysStopped():
		return steps
	case !p.host.Running():
		steps = append(steps, newStep(Start, "enable and start the minion", p.start))
	case changes || p.facts.Silent || stale(p.host, p.inUse()):
		steps = append(steps, newStep(Restart, "restart the minion", p.start))
	default:
		return nil
	}
	p.Proof.Restart = nil
	return steps
}

// stageTrust is not needed by a host that trusts the new key already.
func (p *planner) stageTrust(switching []Step) []Step {
	if !p.setup.changed() {
		return nil
	}
	stage := op.StageTrust{Rotation: p.want.Trust.Rotation, Masters: p.Proof.Endpoints, Patience: p.want.Trust.Patience}
	for _, do := range opsOf(switching) {
		stage.Switch = append(stage.Switch, do.(op.OnHost))
	}
	step := newStep(StageTrust, "leave the masters' new key on the host, which switches once a master serves it", stage)
	step.Settings = switching[0].Settings
	return []Step{step}
}

// outsideRotation plans a verb, but refuses to change a host while its masters' key is being replaced. Their
// restarts would pass for a failure of the change, and a host that is enrolled now would get the former key.
func outsideRotation(verb func(Want, Facts) (Plan, error), want Want, facts Facts) (Plan, error) {
	p, err := verb(want, facts)
	// What we know of the masters may be as old as this run. A task that is older is from a rotation that has ended.
	staged := facts.Host.StagedTrust
	underWay := staged.Waits && staged.Age <= facts.RunAge ||
		slices.ContainsFunc(facts.Masters, func(m Master) bool { return m.Info.KeyChanging })
	if !underWay || err == nil && len(p.Steps()) == 0 {
		return p, err
	}
	return Plan{}, fault.New(fault.RotationUnderWay, "the key of the host's masters is being replaced").
		WithHint("run again once the rotation has ended; if its run was killed, the masters finish within a few minutes")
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
	case p.host.Layout.PKIReadOnly && p.host.MasterKey != trust.To:
		return fault.New(fault.HostFailed, "the key directory %s is read-only", p.host.Layout.PKIDir).WithHint("make it writable")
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
		change := SettingChange{Name: "minion_master.pub", From: p.host.MasterKey.Fingerprint(), To: trust.To.Fingerprint()}
		d.changes = append(d.changes, change)
	}
	return nil
}

func pinNote(pinned string, key pki.PublicKey) string {
	if key == "" {
		return "your files set master_finger: you will have to change it there afterwards"
	}
	return "set master_finger to " + key.FingerprintLike(pinned) + " in your files; until then apply refuses the host"
}
