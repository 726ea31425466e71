package hostrun

import (
	"context"
	"errors"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// log adds a line to the masters' histories, under the host's lock like any change of a key.
func (x *execution) log(ctx context.Context, masters []string, line master.HistoryLine) error {
	if err := x.holdsLock(ctx); err != nil {
		return err
	}
	return x.run.Masters.Append(ctx, masters, line)
}

func (x *execution) restore(ctx context.Context, restore op.Restore) error {
	return x.log(ctx, restore.Masters, master.RestoreLine(x.run.Masters.By, x.ID(), restore.Key, restore.Lifts))
}

func (x *execution) adopt(ctx context.Context, adopt op.Adopt) error {
	err := x.log(ctx, adopt.Masters, master.AdoptLine(x.run.Masters.By, x.ID(), adopt.Key))
	if adopt.WherePossible && pool.AtFault(err) {
		x.facts.Findings.AdoptionFailed, x.found = true, true
		return nil
	}
	return err
}

func (x *execution) logRevocation(ctx context.Context, do op.LogRevocation) error {
	revocation := model.Revocation{Actor: x.run.Masters.By, ID: x.ID(), Fingerprint: do.Key.Fingerprint(), Cause: do.Cause}
	return x.log(ctx, do.Masters, master.RevokeLine(revocation, ""))
}

// revokeIfUnused revokes a key that was released for another id's sake, if that id has lost it too.
// That happens when one run re-keys all the clones of an image.
func (x *execution) revokeIfUnused(ctx context.Context, key pki.PublicKey) {
	var masters []string
	for _, m := range x.facts.Masters {
		if m.Down != nil || x.run.Masters.MayAccept(ctx, m.Name, key) {
			return
		}
		masters = append(masters, m.Name)
	}
	if err := x.logRevocation(ctx, op.LogRevocation{Key: key, Masters: masters, Cause: model.Revoked}); err != nil {
		x.notes = append(x.notes, "the masters may not remember that the clones' key is revoked: "+err.Error())
	}
}

// noteUnverified leaves word for the next run that a stranger's key may be accepted through our doing.
// It reads the journal afresh, since a recovery may have written it.
func (x *execution) noteUnverified(ctx context.Context, cause error) {
	if !errors.Is(cause, master.ErrUnverified) {
		return
	}
	host, err := x.machine.Inspect(ctx)
	if err == nil {
		err = x.machine.Do(ctx, op.WriteJournal{Journal: plan.Unverified(x.ID(), host.Journal, x.facts.Masters)})
	}
	if err != nil {
		x.notes = append(x.notes, "compare the keys once salt-api is back: saltstrap keys list "+x.ID())
		return
	}
	x.notes = append(x.notes, "the next run compares the key there, and deletes it if it is another machine's")
}

// refuseBanned fails a host that saltstrap revoke has shut out. It waits for the host's masters.
func (h *Host) refuseBanned(ctx context.Context) error {
	if h.Want.Host.LoginOnly {
		return nil
	}
	return plan.RefuseBanned(h.Want, h.run.Masters.BanOn(ctx, h.Want.Host.Masters, h.ID()))
}

// refuseBannedInRegistry finds a ban that no master could be told of. The look at the host reports a registry that fails.
func (h *Host) refuseBannedInRegistry(ctx context.Context) error {
	if h.run.Registry == nil || h.Want.Host.LoginOnly {
		return nil
	}
	record, _ := h.run.Registry.Get(ctx, h.ID())
	return plan.RefuseBanned(h.Want, record.Ban)
}

// connectUnlessBanned sends no password to a banned host, and does not wait for one to boot.
// Any other login begins while the masters are being opened, and goes no further if they have a ban.
func (h *Host) connectUnlessBanned(ctx context.Context, wait time.Duration) (refusal, err error) {
	if login := h.Want.Host.Login; h.run.HasPasswords || login.Password != "" || login.SudoPassword != "" || wait > 0 {
		if refusal = h.refuseBanned(ctx); refusal == nil {
			refusal = h.refuseBannedInRegistry(ctx)
		}
		if refusal != nil {
			return refusal, nil
		}
	}
	err = h.connect(ctx, wait)
	return h.refuseBanned(ctx), err
}
