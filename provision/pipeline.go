package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn/sshconfig"
	"saltstrap/provision/internal/plan"
)

const (
	// lockPatience outlasts a slow install by whoever holds the host.
	lockPatience = 15 * time.Minute
	lockPoll     = 500 * time.Millisecond
)

// pipeline carries out one host's plan, under the host's lock.
type pipeline struct {
	*task
	// interrupted ends with the operator's patience. Steps run under a context that
	// does not, and look at this one only where stopping is safe.
	interrupted context.Context

	seen    plan.Seen
	journal model.Journal
	// entries is what each master machine holds for the id, as far as we know.
	entries map[string]pki.Entry
	newKey  func() (pki.Pair, error)
	// installed waits for an install that runs alongside.
	installed func() error
	// lastEvent is closed when the host's events so far have been fired.
	lastEvent chan struct{}

	done []bool
	// disturbed is set once a running minion may have loaded something new.
	disturbed bool
	// keysMoved is set once there is no way back.
	keysMoved bool
	// proved is set when the operation is over, and unsaved while the journal has news.
	proved, unsaved bool
	// reject is the key that a destroy must leave as rejected.
	reject pki.PublicKey
	notes  []string
}

// execute is the whole of apply, rekey and destroy for one host.
func (t *task) execute(interrupted context.Context) {
	p := &pipeline{task: t, interrupted: interrupted, installed: func() error { return nil }}
	err := p.lockAndReplan(interrupted)
	if err == nil {
		ctx := context.WithoutCancel(interrupted)
		p.newKey = p.keyMaker(ctx)
		err = p.carryOut(ctx)
		p.reportProgress()
	}
	result := Changed
	if t.plan.Skip {
		result = Skipped
	} else if len(t.report.Steps) == 0 {
		result = Unchanged
	}
	t.conclude(interrupted, result, err, p.notes...)
}

// lockAndReplan observes again under the lock, since the confirmed plan may be old.
func (p *pipeline) lockAndReplan(ctx context.Context) error {
	confirmed := p.plan
	if confirmed.Has(plan.Wake) {
		if err := p.wakeUp(ctx); err != nil {
			return err
		}
		p.report.Steps, p.report.Left = p.report.Left, nil
		if p.want.Host.LoginOnly {
			p.plan = plan.Plan{}
			return nil
		}
	}
	var state *model.HostFacts
	var key pki.PublicKey
	if !p.absent {
		locked, err := p.lock(ctx)
		if err != nil {
			return err
		}
		state, key = &locked, locked.Key
	}
	var err error
	if p.seen, err = p.observe(ctx, state, true); err != nil {
		return err
	}
	// Another run has made the new key meanwhile, and one is enough.
	if p.want.Rekey && key != "" && (key != confirmed.Found || !confirmed.Has(plan.NewKey)) && state.Journal.Operation == "" && state.Journal.Key == key.Fingerprint() {
		p.want.Rekey = false
	}
	if p.plan, err = plan.For(p.want, p.seen); err != nil {
		return err
	}
	if step := p.plan.Beyond(confirmed, key); step != nil {
		return fault.New(fault.PlanChanged, "the host or its masters changed after the plan was made; it would now also %s", step.Summary).
			WithHint("run again to see the new plan")
	}
	p.journal, p.done, p.entries = p.plan.Journal.Clone(), make([]bool, len(p.plan.Steps)), map[string]pki.Entry{}
	for _, m := range slices.Concat(p.seen.Former, p.seen.Masters) {
		p.entries[m.Name] = m.Entry
	}
	return ctx.Err()
}

func (p *pipeline) lock(ctx context.Context) (model.HostFacts, error) {
	machine, _ := os.Hostname()
	holder := fmt.Sprintf("%s@%s (pid %d, %s since %s)", sshconfig.Operator(), machine, os.Getpid(), p.run.goal, time.Now().UTC().Format(time.RFC3339))
	deadline, mayRedial, waitedFor := time.Now().Add(lockPatience), p.host != nil, ""
	for {
		if err := p.connect(ctx, 0); err != nil {
			return model.HostFacts{}, err
		}
		state, err := p.host.Lock(ctx, holder)
		busy, isBusy := errors.AsType[*posixsh.BusyError](err)
		switch {
		case fault.Is(err, fault.ConnectionLost) && mayRedial:
			// The connection waited while the operator read the plan.
			p.disconnect()
			mayRedial = false
			continue
		case !isBusy:
			return state, err
		case time.Now().After(deadline):
			return state, fault.New(fault.HostLocked, "%s has held the host for over %s", busy.Holder, lockPatience).WithHint("let that run end, or end it; its lock goes with it")
		case busy.Holder != waitedFor:
			waitedFor = busy.Holder
			p.doing("waiting for the lock held by " + waitedFor)
			p.notes = append(p.notes, "waited for the lock held by "+waitedFor)
		}
		if err := sleep(ctx, lockPoll); err != nil {
			return state, err
		}
	}
}

func (p *pipeline) carryOut(ctx context.Context) error {
	if len(p.plan.Steps) == 0 {
		// Somebody else did the work, but success still takes an answer.
		return p.awaitMinion(ctx, false)
	}
	p.announce(ctx)
	if p.journal.Operation != "" && !p.plan.Has(plan.Block, plan.Stop) && !p.want.Destroy {
		if err := p.host.Record(ctx, p.journal); err != nil {
			return err
		}
	}
	for i, step := range p.plan.Steps {
		if p.proved && p.interrupted.Err() != nil {
			return errors.Join(p.interrupted.Err(), p.save(ctx))
		}
		if err := p.perform(ctx, i, step); err != nil {
			_ = p.installed() // Nothing may run on once the lock is gone.
			p.recover(ctx, step)
			return err
		}
		p.done[i] = p.done[i] || step.Action != plan.Install
	}
	if p.proved {
		p.forgetFormerMasters()
	}
	return p.save(ctx)
}

// save writes the journal if it has news.
func (p *pipeline) save(ctx context.Context) error {
	if !p.unsaved {
		return nil
	}
	p.unsaved = false
	return p.host.Record(ctx, p.journal)
}

func (p *pipeline) reportProgress() {
	p.report.Left = nil
	for i, step := range reportSteps(p.plan.Steps) {
		if p.done[i] {
			p.report.Steps = append(p.report.Steps, step)
		} else {
			p.report.Left = append(p.report.Left, step)
		}
	}
}
