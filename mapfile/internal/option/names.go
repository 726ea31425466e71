// Package option knows the names of settings, and reads their values by type.
package option

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/report"
)

// Login lists the settings that say how to log in to a host or a master.
var Login = strings.Fields(`ssh_host ssh_port ssh_username password ssh_password key_filename ssh_keyfile key_passphrase
	sudo sudo_password ssh_host_key known_hosts_file ssh_options ssh_config_file ssh_timeout hard_timeout gateway`)

// Gateway lists the settings of a jump host, which stand alone or inside gateway.
var Gateway = strings.Fields(`ssh_gateway ssh_gateway_port ssh_gateway_user ssh_gateway_username ssh_gateway_key
	ssh_gateway_private_key ssh_gateway_password ssh_gateway_command ssh_gateway_host_key`)

var honoured = set(slices.Concat(Login, Gateway, strings.Fields(`name provider driver extends requires saltstrap minion grains
	master_finger master_sign_pub_file force_minion_config enable_cloud_grains use_fqdn domain keysize pub_key priv_key
	deploy deploy_command script script_args script_env tmp_dir file_map preflight_cmds inline_script sync_after_install
	start_action wake_on_lan_mac wol_sender_node wol_boot_wait remove_config_on_destroy shutdown_on_destroy
	make_master make_minion win_installer`)))

// Own lists the settings of the saltstrap block.
var Own = strings.Fields(`masters registry unmanaged standalone_groups hold config version health_check gone_masters cloud_events
	batch pause max_failures renamed_from generation`)

var honouredNames = slices.Sorted(maps.Keys(honoured))

// globalOnly is read from the cloud file, and means nothing lower down.
var globalOnly = set(strings.Fields(`map pool_size query.selection deploy_scripts_search_path providers master_config providers_config
	profiles_config file_roots renderer jinja_env jinja_trim_blocks jinja_lstrip_blocks allow_undefined pillar vault gpg_keydir`))

// ignored gives the reason why each of these has no effect.
var ignored = reasons(map[string]string{
	"tty":                "a terminal is requested whenever sudo needs one",
	"ssh_agent":          "the SSH agent is used whenever SSH_AUTH_SOCK is set",
	"display_ssh_output": "remote output goes to the log",
	"file_transport":     "files travel over SFTP, or over the SSH session where SFTP is off",
	"wait_for_passwd_maxtries ssh_connect_timeout wait_for_passwd_timeout wait_for_ip_timeout wait_for_ip_interval " +
		"wait_for_ip_interval_multiplier wait_for_ip_max_failures wait_for_fun_timeout": "use --wait for hosts that are still booting",
	"server_alive_interval server_alive_count_max bootstrap_delay delete_sshkeys ssh_auth use_sftp image size location os " +
		"ssh_interface profile eauth volumes map_volumes": "the saltify driver does not read it either",
	"make_syndic preseed_minion_keys salt_host": "only minions are installed",
	"win_username win_password smb_port use_winrm winrm_port winrm_use_ssl winrm_verify_ssl " +
		"win_delay_start win_install_dir": "Windows hosts are not supported",
	"parallel":                  "hosts always run in parallel; see --parallel",
	"assume_yes output":         "give it as a flag",
	"keep_tmp show_deploy_args": "temporary files are always removed, and secrets never shown",
	"enable_hard_maps hard":     "hosts are destroyed only by name or with --all",
	"update_cachedir diff_cache_events cache_event_strip_fields": "nothing is kept on this machine",
	"username": "the SSH user is ssh_username",
})

// process matches settings of the cloud file that concern salt-cloud's own process.
var process = regexp.MustCompile(`^(log_.*|user|root_dir|cachedir|pki_dir|sock_dir|extension_modules|` +
	`verify_env|color|timeout|hash_type|transport)$`)

