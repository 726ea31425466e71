// Package masterkey plans the masters' side of a rotation of their key pair. It does no I/O.
package masterkey

import (
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// The actions, in order. The words are promised to users of --json.
const (
	Stage   = "stage-pair"
	Restart = "restart-master"
	Commit  = "commit-pair"
	Retire  = "delete-former-pair"
)

// leastKeySize is Salt's.
const leastKeySize = 2048

// Line is one thing done to some masters.
type Line struct {
	Action  string   `json:"action"`
	Summary string   `json:"summary"`
	Masters []string `json:"masters"`
}

// Step is a Line and its ops, one for each master.
type Step struct {
	Line
	Ops []op.OnPair
}

// Plan is the work on the masters.
type Plan struct {
	// To is empty until the new pair is made, and the plan is then only to be shown.
	model.Rotation
	// A new pair is needed if there is a Stage step: read from the master Source, or else made with KeySize bits.
	NeedsPair bool
	Source    string
	KeySize   int
	// Begun is set when a master may have been restarted, so that finishing is safer than stopping.
	Begun bool

	// Check comes before the steps, and the hosts after them.
	Check op.CheckMasters
	Steps []Step
	// Undo follows a step that fails, and is empty once minions may trust the new key.
	// Its second step is done only if all of the first worked.
	Undo []Step
	// Closing follows once every host has answered.
	Closing Step
}

// For plans the rotation of the pair that the masters share. The error is a refusal.
func For(masters []Master, pair pki.Pair) (Plan, error) {
	masters = oncePerMachine(masters)
	p := Plan{Rotation: model.Rotation{From: masters[0].Info.PublicKey, To: pair.Public}}
	for _, m := range masters {
		if err := m.checkAble(); err != nil {
			return Plan{}, err
		}
		if m.staged() && p.Source == "" {
			p.Rotation, p.Source = m.Pair.Staged, m.Name
		}
		p.KeySize = max(p.KeySize, leastKeySize, m.Pair.KeySize, m.Info.PublicKey.Bits())
	}
	// A master that has the new key and no state has finished already.
	open := where(masters, func(m Master) bool { return m.staged() || m.Info.PublicKey != p.To })
	committed := len(open) < len(masters) || slices.ContainsFunc(open, func(m Master) bool { return m.Pair.Committed })
	p.Begun = committed || slices.ContainsFunc(open, func(m Master) bool { return m.staged() && m.Pair.Serves != model.FormerPair })
	for _, m := range masters {
		if err := p.checkState(m, committed); err != nil {
			return Plan{}, err
		}
	}
	p.addSteps(open, pair.Private)
	if !committed {
		slices.Reverse(open)
		p.Undo = []Step{
			p.step(Restart, "put the former pair back on", open, func(of op.PairOf) op.OnPair { return op.ServePair{PairOf: of, Role: model.FormerPair} }),
			p.step(Retire, "delete the new pair on", open, func(of op.PairOf) op.OnPair { return op.UnstagePair{PairOf: of, Keep: model.FormerPair} }),
		}
	}
	return p, nil
}

func (p *Plan) addSteps(open []Master, private pki.PrivateKey) {
	add := func(action, summary string, masters []Master, do func(op.PairOf) op.OnPair) {
		if len(masters) > 0 {
			p.Steps = append(p.Steps, p.step(action, summary, masters, do))
		}
	}
	unstaged := where(open, func(m Master) bool { return !m.staged() })
	p.NeedsPair = len(unstaged) > 0
	add(Stage, "store the new key pair beside the present one on", unstaged, func(of op.PairOf) op.OnPair { return op.StagePair{PairOf: of, Private: private} })
	// One at a time: minions that have another master stay served, and a first failure costs least.
	for _, m := range where(open, func(m Master) bool { return m.Pair.Serves != model.NewPair || !m.Pair.Running }) {
		add(Restart, "restart salt-master with the new pair on", []Master{m}, func(of op.PairOf) op.OnPair { return op.ServePair{PairOf: of, Role: model.NewPair} })
		if !p.Begun && m.Pair.Running {
			p.Check.Writers, p.Check.Publishers = append(p.Check.Writers, m.Name), append(p.Check.Publishers, []string{m.Name})
		}
	}
	add(Commit, "make the new key final on", where(open, func(m Master) bool { return !m.Pair.Committed }), func(of op.PairOf) op.OnPair { return op.CommitPair{PairOf: of} })
	p.Closing = p.step(Retire, "once every host has answered, delete the former pair on", open, func(of op.PairOf) op.OnPair {
		return op.UnstagePair{PairOf: of, Keep: model.NewPair}
	})
}

func (p Plan) step(action, summary string, masters []Master, do func(op.PairOf) op.OnPair) Step {
	step := Step{Line: Line{action, summary + " " + strings.Join(names(masters), ", "), names(masters)}}
	for _, m := range masters {
		step.Ops = append(step.Ops, do(op.PairOf{Master: m.Name, Rotation: p.Rotation}))
	}
	return step
}

func (m Master) staged() bool { return m.Pair != nil && m.Pair.Staged != model.Rotation{} }

func (m Master) checkAble() error {
	var obstacle string
	switch {
	case m.Down != nil:
		return needed(m.Down)
	case m.Pair == nil && m.Info.NoPreseed:
		obstacle = "is reached through salt-api, which can neither replace its key nor restart it"
	case m.Pair == nil:
		obstacle = "is fed by the registry, which can neither replace its key nor restart it"
	case m.Info.Cluster != "":
		obstacle = "is in the cluster " + m.Info.Cluster
	case m.Info.SignKey != "":
		obstacle = "signs its key (master_sign_pubkey)"
	case m.Pair.Obstacle != "":
		obstacle = m.Pair.Obstacle
	default:
		return nil
	}
	return fault.New(fault.CannotRotate, "master %s %s", m.Name, obstacle).
		WithHint("replace the pair and restart the masters yourself; apply then makes the minions trust the new key")
}

func (p Plan) checkState(m Master, committed bool) error {
	switch {
	case m.staged() && m.Pair.Staged != p.Rotation:
		return fault.New(fault.CannotRotate, "masters %s and %s are in different rotations", p.Source, m.Name).
			WithHint("finish each with the map that began it")
	case !m.Pair.Running && (!m.staged() || committed && m.Pair.Serves == model.NewPair):
		return fault.New(fault.MasterStopped, "master %s: %w", m.Name, master.ErrStopped).WithHint("start it; a rotation needs every master that shares the key")
	}
	return nil
}

// Lines returns the plan as it is shown.
func (p Plan) Lines() []Line {
	var lines []Line
	for _, step := range p.Steps {
		lines = append(lines, step.Line)
	}
	return append(lines, p.Closing.Line)
}

// Within refuses a plan that goes beyond the one that the operator confirmed.
func (p Plan) Within(confirmed Plan) error {
	// Restarts may differ: the script of a run that was killed can have ended either way meanwhile.
	if p.From != confirmed.From || confirmed.To != "" && p.To != confirmed.To || p.NeedsPair && !confirmed.NeedsPair {
		return fault.New(fault.PlanChanged, "the masters' key pair changed after the plan was made").WithHint("run again to see the new plan")
	}
	return nil
}

// CheckPair refuses a pair that was read from Source and is not the rotation's.
func (p Plan) CheckPair(pair pki.Pair) error {
	if pair.Public != p.To {
		return fault.New(fault.MasterChanged, "its staged private key does not belong to the new public key").WithHint("run again to see the new plan")
	}
	return nil
}

// Machines names the masters to lock, in the order that all runs keep.
func Machines(masters []Master) []string { return names(oncePerMachine(masters)) }

func oncePerMachine(masters []Master) []Master {
	machine := func(m Master) string {
		if m.Pair == nil {
			return m.Name
		}
		return m.Pair.Machine
	}
	masters = slices.SortedFunc(slices.Values(masters), func(a, b Master) int { return strings.Compare(a.Name, b.Name) })
	seen := map[string]bool{}
	return where(masters, func(m Master) bool {
		first := !seen[machine(m)]
		seen[machine(m)] = true
		return first
	})
}

func where(masters []Master, keep func(Master) bool) (kept []Master) {
	for _, m := range masters {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

func names(masters []Master) []string {
	all := make([]string, len(masters))
	for i, m := range masters {
		all[i] = m.Name
	}
	return all
}
