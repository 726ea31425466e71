package hostrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/provision/internal/plan"
)

// do carries ops out in order, up to the first that fails.
func (x *execution) do(ctx context.Context, ops ...op.Op) (err error) {
	for _, next := range ops {
		switch do := next.(type) {
		case op.Start:
			err = x.start(ctx, do, x.facts)
		case op.MakeKey:
			x.facts.Findings.NewKey, err = x.machine.MakeKey(ctx, do)
			x.found = true
		case op.OnHost:
			err = x.machine.Do(ctx, do)
		case op.CheckID:
			err = x.checkID(ctx, do)
		case op.FindClones:
			err = x.findClones(ctx, do)
		case op.Accept:
			err = x.accept(ctx, do)
		case op.CheckMasters:
			err = x.checkMasters(do)
		case op.AcceptPending:
			err = x.acceptPending(ctx, do)
		case op.Revoke:
			err = x.revoke(ctx, do)
		case op.Restore:
			err = x.restore(ctx, do)
		case op.Adopt:
			err = x.adopt(ctx, do)
		case op.RecordGeneration:
			err = x.log(ctx, do.Masters, master.GenerationLine(x.run.Masters.By, x.ID(), do.Generation))
		case op.LogRevocation:
			err = x.logRevocation(ctx, do)
		case op.Leave:
			x.leave(ctx, do)
		case op.RevokeID:
			x.revokeID(ctx, do)
		case op.Record:
			if err = x.record(ctx, do); do.WherePossible {
				err = nil
			}
		case op.Prove:
			patient := x.interrupted
			if do.OutlastInterrupt {
				patient = ctx
			}
			err = x.prove(ctx, patient, do, x.facts)
		case op.Fire:
			x.run.Masters.Fire(ctx, x.ID(), do.Masters, master.Event{Tag: do.Tag, Data: do.Data})
		default:
			err = fmt.Errorf("%T has no place here", do)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) checkMasters(check op.CheckMasters) error {
	x.Doing("check the masters")
	err := x.run.Masters.Check(x.interrupted, check.Writers, check.Publishers)
	if x.interrupted.Err() != nil {
		return x.interrupted.Err()
	}
	return err
}

// start turns a minion that does not stay up into the cause that its log gives.
func (h *Host) start(ctx context.Context, start op.Start, facts plan.Facts) error {
	if err := h.machine.Do(ctx, start); !errors.Is(err, model.ErrMinionExited) {
		return err
	}
	diagnosis, err := h.machine.Diagnose(ctx, nil)
	if err != nil {
		return err
	}
	diagnosis.Running = false
	return plan.Silence{Diagnosis: diagnosis}.Cause(facts)
}

// holdsLock guards every write of a key. A run that was suspended or cut off may find
// that another has destroyed or re-keyed the host since.
func (x *execution) holdsLock(ctx context.Context) error {
	if x.Absent {
		return nil
	}
	return x.machine.CheckLock(ctx)
}

func (x *execution) write(ctx context.Context, expect op.Expected, to pki.Entry, causes op.Causes) error {
	// The pool would take a lost host for a lost master.
	var lost atomic.Pointer[error]
	change := master.Change{ID: x.ID(), To: to, Guard: func(ctx context.Context) error {
		err := x.holdsLock(ctx)
		if err != nil {
			lost.Store(&err)
		}
		return err
	}}
	if host := x.facts.Host; host != nil && to.Accepted != "" && to.Accepted == host.Key {
		change.Made = host.KeyDate
	}
	err := x.run.Masters.Write(ctx, change, expect, causes)
	if cause := lost.Load(); cause != nil {
		return *cause
	}
	return err
}

func (x *execution) accept(ctx context.Context, accept op.Accept) error {
	on := func(expect op.Expected) error {
		if accept.Restore {
			restore := op.Restore{Key: accept.Key, Masters: slices.Sorted(maps.Keys(expect)), Lifts: []string{x.run.Masters.By.Run}}
			if err := x.restore(ctx, restore); err != nil {
				return err
			}
		}
		return x.write(ctx, expect, pki.Entry{Accepted: accept.Key}, nil)
	}
	if !accept.WherePossible {
		return on(accept.Expect)
	}
	for _, name := range slices.Sorted(maps.Keys(accept.Expect)) {
		if err := on(op.Expected{name: accept.Expect[name]}); err != nil && !pool.AtFault(err) {
			return err
		}
	}
	return nil
}

func (x *execution) revoke(ctx context.Context, revoke op.Revoke) error {
	if revoke.Record != nil {
		if err := x.record(ctx, *revoke.Record); err != nil {
			return err
		}
	}
	if err := x.write(ctx, revoke.Expect, pki.Entry{Rejected: revoke.Reject}, revoke.Causes); err != nil {
		return err
	}
	for key, cause := range revoke.Causes {
		if cause == model.Released {
			x.revokeIfUnused(ctx, key)
		}
	}
	return nil
}

func (x *execution) record(ctx context.Context, change op.Record) error {
	// The lock outlasts this deadline, so a run that is suspended after the check writes nothing.
	ctx, cancel := context.WithTimeout(ctx, 25*time.Second)
	defer cancel()
	record, err := x.run.Registry.Get(ctx, x.ID())
	if err != nil {
		return err
	}
	if err := x.holdsLock(ctx); err != nil {
		return err
	}
	expect := change.Expect
	bannedSince := record.Ban != nil && expect.Ban == nil
	if bannedSince || record.State != expect.State || record.PublicKey != expect.PublicKey || !slices.Equal(record.Masters, expect.Masters) {
		return fault.New(fault.RegistryConflict, "%w", registry.ErrConflict).WithHint("run again")
	}
	to := change.To
	record.State, record.PublicKey, record.Masters, record.Ban, record.Cleaned = to.State, to.PublicKey, to.Masters, to.Ban, to.Cleaned
	return x.run.Registry.Put(ctx, record)
}

func (x *execution) leave(ctx context.Context, leave op.Leave) {
	for _, name := range slices.Sorted(maps.Keys(leave.Expect)) {
		if err := x.write(ctx, op.Expected{name: leave.Expect[name]}, pki.Entry{}, leave.Causes); err != nil {
			x.notes = append(x.notes, "the key could not be removed from a former master: "+err.Error())
		}
	}
	x.facts.Findings.AfterLeave, x.found = x.run.Masters.View(ctx, leave.ThenRead, x.ID(), "", true), true
}

// bootPatience is added to wol_boot_wait, which salt-cloud also follows with retries.
const bootPatience = 2 * time.Minute

// wake sends the wake-on-LAN packet and waits for the host's SSH.
func (h *Host) wake(ctx context.Context, wake op.Wake) error {
	h.Doing("waking the host")
	if err := h.sendWakePacket(ctx, wake); err != nil {
		return fault.New(fault.WakeFailed, "could not send the wake-on-LAN packet: %w", err).
			WithHint("check wake_on_lan_mac and wol_sender_node, or switch the host on")
	}
	return h.connect(ctx, cmp.Or(h.run.Wait, wake.BootWait+bootPatience))
}

func (h *Host) sendWakePacket(ctx context.Context, wake op.Wake) error {
	if wake.Sender == "" {
		return h.run.World.Wake(ctx, wake.MAC)
	}
	route := map[string][]string{wake.Sender: h.run.Masters.Undisputed(ctx, wake.Masters, wake.Sender)}
	// With colons, Salt could take the address for a number in base 60.
	answers, err := h.run.Masters.Call(ctx, route, "network.wol", strings.ReplaceAll(wake.MAC, ":", "-"))
	if err == nil && answers[wake.Sender] == nil {
		return fmt.Errorf("the minion %s does not answer the host's masters", wake.Sender)
	}
	return err
}
