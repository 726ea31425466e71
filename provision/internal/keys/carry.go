package keys

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/keysync"
)

// CarryBans tells the masters behind the addresses, and the registry, of the bans that they missed.
// Former masters pass on and learn only the bans of keys: the id may be another machine's by now.
// The registry is asked only about the suspects. With dryRun it only says what it would do. It reports on the masters that have any news.
func (f Fleet) CarryBans(ctx context.Context, addresses, former, suspects []string, by model.Actor, dryRun bool) []model.MasterReport {
	stores := slices.DeleteFunc(f.keyStores(ctx, slices.Concat(addresses, former)), func(s *keyStore) bool { return s.err != nil })
	records, registryErr := f.recordsOf(ctx, suspects)
	if len(bansOf(stores, records)) == 0 && registryErr == nil {
		return nil
	}
	for _, store := range stores {
		store.former = !slices.Contains(addresses, store.Addresses[0])
	}
	layout := f.layout()
	reports := parallel.Map(stores, func(store *keyStore) model.MasterReport {
		target := planCarry(ctx, store, bansOf(stores, records), layout, by)
		if target.Err == nil && !dryRun && (len(target.Items) > 0 || len(target.Lines) > 0) {
			target.Write(ctx, func(keysync.Item) bool { return true })
		}
		return carryReport(target, dryRun)
	})
	if !dryRun && registryErr == nil {
		registryErr = f.carryToRegistry(ctx, stores)
	}
	reports = append(reports, model.MasterReport{Master: model.TheRegistry, Error: fault.Report(registryErr)})
	return slices.DeleteFunc(reports, func(m model.MasterReport) bool { return m.Error == nil && len(m.Notes) == 0 })
}

// knownBan is a ban, and a master that remembers it. The registry stands as a master with the addresses of its record.
type knownBan struct {
	model.Revocation
	on *keyStore
	// entry reads what that one holds for the id.
	entry func(context.Context) (pki.Entry, error)
}

// bansOf returns the bans of the masters and the records, by id.
func bansOf(stores []*keyStore, records map[string]model.KeyRecord) map[string][]knownBan {
	bans := map[string][]knownBan{}
	for _, store := range stores {
		for _, ban := range store.Info.Bans {
			entry := func(ctx context.Context) (pki.Entry, error) { return store.master.Read(ctx, ban.ID) }
			bans[ban.ID] = append(bans[ban.ID], knownBan{ban, store, entry})
		}
	}
	for id, record := range records {
		if record.Ban != nil && record.PublicKey != "" {
			registry := &keyStore{Holding: keysync.Holding{Name: model.TheRegistry, Addresses: record.Masters}}
			entry := func(context.Context) (pki.Entry, error) { return pki.Entry{Rejected: record.PublicKey}, nil }
			bans[id] = append(bans[id], knownBan{*record.Ban, registry, entry})
		}
	}
	return bans
}

// recordsOf reads some ids' records. It is empty without a registry.
func (f Fleet) recordsOf(ctx context.Context, ids []string) (map[string]model.KeyRecord, error) {
	store, err := f.Registry(ctx)
	if store == nil || err != nil {
		return nil, err
	}
	var mu sync.Mutex
	records := map[string]model.KeyRecord{}
	return records, parallel.FirstError(parallel.Map(ids, func(id string) error {
		record, err := store.Get(ctx, id)
		mu.Lock()
		defer mu.Unlock()
		if records[id] = record; fault.Is(err, fault.RegistryFormat) {
			return nil // That fails its own host, unless it is on hold.
		}
		return err
	}))
}

