package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// importStyle is what the operator wants of every host in an imported map.
type importStyle struct {
	profile, user, keyFile string
	port                   int
	// group is what the hosts stand under, if there is no profile.
	group string
}

// nameGroup avoids the name of a profile, whose settings the hosts would get.
func (style *importStyle) nameGroup(profiles map[string]mapfile.Provider) {
	style.group = "imported"
	for n := 2; ; n++ {
		if _, taken := profiles[style.group]; !taken {
			return
		}
		style.group = fmt.Sprint("imported-", n)
	}
}

// render writes the map, with the given logins of masters.
func (style importStyle) render(found provision.Imported, logins map[string]mapfile.Master) string {
	var w mapWriter
	w.comments(0, slices.Concat([]string{"Made by saltstrap import."}, found.Notes)...)
	if style.profile == "" || len(found.Aliases)+len(logins) > 0 {
		w.line(0, "saltstrap:")
	}
	if style.profile == "" {
		w.line(2, "standalone_groups: %s  # no profile, and only logins from the cloud file", []string{style.group})
	}
	if len(found.Aliases)+len(logins) > 0 {
		w.line(2, "masters:")
	}
	for _, name := range slices.Sorted(maps.Keys(found.Aliases)) {
		w.line(4, "%s: %s  # where the minions' name for their master leads", name, found.Aliases[name])
	}
	for _, address := range slices.Sorted(maps.Keys(logins)) {
		w.master(address, logins[address])
	}
	w.line(0, "%s:", cmp.Or(style.profile, style.group))
	for _, m := range found.Minions {
		w.comments(2, m.Notes...)
		w.line(2, "- %s:", m.ID)
		w.line(6, "ssh_host: %s", cmp.Or(m.Address, m.ID))
		w.login(6, model.Login{Port: style.port, User: style.user, KeyFile: style.keyFile})
		if m.MasterType == "" {
			w.line(6, "minion: {master: %s}", m.Masters)
		} else {
			w.line(6, "minion: {master: %s, master_type: %s}", m.Masters, m.MasterType)
		}
		if m.Additive || m.Hold != "" {
			w.line(6, "saltstrap:")
		}
		if m.Additive {
			w.line(8, "config: additive")
		}
		if m.Hold != "" {
			w.line(8, "hold: %s", m.Hold)
		}
	}
	return w.String()
}

// mapWriter keeps every value text, whatever YAML or Jinja would make of it.
type mapWriter struct{ strings.Builder }

// noJinja spells a brace as a YAML escape, since a map is a template, its quotes and comments included.
var noJinja = strings.NewReplacer("{", `\x7b`)

// line takes texts, numbers and lists of texts. A text with a brace is always put in double quotes.
func (w *mapWriter) line(indent int, format string, values ...any) {
	for i, value := range values {
		values[i] = noJinja.Replace(saltyaml.Inline(value))
	}
	fmt.Fprintf(w, "%*s%s\n", indent, "", fmt.Sprintf(format, values...))
}

func (w *mapWriter) comments(indent int, notes ...string) {
	for _, note := range notes {
		fmt.Fprintf(w, "%*s# %s\n", indent, "", noJinja.Replace(text.Printable(note)))
	}
}

func (w *mapWriter) master(address string, master mapfile.Master) {
	w.line(4, "%s:", address)
	for _, login := range master.Machines {
		w.line(6, "- ssh_host: %s", login.Host)
		login.Host = ""
		if complete := w.login(8, login); !complete || master.FedByRegistry {
			w.comments(8, "its login has more settings, which may be secrets; copy them here, or move it to the cloud file")
		}
	}
}

// login writes the settings that are never secrets, and reports whether there are no others.
func (w *mapWriter) login(indent int, login model.Login) (complete bool) {
	if login.Port != 0 {
		w.line(indent, "ssh_port: %v", login.Port)
		login.Port = 0
	}
	for _, setting := range []struct {
		name  string
		value *string
	}{
		{"ssh_username", &login.User}, {"key_filename", &login.KeyFile}, {"ssh_host_key", &login.HostKey},
		{"known_hosts_file", &login.KnownHostsFile}, {"ssh_config_file", &login.ConfigFile}, {"config_dir", &login.ConfigDir},
	} {
		if *setting.value != "" {
			w.line(indent, setting.name+": %s", *setting.value)
			*setting.value = ""
		}
	}
	return reflect.DeepEqual(login, model.Login{})
}
