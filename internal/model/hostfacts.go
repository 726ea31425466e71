package model

import (
	"errors"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/pki"
	"saltstrap/internal/saltconf"
)

// Layout says where a host's minion keeps its files.
type Layout struct {
	// PKIReadOnly is set if not even root can write in PKIDir.
	PKIReadOnly bool
	// DropIn is the one configuration file that we write.
	DropIn string
	// PKIDir is where the keys are, and DefaultPKIDir where they would be without a setting.
	PKIDir, DefaultPKIDir string
	// SignKeyName is the master_sign_key_name under which SignKey was read, and is written.
	SignKeyName string
	// User is who the minion runs as, wherever that is set. It is empty for root.
	User string
}

// SaltPKIDir is the DefaultPKIDir of Salt's own builds.
const SaltPKIDir = "/etc/salt/pki/minion"

// SignKeyName names the file, less .pub, with which a minion verifies its masters.
func SignKeyName(config saltconf.Config) string {
	return config.String("master_sign_key_name", "master_sign")
}

// UnderRoot puts root_dir before a path, as Salt does even for an absolute one.
func UnderRoot(config saltconf.Config, file string) string {
	root := path.Join("/", config.String("root_dir", "/"))
	if file == root || strings.HasPrefix(file, root+"/") {
		return path.Clean(file)
	}
	return path.Join(root, file)
}

// PathFor returns the directory that a setting such as cachedir gives a minion with this configuration.
func (s HostFacts) PathFor(config saltconf.Config, setting, fallback string) string {
	dir := config.String(setting, fallback)
	if slices.Contains(saltconf.Strings(config.Settings["append_minionid_config_dirs"]), setting) {
		dir = path.Join(dir, s.ID(config))
	}
	return UnderRoot(config, dir)
}

// PKIDirFor returns where a minion with this configuration looks for its keys.
func (s HostFacts) PKIDirFor(config saltconf.Config) string {
	return s.PathFor(config, "pki_dir", s.Layout.DefaultPKIDir)
}

// Syndic is the host's salt-syndic, which signs in with the minion's id and key.
type Syndic struct {
	// InUse means running, or started at boot.
	InUse, Running bool
	// Masters is its syndic_master.
	Masters []string
}

// HostFacts is one look at a host.
type HostFacts struct {
	Journal Journal
	// Version is empty when no minion is installed.
	Version  string
	Packages PackageFacts
	// SealKey is made of digests of the SSH host private keys, so only root there can know it. It may be empty.
	SealKey Secret
	// PID is the oldest minion process, or 0.
	PID int
	// Age is that of the oldest process. Daemons counts the minions that run side by side.
	Age     time.Duration
	Daemons int
	// Outdated means that Salt was replaced after the minion started, and ConfigNewer that its configuration was written since.
	Outdated, ConfigNewer bool
	// FIPS means that the kernel is in FIPS mode.
	FIPS bool
	// Enabled means started at boot. Blocked means that our start block is in place.
	Enabled, Blocked bool

	// Config leaves out the start block.
	Config saltconf.Tree
	// Grains is the content of the grains file, and CachedID that of minion_id.
	Grains, CachedID string

	// SameMasters holds the former masters' addresses that lead to masters which the host keeps.
	SameMasters []string

	Layout Layout
	Syndic Syndic
	// Key is the public half of minion.pem, spelt as in minion.pub if that is right.
	Key     pki.PublicKey
	KeyDate time.Time
	// PublicKeyWrong means that minion.pub is missing or belongs to another key.
	PublicKeyWrong bool
	// KeyDamaged means that minion.pem is there, but is no private key. Key is then empty.
	KeyDamaged bool
	// KeyLinked means that minion.pem is a symbolic link.
	KeyLinked bool
	// KeyReplaced means that minion.pem was written after the running minion
	// started, and nothing shows that the minion wrote it.
	KeyReplaced bool
	// MasterKey is minion_master.pub and SignKey master_sign.pub.
	MasterKey, SignKey pki.PublicKey
	// HasOpenSSL means that the host can make a key before it has Salt.
	HasOpenSSL bool
	// Recovering means that a run has died, and the host has yet to finish the recovery which it left.
	Recovering bool
	// Recovered is zero unless the host has gone on alone since a run last wrote its journal.
	Recovered Recovered

	StagedTrust StagedTrust
}

// Recovered says what a host did by itself after a run was cut off.
type Recovered struct {
	Time time.Time
	Note string
}

// Running reports whether any minion process exists.
func (s HostFacts) Running() bool { return s.PID != 0 }

// ID is the id that the minion would sign in with, or empty if it has yet to pick one.
func (s HostFacts) ID(config saltconf.Config) string {
	id, domain := config.String("id", s.CachedID), config.String("append_domain", "")
	if id == "" || strings.HasSuffix(id, domain) || strings.HasSuffix(id, ".") {
		return id
	}
	return id + "." + domain
}

// Setup returns the files that Setup describes as they are now.
func (s HostFacts) Setup() Setup {
	return Setup{DropIn: s.Config.Files[s.Layout.DropIn], MasterKey: s.MasterKey, SignKey: s.SignKey}
}

// Setup is the files that tie a minion to its masters. An empty one is absent.
type Setup struct {
	DropIn    string        `json:"drop_in,omitempty"`
	MasterKey pki.PublicKey `json:"master_key,omitempty"`
	SignKey   pki.PublicKey `json:"sign_key,omitempty"`
	// CommentOut holds the lines of other files that must give way to DropIn, and Restore those that are to count again.
	CommentOut []FileLines `json:"-"`
	Restore    []FileLines `json:"restore,omitempty"`
}

// Endpoint is a master as the minion addresses it.
type Endpoint struct {
	Host                     string
	RequestPort, PublishPort int
}

// ErrMinionExited says that a minion did not stay up after its start.
var ErrMinionExited = errors.New("the minion exits as soon as it starts")

// Diagnosis is what a host can tell about why its minion is silent.
type Diagnosis struct {
	// Started means that this run has started the minion.
	Running, Started bool
	// Age is that of its oldest process.
	Age    time.Duration
	Config saltconf.Config
	// Full lists directories of the minion's in which no file can be written.
	Full []string
	// Version is the minion's as it is now.
	Version string
	// Unresolved lists master names, and Closed the ports that refuse or drop connections.
	Unresolved, Closed []string
	// Log is the end of what the present process has logged, without the frames of tracebacks.
	Log string
}

// SplitMaster takes a minion.master entry apart. The port is 0 when it has none.
func SplitMaster(address string) (host string, requestPort int) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address, 0
	}
	requestPort, _ = strconv.Atoi(port)
	return host, requestPort
}
