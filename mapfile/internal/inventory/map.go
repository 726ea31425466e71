package inventory

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

// Map is the path of a salt-cloud map.
type Map string

func (m Map) addTo(_ context.Context, v *Inventory) { v.readMap(string(m), Listing{}) }

// mapFile is one map that is being read.
type mapFile struct {
	*Inventory
	*Listing
}

// readMap adds the hosts of a map and of the maps that it includes.
func (v *Inventory) readMap(path string, outer Listing) {
	root := v.read(path)
	if root == nil {
		return
	}
	var block *saltyaml.Node
	if v.config.Profiles["saltstrap"] == nil {
		block = root.Get("saltstrap")
	}
	m, before := mapFile{v, v.listing(outer, block)}, v.count
	for _, pair := range root.Pairs {
		switch {
		case v.config.Profiles[pair.Key.Text] != nil:
			m.group(pair.Key, pair.Value)
		case pair.Key.Text == "include":
			m.include(pair.Value)
		case pair.Key.Text != "saltstrap" && !v.holdsAnchors(pair):
			m.group(pair.Key, pair.Value)
		}
	}
	if perHost := layer.Without(block, "masters", "registry"); v.count == before && perHost.IsMap() && len(perHost.Pairs) > 0 {
		key := perHost.Pairs[0].Key
		v.report.Warn(key.Place, report.Quote(key.Text)+" covers the hosts of this map alone, and it has none",
			"move it to the map that includes this one, or to the cloud file")
	}
}

func (m mapFile) include(patterns *saltyaml.Node) {
	for _, pattern := range layer.Items(patterns) {
		paths := source.Glob(filepath.Dir(pattern.File), pattern.Text)
		switch {
		case pattern.Text == "":
			m.report.Error(pattern.Place, "include must be a path or a list of paths", "")
			continue
		case len(paths) > 0:
		case strings.ContainsAny(pattern.Text, "*?["):
			m.report.Warn(pattern.Place, "include matches no file", "paths are relative to this map")
		default:
			m.report.Error(pattern.Place, "the included map "+report.Quote(pattern.Text)+" does not exist",
				"paths are relative to this map")
		}
		for _, path := range paths {
			m.readMap(path, *m.Listing)
		}
	}
}

// holdsAnchors reports whether a top-level key that is no profile exists only for its anchors.
func (v *Inventory) holdsAnchors(pair saltyaml.Pair) bool {
	name, value := pair.Key.Text, pair.Value
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "x-") && value.Anchored {
		return true
	}
	allAnchored := len(value.Pairs) > 0 && !slices.ContainsFunc(value.Pairs, func(p saltyaml.Pair) bool { return !p.Value.Anchored })
	if value.Anchored || allAnchored && len(v.config.Profiles) > 0 {
		v.report.Warn(pair.Key.Place, report.Quote(name)+" is taken to hold anchors, not hosts", "start its name with a dot to say so")
		return true
	}
	return false
}

func (m mapFile) addHost(group, name, settings *saltyaml.Node) {
	m.add(Entry{m.Listing, group, name, settings})
}

func (m mapFile) group(name, hosts *saltyaml.Node) {
	if !m.config.SDB.Usable(hosts, m.report) {
		return
	}
	if hosts.IsScalar() && option.Known(name.Text) && m.config.Profiles[name.Text] == nil {
		m.report.Error(name.Place, "the setting "+name.Text+" stands where a profile or group belongs", "indent it below a host")
		return
	}
	for _, item := range layer.Items(hosts) {
		switch {
		case item.IsScalar():
			m.addHost(name, item, nil)
		case item.Kind == saltyaml.List:
			m.report.Error(item.Place, "a list stands where a host belongs", "write one dash for each host")
		case item.IsNull():
			m.config.SDB.Usable(item, m.report)
		case item != hosts && underIndented(item):
			host := item.Pairs[0].Key
			m.report.Warn(host.Place, "the settings of "+report.Quote(host.Text)+" are level with its name, which salt-cloud cannot read",
				"indent them further")
			m.addHost(name, host, m.renameOld(&saltyaml.Node{Kind: saltyaml.Map, Place: host.Place, Pairs: item.Pairs[1:]}))
		default:
			for _, pair := range item.Pairs {
				m.host(name, pair)
			}
		}
	}
}

// underIndented recognises a list item whose first key is a host, and whose other keys are its settings.
func underIndented(item *saltyaml.Node) bool {
	if len(item.Pairs) < 2 || !item.Pairs[0].Value.IsNull() {
		return false
	}
	rest := item.Pairs[1:]
	return slices.ContainsFunc(rest, isSetting) &&
		!slices.ContainsFunc(rest, func(pair saltyaml.Pair) bool { return describesHost(pair.Value) })
}

// isSetting tells the setting minion from a host that is really called minion.
func isSetting(pair saltyaml.Pair) bool {
	name := pair.Key.Text
	if (name == "master" || name == "gateway") && len(pair.Value.Pairs) == 0 && (pair.Value.IsNull() || pair.Value.IsMap()) {
		return false
	}
	return option.Known(name) && !describesHost(pair.Value)
}

func describesHost(settings *saltyaml.Node) bool {
	return slices.ContainsFunc([]string{"ssh_host", "ssh_username", "ssh_port", "key_filename", "minion", "make_master"},
		func(name string) bool { return settings.Get(name) != nil })
}

func (m mapFile) host(group *saltyaml.Node, pair saltyaml.Pair) {
	name, settings := pair.Key, pair.Value
	switch {
	case isSetting(pair):
		m.report.Error(name.Place, "the setting "+name.Text+" stands where a host belongs",
			"indent it below its host, with no dash; a host that is really called so needs ssh_host")
	case settings.IsMap():
		m.addHost(group, name, m.renameOld(settings))
	case settings.IsNull() || settings.Kind == saltyaml.Bool:
		if m.config.SDB.Usable(settings, m.report); settings.Value() == false {
			m.report.Warn(settings.Place, "false does not disable a host", "to keep it out of runs, write saltstrap: {hold: REASON}")
		}
		m.addHost(group, name, nil)
	default:
		m.report.Error(settings.Place, "the settings of "+report.Quote(name.Text)+" are not a mapping",
			"write ssh_host: ADDRESS and the like indented below the name, with no dashes; a salt-ssh roster is read with --roster")
	}
}

func (v *Inventory) renameOld(settings *saltyaml.Node) *saltyaml.Node {
	for _, name := range []string{"minion", "grains", "master", "requires"} {
		if old := settings.Get("map_" + name); old != nil {
			v.report.Warn(old.Place, "map_"+name+" is the old spelling of "+name, "")
			settings = layer.With(layer.Without(settings, "map_"+name), name, old)
		}
	}
	return settings
}
