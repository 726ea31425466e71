package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// modelPair is what a model master keeps about a rotation of its own key.
type modelPair struct {
	model.PairFacts
	formerKeys []pki.PublicKey
	// guard is its task. restarting and refused are the marks that pair-serve.sh leaves.
	guard               *op.GuardPair
	restarting, refused bool
	// refusesNew keeps salt-master from starting with a new pair, and blind keeps it from reaching other masters.
	refusesNew, blind bool
	// survivesSwap says whether a power cut in a restart comes after the files were swapped.
	survivesSwap bool
	// slowHosts keeps hosts from noticing its restart while the run lasts.
	slowHosts bool
	restarts  int
}

// modelTrust is what a model host keeps about a rotation.
type modelTrust struct {
	// trust is its task, and stagedAt when that was left.
	trust                     *op.StageTrust
	stagedAt                  time.Time
	readOnlyKeys, cannotProbe bool
}

var errPairChanged = fault.New(fault.MasterChanged, "changed").WithHint("run again")

func (l masterLink) InspectPair(context.Context) (facts model.PairFacts, err error) {
	err = l.w.do(nil, l.address+" inspect pair", func() {
		facts = l.m.pair.PairFacts
		facts.SeesFirst = l.m.pair.guard != nil && l.m.pair.guard.First != nil && !l.m.pair.blind
	})
	facts.Machine, facts.Running = l.address, true
	return facts, err
}

// LockPair excludes nobody, so that runs which overlap show what the checks of each op are worth.
func (l masterLink) LockPair(context.Context, string, func(string)) error {
	return l.w.do(nil, l.address+" lock pair")
}

func (l masterLink) ReadStagedPair(context.Context) (pair pki.Pair, err error) {
	err = l.w.do(nil, l.address+" read pair", func() { pair.Public = l.m.pair.Staged.To })
	return pair, err
}

func (l masterLink) ChangePair(_ context.Context, do op.OnPair) error {
	name := fmt.Sprintf("%s %T", l.address, do)
	if guard, ok := do.(op.GuardPair); ok && guard.Unprompted {
		name = l.address + " go ahead"
	}
	var verdict error
	if err := l.w.do(nil, name, func() { l.w.changes++; verdict = l.changePair(do) }); err != nil {
		return err
	}
	return verdict
}

func (l masterLink) changePair(do op.OnPair) error {
	pair, rotation := &l.m.pair, do.On().Rotation
	if pair.Staged != rotation && pair.Staged.To != "" {
		return errPairChanged
	}
	staged := pair.Staged == rotation
	switch do := do.(type) {
	case op.GuardPair:
		if do.Unprompted && !staged {
			return errPairChanged
		}
		pair.guard, pair.refused = &do, pair.refused && !do.Begun
	case op.UnguardPair:
		if !staged {
			return errPairChanged
		}
		pair.guard = nil
	case op.StagePair:
		if !staged && l.m.key != rotation.From {
			return errPairChanged
		} else if !staged {
			pair.Staged, pair.Serves = rotation, model.FormerPair
		}
	case op.ServePair:
		if !staged {
			return errPairChanged
		} else if pair.Serves != model.NewPair {
			return l.w.restartMaster(l.address, l.w.fault == powerCut && l.w.operations == l.w.faultAt)
		}
	case op.CommitPair:
		if pair.Serves != model.NewPair {
			return errPairChanged
		}
		pair.commit()
	case op.UnstagePair:
		if staged && pair.Serves != do.Keep || !staged && do.Keep == model.FormerPair && l.m.key == rotation.To {
			return errPairChanged
		}
		l.dropOtherPair(staged && do.Keep == model.NewPair)
	}
	return nil
}

func (l masterLink) dropOtherPair(keepsNew bool) {
	for _, h := range l.w.hosts {
		if keepsNew && l.m.entries[h.name].Accepted != "" && !h.off && !l.w.answers(h, h.name, l.address) {
			l.w.violate("%s lost its former pair before %s answered", l.address, h.name)
		}
	}
	l.w.unstage(l.address)
}

func (p *modelPair) commit() {
	if !p.Committed {
		p.Committed, p.formerKeys = true, append(slices.Clip(p.formerKeys), p.Staged.From)
	}
}

func (m *simulation) restartMaster(address string, powerFails bool) error {
	master := m.masters[address]
	pair := &master.pair
	for _, h := range m.hosts {
		holdsKey := h.trust != nil && h.trust.To == pair.Staged.To || h.setup.MasterKey == pair.Staged.To
		if master.entries[h.name].Accepted != "" && !holdsKey && !h.off && !h.cannotProbe {
			m.violate("%s restarts before %s holds the new key", address, h.name)
		}
		if h.process != nil {
			delete(h.process.signedIn, address)
		}
	}
	pair.restarts++
	pair.restarting, pair.refused = powerFails, pair.refusesNew && !powerFails
	switch {
	case powerFails:
		// The machine boots with whichever files it has.
		if pair.Serves = ""; pair.survivesSwap {
			master.key = pair.Staged.To
		}
	case pair.refusesNew:
		master.key, pair.Serves = pair.Staged.From, model.FormerPair
		return fault.Script(fault.MasterFailed, "start salt-master", "it exits")
	default:
		master.key, pair.Serves = pair.Staged.To, model.NewPair
	}
	if !pair.slowHosts {
		m.letHostsSwitch()
	}
	return nil
}

