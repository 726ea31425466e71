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

// ansibleNames gives the variables for each setting. As in Ansible's ssh and sudo plugins, the first that is set wins.
var ansibleNames = []struct {
	setting   string
	variables []string
}{
	{"ssh_host", []string{"ansible_ssh_host", "ansible_host"}},
	{"ssh_port", []string{"ansible_ssh_port", "ansible_port"}},
	{"ssh_username", []string{"ansible_ssh_user", "ansible_user"}},
	{"password", []string{"ansible_ssh_password", "ansible_ssh_pass", "ansible_password"}},
	{"sudo_password", []string{"ansible_sudo_pass", "ansible_doas_pass", "ansible_become_pass", "ansible_become_password"}},
	{"key_filename", []string{"ansible_ssh_private_key_file", "ansible_private_key_file"}},
	{"ssh_timeout", []string{"ansible_ssh_timeout", "ansible_timeout"}},
}

// ansibleHost turns the variables of one host after another into settings.
type ansibleHost struct {
	*Inventory
	name string
	vars map[string]any
	at   saltyaml.Place
	// values counts what has been converted for all hosts, and references the {{ name }} of this one.
	values, references int
}

func (h *ansibleHost) add() {
	h.references = 0
	if connection := h.pluginName("ansible_connection"); !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, connection) {
		h.report.Warn(h.at, "skipped: ansible_connection is "+report.Quote(connection)+", and only SSH is supported", "")
		h.Skipped = append(h.Skipped, h.name)
		return
	}
	if shell := h.pluginName("ansible_shell_type"); shell == "powershell" || shell == "cmd" {
		h.report.Warn(h.at, "skipped: ansible_shell_type marks a Windows host", "")
		h.Skipped = append(h.Skipped, h.name)
		return
	}
	settings := h.ownSettings()
	for _, names := range ansibleNames {
		i := slices.IndexFunc(names.variables, func(name string) bool { return h.vars[name] != nil })
		if i >= 0 && !overrides(settings, names.setting) && (names.setting != "sudo_password" || h.becomesBySudo()) {
			settings.Pairs = append(settings.Pairs, saltyaml.Pair{Key: layer.Text(names.setting, h.at), Value: h.variable(names.variables[i])})
		}
	}
	if !overrides(settings, "ssh_options") {
		if options := h.sshOptions(); len(options.Items) > 0 {
			settings.Pairs = append(settings.Pairs, saltyaml.Pair{Key: layer.Text("ssh_options", h.at), Value: options})
		}
	}
	h.addExternal(&saltyaml.Node{Kind: saltyaml.String, Text: h.name, Place: h.at, Field: "ansible_host"}, settings)
}

// overrides reports whether the saltstrap variable has a setting under any of its names.
func overrides(own *saltyaml.Node, setting string) bool {
	other := map[string]string{"password": "ssh_password", "key_filename": "ssh_keyfile"}[setting]
	return own.Get(setting) != nil || other != "" && own.Get(other) != nil
}

// pluginName drops the collection from a name such as ansible.builtin.ssh.
func (h *ansibleHost) pluginName(variable string) string {
	if h.vars[variable] == nil {
		return ""
	}
	name := h.variable(variable).Text
	return name[strings.LastIndexByte(name, '.')+1:]
}

// becomesBySudo keeps root's password, as su takes it, from being tried on sudo.
func (h *ansibleHost) becomesBySudo() bool {
	method := h.pluginName("ansible_become_method")
	ours := method == "" || method == "sudo" || method == "doas"
	if !ours {
		h.report.Warn(h.at, "the become password is not used: ansible_become_method is "+report.Quote(method), "log in as root, or as a user with sudo or doas")
	}
	return ours
}

func (h *ansibleHost) ownSettings() *saltyaml.Node {
	if h.vars["saltstrap"] != nil {
		own := h.variable("saltstrap")
		// An INI file gives text for a mapping that is no Python literal.
		if own.Kind == saltyaml.String {
			if parsed, mistakes := saltyaml.Parse([]byte(own.Text), func(int, int) saltyaml.Place { return h.at }); mistakes == nil {
				own = parsed
			}
		}
		if own.IsMap() {
			return own
		}
		if !own.IsNull() {
			h.report.Error(h.at, "the variable saltstrap is not a mapping of settings", `in an INI file, write saltstrap='{"grains": {"rack": "r7"}}'`)
		}
	}
	return &saltyaml.Node{Kind: saltyaml.Map, Place: h.at}
}

