package provision

import (
	"context"
	"slices"
	"time"

	"saltstrap/internal/actor"
	"saltstrap/internal/master"
	"saltstrap/internal/master/fed"
	"saltstrap/internal/model"
	"saltstrap/provision/internal/keys"
)

type (
	// KeyTable is what ListKeys returns.
	KeyTable = keys.Table
	// KeyRow is one id in a KeyTable.
	KeyRow = keys.Row
	// RevokedKey is a revoked key that masters accept, or hold as pending.
	RevokedKey = keys.RevokedKey
	// KeyHistory is the masters' logs, merged.
	KeyHistory = keys.History
	// HistoryChange is a logged change in a KeyHistory.
	HistoryChange = keys.Change
	// HistoryGap is one that was made by other means.
	HistoryGap = keys.Gap
	// KeySync says what to sync from where.
	KeySync = keys.Sync
	// KeySyncReport is the plan or the outcome of a KeySync.
	KeySyncReport = keys.SyncReport
	// MasterSync is one master's part of a KeySyncReport.
	MasterSync = keys.MasterSync
	// KeyStep is what a sync does about one id.
	KeyStep = keys.Step
)

// FromRegistry is the KeySync.From that names the registry.
const FromRegistry = keys.FromRegistry

func (r *Run) keys() keys.Fleet {
	return keys.Fleet{Map: r.fleet, Masters: r.shared.Masters, Registry: r.registry}
}

// ListKeys compares the masters at the given addresses or, given none, those of the
// fleet. names are as for mapfile.Fleet.Matcher. It pings nothing. A master that cannot be read has an Error in the table.
func (r *Run) ListKeys(ctx context.Context, addresses, names []string) (KeyTable, error) {
	wanted, err := r.fleet.Matcher(names)
	if err != nil {
		return KeyTable{}, err
	}
	table, err := r.keys().List(ctx, addresses)
	table.Keys = slices.DeleteFunc(table.Keys, func(row KeyRow) bool { return !wanted(row.ID) })
	return table, err
}

// KeyHistory merges the logs of the same masters as ListKeys. names are as for
// mapfile.Fleet.Matcher. A master that cannot be read has an Error in the result.
func (r *Run) KeyHistory(ctx context.Context, addresses, names []string, since time.Time) (KeyHistory, error) {
	wanted, err := r.fleet.Matcher(names)
	if err != nil {
		return KeyHistory{}, err
	}
	return r.keys().History(ctx, addresses, wanted, since), nil
}

// PlanKeySync changes nothing. It pings the minions whose keys would be removed, where that is safe.
func (r *Run) PlanKeySync(ctx context.Context, job KeySync) (KeySyncReport, error) {
	return r.keys().PlanSync(ctx, job)
}

// SyncKeys looks at everything again, since the plan may have waited long for its
// confirmation, and carries out those of the plan's steps that are still right.
func (r *Run) SyncKeys(ctx context.Context, job KeySync, plan KeySyncReport) (KeySyncReport, error) {
	return r.keys().Sync(ctx, job, plan)
}

// WatchKeys keeps the master on this machine, which records know by the given address,
// in step with the registry until ctx ends. It calls log from several goroutines.
func (r *Run) WatchKeys(ctx context.Context, address string, log func(line string)) error {
	store, err := r.registry(ctx)
	if err != nil {
		return err
	}
	if store == nil {
		return keys.ErrNoRegistry
	}
	here := model.Login{Host: "127.0.0.1"}
	if machines := r.fleet.Masters[address].Machines; len(machines) > 0 {
		here.Exec, here.ConfigDir, here.NoSudo = machines[0].Exec, machines[0].ConfigDir, machines[0].NoSudo
	}
	watcher := fed.Watcher{
		Store:   store,
		Address: address,
		By:      actor.For(master.VerbWatch),
		Log:     log,
		Open: func(ctx context.Context) (master.Master, error) {
			return r.world.openMaster(ctx, here)
		},
	}
	return watcher.Run(ctx)
}
