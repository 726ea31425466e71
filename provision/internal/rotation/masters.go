package rotation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/plan/masterkey"
)

// goAheadTimeout keeps a master whose link is dead from delaying the first restart until the others have given up on it.
const goAheadTimeout = 30 * time.Second

// lockAndPlan observes again under the masters' locks, since the confirmed plan may be old.
func (r *Run) lockAndPlan(ctx context.Context) error {
	if err := r.lock(ctx); err != nil {
		return err
	}
	masters := r.observeAgain(ctx)
	p, err := masterkey.For(masters, pki.Pair{}, r.Shared.Masters.By)
	if err != nil {
		return err
	}
	if err := p.Within(r.confirmed); err != nil {
		return err
	}
	r.masters = masters
	r.describe(p)
	r.Report.Steps, r.Report.Left = []masterkey.Line{}, p.Lines()
	if err := p.RefuseStranding(r.Report.Stranded, r.Force); err != nil {
		return err
	}
	if p.NeedsPair {
		pair, err := r.newPair(ctx, p)
		if err != nil {
			return err
		}
		if p, err = masterkey.For(masters, pair, r.Shared.Masters.By); err != nil {
			return err
		}
	}
	r.plan = p
	return nil
}

func (r *Run) checkMasters(ctx context.Context) error {
	if r.plan.Begun {
		return nil
	}
	return r.Shared.Masters.Check(ctx, r.plan.Check.Writers, r.plan.Check.Publishers)
}

// stagePair starts the tasks first, so that no master is left with a pair that nothing would delete.
func (r *Run) stagePair(ctx context.Context) error {
	r.Report.To = r.plan.To.Fingerprint()
	if err := r.do(ctx, r.plan.Guard...); err != nil {
		return err
	}
	return r.take(ctx, r.plan.Stage)
}

// checkAgain looks for what has changed while the hosts got the new key.
func (r *Run) checkAgain(ctx context.Context) error {
	if len(r.plan.Restarts) == 0 {
		return nil
	}
	// A connection that was lost meanwhile has taken its lock with it.
	if err := r.lock(ctx); err != nil {
		return err
	}
	masters := r.observeAgain(ctx)
	ops, blind, err := r.plan.GoAhead(masters)
	if err != nil {
		return err
	}
	r.masters, r.goAhead = masters, ops
	r.Report.Stranded = r.stranded()
	if err := r.plan.RefuseStranding(r.Report.Stranded, r.Force); err != nil {
		return err
	}
	// Round drops the monotonic reading, which stands still while this machine sleeps.
	if limit := r.stagingTime(); time.Since(r.stagingBegan.Round(0)) > limit && !r.plan.Begun {
		return fault.New(fault.PlanChanged, "giving the hosts the new key took over %s, so some may stop waiting for it", limit).
			WithHint("was the run suspended, or a host locked by another? Run again")
	}
	if len(blind) > 0 {
		r.note(fmt.Sprintf("%s cannot reach Salt's request port on %s, so could not have followed it if this run had been lost",
			strings.Join(blind, ", "), r.plan.Restarts[0].Masters[0]))
	}
	return nil
}

func (r *Run) restartFirstMaster(ctx context.Context) error {
	if len(r.plan.Restarts) == 0 {
		return nil
	}
	// A kill between these parts the masters. The first master is told first, so that none drops a pair which another
	// serves, and the next run can finish. One that fails may have got through, so going on is safer than stopping.
	brief, cancel := context.WithTimeout(ctx, goAheadTimeout)
	defer cancel()
	if len(r.goAhead) > 0 {
		_ = r.do(brief, r.goAhead[0])
		parallel.Map(r.goAhead[1:], func(do op.OnPair) error { return r.do(brief, do) })
	}
	return r.take(ctx, r.plan.Restarts[0])
}

// restartOtherMasters goes on after one that fails, since hosts trust the new key by now.
func (r *Run) restartOtherMasters(ctx context.Context) error {
	var errs []error
	for _, step := range r.plan.Restarts[min(1, len(r.plan.Restarts)):] {
		errs = append(errs, r.take(ctx, step))
	}
	return errors.Join(errs...)
}

func (r *Run) commitPair(ctx context.Context) error { return r.take(ctx, r.plan.Commit) }

