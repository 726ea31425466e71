package inventory

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

var (
	rosterNames = map[string]string{
		"host": "ssh_host", "port": "ssh_port", "user": "ssh_username", "passwd": "password",
		"priv": "key_filename", "priv_passwd": "key_passphrase", "timeout": "ssh_timeout",
	}
	saltSSHOnly = []string{"minion_opts", "sudo_user", "thin_dir", "cmd_umask", "set_path", "ssh_pre_flight", "ssh_pre_flight_args"}
)

// Roster is the path of a flat salt-ssh roster.
type Roster string

func (r Roster) addTo(_ context.Context, v *Inventory) {
	root := v.read(string(r))
	if root == nil {
		return
	}
	block := root.Get("saltstrap")
	if !block.IsMap() || block.Get("host") != nil {
		block = nil
	}
	listing, defaults := v.listing(Listing{Profile: "roster"}, block), v.rosterDefaults()
	for _, pair := range root.Pairs {
		name, fields := pair.Key.Text, pair.Value
		switch {
		case name == "saltstrap" && block != nil, len(name) > 1 && name[0] == '.':
		case name == "roster_defaults":
			v.report.Error(pair.Key.Place, "roster_defaults stands where a host belongs, and salt-ssh does not read it here either",
				"move it to the master's configuration")
		case fields.IsMap():
			pair.Key.Field = "host"
			v.add(Entry{listing, nil, pair.Key, v.translate(layer.Shallow(defaults, fields))})
		case fields.Kind == saltyaml.String:
			v.add(Entry{listing, nil, pair.Key, v.translate(layer.With(defaults, "host", fields))})
		case v.config.SDB.Usable(fields, v.report):
			v.skip(pair)
		}
	}
}

func (v *Inventory) skip(pair saltyaml.Pair) {
	name := report.Quote(pair.Key.Text)
	if pair.Value.Kind == saltyaml.List {
		v.report.Error(pair.Key.Place, name+" holds a list, not the fields of a host", "a salt-cloud map is read with -m")
	} else {
		v.report.Warn(pair.Key.Place, name+" is skipped, as salt-ssh skips it: it has neither fields nor an address",
			"add host: ADDRESS below it")
		v.Skipped = append(v.Skipped, pair.Key.Text)
	}
}

// rosterDefaults gives what salt-ssh takes from the master's configuration.
func (v *Inventory) rosterDefaults() *saltyaml.Node {
	master := v.config.Master
	var defaults *saltyaml.Node
	pki := filepath.Join(v.config.Dir, "pki", "master")
	if dir := master.Get("pki_dir"); dir.IsScalar() {
		pki = dir.Text
	}
	key := filepath.Join(pki, "ssh", "salt-ssh.rsa")
	if file, err := os.Open(key); err == nil && file.Close() == nil {
		defaults = layer.With(defaults, "priv", layer.Text(key, saltyaml.Place{File: "salt-ssh's own key"}))
	}
	for _, field := range []string{"user", "port", "passwd", "priv", "priv_passwd", "sudo", "timeout"} {
		if value := master.Get("ssh_" + field); value != nil {
			value.Field = "ssh_" + field
			defaults = layer.With(defaults, field, value)
		}
	}
	if extra := master.Get("roster_defaults"); extra.IsMap() {
		defaults = layer.Shallow(defaults, extra)
	}
	return defaults
}

func (v *Inventory) translate(fields *saltyaml.Node) *saltyaml.Node {
	settings := &saltyaml.Node{Kind: saltyaml.Map, Place: fields.Place}
	for _, pair := range fields.Pairs {
		name := pair.Key.Text
		switch {
		case slices.Contains(saltSSHOnly, name):
			v.report.Warn(pair.Key.Place, name+" has no effect: it concerns salt-ssh alone", "")
			continue
		case name == "priv" && pair.Value.Text == "agent-forwarding":
			pair = saltyaml.Pair{Key: layer.Text("key_filename", pair.Key.Place),
				Value: &saltyaml.Node{Text: "null", Place: pair.Value.Place}}
		case rosterNames[name] != "":
			if fields.Get(rosterNames[name]) != nil {
				continue
			}
			pair.Key, pair.Value.Field = layer.Text(rosterNames[name], pair.Key.Place), cmp.Or(pair.Value.Field, name)
		case name == "winrm":
			if v.reader().In(fields).Flag(name, false) {
				v.report.Error(pair.Key.Place, "winrm marks a Windows host, and those are not supported",
					"move Windows hosts to a roster of their own")
			}
			continue
		case name == "ssh_options":
			pair.Value = v.splitOptions(pair.Value)
		case !option.Known(name) && v.warnIfMisspelt(pair):
			continue
		}
		settings.Pairs = append(settings.Pairs, pair)
	}
	return settings
}

// warnIfMisspelt warns of a typo in one of the roster's own words.
func (v *Inventory) warnIfMisspelt(pair saltyaml.Pair) bool {
	name := pair.Key.Text
	likely := text.Likely(name, maps.Keys(rosterNames))
	if meant := option.Meant(name); likely == "" {
		for field, setting := range rosterNames {
			if setting == meant {
				likely = field
			}
		}
	}
	// A key without a value may be the tail of a secret.
	if likely == "" || pair.Value.IsNull() {
		return false
	}
	v.report.Warn(pair.Key.Place, "unknown field "+report.Quote(name), "did you mean "+report.Quote(likely)+"?")
	return true
}

// splitOptions reads each item as salt-ssh does: as shell words after -o. One that would break
// ssh's command line there, such as an unquoted ProxyCommand, is kept whole.
func (v *Inventory) splitOptions(written *saltyaml.Node) *saltyaml.Node {
	if written.IsNull() || v.config.SDB.Origin(written) != "" {
		return written
	}
	list := &saltyaml.Node{Kind: saltyaml.List, Place: written.Place}
	for _, item := range layer.Items(written) {
		options, err := sshOptions("-o " + item.Text)
		namesFile := slices.ContainsFunc(options, func(text string) bool { return strings.HasPrefix(text, configFileOption+"=") })
		if err != nil || namesFile || item.IsNull() || v.config.SDB.Origin(item) != "" {
			list.Items = append(list.Items, item)
			continue
		}
		for _, text := range options {
			list.Items = append(list.Items, layer.Text(text, item.Place))
		}
	}
	return list
}
