package inventory

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/option"
)

const useInventory = "read it with --inventory"

// refuseAnsible reports an Ansible inventory that was given as a map or a roster, and is valid as either.
func (v *Inventory) refuseAnsible(root *saltyaml.Node) bool {
	i := slices.IndexFunc(root.Pairs, func(pair saltyaml.Pair) bool {
		name := pair.Key.Text
		return v.config.Profiles[name] == nil && !strings.HasPrefix(name, ".") && (name == "plugin" && pair.Value.IsScalar() ||
			name == "_meta" && pair.Value.Get("hostvars") != nil || isAnsibleGroup(pair.Value))
	})
	if i >= 0 {
		v.report.Error(root.Pairs[i].Key.Place, "this is an Ansible inventory, not a map or a roster", useInventory)
	}
	return i >= 0
}

// isAnsibleGroup tells a group from a map's host that is really called hosts, children or vars.
func isAnsibleGroup(n *saltyaml.Node) bool {
	lists := false
	for _, pair := range n.Pairs {
		switch pair.Key.Text {
		case "hosts", "children":
			lists = lists || !pair.Value.IsNull() && !slices.ContainsFunc(pair.Value.Pairs, holdsSetting)
		case "vars":
			lists = lists || slices.ContainsFunc(pair.Value.Pairs, func(p saltyaml.Pair) bool { return !option.Known(p.Key.Text) })
		default:
			return false
		}
	}
	return lists
}

// holdsSetting is false for an Ansible host that is called minion or gateway.
func holdsSetting(pair saltyaml.Pair) bool {
	return option.Known(pair.Key.Text) && !pair.Value.IsNull() &&
		!slices.ContainsFunc(pair.Value.Pairs, func(p saltyaml.Pair) bool { return strings.HasPrefix(p.Key.Text, "ansible_") })
}

var ansibleLine = regexp.MustCompile(`(?m)^\[[\w:-]+\]$|\bansible_\w+[:=]`)

// hintAtInventory adds to the mistakes of a file that could not be read as a map or a roster.
func (v *Inventory) hintAtInventory(path, text string) {
	head := findHeader(text, nil)
	if strings.EqualFold(filepath.Ext(path), ".ini") || head.certain && head.known > 1 || ansibleLine.MatchString(text) {
		v.report.Error(saltyaml.Place{File: path}, "this looks like an Ansible inventory or a CSV file, not a map or a roster",
			useInventory)
	}
}
