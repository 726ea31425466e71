// Package model holds the values that the other packages pass around: what the
// operator wants, and what was found on hosts and masters. It does no I/O.
package model

import (
	"cmp"
	"time"
)

// Host is one machine with every layer of settings resolved.
type Host struct {
	// ID is the id that the minion signs in with, append_domain included.
	ID string
	// Name is the host's key in the map or roster.
	Name string
	// Profile and Provider ("alias:saltify") fill the salt-cloud grain.
	Profile, Provider string
	// CloudGrain is false when enable_cloud_grains is off.
	CloudGrain bool

	Login Login
	// Masters holds the minion.master entries as written, in order. Never empty.
	Masters []string
	// ReplacedMasters holds the entries of the files, where --master has replaced them.
	ReplacedMasters []string
	// Failover is true for master_type: failover.
	Failover bool

	// Minion holds the minion settings that the user wrote, without grains. It
	// always has "id" and "master", and "master_finger" when that was set.
	// Values are nil, bool, string, json.Number, []any or map[string]any. An
	// unquoted 0123 or 3006.10 has a string type of its own that keeps its spelling.
	// Hosts may share nested values, so treat them as read-only.
	Minion map[string]any
	// Grains is minion.grains overlaid by grains, with values as in Minion.
	Grains map[string]any
	// FromSDB names the settings, and as "grains.NAME" the grains, that hold a value
	// from sdb:// and so count as secrets.
	FromSDB []string
	// EnrolOnly leaves the configuration alone once the host is enrolled.
	EnrolOnly bool
	// Additive keeps those settings and grains of the drop-in that the files do not mention.
	Additive bool
	// GoneMasters are former masters from which no key can be removed any more.
	GoneMasters []string
	// EventsOnOneMaster fires salt-cloud's events on the first running master alone.
	EventsOnOneMaster bool
	// ForceConfig is force_minion_config, or -F in script_args.
	ForceConfig bool

	KeySize int
	// PrivateKey is the PEM text of priv_key, checked against pub_key.
	PrivateKey Secret
	// MasterSignKey is the content of master_sign_pub_file.
	MasterSignKey string

	Install Install
	Hooks   Hooks
	Wake    Wake
	// Requires holds the ids of the hosts that must answer first.
	Requires []string
	// RenamedFrom is the id that the machine may still have. Raising Generation declares a new image.
	RenamedFrom string
	Generation  int
	// Hold is why the host is kept out of every run, or empty.
	Hold string
	// LoginOnly is deploy: false.
	LoginOnly bool

	RemoveConfigOnDestroy, ShutdownOnDestroy bool
}

// Login says how to reach a machine and become root on it.
type Login struct {
	// Host is a name or an address, without brackets.
	Host string
	// Port and User are zero when the files name none. The operator's SSH
	// configuration then decides; failing that a host gets 22, and DefaultUser or root.
	Port              int
	User, DefaultUser string

	Password, SudoPassword Secret
	// KeyFile is a path with ~ expanded.
	KeyFile    string
	Passphrase Secret
	// NoSudo is an explicit sudo: false.
	NoSudo bool

	// HostKey pins the machine's SSH key (ssh_host_key): "TYPE BASE64" or "SHA256:...".
	HostKey        string
	KnownHostsFile string
	// Options holds a roster's ssh_options, each "Key=Value".
	Options []string
	// ConfigFile replaces the operator's and the system's SSH configuration, as ssh -F does.
	ConfigFile string
	// Timeout bounds connecting and logging in. Zero means the default.
	Timeout time.Duration
	Gateway *Login

	// The rest is for masters only.

	// Exec is a command prefix that leads into the master's container.
	Exec string
	// ConfigDir is empty for /etc/salt.
	ConfigDir string
	// API, if set, takes the place of SSH.
	API *API
}

// HostUser is the user on a host, unless the operator's SSH configuration names another.
func (l Login) HostUser() string { return cmp.Or(l.User, l.DefaultUser, "root") }

// Install says which Salt a host gets, and from where.
type Install struct {
	// Version is a major ("3008"), a release ("3008.6", "3008.1-1") or empty.
	Version string
	// VersionFromArgs means that Version comes from script_args, which was written for new hosts.
	VersionFromArgs bool
	// FollowMaster gives the host the release of its oldest master, in place of Version.
	FollowMaster bool
	// HealthCheck is a Salt function and its arguments, which must succeed after a change.
	HealthCheck []string
	// HostSources installs from the repositories that the host already has (-r).
	HostSources bool
	// Mirror is the URL that stands in for Salt's official base URL (-R, -l).
	Mirror string
	// Proxy may hold a password (-H).
	Proxy Secret
	// SkipTLSVerify is -I.
	SkipTLSVerify bool
	// ExtraPackages is -p.
	ExtraPackages []string
	// UpgradeSystem is -U.
	UpgradeSystem bool
	// ConfigureOnly installs nothing (-C).
	ConfigureOnly bool
	// NoStart leaves the minion stopped (-X).
	NoStart bool
	// TmpDir is the tmp_dir prefix, or empty.
	TmpDir string
	// Script is the user's own installer, or nil.
	Script *Script
}

// Script is a user's own deploy script, already rendered.
type Script struct {
	Name string
	Text Secret
	// Args is script_args as shell text.
	Args string
	Env  map[string]Secret
}

// Hooks run once, on enrolment.
type Hooks struct {
	// Files is file_map, sorted by Remote. Local is a file or a directory.
	Files []File
	// Preflight runs before the install and Inline after the minion starts.
	Preflight, Inline []string
	// Sync is the suffix of saltutil.sync_*, or empty.
	Sync string
	// StartAction is a Salt function and its arguments, or empty.
	StartAction []string
}

// File is one entry of file_map.
type File struct{ Local, Remote string }

// Wake describes wake-on-LAN. It is off when MAC is empty.
type Wake struct {
	MAC string
	// Sender is the minion that sends the packet. When empty, this machine does.
	Sender   string
	BootWait time.Duration
}
