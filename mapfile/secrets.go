package mapfile

import (
	"context"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// shortestMasked keeps a fetched "22" or "root" from garbling every message.
const shortestMasked = 6

// withSecrets fetches what the wanted hosts, the masters and the registry need, and resolves the fleet again.
func (r *resolver) withSecrets(ctx context.Context, fleet *Fleet) (*Fleet, []string) {
	wanted := fleet.Hosts
	if r.options.SecretsFor != nil {
		wanted = r.options.SecretsFor(fleet)
	}
	// Resolving those hosts alone shows which values they use.
	part, listed := *r.sources, *r.inventory
	part.inventory, listed.Entries, listed.Blocks = &listed, nil, r.ownBlocks
	ids := make(map[string]bool, len(wanted))
	for i := range wanted {
		ids[wanted[i].ID] = true
		for _, id := range wanted[i].Requires { // A run logs in to these too, to see that they answer.
			ids[id] = true
		}
	}
	for _, entry := range r.entries {
		if ids[entry.id] {
			listed.Entries = append(listed.Entries, entry.Entry)
		}
	}
	texts := r.config.SDB.Fetch(ctx, r.report, func() { newResolver(&part, &report.Report{Lenient: true}).resolveListed() })
	if len(texts) > 0 && !r.report.Failed() {
		fleet = newResolver(r.sources, r.report).fleet()
	}
	return fleet, slices.DeleteFunc(texts, func(text string) bool { return len(text) < shortestMasked })
}

// refusePending keeps the ids, masters and order of all hosts the same, whichever of them are selected.
func (r *resolver) refusePending(s option.Reader, minion *saltyaml.Node) {
	if !r.config.SDB.AnyPending() {
		return
	}
	for _, name := range []string{"name", "provider", "use_fqdn", "domain", "script", "requires", "minion"} {
		r.refusePendingItems(s.Lookup(name), name)
	}
	for _, name := range []string{"id", "append_domain", "master", "master_type", "grains"} {
		r.refusePendingItems(minion.Get(name), "minion."+name)
	}
	if r.findScript(s).path == "" {
		r.refusePendingItems(s.Lookup("script_args"), "script_args")
		r.refusePendingItems(s.Lookup("script_env").Get("BS_SALT_MASTER_ADDRESS"), "BS_SALT_MASTER_ADDRESS")
	}
}

func (r *resolver) refusePendingItems(n *saltyaml.Node, name string) {
	r.config.SDB.RefusePending(n, name, r.report)
	for _, item := range layer.Items(n) {
		if item != n {
			r.config.SDB.RefusePending(item, name, r.report)
		}
	}
}

// leftToMinion puts back the sdb:// addresses whose profile is among the minion's own settings.
func (r *resolver) leftToMinion(minion *saltyaml.Node) *saltyaml.Node {
	if minion == nil || !slices.ContainsFunc(minion.Pairs, func(pair saltyaml.Pair) bool { return pair.Value.Get("driver") != nil }) {
		return minion
	}
	return once(r, "left to the minion", minion, func() *saltyaml.Node {
		if r.config.SDB.Address(minion) != "" {
			return minion
		}
		return r.withAddresses(minion, layer.Index(minion))
	})
}

// withAddresses copies only what it changes, since hosts with other minion settings may share n.
func (r *resolver) withAddresses(n *saltyaml.Node, profiles map[string]*saltyaml.Node) *saltyaml.Node {
	if address := r.config.SDB.Address(n); address != "" {
		if name, _, _ := strings.Cut(strings.TrimPrefix(address, "sdb://"), "/"); profiles[name].Get("driver") != nil {
			return layer.Text(address, n.Place)
		}
		return n
	}
	if !r.fromSDB(n) {
		return n
	}
	changed := *n
	changed.Items, changed.Pairs = slices.Clone(n.Items), slices.Clone(n.Pairs)
	for i, item := range n.Items {
		changed.Items[i] = r.withAddresses(item, profiles)
	}
	for i, pair := range n.Pairs {
		changed.Pairs[i].Value = r.withAddresses(pair.Value, profiles)
	}
	return &changed
}
