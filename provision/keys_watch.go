package provision

import (
	"context"

	"saltstrap/internal/master"
	"saltstrap/internal/master/follower"
	"saltstrap/mapfile"
)

// WatchKeys keeps the master on this machine, which records know by the given address,
// in step with the registry until ctx ends. It calls log from several goroutines.
func (r *Run) WatchKeys(ctx context.Context, address string, log func(line string)) error {
	store, err := r.registry(ctx)
	if err != nil {
		return err
	}
	if store == nil {
		return errNoRegistry
	}
	watcher := follower.Watcher{Store: store, Address: address, Log: log, Open: func(ctx context.Context) (master.Master, error) {
		return r.world.openMaster(ctx, mapfile.Login{Host: "127.0.0.1"})
	}}
	return watcher.Run(ctx)
}
