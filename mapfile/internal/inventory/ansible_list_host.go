package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
)

const listHint = "give --inventory the inventory itself, so that Ansible is asked; in its JSON, only {{ name }} is filled in"

// optionVariables gives the variables for each option that has others than ansible_OPTION.
// As in Ansible's ssh and sudo plugins, the first that is set wins.
var optionVariables = map[string][]string{
	"host":             {"ansible_ssh_host", "ansible_host"},
	"port":             {"ansible_ssh_port", "ansible_port"},
	"remote_user":      {"ansible_ssh_user", "ansible_user"},
	"password":         {"ansible_ssh_password", "ansible_ssh_pass", "ansible_password"},
	"private_key_file": {"ansible_ssh_private_key_file", "ansible_private_key_file"},
	"private_key":      {"ansible_ssh_private_key", "ansible_private_key"},
	"pkcs11_provider":  {"ansible_ssh_pkcs11_provider"},
	"timeout":          {"ansible_ssh_timeout", "ansible_timeout"},
	"become_pass":      {"ansible_sudo_pass", "ansible_become_pass", "ansible_become_password", "ansible_doas_pass"},
	"become_user":      {"ansible_sudo_user", "ansible_become_user"},
	"become_exe":       {"ansible_sudo_exe", "ansible_become_exe"},
	"become_flags":     {"ansible_sudo_flags", "ansible_become_flags"},
	"paramiko_option":  {"ansible_paramiko_host", "ansible_paramiko_port", "ansible_paramiko_user", "ansible_paramiko_proxy_command"},
	"saltstrap":        {"saltstrap"},
}

// listedHost finds options in the JSON of ansible-inventory --list, for one host after another. No Ansible is at hand.
type listedHost struct {
	*Inventory
	name string
	vars map[string]any
	at   saltyaml.Place
	// values counts what has been converted for all hosts, and references the {{ name }} of this one.
	values, references int
}

func (h *listedHost) option(name string) *saltyaml.Node {
	variables := optionVariables[name]
	if variables == nil {
		variables = []string{"ansible_" + name}
	}
	for _, variable := range variables {
		if value := h.vars[variable]; value != nil {
			return h.convert(variable, value, 0)
		}
	}
	return nil
}

// convert gives null for a value that it refuses. field is the variable that the value belongs to.
func (h *listedHost) convert(field string, value any, depth int) *saltyaml.Node {
	n := &saltyaml.Node{Place: h.at, Text: "null", Field: field}
	if h.values++; h.values > saltyaml.MaxEntries {
		h.report.Error(h.at, tooManyValues, "split the inventory")
		return n
	}
	if depth > saltyaml.MaxDepth {
		message := fmt.Sprintf("%s refers to itself, or is nested deeper than the limit of %d levels", field, saltyaml.MaxDepth)
		h.report.Error(h.at, message, "")
		return n
	}
	switch value := value.(type) {
	case string:
		return h.expand(n, value, depth)
	case bool:
		n.Kind, n.Text = saltyaml.Bool, map[bool]string{true: "True", false: "False"}[value]
	case json.Number:
		n.Kind, n.Text = saltyaml.PlainKind(string(value)), string(value)
	case []any:
		n.Kind, n.Text = saltyaml.List, ""
		for _, item := range value {
			n.Items = append(n.Items, h.convert(field, item, depth+1))
		}
	case map[string]any:
		h.mapping(n, value, depth)
	}
	return n
}

func (h *listedHost) mapping(n *saltyaml.Node, entries map[string]any, depth int) {
	if text, literal := ansibleText(entries); literal {
		n.Kind, n.Text = saltyaml.String, text
		return
	}
	if entries["__ansible_vault"] != nil {
		h.report.Error(h.at, n.Field+" is encrypted, and ansible-inventory --list leaves it so", listHint)
		return
	}
	n.Kind, n.Text = saltyaml.Map, ""
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := h.convert(n.Field+"."+report.Word(key), entries[key], depth+1)
		n.Pairs = append(n.Pairs, saltyaml.Pair{Key: layer.Text(key, h.at), Value: value})
	}
}

const maxReferences = 1000

var reference = regexp.MustCompile(`\{\{\s*([A-Za-z_]\w*)\s*\}\}`)

// expand fills in {{ name }}, and refuses any other template: ansible-inventory renders none.
func (h *listedHost) expand(n *saltyaml.Node, text string, depth int) *saltyaml.Node {
	const bytesPerValue = 64
	h.values += len(text) / bytesPerValue
	if !IsTemplate(text) {
		n.Kind, n.Text = saltyaml.String, text
		return n
	}
	if IsTemplate(reference.ReplaceAllString(text, " ")) {
		h.report.Error(h.at, n.Field+" is a template, which ansible-inventory does not render", listHint)
		return n
	}
	var out strings.Builder
	end := 0
	for _, span := range reference.FindAllStringSubmatchIndex(text, -1) {
		name := text[span[2]:span[3]]
		value := h.lookup(name)
		if value == nil {
			h.report.Error(h.at, n.Field+" is a template that needs "+report.Quote(name)+", which the inventory does not set", listHint)
			return n
		}
		if h.references++; h.references > maxReferences {
			message := fmt.Sprintf("%s takes the host past the limit of %d references to other variables", n.Field, maxReferences)
			h.report.Error(h.at, message, "")
			return n
		}
		part := h.convert(n.Field, value, depth+1)
		if span[1]-span[0] == len(text) || part.IsNull() {
			return part
		}
		if !part.IsScalar() {
			h.report.Error(h.at, n.Field+" is a template that puts a list or a mapping into text", listHint)
			return n
		}
		out.WriteString(text[end:span[0]] + part.Text)
		end = span[1]
	}
	n.Kind, n.Text = saltyaml.String, out.String()+text[end:]
	return n
}

func (h *listedHost) lookup(name string) any {
	switch name {
	case "inventory_hostname":
		return h.name
	case "inventory_hostname_short":
		short, _, _ := strings.Cut(h.name, ".")
		return short
	default:
		return h.vars[name]
	}
}
