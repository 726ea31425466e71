// Package masterkey plans the masters' side of a rotation of their key pair. It does no I/O.
package masterkey

import (
	"cmp"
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

// Step is a Line and its ops. With no ops, the masters do not need it.
type Step struct {
	Line
	Ops []op.OnPair
}

// Plan is the work on the masters. Package rotation has the order, and the hosts' part in between.
type Plan struct {
	// To is empty until the new pair is made, and the plan is then only to be shown.
	model.Rotation
	// A new pair is needed if a master lacks it: read from the master Source, or else made with KeySize bits.
	NeedsPair bool
	Source    string
	KeySize   int
	// Begun is set when a master may have served the new key. Hosts may then trust it, so there is no way back.
	Begun bool

	Check op.CheckMasters
	// Guard starts each master's task. It has no line of its own.
	Guard []op.OnPair
	Stage Step
	// Restarts go one at a time: minions that have another master stay served, and a first failure costs least.
	Restarts []Step
	Commit   Step
	// Closing follows once every host has answered, and otherwise LeaveOpen.
	Closing   Step
	LeaveOpen []op.OnPair
	// CallOff deletes the new pair. The first op fails if the first master has served it, and the others must then not be done.
	CallOff []op.OnPair

	// open holds the masters that have yet to finish, in the order of their restarts.
	open []Master
	by   model.Actor
}

// For plans the rotation of the pair that the masters share. The error is a refusal.
func For(masters []Master, pair pki.Pair, by model.Actor) (Plan, error) {
	masters = oncePerMachine(masters)
	p := Plan{Rotation: model.Rotation{From: masters[0].Info.PublicKey, To: pair.Public}, by: by}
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
	p.open = where(masters, func(m Master) bool { return m.staged() || m.Info.PublicKey != p.To })
	committed := len(p.open) < len(masters) || slices.ContainsFunc(p.open, func(m Master) bool { return m.Pair.Committed })
	p.Begun = committed || slices.ContainsFunc(p.open, func(m Master) bool { return m.staged() && m.Pair.Serves != model.FormerPair })
	for _, m := range masters {
		if err := p.checkState(m, committed); err != nil {
			return Plan{}, err
		}
	}
	p.addSteps(pair.Private)
	return p, nil
}

func (p *Plan) addSteps(private pki.PrivateKey) {
	unstaged := where(p.open, func(m Master) bool { return !m.staged() })
	p.NeedsPair = len(unstaged) > 0
	p.Stage = p.step(Stage, "store the new key pair beside the present one on", unstaged,
		func(of op.PairOf) op.OnPair { return op.StagePair{PairOf: of, Private: private} })
	for _, m := range where(p.open, func(m Master) bool { return m.Pair.Serves != model.NewPair || !m.Pair.Running }) {
		p.Restarts = append(p.Restarts, p.step(Restart, "restart salt-master with the new pair on", []Master{m},
			func(of op.PairOf) op.OnPair { return op.ServePair{PairOf: of} }))
		if !p.Begun && m.Pair.Running {
			p.Check.Writers, p.Check.Publishers = append(p.Check.Writers, m.Name), append(p.Check.Publishers, []string{m.Name})
		}
	}
	p.Commit = p.step(Commit, "make the new key final on", where(p.open, func(m Master) bool { return !m.Pair.Committed }),
		func(of op.PairOf) op.OnPair { return op.CommitPair{PairOf: of} })
	p.Closing = p.step(Retire, "once every host has answered, delete the former pair on", p.open,
		func(of op.PairOf) op.OnPair { return op.UnstagePair{PairOf: of, Keep: model.NewPair} })

	for i, m := range p.open {
		p.LeaveOpen = append(p.LeaveOpen, op.UnguardPair{PairOf: p.of(m)})
		// In a rotation that has begun, a task would follow at once, before the hosts hold the new key.
		if p.Begun {
			continue
		}
		guard := op.GuardPair{PairOf: p.of(m)}
		if i > 0 {
			guard.First = new(p.open[0].endpoint())
		}
		p.Guard, p.CallOff = append(p.Guard, guard), append(p.CallOff, op.UnstagePair{PairOf: p.of(m), Keep: model.FormerPair})
	}
}

// GoAhead is given the masters as they are once every host holds the new key. It refuses if one has dropped the new pair.
// The ops are for masters that could not follow the first one without this run, and blind names those that cannot ask it.
// The first op is for the first master.
func (p Plan) GoAhead(masters []Master) (ops []op.OnPair, blind []string, err error) {
	for i, planned := range p.open {
		m := masters[slices.IndexFunc(masters, func(m Master) bool { return m.Name == planned.Name })]
		switch {
		case m.Down != nil:
			return nil, nil, needed(m.Down)
		case m.Pair.Staged != p.Rotation:
			return nil, nil, fault.New(fault.MasterChanged, "master %s no longer holds the new pair", m.Name).
				WithHint("a master drops it when it loses the run; run again")
		case p.Begun:
			ops = append(ops, op.GuardPair{PairOf: p.of(m), Unprompted: true, Begun: true})
		case i > 0 && !m.Pair.SeesFirst:
			ops, blind = append(ops, op.GuardPair{PairOf: p.of(m), Unprompted: true, Begun: true}), append(blind, m.Name)
		}
	}
	if len(blind) > 0 {
		ops = slices.Insert(ops, 0, op.OnPair(op.GuardPair{PairOf: p.of(p.open[0]), Unprompted: true}))
	}
	return ops, blind, nil
}

// endpoint is where other masters ask this one. Behind a VIP that is the machine's own name.
func (m Master) endpoint() model.Endpoint {
	host, port := model.SplitMaster(m.Address)
	if m.Name != m.Address {
		host, _, _ = strings.Cut(m.Name, " ") // The rest tells how we log in.
		port = 0
	}
	return model.Endpoint{Host: host, RequestPort: cmp.Or(port, m.Pair.RequestPort)}
}

func (p Plan) of(m Master) op.PairOf {
	return op.PairOf{Master: m.Name, Rotation: p.Rotation, By: p.by}
}

func (p Plan) step(action, summary string, masters []Master, do func(op.PairOf) op.OnPair) Step {
	step := Step{Line: Line{action, summary + " " + strings.Join(names(masters), ", "), names(masters)}}
	for _, m := range masters {
		step.Ops = append(step.Ops, do(p.of(m)))
	}
	return step
}

func (m Master) staged() bool { return m.Pair != nil && m.Pair.Staged != model.Rotation{} }

func (m Master) checkAble() error {
	var obstacle string
	switch {
	case m.Down != nil:
		return needed(m.Down)
	case m.Pair == nil && m.Info.Way == model.SaltAPI:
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
		return fault.New(fault.MasterStopped, "master %s: %w", m.Name, master.ErrStopped).
			WithHint("start it; a rotation needs every master that shares the key")
	}
	return nil
}

// Lines returns the plan as it is shown.
func (p Plan) Lines() []Line {
	var lines []Line
	for _, step := range slices.Concat([]Step{p.Stage}, p.Restarts, []Step{p.Commit, p.Closing}) {
		if len(step.Ops) > 0 {
			lines = append(lines, step.Line)
		}
	}
	return lines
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
		return fault.New(fault.MasterChanged, "its staged private key does not belong to the new public key").
			WithHint("run again to see the new plan")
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