func (m *simulation) unstage(address string) {
	pair := &m.masters[address].pair
	for _, h := range m.hosts {
		if pair.Serves == model.FormerPair && h.setup.MasterKey == pair.Staged.To {
			m.violate("%s deletes the new pair although %s trusts it", address, h.name)
		}
	}
	pair.PairFacts, pair.guard, pair.refused = model.PairFacts{}, nil, false
}

// letRotationEnd is the time after a run, in which the tasks of masters and hosts do what they do.
func (m *simulation) letRotationEnd() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, waited := range []int{0, 0, 60, 60, 120, 900} {
		// The first master comes last, so that the others have to wait for it.
		for _, address := range slices.Backward(slices.Sorted(maps.Keys(m.masters))) {
			if m.masters[address].pair.guard != nil {
				m.actOnMaster(address, waited)
			}
		}
		m.letHostsSwitch()
		m.check()
	}
	for _, h := range m.hosts {
		if !h.off {
			h.trust = nil // Its patience is over.
		}
	}
}

// actOnMaster is "act" of pair-task.sh, so many seconds after the run was lost.
func (m *simulation) actOnMaster(address string, waited int) {
	pair := &m.masters[address].pair
	guard := pair.guard
	var firstServes pki.PublicKey
	if guard.First != nil && !pair.blind {
		firstServes = m.masters[guard.First.Host].key
	}
	finishAfter := func(seconds int) {
		if waited >= seconds {
			m.log("%s ends the rotation by itself", address)
			m.unstage(address)
		}
	}
	switch {
	case pair.Staged != guard.Rotation:
		pair.guard = nil
	case pair.Serves == model.NewPair:
		pair.commit()
		finishAfter(60)
	case pair.refused && (guard.Begun || guard.First != nil):
		pair.guard = nil
	case pair.refused:
		finishAfter(60)
	case pair.restarting || guard.Unprompted || firstServes == guard.To:
		m.log("%s restarts by itself: %v", address, m.restartMaster(address, false))
	case guard.First == nil:
		finishAfter(60)
	case firstServes == guard.From:
		finishAfter(120)
	case waited >= 900:
		pair.guard = nil
	}
}

// letHostsSwitch is trust-task.sh, on each host that no run holds.
func (m *simulation) letHostsSwitch() {
	for _, name := range slices.Sorted(maps.Keys(m.hosts)) {
		h := m.hosts[name]
		if h.trust == nil || h.off || h.lockedBy != nil || h.blocked {
			continue
		}
		if !slices.ContainsFunc(h.trust.Masters, func(e model.Endpoint) bool { return m.masters[e.Host].key == h.trust.To }) {
			continue
		}
		m.log("%s switches", name)
		for _, do := range h.trust.Switch {
			switch do := do.(type) {
			case op.ReplaceFinger:
				h.replaceFinger(do)
			case op.TrustKey:
				h.setup.MasterKey = do.Key
			case op.Start:
				h.process, h.enabled = nil, true
				m.start(h)
			default:
				m.violate("the model lacks %T in a switch", do)
			}
		}
		h.trust = nil
	}
}

func (h *modelHost) replaceFinger(do op.ReplaceFinger) {
	for file, text := range map[string]*string{configFile: &h.mainConfig, dropInFile: &h.setup.DropIn} {
		if slices.Contains(do.Files, file) {
			*text = strings.ReplaceAll(*text, do.From, do.To)
		}
	}
}

func (s *session) trustOp(do op.OnHost) error {
	switch do := do.(type) {
	case op.StageTrust:
		if s.cannotProbe {
			return fault.Script(fault.HostFailed, "get ready to switch", "none of its masters answers")
		}
		return s.change("stage trust", func() { s.trust = nil }, func() { s.trust, s.stagedAt = &do, time.Now() })
	case op.TrustKey:
		return s.change("trust key", func() { s.setup.MasterKey = do.Key })
	case op.ReplaceFinger:
		return s.change("replace finger", func() { s.replaceFinger(do) })
	}
	return s.change("unstage trust", func() { s.trust = nil })
}

func (t modelTrust) addTo(state *model.HostFacts) {
	state.Layout.PKIReadOnly = t.readOnlyKeys
	if t.trust != nil {
		state.StagedTrust = model.StagedTrust{Waits: true, Age: time.Since(t.stagedAt)}
	}
}
