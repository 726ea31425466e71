package inventory

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/ansible"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/source"
)

// External is the path of another program's inventory: a CSV file, the JSON of
// ansible-inventory --list, or anything that ansible-inventory can read.
type External string

func (e External) addTo(ctx context.Context, v *Inventory) {
	path := source.Home(string(e))
	if !v.seen.First(path) && path != Stdin {
		return
	}
	if reader, before := v.recognise(path), v.count; reader != nil {
		if reader.addTo(ctx, v); v.count == before {
			v.report.Warn(saltyaml.Place{File: ShownPath(path)}, "the inventory has no hosts", "")
		}
	}
}

// recognise gives nil for what cannot be read.
func (v *Inventory) recognise(path string) Source {
	extension := strings.ToLower(filepath.Ext(path))
	info, err := os.Stat(path)
	isFile := path != Stdin && err == nil && info.Mode().IsRegular()
	switch {
	case slices.Contains([]string{".xlsx", ".xls", ".ods", ".numbers"}, extension):
		v.report.Error(saltyaml.Place{File: path}, "a workbook cannot be read", "save the sheet as CSV")
		return nil
	case path != Stdin && err == nil && info.IsDir():
		return ansibleSource{path: path}
	}
	text, ok := v.text(path, ansible.MaxBytes)
	isJSON := strings.HasPrefix(strings.TrimSpace(text), "{")
	switch {
	case !ok:
		return nil
	case isJSON && (!isFile || strings.Contains(text, `"_meta"`)):
		return ansibleList{ShownPath(path), text}
	// A pipe cannot be read again by Ansible.
	case !isFile || extension == ".csv" || extension == ".tsv":
		return sheet{ShownPath(path), text}
	case strings.HasPrefix(text, "#!/") || strings.HasPrefix(text, "#! /"):
		return ansibleSource{path: path, script: true}
	}
	// Spreadsheets save tab-separated text as .txt, and Ansible would take its header for a host.
	if extension != ".yml" && extension != ".yaml" && findHeader(text, v.given).certain {
		return sheet{path, text}
	}
	return ansibleSource{path: path}
}

// addExternal adds a host whose profile and saltstrap block stand among its settings.
func (v *Inventory) addExternal(listing *Listing, name, settings *saltyaml.Node) {
	v.checkSerialDates(settings.Get("grains"))
	v.checkSerialDates(settings.Get("minion").Get("grains"))
	v.config.SDB.Resolve(settings)
	var profile, block *saltyaml.Node
	settings.Pairs = slices.DeleteFunc(settings.Pairs, func(pair saltyaml.Pair) bool {
		switch key := pair.Key.Text; {
		case key == "profile":
			profile = v.profile(pair.Value)
		case slices.Contains(option.Own, key):
			block = layer.With(block, key, pair.Value)
		default:
			return false
		}
		return true
	})
	if block != nil {
		settings = layer.With(settings, "saltstrap", layer.Shallow(settings.Get("saltstrap"), block))
	}
	v.add(Entry{Listing: listing, Group: profile, Name: name, Settings: settings})
}

// profile gives one node for each name, so that its hosts share what they inherit.
func (v *Inventory) profile(n *saltyaml.Node) *saltyaml.Node {
	name := strings.TrimSpace(v.reader().Scalar("profile", n))
	if name != "" && v.profiles[name] == nil {
		v.profiles[name] = layer.Text(name, n.Place)
	}
	return v.profiles[name]
}
