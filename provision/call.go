package provision

import (
	"context"
	"encoding/json"

	"saltstrap/mapfile"
)

// Call runs a Salt function once on each host, through a master that it answers, and
// returns the answers by id. With no hosts it calls every minion of Options.Masters.
//
// A job from a master that holds the wrong key would get a minion denied. So a host
// with a login is inspected first, and one without is left out if its masters
// show any sign of a second key.
func (r *Run) Call(ctx context.Context, hosts []mapfile.Host, function ...string) (map[string]json.RawMessage, error) {
	masters, addresses := r.shared.Masters, r.opts.Masters
	if len(addresses) == 0 {
		addresses = []string{"localhost"}
	}
	if hosts == nil {
		ids, err := masters.Accepted(ctx, addresses)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			hosts = append(hosts, mapfile.Host{ID: id})
		}
	}
	routes := map[string][]string{}
	var withLogin []mapfile.Host
	for _, host := range hosts {
		if host.Login.Host != "" {
			withLogin = append(withLogin, host)
		} else {
			routes[host.ID] = masters.Undisputed(ctx, addresses, host.ID)
		}
	}
	inspected := r.begin(Status, withLogin)
	if r.shared.Survey(ctx, inspected); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, h := range inspected {
		if h.Status == nil {
			continue
		}
		for _, m := range h.Status.Masters {
			// One route only, or a reboot that cuts its own answer off would be sent twice.
			if m.Ping == "answered" {
				routes[h.ID()] = []string{m.Master}
			}
		}
	}
	return masters.Call(ctx, routes, function...)
}
