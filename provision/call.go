package provision

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"saltstrap/internal/pki"
	"saltstrap/mapfile"
)

// Call runs a Salt function once on each host, through a master that it answers, and
// returns the answers by id. With no hosts it calls every minion of Options.Masters.
//
// A job from a master that holds the wrong key would get a minion denied. So a host
// with a login is inspected first, and one without is left out if its masters
// show any sign of a second key.
func (r *Run) Call(ctx context.Context, hosts []mapfile.Host, function ...string) (map[string]json.RawMessage, error) {
	routes, err := r.routes(ctx, hosts)
	if err != nil {
		return nil, err
	}
	return r.callAlong(ctx, routes, function)
}

// routes maps each id to the machines that may send it a job.
func (r *Run) routes(ctx context.Context, hosts []mapfile.Host) (map[string][]string, error) {
	addresses := r.opts.Masters
	if len(addresses) == 0 {
		addresses = []string{"localhost"}
	}
	if hosts == nil {
		var err error
		if hosts, err = r.acceptedMinions(ctx, addresses); err != nil {
			return nil, err
		}
	}
	routes := map[string][]string{}
	var inspected []*task
	for _, want := range hosts {
		if want.Login.Host != "" {
			inspected = append(inspected, r.newTask(want, Status))
		} else {
			routes[want.ID] = r.undisputed(ctx, addresses, want.ID)
		}
	}
	r.survey(ctx, Status, inspected)
	for _, t := range inspected {
		if status := t.report.Status; status != nil {
			for _, m := range status.Masters {
				// One route only, or a reboot that cuts its own answer off would be sent twice.
				if m.Ping == "answered" {
					routes[t.id()] = []string{m.Master}
				}
			}
		}
	}
	return routes, ctx.Err()
}

func (r *Run) acceptedMinions(ctx context.Context, addresses []string) ([]mapfile.Host, error) {
	var hosts []mapfile.Host
	for _, address := range addresses {
		for _, m := range r.machines(ctx, address) {
			if err := m.snapshot(ctx); err != nil {
				return nil, err
			}
			for id, entry := range m.keys {
				if entry.Accepted != "" && pki.SafeID(id) {
					hosts = append(hosts, mapfile.Host{ID: id})
				}
			}
		}
	}
	return hosts, nil
}

// undisputed returns the running machines that accept the id, if all show one key for it.
func (r *Run) undisputed(ctx context.Context, addresses []string, id string) []string {
	var names []string
	keys := map[pki.PublicKey]bool{}
	for _, m := range r.view(ctx, addresses, id, "", false) {
		for _, file := range m.Entry.Files() {
			keys[file.Key] = true
		}
		if m.Entry.Accepted != "" && m.Entry.Rejected == "" && !m.Info.Stopped {
			names = append(names, m.Name)
		}
	}
	if len(keys) != 1 {
		return nil
	}
	return names
}

// callAlong tries each id's next machine for as long as it has not answered.
func (r *Run) callAlong(ctx context.Context, routes map[string][]string, function []string) (map[string]json.RawMessage, error) {
	answers := map[string]json.RawMessage{}
	for hop := 0; ; hop++ {
		targets := map[string][]string{}
		for id, route := range routes {
			if hop < len(route) && answers[id] == nil {
				targets[route[hop]] = append(targets[route[hop]], id)
			}
		}
		if len(targets) == 0 {
			return answers, nil
		}
		for _, name := range slices.Sorted(maps.Keys(targets)) {
			got, err := r.masters.get(name).Call(ctx, targets[name], function...)
			if err != nil {
				return answers, masterError(name, err)
			}
			maps.Copy(answers, got)
		}
	}
}
