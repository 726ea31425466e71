// Package discover asks masters and their minions for what a map needs: each minion's
// address and masters. What a minion says is taken only if it has the form of an address.
package discover

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/pki"
)

// Fleet is what was found.
type Fleet struct {
	Minions []Minion `json:"hosts"`
	// Aliases maps the minions' own names for a master to the given addresses that they lead to.
	Aliases map[string][]string `json:"aliases"`
	Notes   []string            `json:"notes"`
}

// Minion is one accepted id.
type Minion struct {
	ID string `json:"id"`
	// Address is empty when none was found.
	Address string   `json:"ssh_host,omitempty"`
	Masters []string `json:"masters"`
	// MasterType is "failover" or "distributed" for a minion that uses one of its masters at a time.
	MasterType string `json:"master_type,omitempty"`
	// Additive is set if saltstrap may have written settings or grains to the host, which the map must not take away.
	Additive bool `json:"additive,omitempty"`
	// Hold says why the entry is not fit to apply as it stands, or is empty.
	Hold string `json:"hold,omitempty"`
	// Notes say what could not be found out, and what the entry leaves to the host.
	Notes []string `json:"notes,omitempty"`
}

// readConfig has the minion's Python load its configuration, and print its masters and the names in saltstrap's drop-in.
// No other value is printed, since a master keeps what a job returns. The running minion cannot be asked, as each
// of its connections knows only its own master, and salt-call would change the owner of the key directory.
const readConfig = `env {{ grains.pythonexecutable }} -c "import json, os, sys, salt.config, salt.utils.yaml; ` +
	`c = salt.config.minion_config(sys.argv[1]); p = sys.argv[1] + '.d/saltstrap.conf'; ` +
	`d = os.path.exists(p) and salt.utils.yaml.safe_load(open(p, 'rb')) or dict(); ` +
	`names = ['grains.' + str(k) for k in d.pop('grains', None) or []] + [str(k) for k in d]; ` +
	`print(json.dumps([c['master_type'], c['master'], names]))" "{{ opts.conf_file }}"`

// Minions looks into ids that the masters at these addresses accept.
func Minions(ctx context.Context, masters *pool.Pool, addresses, ids []string) (Fleet, error) {
	var fleet Fleet
	all, routes := map[string]*findings{}, map[string][]string{}
	for _, id := range ids {
		if !pki.SafeID(id) {
			fleet.Notes = append(fleet.Notes, fmt.Sprintf("the id %q is left out, as it is not safe to use as a file name", id))
			continue
		}
		found := &findings{id: id}
		keys := map[pki.PublicKey]bool{}
		for _, m := range masters.View(ctx, addresses, id, "", false) {
			if m.Entry.Accepted != "" && !slices.Contains(found.acceptedBy, m.Address) {
				found.acceptedBy = append(found.acceptedBy, m.Address)
			}
			for _, file := range m.Entry.Files() {
				keys[file.Key] = true
			}
		}
		all[id], found.disputed, routes[id] = found, len(keys) > 1, masters.Undisputed(ctx, addresses, id)
	}

	answers, err := masters.Call(ctx, routes, "grains.item", "ipv4", "ipv6", "kernel")
	if err != nil {
		return fleet, err
	}
	maps.DeleteFunc(routes, func(id string, _ []string) bool {
		all[id].answered = json.Unmarshal(answers[id], &all[id].grains) == nil
		return !all[id].answered || all[id].grains.Kernel != "Linux"
	})
	if answers, err = masters.Call(ctx, routes, "cmd.run_stdout", readConfig, "template=jinja"); err != nil {
		return fleet, err
	}
	for id := range routes {
		all[id].masters, all[id].masterType, all[id].dropIn = parseConfig(answers[id])
	}
	for _, address := range addresses {
		for _, m := range masters.Behind(ctx, address) {
			if err := readCache(ctx, m, address, all); err != nil {
				fleet.Notes = append(fleet.Notes, pool.Blame(m.Name, err).Error())
			}
		}
	}
	fleet.describe(all, addresses)
	return fleet, ctx.Err()
}

// readCache fills in the grains that the machine remembers of minions that gave none.
func readCache(ctx context.Context, m *pool.Machine, address string, all map[string]*findings) error {
	cache, readable := m.Master.(master.GrainsCache)
	if !readable {
		return nil
	}
	var ids []string
	for id, found := range all {
		if !found.answered && found.grains.Kernel == "" && slices.Contains(found.acceptedBy, address) {
			ids = append(ids, id)
		}
	}
	cached, err := cache.CachedGrains(ctx, ids)
	for _, id := range ids {
		_ = json.Unmarshal(cached[id], &all[id].grains) // What is missing is reported as unknown.
	}
	return err
}
