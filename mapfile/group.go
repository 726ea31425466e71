package mapfile

import (
	"maps"
	"slices"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/inventory"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// group is what the hosts of one profile and provider inherit.
type group struct {
	profile, provider string
	// base is the provider and profile, which a host's entry merges with at every level.
	base *saltyaml.Node
	// byName indexes base. The result merges with global by one level, and inherited is that, for a host with no entry.
	byName, global, inherited map[string]*saltyaml.Node
}

type groupKey struct {
	listing  *inventory.Listing
	group    *saltyaml.Node
	provider string
}

// group gives nil for a host that is not ours, or whose profile cannot be used.
func (r *resolver) group(entry inventory.Entry) *group {
	key, switched := groupKey{listing: entry.Listing, group: entry.Group}, r.read.In(entry.Settings)
	key.provider = switched.Word("provider")
	g, ok := r.groups[key]
	if !ok {
		g = r.newGroup(entry.Listing, entry.Group, switched.Node("provider"))
		r.groups[key] = g
	}
	return g
}

func (r *resolver) newGroup(listing *inventory.Listing, name, switched *saltyaml.Node) *group {
	g := &group{profile: listing.Profile, provider: cloud.Saltify + ":" + cloud.Saltify}
	var profile, provider *cloud.Definition
	ok, fromFlag := true, name != nil && name.Place == flagPlace("-p")
	if name != nil {
		g.profile = name.Text
	}
	global := r.global
	if name != nil && r.isStandalone(name, listing.Block) {
		global = standaloneSettings(global)
	} else if name != nil && (listing.NamesProfiles || len(r.config.Profiles) > 0) {
		if profile, ok = r.usable(r.config.FindProfile(name)); !ok {
			return nil
		}
		provider = profile.Provider
	}
	if switched != nil {
		provider, ok = r.usable(r.config.FindProvider(switched))
	} else if provider != nil {
		provider, ok = r.usable(provider, nil)
	}
	if !ok {
		return nil
	}
	if provider != nil && provider.Driver != cloud.Saltify {
		at := name
		if switched != nil {
			at = switched
		}
		r.report.Warn(at.Place, "hosts of "+report.Quote(g.profile)+" are skipped: their driver is "+report.Quote(provider.Driver), "")
		return nil
	}
	if fromFlag {
		g.base = layer.Without(layer.Filter(r.config.Cloud, option.Known), "saltstrap")
	}
	r.inherit(g, global, provider, profile, listing.Block)
	return g
}

func (r *resolver) usable(d *cloud.Definition, mistake *report.Note) (*cloud.Definition, bool) {
	if mistake == nil {
		mistake = d.Broken
	}
	if mistake != nil && !r.config.Incomplete {
		r.report.Error(mistake.Place, mistake.Message, mistake.Hint)
	}
	return d, mistake == nil
}

// isStandalone reports whether the file that lists a group says that it is no profile.
func (r *resolver) isStandalone(name, block *saltyaml.Node) bool {
	return slices.Contains(r.read.In(block).Texts("standalone_groups"), name.Text)
}

// standaloneSettings keeps of the global settings those that say how a host is reached, and none that would change it.
func standaloneSettings(global *saltyaml.Node) *saltyaml.Node {
	kept := layer.Filter(global, func(name string) bool {
		return slices.Contains(option.Login, name) || slices.Contains(option.Gateway, name) || name == "tmp_dir"
	})
	if own := global.Get("saltstrap"); own != nil {
		kept = layer.With(kept, "saltstrap", layer.Without(own, "version"))
	}
	return layer.With(kept, "enable_cloud_grains", &saltyaml.Node{Kind: saltyaml.Bool, Text: "false"})
}

func (r *resolver) inherit(g *group, global *saltyaml.Node, provider, profile *cloud.Definition, block *saltyaml.Node) {
	if provider != nil {
		g.provider = provider.Name + ":" + provider.Driver
		// In salt-cloud, a provider whose alias is the driver's name fills in for all the others.
		if others := r.config.Providers[cloud.Saltify]; len(others) > 0 && others[0] != provider && others[0].Driver == cloud.Saltify {
			global = layer.Merge(global, r.use(others[0]), layer.Shallow)
		}
		g.base = layer.Deep(g.base, r.use(provider))
	}
	if profile != nil {
		g.base = layer.Deep(g.base, r.use(profile))
	}
	g.base = layer.Without(g.base, "name")
	g.byName, g.global = layer.Index(g.base), layer.Index(layer.Without(global, "name"))
	if block != nil {
		g.global["saltstrap"] = layer.Shallow(g.global["saltstrap"], block)
	}
	g.inherited = maps.Clone(g.global)
	for name, n := range g.byName {
		g.inherited[name] = layer.Shallow(g.global[name], n)
	}
}

// use checks a definition and those that it extends, and gives its settings.
func (r *resolver) use(d *cloud.Definition) *saltyaml.Node {
	for parent := d; parent != nil; parent = parent.Parent {
		r.checkLayer(parent.Own, option.Definition)
	}
	return d.Settings
}

// settings reads a host's entry over all that it inherits. Only a setting that the entry overrides is merged anew.
func (r *resolver) settings(g *group, entry *saltyaml.Node) option.Reader {
	var own map[string]*saltyaml.Node
	if entry != nil {
		own = make(map[string]*saltyaml.Node, len(entry.Pairs))
		for _, pair := range entry.Pairs {
			name := pair.Key.Text
			own[name] = layer.Shallow(g.global[name], mergeEntry(name, g.byName[name], pair.Value))
		}
	}
	s := r.read
	s.Lookup = func(name string) *saltyaml.Node {
		if n := own[name]; n != nil {
			return n
		}
		return g.inherited[name]
	}
	return s
}

// mergeEntry is a deep merge, but for minion.grains, which salt-cloud merges by one level.
func mergeEntry(name string, under, over *saltyaml.Node) *saltyaml.Node {
	merged := layer.Deep(under, over)
	if name == "minion" && under.Get("grains").IsMap() && over.Get("grains").IsMap() {
		return layer.With(merged, "grains", layer.Shallow(under.Get("grains"), over.Get("grains")))
	}
	return merged
}