// otherNames maps what rosters and habit call a setting to its name here.
var otherNames = map[string]string{
	"host": "ssh_host", "hostname": "ssh_host", "ip": "ssh_host", "address": "ssh_host", "port": "ssh_port",
	"user": "ssh_username", "ssh_user": "ssh_username", "passwd": "password", "ssh_passwd": "password",
	"priv": "key_filename", "ssh_key": "key_filename", "ssh_key_file": "key_filename", "private_key": "key_filename",
	"priv_passwd": "key_passphrase", "id": "minion.id", "append_domain": "minion.append_domain",
	"hold": "saltstrap.hold", "masters": "minion.master", "master": "minion.master", "username": "ssh_username",
	"ip_address": "ssh_host", "host_name": "ssh_host", "fqdn": "ssh_host", "ansible_host": "ssh_host", "ansible_port": "ssh_port",
	"ansible_user": "ssh_username",
}

func set(names []string) map[string]bool {
	all := map[string]bool{}
	for _, name := range names {
		all[name] = true
	}
	return all
}

func reasons(groups map[string]string) map[string]string {
	all := map[string]string{}
	for names, reason := range groups {
		for name := range strings.FieldsSeq(names) {
			all[name] = reason
		}
	}
	return all
}

// Names lists every setting that is read, refused or noted.
func Names() []string {
	return slices.Concat(honouredNames, slices.Sorted(maps.Keys(globalOnly)), slices.Sorted(maps.Keys(ignored)))
}

// Known reports whether name is a setting that salt-cloud or saltstrap has for a host.
func Known(name string) bool {
	return honoured[name] || ignored[name] != "" || name == "master" || honoured[strings.TrimPrefix(name, "map_")]
}

// Meant gives the setting that an unknown name probably stands for, or "".
func Meant(name string) string {
	return cmp.Or(otherNames[name], text.Likely(name, slices.Values(honouredNames)))
}

// Level says where a mapping of settings was written.
type Level int

// The levels, from the lowest priority up.
const (
	Global Level = iota
	Definition
	Entry
)

// Check warns of the keys of one mapping that will have no effect.
func (r Reader) Check(settings *saltyaml.Node, level Level) {
	for _, pair := range settings.Pairs {
		name, at := pair.Key.Text, pair.Key.Place
		switch {
		case name == "master" && pair.Value.IsMap():
			r.Warn(at, "master has no effect: it configures a new master, and only minions are installed", "")
		case name == "master":
			r.Warn(at, "master has no effect outside minion", "write minion: {master: ADDRESS}")
		case level != Definition && (name == "extends" || name == "driver"):
			r.Warn(at, name+" has no effect here", "it belongs in a provider or profile")
		case level != Entry && name == "name":
			r.Warn(at, "name has no effect here", "it belongs to a host in the map")
		case honoured[name]:
			// An empty template variable leaves this behind. Reader.Secret has more to say about passwords.
			if r.blank(pair.Value) && !strings.Contains(name, "pass") {
				r.Warn(at, cmp.Or(pair.Value.Field, name)+" is empty, so it counts as unset", "write null if that is meant")
			}
		case level == Global && (globalOnly[name] || process.MatchString(name) || pair.Value.Get("driver") != nil):
		case globalOnly[name]:
			r.Warn(at, name+" has no effect here", "it belongs in the cloud file")
		case ignored[name] != "":
			r.Warn(at, name+" has no effect: "+ignored[name], "")
		default:
			message, hint := r.unknown(pair, "setting", honouredNames)
			r.Warn(at, message, hint)
		}
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_. -]{1,64}$`)

// unknown describes a key that is none of known. It does not repeat one that may be
// the tail of a secret, as in {password: a,b} or {password:a}.
func (r Reader) unknown(pair saltyaml.Pair, what string, known []string) (message, hint string) {
	name := pair.Key.Text
	if pair.Value.IsNull() && pair.Value.Text == "" || !plainName.MatchString(name) {
		return "unknown " + what, "put a space after each colon, and quote a value that holds a comma"
	}
	if other := otherNames[name]; other != "" && (what == "setting" || slices.Contains(known, other)) {
		hint = "did you mean " + report.Quote(other) + "?"
	} else {
		hint = r.Suggest(name, slices.Values(known), "see docs/settings.md")
	}
	return "unknown " + what + " " + report.Quote(name), hint
}
