package rotation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/plan/masterkey"
	"saltstrap/provision/internal/rollout"
)

// Execute carries out the plan, or what is left of it once the masters are locked. The error
// is the masters'; a host's is in its outcome. From the first restart on, minions are silent until
// their turn, so the end of interrupted then no longer stops it.
func (r *Rotation) Execute(interrupted context.Context) error {
	ctx := context.WithoutCancel(interrupted)
	p, err := r.lockAndPlan(interrupted)
	r.Report.Steps, r.Report.Left = []masterkey.Line{}, p.Lines()
	if err == nil {
		err = r.changeMasters(ctx, interrupted, p)
	}
	if err != nil {
		r.Report.InUse = r.keyInUse(ctx).Fingerprint()
		for _, h := range r.enrolled {
			if h.Result == model.Changed {
				h.Skip(ctx, nil, "not started: the masters do not all have the new key")
			}
		}
		return err
	}

	r.Report.InUse = p.To.Fingerprint()
	for _, h := range r.enrolled {
		h.Want.Trust = &plan.Trust{Rotation: p.Rotation, Served: true}
	}
	// One wave, since a minion is silent until its turn.
	changing := slices.DeleteFunc(slices.Clone(r.enrolled), func(h *hostrun.Host) bool { return h.Result != model.Changed })
	order := rollout.Rollout{Shared: r.Shared, Waves: [][]*hostrun.Host{changing}}
	order.Run(ctx, r.enrolled)
	r.Report.Stranded = r.stranded()
	if r.Report.Resumed {
		// After a break-in, the operator must not take this for a fresh key.
		r.note("this key was made by an earlier run; once its rotation is finished, the same command makes another")
	}
	if slices.ContainsFunc(r.enrolled, func(h *hostrun.Host) bool { return trouble(h) != "" }) {
		r.note("the former pair stays on the masters until every host has answered: run this command again once they can")
		return nil
	}
	return r.take(ctx, p.Closing)
}

// lockAndPlan observes again under the masters' locks, since the confirmed plan may be old.
// With an error it returns that plan.
func (r *Rotation) lockAndPlan(ctx context.Context) (masterkey.Plan, error) {
	if err := r.lock(ctx); err != nil {
		return r.confirmed, err
	}
	masters := r.observeAgain(ctx)
	p, err := masterkey.For(masters, pki.Pair{})
	if err = cmp.Or(err, p.Within(r.confirmed)); err != nil {
		return r.confirmed, err
	}
	r.masters = masters
	r.describe(p)
	if err := p.RefuseStranding(r.Report.Stranded, r.Force); err != nil || !p.NeedsPair {
		return p, err
	}
	pair, err := r.newPair(ctx, p)
	if err != nil {
		return p, err
	}
	return masterkey.For(masters, pair)
}

// observeAgain reads the masters that the plan chose.
func (r *Rotation) observeAgain(ctx context.Context) []masterkey.Master {
	var addresses []string
	for _, m := range r.masters {
		addresses = append(addresses, m.Address)
	}
	return slices.DeleteFunc(r.observe(ctx, addresses), func(m masterkey.Master) bool {
		return !slices.ContainsFunc(r.masters, func(chosen masterkey.Master) bool { return chosen.Name == m.Name })
	})
}

// keyInUse asks the masters, since a step that failed may have ended either way.
func (r *Rotation) keyInUse(ctx context.Context) pki.PublicKey {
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

func (r *Rotation) lock(ctx context.Context) error {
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
func (r *Rotation) newPair(ctx context.Context, p masterkey.Plan) (pki.Pair, error) {
	if p.Source == "" {
		return r.Shared.World.GenerateKey(p.KeySize)
	}
	pair, err := r.store(p.Source).ReadStagedPair(ctx)
	return pair, pool.Blame(p.Source, cmp.Or(err, p.CheckPair(pair)))
}

func (r *Rotation) changeMasters(ctx, interrupted context.Context, p masterkey.Plan) error {
	err := r.Shared.Masters.Check(interrupted, p.Check.Writers, p.Check.Publishers)
	if err = cmp.Or(interrupted.Err(), err); err != nil && !p.Begun {
		return err
	}
	begun := p.Begun
	r.Report.To = p.To.Fingerprint()
	for _, step := range p.Steps {
		if !begun && interrupted.Err() != nil {
			r.undo(ctx, p)
			return interrupted.Err()
		}
		begun = begun || step.Action == masterkey.Restart
		if err := r.take(ctx, step); err != nil {
			// A commit that fails may have got through.
			if step.Action == masterkey.Commit || len(p.Undo) == 0 {
				r.note("minions may be silent until this command is run again")
			} else {
				r.undo(ctx, p)
			}
			return err
		}
	}
	return nil
}

func (r *Rotation) take(ctx context.Context, step masterkey.Step) error {
	err := r.do(ctx, step)
	if err == nil {
		r.Report.Steps, r.Report.Left = append(r.Report.Steps, step.Line), r.Report.Left[1:]
	}
	return err
}

// do goes on after a master that fails, so that an undo reaches all the others.
func (r *Rotation) do(ctx context.Context, step masterkey.Step) error {
	r.say(step.Summary)
	var errs []error
	for _, do := range step.Ops {
		name := do.On().Master
		errs = append(errs, pool.Blame(name, r.store(name).ChangePair(ctx, do)))
	}
	return errors.Join(errs...)
}

func (r *Rotation) undo(ctx context.Context, p masterkey.Plan) {
	for _, step := range p.Undo {
		if err := r.do(ctx, step); err != nil {
			r.note("could not " + step.Summary + ": " + err.Error() + "; the next run goes on with this rotation")
			return
		}
	}
	r.Report.To = ""
	r.note("every master has the former pair again, and no minion was touched")
}

func (r *Rotation) note(text string) { r.Report.Notes = append(r.Report.Notes, text) }
