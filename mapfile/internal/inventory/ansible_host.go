package inventory

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// ansibleListing differs from a sheet's in its default user: Ansible leaves that to ssh.
var ansibleListing = &Listing{Profile: "inventory", NamesProfiles: true, OperatorLogsIn: true}

// ansibleSettings gives the option of Ansible's for each setting.
var ansibleSettings = []struct{ setting, option string }{
	{"ssh_host", "host"},
	{"ssh_port", "port"},
	{"ssh_username", "remote_user"},
	{"password", "password"},
	{"key_filename", "private_key_file"},
	{"ssh_timeout", "timeout"},
}

// ansibleHost turns the options of Ansible's plugins into the settings of one host.
type ansibleHost struct {
	*Inventory
	name string
	at   saltyaml.Place
	// option gives nil for what is unset. It reports a value that cannot be had, so it is asked only for what is needed.
	option func(name string) *saltyaml.Node
}

func (h ansibleHost) add() {
	connection := pluginName(h.word("connection"))
	if !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, connection) {
		h.skip("ansible_connection is " + report.Quote(connection) + ", and only SSH is supported")
		return
	}
	if shell := pluginName(h.word("shell_type")); shell == "powershell" || shell == "cmd" {
		h.skip("ansible_shell_type marks a Windows host")
		return
	}
	settings := h.ownSettings()
	if !hasSetting(settings, "ssh_options") {
		h.checkClient(strings.HasPrefix(connection, "paramiko"))
		h.addArguments(settings)
	}
	if !hasSetting(settings, "key_filename") {
		h.checkKeySource()
	}
	for _, names := range ansibleSettings {
		if !hasSetting(settings, names.setting) {
			put(settings, names.setting, h.word(names.option))
		}
	}
	h.addBecome(settings)
	name := &saltyaml.Node{Kind: saltyaml.String, Text: h.name, Place: h.at, Field: "ansible_host"}
	h.addExternal(ansibleListing, name, settings)
}

func (h ansibleHost) skip(reason string) {
	h.report.Warn(h.at, "skipped: "+reason, "")
	h.Skipped = append(h.Skipped, h.name)
}

var trailingComment = regexp.MustCompile(`\s[#;](\s|$)|\s\s[#;]|\t[#;]`)

// word is option for one value. It gives nil for an empty one, which Ansible takes as unset.
func (h ansibleHost) word(name string) *saltyaml.Node {
	const hint = "below [GROUP:vars], Ansible takes the rest of the line as the value; give the comment a line of its own"
	n := h.option(name)
	switch {
	case n == nil || n.Kind == saltyaml.String && n.Text == "":
		return nil
	case n.IsNull() && !h.config.SDB.Pending(n):
		return nil
	case !trailingComment.MatchString(n.Text):
	case strings.Contains(name, "pass"):
		h.report.Warn(n.Place, n.Field+" seems to end in a comment, which is part of the password", hint)
	case !strings.HasSuffix(name, "_args"): // A ProxyCommand may hold a semicolon.
		h.report.Error(n.Place, n.Field+" ends in a comment", hint)
		return nil
	}
	return n
}

// put adds a setting, unless its value is nil.
func put(settings *saltyaml.Node, name string, value *saltyaml.Node) {
	if value != nil {
		settings.Pairs = append(settings.Pairs, saltyaml.Pair{Key: layer.Text(name, value.Place), Value: value})
	}
}

// hasSetting looks for a setting under any of its names.
func hasSetting(settings *saltyaml.Node, name string) bool {
	switch {
	case name == "password" && settings.Get("ssh_password") != nil, name == "key_filename" && settings.Get("ssh_keyfile") != nil:
		return true
	default:
		return settings.Get(name) != nil
	}
}

// pluginName drops the collection from a name such as ansible.builtin.ssh. n may be nil.
func pluginName(n *saltyaml.Node) string {
	if n == nil {
		return ""
	}
	return n.Text[strings.LastIndexByte(n.Text, '.')+1:]
}

// ownSettings gives the variable saltstrap, whose settings beat Ansible's options.
func (h ansibleHost) ownSettings() *saltyaml.Node {
	own := h.option("saltstrap")
	// An INI file gives text for a mapping that is no Python literal.
	if own != nil && own.Kind == saltyaml.String {
		if parsed, mistakes := saltyaml.Parse([]byte(own.Text), func(int, int) saltyaml.Place { return h.at }); mistakes == nil {
			own = parsed
		}
	}
	switch {
	case own.IsMap():
		return own
	case h.config.SDB.Pending(own):
		h.report.Error(h.at, "the variable saltstrap is encrypted, or is one template that uses an encrypted value",
			"write it as a mapping, in which each value may be encrypted or a template")
	case !own.IsNull():
		h.report.Error(h.at, "the variable saltstrap is not a mapping of settings",
			`in an INI file, write saltstrap='{"grains": {"rack": "r7"}}'`)
	}
	return &saltyaml.Node{Kind: saltyaml.Map, Place: h.at}
}

