package inventory

import (
	"path/filepath"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

// ReadMap adds the hosts of a map and of the maps that it includes.
func (v *Inventory) ReadMap(path string) {
	root := v.read(path)
	if root == nil {
		return
	}
	for _, pair := range root.Pairs {
		switch {
		case v.config.Profiles[pair.Key.Text] != nil:
			v.group(pair.Key, pair.Value)
		case pair.Key.Text == "include":
			v.include(pair.Value)
		case pair.Key.Text == "saltstrap":
			v.Shared = append(v.Shared, pair.Value)
		case !v.holdsAnchors(pair):
			v.group(pair.Key, pair.Value)
		}
	}
}

func (v *Inventory) include(patterns *saltyaml.Node) {
	for _, pattern := range layer.Items(patterns) {
		paths := source.Glob(filepath.Dir(pattern.File), pattern.Text)
		switch {
		case pattern.Text == "":
			v.report.Error(pattern.Place, "include must be a path or a list of paths", "")
			continue
		case len(paths) > 0:
		case strings.ContainsAny(pattern.Text, "*?["):
			v.report.Warn(pattern.Place, "include matches no file", "paths are relative to this map")
		default:
			v.report.Error(pattern.Place, "the included map "+report.Quote(pattern.Text)+" does not exist", "paths are relative to this map")
		}
		for _, path := range paths {
			v.ReadMap(path)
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

func (v *Inventory) group(name, hosts *saltyaml.Node) {
	if !v.config.SDB.Usable(hosts, v.report) {
		return
	}
	if hosts.IsScalar() && option.Known(name.Text) && v.config.Profiles[name.Text] == nil {
		v.report.Error(name.Place, "the setting "+name.Text+" stands where a profile or group belongs", "indent it below a host")
		return
	}
	for _, item := range layer.Items(hosts) {
		switch {
		case item.IsScalar():
			v.Add(name, item, nil)
		case item.Kind == saltyaml.List:
			v.report.Error(item.Place, "a list stands where a host belongs", "write one dash for each host")
		case item.IsNull():
			v.config.SDB.Usable(item, v.report)
		case item != hosts && underIndented(item):
			host := item.Pairs[0].Key
			v.report.Warn(host.Place, "the settings of "+report.Quote(host.Text)+" are level with its name, which salt-cloud cannot read", "indent them further")
			v.Add(name, host, v.renameOld(&saltyaml.Node{Kind: saltyaml.Map, Place: host.Place, Pairs: item.Pairs[1:]}))
		default:
			for _, pair := range item.Pairs {
				v.host(name, pair)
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
	return slices.ContainsFunc(rest, isSetting) && !slices.ContainsFunc(rest, func(pair saltyaml.Pair) bool { return describesHost(pair.Value) })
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

func (v *Inventory) host(group *saltyaml.Node, pair saltyaml.Pair) {
	name, settings := pair.Key, pair.Value
	switch {
	case isSetting(pair):
		v.report.Error(name.Place, "the setting "+name.Text+" stands where a host belongs",
			"indent it below its host, with no dash; a host that is really called so needs ssh_host")
	case settings.IsMap():
		v.Add(group, name, v.renameOld(settings))
	case settings.IsNull() || settings.Kind == saltyaml.Bool:
		if v.config.SDB.Usable(settings, v.report); settings.Value() == false {
			v.report.Warn(settings.Place, "false does not disable a host", "to keep it out of runs, write saltstrap: {hold: REASON}")
		}
		v.Add(group, name, nil)
	default:
		v.report.Error(settings.Place, "the settings of "+report.Quote(name.Text)+" are not a mapping",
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
