package plan

import (
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

// applying plans an apply, or a rekey, which is an apply with a new key.
type applying struct {
	want Want
	seen Seen
	host model.HostFacts
	who  identity
	// up holds the machines that could be read, and down the addresses of the rest.
	up   []Master
	down []string

	keyDecision
	setup setupDecision
	Plan
}

func planApply(want Want, seen Seen) (Plan, error) {
	a := &applying{want: want, seen: seen, host: *seen.Host}
	a.who = identify(want.Host.ID, a.host, seen.Masters)
	if reason := a.notDue(); reason != "" {
		return Plan{Skip: true, Notes: []string{reason}}, nil
	}
	if err := a.decide(); err != nil {
		return Plan{}, err
	}

	a.quiesce()
	a.install()
	a.placeKey()
	a.register()
	a.configure()
	a.startAndProve()

	a.writeJournal()
	return a.Plan, nil
}

// quiesce makes sure that no minion can offer a key while keys are in motion.
func (a *applying) quiesce() {
	if a.newKey && len(a.contested) > 0 {
		a.add(StageKey, "make a new key and stage it on the host")
	}
	talksToContested := slices.ContainsFunc(a.contested, func(m Master) bool {
		return !slices.Contains(a.who.journal.Behind, m.Address) || slices.Contains(a.who.configured(), m.Address)
	})
	mustStop := a.newKey || talksToContested || stale(a.host, a.up) || a.scriptOwed()
	switch {
	case mustStop && a.host.Running():
		a.add(Stop, "stop the minion and block its starts")
	case mustStop || a.seen.Install.Summary != "":
		a.add(Block, "block minion starts")
	}
	// Whoever answers a master now is some other machine.
	occupied := where(a.up, func(m Master) bool {
		return m.Entry.Accepted != "" && (a.newKey || m.Entry.Accepted != a.key) && !m.Info.Stopped
	})
	if len(occupied) > 0 {
		a.add(CheckID, "check that no other machine answers under this id").Masters = names(occupied)
	}
}

func (a *applying) install() {
	a.addHooksBeforeInstall()
	if a.seen.Install.Summary != "" {
		a.add(Install, a.seen.Install.Summary)
		a.InstallAlongside = a.Enrols || !a.host.Running()
	}
}

func (a *applying) placeKey() {
	if !a.newKey {
		if a.host.PublicKeyWrong {
			a.add(MendPublicKey, "rebuild minion.pub from minion.pem")
		}
		return
	}
	holding := where(a.up, func(m Master) bool {
		return m.Entry.Rejected != "" || m.Entry.Accepted != "" && m.Entry.Accepted != a.key
	})
	if len(holding) > 0 {
		a.add(Revoke, "revoke the old key on "+strings.Join(names(holding), ", ")).onMasters(holding, "")
	}
	switch {
	case a.Has(StageKey):
		a.add(NewKey, "swap the new key in")
	case a.key != "":
		a.add(NewKey, "store priv_key on the host")
	default:
		a.add(NewKey, "make a key and store it on the host")
	}
}

// inTheWay reports whether a machine holds something that a new key must displace.
func (a *applying) inTheWay(m Master) bool {
	return m.Entry.Rejected != "" || m.Entry.Accepted != "" && m.Entry.Accepted != a.key
}

func (a *applying) register() {
	if record := a.seen.Record; record != nil {
		current := !a.newKey && record.State == registry.Accepted && record.PublicKey == a.key
		switch wanted := a.want.Host.Masters; {
		case !current:
			a.add(Record, "record the key in the registry").Masters = wanted
		case len(without(wanted, record.Masters)) > 0:
			// The masters that it leaves keep the key until the new ones have answered.
			a.add(Record, "record the new masters in the registry").Masters = union(wanted, record.Masters)
		}
	}
	var lacking, littered []Master
	for _, m := range a.up {
		if a.Has(Revoke) && a.inTheWay(m) {
			m.Entry = pki.Entry{}
		}
		if a.key == "" || m.Entry.Accepted != a.key {
			lacking = append(lacking, m)
		} else if m.Entry != (pki.Entry{Accepted: a.key}) {
			littered = append(littered, m)
		}
	}
	if len(lacking) > 0 {
		a.add(Register, "register the key on "+strings.Join(names(lacking), ", ")).onMasters(lacking, a.key)
	}
	if len(littered) > 0 {
		a.add(Clear, "clear leftover pending and denied keys on "+strings.Join(names(littered), ", ")).onMasters(littered, a.key)
	}
}

func (a *applying) configure() {
	if a.setup.changed() {
		a.add(Configure, a.setup.summary()).Settings = a.setup.changes
	}
}

func (a *applying) startAndProve() {
	unfinished := a.who.journal.Operation != "" || a.host.Blocked
	switch running := a.host.Running(); {
	case a.want.Host.Install.NoStart && !running && !a.who.journal.WasRunning:
		a.Notes = append(a.Notes, "the minion is not started or pinged, as -X in script_args asks")
		a.Witnesses = nil
		if unfinished || a.Has(Block, Configure) {
			a.add(Unblock, "unblock and enable the minion without starting it")
		}
		a.addHooksAfterStart()
		return
	case !running || a.Has(Stop):
		a.add(Start, "enable and start the minion")
	case a.seen.Silent:
		a.add(Restart, "restart the minion, which does not answer")
	case unfinished || a.Has(Install, Configure):
		a.add(Restart, "restart the minion")
	case !a.host.Enabled:
		a.add(Enable, "enable the minion at boot")
	}
	// A blocked start lingers for some seconds before it exits, and must not pass for a running minion.
	a.Start.Restart = a.Has(Restart, Block, Stop) || a.host.Blocked

	before := len(a.Steps)
	a.leaveFormerMasters()
	a.addHooksAfterStart()
	if len(a.Steps) == 0 {
		return
	}
	ping := Step{Action: Ping, Summary: "ping from " + describeWitnesses(a.Witnesses)}
	if !a.Has(Start, Restart) {
		ping.Summary += "; restart the minion only if it stays silent"
	}
	a.Steps = slices.Insert(a.Steps, before, ping)
}
