package mapfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
)

// Setting is one resolved value of a host, and where it came from.
type Setting struct {
	// Name is dotted for a nested value, as in minion.master.
	Name string `json:"name"`
	// Value is YAML on one line, with secrets masked.
	Value string `json:"value"`
	// File is a path, a flag such as --master, or "default". Line is 0 for the last two, and
	// for an Ansible inventory, whose path is followed by the host's name in brackets.
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Field is what the source calls the value, if not Name: a roster's field or an Ansible variable.
	Field string `json:"field,omitempty"`
}

var (
	publicName = regexp.MustCompile(`^(pub_key|ssh_host_key|ssh_gateway_(host_|private_)?key)$`)
	// secretText matches a login in a URL or before a host, and NAME=VALUE for a secret's name.
	secretText = regexp.MustCompile(`(?i)(://|-H\s*)\S+(@)|((?:pass|secret|token)\w*\\?["']?\s*[=:]\s*).*()`)
)

// Explain lists the settings that bear on one host, by name. It takes an id or a map name.
func (f *Fleet) Explain(id string) ([]Setting, error) {
	entry, found := f.entry(id)
	if !found {
		hosts, err := f.Select([]string{id}, nil)
		if err != nil {
			return nil, err
		}
		if len(hosts) > 1 {
			return nil, Problem{Message: report.Quote(id) + " matches several hosts", Hint: "give one id"}
		}
		if entry, found = f.entry(hosts[0].ID); !found {
			return nil, Problem{Message: report.Quote(id) + " was not read from a file"}
		}
	}
	return newResolver(f.sources, &report.Report{}).explain(entry), nil
}

// entry finds what was written of the host with that id.
func (f *Fleet) entry(id string) (entry sourceEntry, found bool) {
	if f.sources == nil {
		return entry, false
	}
	i, found := slices.BinarySearchFunc(f.sources.entries, id, func(e sourceEntry, id string) int { return cmp.Compare(e.id, id) })
	if found {
		entry = f.sources.entries[i]
	}
	return entry, found
}

// explain resolves the host again, and notes each setting that is looked at.
func (r *resolver) explain(entry sourceEntry) []Setting {
	g := r.group(entry.Entry)
	s := r.settings(g, entry.Settings)
	used, lookup := map[string]*saltyaml.Node{}, s.Lookup
	s.Lookup = func(name string) *saltyaml.Node {
		used[name] = lookup(name)
		return used[name]
	}
	h := r.host(g, entry.Entry, s)
	s.Lookup("requires")

	name := cmp.Or(s.Node("name"), entry.Name)
	minion := r.minionSettings(s, name, r.install(&h, s))
	used["grains"] = layer.Shallow(s.In(minion).Mapping("grains"), s.Mapping("grains"))
	used["minion"] = layer.Without(minion, "grains")
	if minion.Get("id") == name {
		used["minion"] = layer.With(used["minion"], "id", layer.Text(name.Text, name.Place))
	}
	used["saltstrap"] = layer.Without(used["saltstrap"], "masters", "registry")
	if !s.Written("ssh_host") {
		used["ssh_host"] = layer.Text(name.Text, name.Place)
	}
	used["id"] = layer.Text(h.ID, minion.Get("id").Place)
	used["profile"] = layer.Text(h.Profile, cmp.Or(entry.Group, entry.Name).Place)
	used["provider"] = layer.Text(h.Provider, cmp.Or(lookup("provider"), &saltyaml.Node{}).Place)
	if r.options.SaltVersion != "" {
		used["salt version"] = layer.Text(r.options.SaltVersion, flagPlace("--salt-version"))
	}

	var settings []Setting
	for name, n := range used {
		if n != nil && (!n.IsMap() || len(n.Pairs) > 0) {
			settings = r.flatten(settings, name, n, hidden(name))
		}
	}
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings
}

func hidden(name string) bool {
	return name == "script_env" || saltconf.SecretName(name) && !publicName.MatchString(name)
}

func (r *resolver) flatten(settings []Setting, name string, n *saltyaml.Node, secret bool) []Setting {
	if len(n.Pairs) > 0 && r.config.SDB.Origin(n) == "" {
		for _, pair := range n.Pairs {
			key := pair.Key.Text
			// In {password: a,b} the tail of the secret is a key.
			if pair.Value.IsNull() && pair.Value.Text == "" && pair.Key.Line == n.Line && r.config.SDB.Origin(pair.Value) == "" {
				key = mask
			}
			settings = r.flatten(settings, name+"."+key, pair.Value, secret || hidden(key))
		}
		return settings
	}
	value := strings.ReplaceAll(saltyaml.Inline(r.shown(n, secret)), `"`+mask+`"`, mask)
	setting := Setting{Name: text.Printable(name), Value: value, File: cmp.Or(n.File, "default"), Line: n.Line}
	if n.Field != name {
		setting.Field = n.Field
	}
	return append(settings, setting)
}

// shown gives a value for display. One from sdb:// is shown as its address.
func (r *resolver) shown(n *saltyaml.Node, secret bool) any {
	switch origin := r.config.SDB.Origin(n); {
	case origin != "":
		return origin
	case secret && !n.IsNull():
		return mask
	case n.Kind == saltyaml.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = r.shown(item, false)
		}
		return items
	case n.Kind == saltyaml.Map:
		entries := map[string]any{}
		for _, pair := range n.Pairs {
			entries[pair.Key.Text] = r.shown(pair.Value, hidden(pair.Key.Text))
		}
		return entries
	case n.Kind == saltyaml.Number:
		return n.KeepSpelling()
	case n.Kind == saltyaml.String && strings.Contains(n.Text, "PRIVATE KEY-----"):
		return mask
	case n.Kind == saltyaml.String:
		return secretText.ReplaceAllString(n.Text, "${1}${3}"+mask+"${2}")
	default:
		return n.Value()
	}
}