// addArguments reads the arguments for ssh. Of each option ssh takes the first value, and Ansible gives it
// ssh_args, then the port and the user, and then the other arguments.
func (h ansibleHost) addArguments(settings *saltyaml.Node) {
	list := &saltyaml.Node{Kind: saltyaml.List, Place: h.at}
	var configFile *saltyaml.Node
	for _, name := range []string{"ssh_args", "ssh_common_args", "ssh_extra_args"} {
		written := h.word(name)
		for _, text := range h.arguments(written) {
			key, value := splitOption(text)
			part := &saltyaml.Node{Kind: saltyaml.String, Text: value, Place: written.Place, Field: written.Field}
			setting := map[string]string{"user": "ssh_username", "port": "ssh_port"}[key]
			switch {
			case strings.HasPrefix(key, "control"): // Connections are never shared with ssh.
			case key == configFileOption:
				configFile = part
			case name == "ssh_args" && setting != "":
				if !hasSetting(settings, setting) {
					put(settings, setting, part)
				}
			default:
				part.Text = text
				list.Place, list.Field, list.Items = part.Place, part.Field, append(list.Items, part)
			}
		}
	}
	if len(list.Items) > 0 {
		put(settings, "ssh_options", list)
	}
	if !hasSetting(settings, "ssh_config_file") {
		put(settings, "ssh_config_file", configFile)
	}
}

func (h ansibleHost) arguments(written *saltyaml.Node) []string {
	const hint = "write each as -o Key=Value, or override them all in saltstrap: {ssh_options: [...]}"
	if written == nil {
		return nil
	}
	if !written.IsScalar() {
		h.report.Error(written.Place, written.Field+" is not text", hint)
		return nil
	}
	options, err := sshOptions(written.Text)
	if err != nil {
		h.report.Error(written.Place, written.Field+" "+err.Error(), hint)
	}
	return options
}

// checkKeySource refuses a key that is neither in a file nor in an agent.
func (h ansibleHost) checkKeySource() {
	for _, name := range []string{"private_key", "pkcs11_provider"} {
		if n := h.word(name); n != nil {
			h.report.Error(n.Place, n.Field+" is not supported",
				"load the key into your agent and write saltstrap: {key_filename: null}, or name a file there")
		}
	}
}

// checkClient refuses what only another SSH client than OpenSSH would know.
func (h ansibleHost) checkClient(paramiko bool) {
	const hint = "say how the host is reached in saltstrap: {ssh_options: [...]}; the list may be empty"
	if n := h.word("ssh_executable"); n != nil && path.Base(n.Text) != "ssh" {
		h.report.Error(n.Place, n.Field+" is "+report.Quote(n.Text)+", and saltstrap logs in by itself", hint)
	}
	if paramiko {
		if n := h.option("paramiko_option"); n != nil {
			h.report.Error(n.Place, n.Field+" is not supported", hint)
		}
	}
}

// plainSudoFlags change only sudo's prompt and the environment.
var plainSudoFlags = regexp.MustCompile(`^(\s*(-[HSnEisk]+|--(set-home|stdin|non-interactive|preserve-env\S*|login|shell)))*\s*$`)

// addBecome adds the way to become root, and refuses any but plain sudo and doas.
func (h ansibleHost) addBecome(settings *saltyaml.Node) {
	unsupported := h.unsupportedBecome()
	user := settings.Get("ssh_username")
	if unsupported != nil && settings.Get("sudo") == nil && (user == nil || user.Text != "root") {
		h.report.Error(unsupported.Place,
			unsupported.Field+" is "+report.Quote(unsupported.Text)+", and saltstrap becomes root only by plain sudo or doas",
			"log in as root; or, if the user may run sudo, write saltstrap: {sudo: true}")
	}
	if become := h.word("become"); become != nil && settings.Get("sudo") == nil {
		if on, ok := option.Truth(become.Text); ok && !on {
			put(settings, "sudo", become)
		}
	}
	// The password for su is root's, and must not be tried on sudo.
	if method := pluginName(h.word("become_method")); isSudo(method) && !hasSetting(settings, "sudo_password") {
		put(settings, "sudo_password", h.word("become_pass"))
	}
}

func isSudo(method string) bool { return method == "" || method == "sudo" || method == "doas" }

// unsupportedBecome gives the option that asks for something else than sudo or doas to root, or nil.
func (h ansibleHost) unsupportedBecome() *saltyaml.Node {
	if n := h.word("become_method"); !isSudo(pluginName(n)) {
		return n
	}
	if n := h.word("become_user"); n != nil && n.Text != "root" {
		return n
	}
	if n := h.word("become_exe"); n != nil && !isSudo(path.Base(n.Text)) {
		return n
	}
	if n := h.word("become_flags"); n != nil && !plainSudoFlags.MatchString(n.Text) {
		return n
	}
	return nil
}
