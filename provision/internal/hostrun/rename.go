package hostrun

import (
	"context"
	"fmt"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// revokeID fails no host, since the host is well under its new id by now.
func (x *execution) revokeID(ctx context.Context, revoke op.RevokeID) {
	pings := x.pingUntilSure(ctx, revoke.ID, revoke.Masters)
	if len(pings.Answered) > 0 {
		x.notes = append(x.notes, fmt.Sprintf("another machine answers as %s, so that id stays accepted", revoke.ID))
		return
	}
	err := pings.Err
	if err == nil {
		err = x.deleteID(ctx, revoke)
	}
	switch {
	case fault.Is(err, fault.MasterChanged):
		x.notes = append(x.notes, fmt.Sprintf("the former id %s has another key by now, so it stays accepted", revoke.ID))
	case err != nil:
		x.facts.Findings.FormerIDStays, x.found = true, true
		x.notes = append(x.notes, fmt.Sprintf("the former id %s may still be accepted: %v; the next run tries again", revoke.ID, err))
	}
}

func (x *execution) deleteID(ctx context.Context, revoke op.RevokeID) error {
	if err := x.holdsLock(ctx); err != nil {
		return err
	}
	if store := x.run.Registry; store != nil {
		record, err := store.Get(ctx, revoke.ID)
		if err == nil && record.State == model.RecordAccepted && record.PublicKey == revoke.Key {
			record.State = model.RecordRevoked
			err = store.Put(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	expect := op.Expected{}
	for _, name := range revoke.Masters {
		expect[name] = pki.Entry{Accepted: revoke.Key}
	}
	if err := x.run.Masters.Write(ctx, master.Change{ID: revoke.ID, Guard: x.holdsLock}, expect, nil); err != nil {
		return err
	}
	return x.run.Masters.Append(ctx, revoke.Masters, master.RenameLine(x.run.Masters.By, revoke.ID, x.ID()))
}
