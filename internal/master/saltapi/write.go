package saltapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

func (m *machine) Write(ctx context.Context, changes ...master.Change) []error {
	errs, err := m.writes.Do(ctx, changes...)
	if err != nil {
		return slices.Repeat([]error{err}, len(changes))
	}
	return errs
}

// writeAll gives a guarded change a second attempt if the connection broke under the first,
// and any change a few if salt-api failed. Each attempt compares anew.
func (m *machine) writeAll(ctx context.Context, changes []master.Change) ([]error, error) {
	m.unverified = map[string]bool{}
	errs, err := m.write(ctx, changes)
	for i := range errs {
		if changes[i].Guard != nil && fault.Is(errs[i], fault.MasterUnreachable) {
			errs[i] = m.writeOne(ctx, changes[i])
		}
		for try := 1; try < maxTries && errors.Is(errs[i], errInternal); try++ {
			errs[i] = m.writeOne(ctx, changes[i])
		}
		if errs[i] != nil && m.unverified[changes[i].ID] {
			errs[i] = fmt.Errorf("%w: %w", master.ErrUnverified, errs[i])
		}
	}
	return errs, err
}

func (m *machine) writeOne(ctx context.Context, change master.Change) error {
	errs, err := m.write(ctx, []master.Change{change})
	return append(errs, err)[0]
}

// write compares, swaps and compares again, since salt-api has no call that does it all.
func (m *machine) write(ctx context.Context, changes []master.Change) ([]error, error) {
	ids := make([]string, len(changes))
	for i, change := range changes {
		ids[i] = change.ID
	}
	globs := ids
	if slices.ContainsFunc(changes, master.Change.Accepts) {
		globs = []string{"*"} // The clone check needs every key.
	}
	before, err := m.print(ctx, globs...)
	if err != nil {
		return nil, err
	}
	errs, holders, todo := master.Admit(ctx, changes), pki.Holders(before), newMoves()
	var sent []int
	for i, change := range changes {
		switch found := before[change.ID]; {
		case errs[i] != nil || found == change.To:
		case found != change.From && m.unverified[change.ID] && found.Accepted != "":
			errs[i] = m.verify(ctx, change, found, nil) // An earlier attempt was cut off before it could.
		case found != change.From:
			errs[i] = master.ErrChanged(change.ID)
		case change.Accepts() && len(holders[change.To.Accepted]) > 0:
			errs[i] = master.ErrCloned(change.ID, holders[change.To.Accepted][0])
		case !todo.add(change):
			errs[i] = master.ErrNoPreseed
		default:
			sent, m.unverified[change.ID] = append(sent, i), change.Accepts()
			if change.From.Accepted != change.To.Accepted {
				holders[change.From.Accepted] = slices.DeleteFunc(holders[change.From.Accepted], func(id string) bool {
					return id == change.ID
				})
				holders[change.To.Accepted] = []string{change.ID}
			}
		}
	}
	if len(sent) == 0 {
		return errs, nil
	}
	failed := m.move(ctx, todo)
	after, err := m.print(ctx, ids...)
	for _, i := range sent {
		if errs[i] = err; err == nil {
			errs[i] = m.verify(ctx, changes[i], after[changes[i].ID], failed)
		}
		if errs[i] == nil {
			m.announce(ctx, changes[i])
		}
	}
	return errs, nil
}

// verify judges a change by what the master holds after it. Pending and denied keys come and go.
func (m *machine) verify(ctx context.Context, change master.Change, found pki.Entry, failed error) error {
	delete(m.unverified, change.ID)
	switch {
	case found.Accepted == change.To.Accepted && found.Rejected == change.To.Rejected:
		return nil
	case change.Accepts() && found.Accepted != "" && found.Accepted != change.To.Accepted:
		// Another key took the place of the pending one between our look and the accept.
		stranger := found.Accepted.Fingerprint()
		if err := m.move(ctx, moves{deleted: byDirectory{accepted: {change.ID}}}); err != nil {
			m.unverified[change.ID] = true
			return fmt.Errorf("the key %s was accepted for %s, and must be deleted: %w", stranger, change.ID, err)
		}
		const cause = "another machine's key %s was accepted for %s for a moment, and has been deleted"
		return fault.New(fault.OtherKeyPending, cause, stranger, change.ID).
			WithHint("it may have read this id's pillar; find that machine and stop its minion, then run again")
	case failed != nil:
		return failed
	}
	return fault.New(fault.MasterFailed, "Salt reported no error, but did not change the key of %s", change.ID).
		WithHint("check that the master can write in its pki_dir")
}

const accepted, pending = "minions", "minions_pre"

// byDirectory lists ids by the directory that their key lies in.
type byDirectory map[string][]string

// moves is a batch of changes in the terms of Salt's key functions.
type moves struct{ deleted, rejected, accepted byDirectory }

func newMoves() moves { return moves{byDirectory{}, byDirectory{}, byDirectory{}} }

// add reports false for a change that needs a key which the master does not hold.
func (m moves) add(change master.Change) bool {
	left, to := change.From, change.To
	var into byDirectory
	var from string
	switch rejects := to.Rejected != "" && left.Rejected == ""; {
	case change.Accepts() && left.Accepted == "" && left.Pending == to.Accepted:
		into, from, left.Accepted, left.Pending = m.accepted, pending, to.Accepted, ""
	case rejects && left.Accepted == to.Rejected:
		into, from, left.Rejected, left.Accepted = m.rejected, accepted, to.Rejected, ""
	case rejects && left.Pending == to.Rejected:
		into, from, left.Rejected, left.Pending = m.rejected, pending, to.Rejected, ""
	}
	for i, want := range to.Slots() {
		if *want != "" && *want != *left.Slots()[i] {
			return false
		}
	}
	for i, dir := range pki.Directories {
		if *to.Slots()[i] == "" && *left.Slots()[i] != "" {
			m.deleted[dir] = append(m.deleted[dir], change.ID)
		}
	}
	if into != nil {
		into[from] = append(into[from], change.ID)
	}
	return true
}

func (m *machine) move(ctx context.Context, todo moves) error {
	for _, low := range []lowstate{
		{Function: "key.delete_dict", Match: todo.deleted},
		{Function: "key.reject_dict", Match: todo.rejected, IncludeAccepted: true},
		{Function: "key.accept_dict", Match: todo.accepted},
	} {
		if len(low.Match.(byDirectory)) == 0 {
			continue
		}
		if err := m.wheel(ctx, low, false, new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}
