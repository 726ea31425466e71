package provision

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"saltstrap/internal/master"
	"saltstrap/internal/master/fed"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/mapfile"
)

// machinesBehind says how to reach each machine behind a minion.master entry.
func (r *Run) machinesBehind(address string) []pool.Target {
	entry := r.fleet.Masters[address]
	if entry.FedByRegistry {
		return []pool.Target{{Name: address, Open: func(ctx context.Context) (master.Master, error) {
			store, err := r.registry(ctx)
			if err != nil {
				return nil, err
			}
			return fed.Open(ctx, store, address)
		}}}
	}
	logins := entry.Machines
	if len(logins) == 0 {
		name, _ := model.SplitMaster(address)
		logins = []model.Login{{Host: name}}
	}
	targets := make([]pool.Target, len(logins))
	for i, login := range logins {
		targets[i] = pool.Target{Name: address, Open: func(ctx context.Context) (master.Master, error) { return r.world.openMaster(ctx, login) }}
		if len(logins) > 1 {
			targets[i].Name = machineName(login)
		}
	}
	return targets
}

func machineName(login model.Login) string {
	if login.API != nil {
		return cmp.Or(login.API.URL, login.Host)
	}
	name := login.Host
	if login.Port != 0 && login.Port != 22 {
		name += fmt.Sprintf(" (port %d)", login.Port)
	}
	// One machine may run several masters.
	if where := strings.TrimSpace(login.Exec + " " + login.ConfigDir); where != "" {
		name += " (" + where + ")"
	}
	// Two datacenters may use one private address.
	if login.Gateway != nil {
		name += " via " + machineName(*login.Gateway)
	}
	return name
}

// namedMasters returns the addresses that the operator's files or flags mention.
func namedMasters(fleet *mapfile.Fleet) map[string]bool {
	named := map[string]bool{}
	for address := range fleet.Masters {
		named[address] = true
	}
	for _, host := range fleet.Hosts {
		for _, address := range host.Masters {
			named[address] = true
		}
	}
	return named
}
