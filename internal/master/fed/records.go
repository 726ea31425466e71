package fed

import (
	"context"
	"fmt"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

// watchRecords begins with every record, so whatever was missed is made up for.
func (w *Watcher) watchRecords(ctx context.Context) error {
	applied, first := map[string]model.Revision{}, true
	return w.Store.Watch(ctx, func(update registry.Update) error {
		for _, err := range update.Unreadable {
			w.logf("skipped: %v", err)
		}
		records := slices.DeleteFunc(update.Records, func(record model.KeyRecord) bool {
			return applied[record.ID] == record.Revision || !record.Concerns(w.Address)
		})
		if err := w.apply(ctx, records); err != nil {
			return err
		}
		for _, record := range records {
			applied[record.ID] = record.Revision
		}
		if first {
			first = false
			w.logf("in step with the registry; records that name %s: %d", w.Address, len(records))
		}
		return nil
	})
}

func (w *Watcher) apply(ctx context.Context, records []model.KeyRecord) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.ID
	}
	have, err := w.read(ctx, ids)
	if err != nil {
		return fmt.Errorf("%w: %w", errMaster, err)
	}
	if err := w.refresh(ctx, records, have); err != nil {
		return err
	}
	changes := w.changesFor(records, have)
	w.releaseShared(ctx, changes, have)
	var retry error
	for i, err := range w.write(ctx, changes) {
		if fault.Is(err, fault.ClonedKey, fault.KeyRevoked) {
			w.logf("%s: left as it is: %v", changes[i].ID, err)
		} else if err != nil {
			retry = fmt.Errorf("%s: %w", changes[i].ID, err)
		}
	}
	if retry != nil {
		return retry
	}
	return w.remember(ctx, records, have)
}

// refresh reads again each record that would remove a key. It may have come late, after a failed
// rekey went back to that key, and the master would remember the removal for good.
func (w *Watcher) refresh(ctx context.Context, records []model.KeyRecord, have map[string]pki.Entry) error {
	var ids []string
	for _, record := range records {
		entry := have[record.ID]
		if to, _ := wantedEntry(record, w.Address, entry); entry.Accepted != "" && to.Accepted != entry.Accepted {
			ids = append(ids, record.ID)
		}
	}
	current, err := w.records(ctx, ids)
	for i, record := range records {
		if newer := current[record.ID]; newer.Revision != "" {
			records[i] = newer
		}
	}
	return err
}

func (w *Watcher) changesFor(records []model.KeyRecord, have map[string]pki.Entry) []master.Change {
	// Removals go first, so that a key can pass from one id to another.
	var removals, others []master.Change
	for _, record := range records {
		from := have[record.ID]
		to, heldBack := wantedEntry(record, w.Address, from)
		if heldBack != nil {
			w.logf("%s: left as it is: %s; %s", record.ID, heldBack.Cause, heldBack.Hint)
		}
		change := master.Change{ID: record.ID, From: from, To: to, Cause: causeOfRemoval(record, from.Accepted), Made: record.Since}
		switch {
		case to == from:
		case to.Accepted == "":
			removals = append(removals, change)
		default:
			others = append(others, change)
		}
	}
	return slices.Concat(removals, others)
}

// releaseShared spares the key of a clone, while another id that is not changing goes on with it.
func (w *Watcher) releaseShared(ctx context.Context, changes []master.Change, have map[string]pki.Entry) {
	changing, holders := map[string]bool{}, pki.Holders(have)
	for _, change := range changes {
		changing[change.ID] = true
	}
	for i, change := range changes {
		key := change.From.Accepted
		if key != "" && len(have) <= fewIDs { // Then have may lack the other ids.
			holders[key], _ = w.local.Holders(ctx, key) // Without an answer, the key is revoked.
		}
		if slices.ContainsFunc(holders[key], func(id string) bool { return !changing[id] }) {
			changes[i].Cause = model.Released
		}
	}
}

// remember adds to the history what the records say and no change has logged: their bans,
// and the keys that the master accepted before it was fed.
func (w *Watcher) remember(ctx context.Context, records []model.KeyRecord, had map[string]pki.Entry) error {
	var fingerprints []string
	for _, record := range records {
		if record.Ban != nil || had[record.ID].Accepted == record.PublicKey {
			fingerprints = append(fingerprints, record.PublicKey.Fingerprint())
		}
	}
	memories, err := w.local.Recall(ctx, fingerprints...)
	if err != nil {
		return err
	}
	var lines []master.HistoryLine
	for _, record := range records {
		key, memory := record.KeyFor(w.Address), memories[record.PublicKey.Fingerprint()]
		switch {
		case record.Ban != nil && !memory.Banned():
			lines = append(lines, master.RevokeLine(*record.Ban, model.TheRegistry))
		case key != "" && had[record.ID].Accepted == key && memory.AcceptedAs == "":
			lines = append(lines, master.AdoptLine(w.By, record.ID, key))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return w.local.Append(ctx, lines...)
}
