package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// modelPair is what a model master keeps about a rotation of its own key.
type modelPair struct {
	model.PairFacts
	formerKeys []pki.PublicKey
	// refusesNew keeps salt-master from starting with a new pair.
	refusesNew bool
	// survivesSwap says whether a power cut in a restart comes after the files were swapped.
	survivesSwap bool
	restarts     int
}

var errPairChanged = fault.New(fault.MasterChanged, "changed").WithHint("run again")

func (l masterLink) InspectPair(context.Context) (facts model.PairFacts, err error) {
	err = l.w.do(nil, l.address+" inspect pair", func() { facts = l.m.pair.PairFacts })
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
	var verdict error
	err := l.w.do(nil, fmt.Sprintf("%s %T", l.address, do), func() { l.w.changes++; verdict = l.changePair(do) })
	return cmp.Or(err, verdict)
}

func (l masterLink) changePair(do op.OnPair) error {
	pair, rotation := &l.m.pair, do.On().Rotation
	if pair.Staged != rotation && pair.Staged.To != "" {
		return errPairChanged
	}
	staged := pair.Staged == rotation
	switch do := do.(type) {
	case op.StagePair:
		if !staged && l.m.key != rotation.From {
			return errPairChanged
		} else if !staged {
			pair.Staged, pair.Serves = rotation, model.FormerPair
		}
	case op.ServePair:
		if do.Role == model.FormerPair && pair.Committed || do.Role == model.NewPair && !staged {
			return errPairChanged
		} else if staged && pair.Serves != do.Role {
			return l.restart(do.Role)
		}
	case op.CommitPair:
		if pair.Serves != model.NewPair {
			return errPairChanged
		}
		pair.Committed, pair.formerKeys = true, append(slices.Clip(pair.formerKeys), rotation.From)
	case op.UnstagePair:
		if staged && pair.Serves != do.Keep {
			return errPairChanged
		} else if staged {
			l.unstage(do.Keep)
		}
	}
	return nil
}

func (l masterLink) restart(role model.PairRole) (err error) {
	pair := &l.m.pair
	if role == model.NewPair && pair.refusesNew {
		role, err = model.FormerPair, fault.Script(fault.MasterFailed, "start salt-master", "it exits")
	}
	key := map[model.PairRole]pki.PublicKey{model.FormerPair: pair.Staged.From, model.NewPair: pair.Staged.To}[role]
	for _, h := range l.w.hosts {
		if role == model.FormerPair && h.setup.MasterKey == pair.Staged.To {
			l.w.violate("%s went back although %s trusts the new key", l.address, h.name)
		}
		if h.process != nil {
			delete(h.process.signedIn, l.address)
		}
	}
	pair.restarts++
	if l.w.fault == powerCut && l.w.operations == l.w.faultAt {
		// The machine boots with whichever files it has.
		if pair.Serves = ""; pair.survivesSwap {
			l.m.key = key
		}
		return nil
	}
	l.m.key, pair.Serves = key, role
	return err
}

func (l masterLink) unstage(keep model.PairRole) {
	for _, h := range l.w.hosts {
		if keep == model.NewPair && l.m.entries[h.name].Accepted != "" && !h.off && !l.w.answers(h, h.name, l.address) {
			l.w.violate("%s lost its former pair before %s answered", l.address, h.name)
		}
	}
	l.m.pair.PairFacts = model.PairFacts{}
}