func (h *ansibleHost) sshOptions() *saltyaml.Node {
	list := &saltyaml.Node{Kind: saltyaml.List, Place: h.at}
	for _, name := range []string{"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"} {
		if h.vars[name] == nil {
			continue
		}
		arguments := h.variable(name)
		options, err := sshOptions(arguments.Text)
		if err != nil || len(arguments.Items)+len(arguments.Pairs) > 0 {
			h.report.Error(h.at, name+" "+errOrNotText(err), "write each as -o Key=Value, or override them all in saltstrap: {ssh_options: [...]}")
		}
		for _, text := range options {
			list.Field, list.Items = name, append(list.Items, layer.Text(text, h.at))
		}
	}
	return list
}

func errOrNotText(err error) string {
	if err == nil {
		return "is not text"
	}
	return err.Error()
}

func (h *ansibleHost) variable(name string) *saltyaml.Node {
	return h.convert(name, h.vars[name], 0)
}

// convert gives null for a value that it refuses. field is the variable that the value belongs to.
func (h *ansibleHost) convert(field string, value any, depth int) *saltyaml.Node {
	n := &saltyaml.Node{Place: h.at, Text: "null", Field: field}
	if h.values++; h.values > saltyaml.MaxEntries {
		h.report.Error(h.at, fmt.Sprintf("the hosts up to here have more than the limit of %d values", saltyaml.MaxEntries), "split the inventory")
		return n
	}
	if depth > saltyaml.MaxDepth {
		h.report.Error(h.at, fmt.Sprintf("%s refers to itself, or is nested deeper than the limit of %d levels", field, saltyaml.MaxDepth), "")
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

func (h *ansibleHost) mapping(n *saltyaml.Node, entries map[string]any, depth int) {
	if text, literal := ansibleText(entries); literal {
		n.Kind, n.Text = saltyaml.String, text
		return
	}
	if entries["__ansible_vault"] != nil {
		h.report.Error(h.at, n.Field+" is encrypted with ansible-vault encrypt_string, which ansible-inventory leaves encrypted",
			"encrypt the whole file of variables and set ANSIBLE_VAULT_PASSWORD_FILE, or override the setting in the saltstrap variable")
		return
	}
	n.Kind, n.Text = saltyaml.Map, ""
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		n.Pairs = append(n.Pairs, saltyaml.Pair{Key: layer.Text(key, h.at), Value: h.convert(n.Field+"."+report.Word(key), entries[key], depth+1)})
	}
}

const maxReferences = 1000

var reference = regexp.MustCompile(`\{\{\s*([A-Za-z_]\w*)\s*\}\}`)

// expand fills in {{ name }}, and refuses any other template: ansible-inventory renders none.
func (h *ansibleHost) expand(n *saltyaml.Node, text string, depth int) *saltyaml.Node {
	const bytesPerValue = 64
	h.values += len(text) / bytesPerValue
	if !IsTemplate(text) {
		n.Kind, n.Text = saltyaml.String, text
		return n
	}
	const hint = "only {{ name }} of another variable is filled in; write the value out or as an sdb:// address, or override the setting in the saltstrap variable"
	if IsTemplate(reference.ReplaceAllString(text, " ")) {
		h.report.Error(h.at, n.Field+" is a template, which ansible-inventory does not render", hint)
		return n
	}
	var out strings.Builder
	end := 0
	for _, span := range reference.FindAllStringSubmatchIndex(text, -1) {
		name := text[span[2]:span[3]]
		value := h.lookup(name)
		if value == nil {
			h.report.Error(h.at, n.Field+" is a template that needs "+report.Quote(name)+", which the inventory does not set", hint)
			return n
		}
		if h.references++; h.references > maxReferences {
			h.report.Error(h.at, fmt.Sprintf("%s takes the host past the limit of %d references to other variables", n.Field, maxReferences), "")
			return n
		}
		part := h.convert(n.Field, value, depth+1)
		if span[1]-span[0] == len(text) || part.IsNull() {
			return part
		}
		if !part.IsScalar() {
			h.report.Error(h.at, n.Field+" is a template that puts a list or a mapping into text", hint)
			return n
		}
		out.WriteString(text[end:span[0]] + part.Text)
		end = span[1]
	}
	n.Kind, n.Text = saltyaml.String, out.String()+text[end:]
	return n
}

func (h *ansibleHost) lookup(name string) any {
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