func (r *Run) deleteFormerPair(ctx context.Context) error {
	if slices.ContainsFunc(r.enrolled, func(h *hostrun.Host) bool { return trouble(h) != "" }) {
		r.note("the former pair stays on the masters until every host has answered: run this command again once they can")
		return r.do(ctx, r.plan.LeaveOpen...)
	}
	return r.take(ctx, r.plan.Closing)
}

// callOff takes the new pair off the masters and the new key off the hosts, unless a master may have served it.
func (r *Run) callOff(ctx context.Context) {
	if r.plan.Begun || r.do(ctx, r.plan.CallOff[0]) != nil || r.do(ctx, r.plan.CallOff[1:]...) != nil {
		r.leaveToTasks(ctx)
		return
	}
	r.unstageTrust(ctx)
	r.Report.To, r.Report.Steps, r.Report.Left = "", []masterkey.Line{}, r.plan.Lines()
	r.note("every master has the former pair again, and no minion was touched")
}

func (r *Run) leaveToTasks(context.Context) {
	r.note("masters and hosts take up the new key by themselves if one master serves it; " +
		"status names each master whose rotation stays open, and this command finishes it")
}

// observeAgain reads the masters that the plan chose.
func (r *Run) observeAgain(ctx context.Context) []masterkey.Master {
	var addresses []string
	for _, m := range r.masters {
		addresses = append(addresses, m.Address)
	}
	return slices.DeleteFunc(r.observe(ctx, addresses), func(m masterkey.Master) bool {
		return !slices.ContainsFunc(r.masters, func(chosen masterkey.Master) bool { return chosen.Name == m.Name })
	})
}

// keyInUse asks the masters, since a step that failed may have ended either way.
func (r *Run) keyInUse(ctx context.Context) pki.PublicKey {
	served := map[pki.PublicKey]bool{}
	for _, m := range r.observeAgain(ctx) {
		switch {
		case m.Pair == nil:
			return ""
		case !m.Pair.Running:
		case m.Pair.Staged.To == "":
			served[m.Info.PublicKey] = true
		case m.Pair.Serves == model.FormerPair:
			served[m.Pair.Staged.From] = true
		case m.Pair.Serves == model.NewPair:
			served[m.Pair.Staged.To] = true
		default:
			return ""
		}
	}
	if len(served) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(served))[0]
}

func (r *Run) lock(ctx context.Context) error {
	holder, waitedFor := hostrun.Holder(plan.RotateVerb), ""
	for _, name := range masterkey.Machines(r.masters) {
		err := r.store(name).LockPair(ctx, holder, func(other string) {
			if other != waitedFor {
				waitedFor = other
				r.say(fmt.Sprintf("waiting for the lock on %s, held by %s", name, other))
			}
		})
		if err != nil {
			return pool.Blame(name, err)
		}
	}
	return nil
}

// newPair keeps the private key in memory. A master that a killed run did not reach gets it from one that it did.
func (r *Run) newPair(ctx context.Context, p masterkey.Plan) (pki.Pair, error) {
	if p.Source == "" {
		return r.Shared.World.GenerateKey(p.KeySize)
	}
	pair, err := r.store(p.Source).ReadStagedPair(ctx)
	if err == nil {
		err = p.CheckPair(pair)
	}
	return pair, pool.Blame(p.Source, err)
}

// take does a step, if the masters need it, and reports it as done.
func (r *Run) take(ctx context.Context, step masterkey.Step) error {
	if len(step.Ops) == 0 {
		return nil
	}
	r.say(step.Summary)
	if err := r.do(ctx, step.Ops...); err != nil {
		return err
	}
	r.Report.Steps = append(r.Report.Steps, step.Line)
	r.Report.Left = slices.DeleteFunc(r.Report.Left, func(line masterkey.Line) bool { return line.Summary == step.Summary })
	return nil
}

// do goes on after a master that fails, so that calling off reaches all the others.
func (r *Run) do(ctx context.Context, ops ...op.OnPair) error {
	var errs []error
	for _, do := range ops {
		name := do.On().Master
		errs = append(errs, pool.Blame(name, r.store(name).ChangePair(ctx, do)))
	}
	return errors.Join(errs...)
}
