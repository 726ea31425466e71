package inventory

import (
	"os"
	"path/filepath"
	"slices"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
)

var (
	rosterNames = map[string]string{
		"host": "ssh_host", "port": "ssh_port", "user": "ssh_username", "passwd": "password",
		"priv": "key_filename", "priv_passwd": "key_passphrase", "timeout": "ssh_timeout",
	}
	saltSSHOnly = []string{"minion_opts", "sudo_user", "thin_dir", "cmd_umask", "set_path", "ssh_pre_flight", "ssh_pre_flight_args"}
)

// ReadRoster adds the hosts of a flat salt-ssh roster.
func (v *Inventory) ReadRoster(path string) {
	root := v.read(path)
	if root == nil {
		return
	}
	defaults := v.rosterDefaults()
	for _, pair := range root.Pairs {
		switch fields := pair.Value; {
		case pair.Key.Text == "saltstrap" && fields.Get("host") == nil && fields.IsMap():
			v.Shared = append(v.Shared, fields)
		case len(pair.Key.Text) > 1 && pair.Key.Text[0] == '.':
		case fields.IsMap():
			v.Add(nil, pair.Key, v.translate(layer.Shallow(defaults, fields)))
		case fields.Kind == saltyaml.String:
			v.Add(nil, pair.Key, v.translate(layer.With(defaults, "host", fields)))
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
		v.report.Warn(pair.Key.Place, name+" is skipped, as salt-ssh skips it: it has neither fields nor an address", "add host: ADDRESS below it")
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
	if file, err := os.Open(key); err == nil && file.Close() == nil { //nolint:gosec // Only to see whether we may read it.
		defaults = layer.With(defaults, "priv", layer.Text(key, saltyaml.Place{File: "salt-ssh's own key"}))
	}
	for _, field := range []string{"user", "port", "passwd", "priv", "priv_passwd", "sudo", "timeout"} {
		if value := master.Get("ssh_" + field); value != nil {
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
			pair = saltyaml.Pair{Key: layer.Text("key_filename", pair.Key.Place), Value: &saltyaml.Node{Text: "null", Place: pair.Value.Place}}
		case rosterNames[name] != "":
			if fields.Get(rosterNames[name]) != nil {
				continue
			}
			pair.Key = layer.Text(rosterNames[name], pair.Key.Place)
		}
		settings.Pairs = append(settings.Pairs, pair)
	}
	return settings
}