// planCarry reads only the ids whose bans the master has not heard of, so it costs nothing once all have.
// It uses missed up.
func planCarry(ctx context.Context, store *keyStore, missed map[string][]knownBan, layout keysync.Layout, by model.Actor) *keysync.Target {
	target := &keysync.Target{Name: store.Name, Master: store.master, By: by}
	for _, own := range store.Info.Bans {
		missed[own.ID] = slices.DeleteFunc(missed[own.ID], func(ban knownBan) bool { return ban.Fingerprint == own.Fingerprint })
	}
	maps.DeleteFunc(missed, func(_ string, bans []knownBan) bool { return len(bans) == 0 })
	ids := slices.Sorted(maps.Keys(missed))
	type outcome struct {
		item keysync.Item
		err  error
	}
	outcomes := parallel.Map(ids, func(id string) (o outcome) {
		o.item, o.err = carryTo(ctx, store, missed[id], layout)
		return o
	})
	for i, o := range outcomes {
		if o.err != nil {
			target.Err = o.err
			return target
		}
		if o.item.Action != "" {
			target.Items = append(target.Items, o.item)
		}
		// While the id is left as it is, the ban stays missed, and each run says so.
		if o.item.Action == keysync.Keep || !store.Info.KeepsHistory {
			continue
		}
		var told []string
		for _, ban := range missed[ids[i]] {
			if !slices.Contains(told, ban.Fingerprint) {
				told, target.Lines = append(told, ban.Fingerprint), append(target.Lines, master.RevokeLine(ban.Revocation, ban.on.Name))
			}
		}
	}
	return target
}

// carryTo decides what one id's bans do to its files on a master that missed them.
func carryTo(ctx context.Context, store *keyStore, bans []knownBan, layout keysync.Layout) (keysync.Item, error) {
	id := bans[0].ID
	banned := func(key pki.PublicKey) bool {
		return slices.ContainsFunc(bans, func(ban knownBan) bool { return ban.Fingerprint == key.Fingerprint() })
	}
	have, err := store.master.Read(ctx, id)
	if err != nil || have.Rejected != "" {
		return keysync.Item{}, err
	}
	if banned(have.Accepted) {
		return keysync.Rejection(id, have, "", store.Info), nil
	}
	// The id is shut out only until rekey --force, which takes its rejected files away before it registers a key.
	for _, ban := range bans {
		if store.former || ban.on.former || !layout.Shared(id, ban.on.Addresses, store.Addresses) {
			continue
		}
		theirs, err := ban.entry(ctx)
		switch item := keysync.Rejection(id, have, theirs.Rejected, store.Info); {
		case err != nil:
			return keysync.Item{}, fmt.Errorf("asking master %s: %w", ban.on.Name, err)
		case !banned(theirs.Rejected) || item.Action == keysync.Keep:
		case have.Accepted != "":
			return keysync.Item{ID: id, Action: keysync.Keep, From: have, To: have,
				Why: fault.New(fault.KeyContested, "master %s has revoked the id, but not the key that is accepted here", ban.on.Name).
					WithHint("to revoke that too: saltstrap revoke --id %s", id)}, nil
		default:
			return item, nil
		}
	}
	return keysync.Item{}, nil
}

func carryReport(target *keysync.Target, dryRun bool) model.MasterReport {
	report := model.MasterReport{Master: target.Name, Error: fault.Report(pool.Blame(target.Name, target.Err))}
	var rejected []string
	for _, item := range target.Items {
		switch item.Action {
		case keysync.Reject:
			rejected = append(rejected, item.ID)
		case keysync.Refuse:
			report.Error = fault.Report(pool.Blame(target.Name, fmt.Errorf("rejecting the revoked id %s: %w", item.ID, item.Why)))
		default:
			report.Notes = append(report.Notes, fmt.Sprintf("%s: %s; %s", item.ID, item.Why.Cause, item.Why.Hint))
		}
	}
	if names := strings.Join(rejected, ", "); names != "" && dryRun {
		report.Notes = append(report.Notes, "it missed a revocation, so apply rejects there: "+names)
	} else if names != "" {
		report.Notes = append(report.Notes, "it had missed a revocation, and has now rejected: "+names)
	}
	report.Notes = append(report.Notes, target.Notes...)
	return report
}

// carryToRegistry revokes each record that still gives a banned key to the masters.
func (f Fleet) carryToRegistry(ctx context.Context, stores []*keyStore) error {
	store, err := f.Registry(ctx)
	if store == nil || err != nil {
		return err
	}
	bans := bansOf(stores, nil)
	for _, id := range slices.Sorted(maps.Keys(bans)) {
		record, err := store.Get(ctx, id)
		at := slices.IndexFunc(bans[id], func(ban knownBan) bool { return ban.Fingerprint == record.PublicKey.Fingerprint() })
		if err == nil && at >= 0 && record.State == model.RecordAccepted {
			record.State, record.Ban = model.RecordRevoked, &bans[id][at].Revocation
			err = store.Put(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
