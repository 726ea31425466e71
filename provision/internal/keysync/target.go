package keysync

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

// Target is one master and its plan.
type Target struct {
	Name   string
	Master master.Master
	By     model.Actor
	// SourceDates dates the keys that this master would get.
	SourceDates Dates
	Items       []Item
	// Lines are for its history, once the items are written.
	Lines []master.HistoryLine
	Notes []string
	// Err is a failure of the master as a whole.
	Err error
}

// Dates tells when accepted keys were written. It leaves out those that it cannot date.
type Dates func(ctx context.Context, ids ...string) (map[string]time.Time, error)

// RecordDates dates the registry's keys.
func RecordDates(records map[string]model.KeyRecord) Dates {
	return func(_ context.Context, ids ...string) (map[string]time.Time, error) {
		dates := map[string]time.Time{}
		for _, id := range ids {
			dates[id] = records[id].Since
		}
		return dates, nil
	}
}

// SkipChecks spares the items that have only just passed their checks.
func (t *Target) SkipChecks(passed func(Item) bool) {
	for i, item := range t.Items {
		if passed(item) {
			t.Items[i].NeedsAge, t.Items[i].NeedsSilence = false, false
		}
	}
}

// Check settles the checks that the items owe. No id is pinged before its age is settled.
func (t *Target) Check(ctx context.Context) {
	t.checkAges(ctx)
	var work sync.WaitGroup
	for i, item := range t.Items {
		if item.NeedsSilence {
			work.Go(func() { t.Items[i] = item.CheckSilence(t.answers(ctx, item)) })
		}
	}
	work.Wait()
}

func (t *Target) checkAges(ctx context.Context) {
	var ids []string
	for _, item := range t.Items {
		if item.NeedsAge {
			ids = append(ids, item.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	here, hereErr := t.Master.Written(ctx, ids...)
	there, thereErr := t.SourceDates(ctx, ids...)
	for i, item := range t.Items {
		if err := errors.Join(hereErr, thereErr); item.NeedsAge && err != nil {
			t.Items[i] = item.Refused(fault.From(err))
		} else if item.NeedsAge {
			t.Items[i] = item.CheckAge(here[item.ID], there[item.ID])
		}
	}
}

func (t *Target) answers(ctx context.Context, item Item) (answered bool, err error) {
	for try := 0; try < master.SilencesForProof && !answered && err == nil; try++ {
		answered, err = t.Master.Ping(ctx, item.ID)
	}
	switch {
	case !errors.Is(err, master.ErrStopped):
		return answered, err
	case item.To.Accepted == "":
		// It is best to delete a key before the master starts and trusts it again.
		// At worst its minion comes back as pending, where a replacement would deny it.
		return false, nil
	}
	return false, master.ErrStopped.WithHint("start it, so that it can ask whether the old key is in use, or use --force")
}

// Write makes the confirmed changes in one batch, asks for the AES rotation that is owed, and adds the Lines.
func (t *Target) Write(ctx context.Context, confirmed func(Item) bool) {
	// Prunes go first, so that a key can pass from one id to another.
	var prunes, others []int
	for i, item := range t.Items {
		switch {
		case !item.Writes():
		case !confirmed(item):
			t.Items[i] = item.Refused(fault.New(fault.MasterChanged, "it changed since the plan was made").WithHint("run again"))
		case item.To.Accepted == "":
			prunes = append(prunes, i)
		default:
			others = append(others, i)
		}
	}
	t.restore(ctx, others)
	others = slices.DeleteFunc(others, func(i int) bool { return !t.Items[i].Writes() })
	if t.write(ctx, slices.Concat(prunes, others)) || t.Master.Info().AESRotationOwed {
		var asked bool
		if asked, t.Err = t.Master.RotateAES(ctx); asked {
			t.Notes = append(t.Notes, "asked for an AES rotation")
		}
	}
	// A ban that is on record is not carried again, so its rejection must have landed first.
	unwritten := map[string]bool{}
	for _, item := range t.Items {
		unwritten[item.ID] = item.Action == Refuse && item.To.Rejected != ""
	}
	lines := slices.DeleteFunc(t.Lines, func(line master.HistoryLine) bool { return line.Cause == model.Banned && unwritten[line.ID] })
	for some := range slices.Chunk(lines, linesAtOnce) {
		if err := t.Master.Append(ctx, some...); err != nil {
			t.Err = err
			return
		}
	}
}

// linesAtOnce keeps a request below 20 MB.
const linesAtOnce = 40_000

// restore lifts the revocations that would keep the master from accepting the items' keys.
func (t *Target) restore(ctx context.Context, order []int) {
	order = slices.DeleteFunc(slices.Clone(order), func(i int) bool { return t.Items[i].Restore == nil })
	if len(order) == 0 {
		return
	}
	lines := make([]master.HistoryLine, len(order))
	for n, i := range order {
		lines[n] = *t.Items[i].Restore
	}
	if err := t.Master.Append(ctx, lines...); err != nil {
		for _, i := range order {
			t.Items[i] = t.Items[i].Refused(fault.From(err))
		}
	}
}

func (t *Target) write(ctx context.Context, order []int) (revoked bool) {
	if len(order) == 0 {
		return false
	}
	changes := make([]master.Change, len(order))
	for n, i := range order {
		item := t.Items[i]
		changes[n] = master.Change{ID: item.ID, From: item.From, To: item.To, By: t.By, Cause: item.Cause}
	}
	t.dateCopies(ctx, changes)
	for n, err := range t.Master.Write(ctx, changes...) {
		if item := &t.Items[order[n]]; err != nil {
			*item = item.Refused(fault.From(err))
		} else {
			revoked = revoked || item.removesKey()
		}
	}
	if note := master.MissedEvents(t.Master); note != "" {
		t.Notes = append(t.Notes, note)
	}
	return revoked
}

// dateCopies says when the keys that the changes take from the source were made. A key without a date is copied all the same.
func (t *Target) dateCopies(ctx context.Context, changes []master.Change) {
	var ids []string
	for _, change := range changes {
		if change.Accepts() {
			ids = append(ids, change.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	made, _ := t.SourceDates(ctx, ids...)
	for i, change := range changes {
		changes[i].Made = made[change.ID]
	}
}

// PairNotes warns when the source's minions could not use the target whatever keys it accepts.
func PairNotes(source, target model.MasterFacts) []string {
	if source.PublicKey == target.PublicKey || source.SignKey != "" && source.SignKey == target.SignKey {
		return nil
	}
	return []string{"its master key is not the source's, so no minion can use both until they share a key pair or a signing key"}
}
