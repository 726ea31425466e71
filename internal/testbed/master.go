package testbed

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A KeyState is the name of the directory where a master keeps keys in that state.
type KeyState string

// The states of a minion's key.
const (
	Accepted KeyState = "minions"
	Pending  KeyState = "minions_pre"
	Rejected KeyState = "minions_rejected"
	Denied   KeyState = "minions_denied"
)

// A Master is a host on which salt-master runs as the user salt. Its /srv/salt
// has a top.sls that gives every minion baseline.sls, which changes nothing.
type Master struct {
	*Host
	// KeyDir holds the directories of the key states.
	KeyDir string

	options   masterOptions
	denials   *watcher
	rotations *watcher
}

// readyFile is made by record_events.py once a real master's workers answer.
const readyFile = "/run/salt/master/ready"

// masterOptions are the options that the bed has to know about.
type masterOptions struct {
	PKIDir        string `yaml:"pki_dir"`
	ClusterID     string `yaml:"cluster_id"`
	ClusterPKIDir string `yaml:"cluster_pki_dir"`
	CacheDir      string `yaml:"cachedir"`
	User          string `yaml:"user"`
	RequestPort   string `yaml:"ret_port"`
	PublishPort   string `yaml:"publish_port"`
	Signs         bool   `yaml:"master_sign_pubkey"`
}

// MasterConfig adds YAML to a master's configuration.
func MasterConfig(text string) Option {
	return func(s *settings) { s.masterConfig = append(s.masterConfig, text) }
}

// OwnKeyPair gives a master a key pair that no other has. Its signing pair stays shared.
func OwnKeyPair() Option {
	return func(s *settings) { s.ownKeyPair = true }
}

// Master starts a master, and returns once it listens.
func (b *Bed) Master(name string, options ...Option) *Master {
	b.t.Helper()
	return b.Masters([]string{name}, options...)[0]
}

// Masters starts several masters alike, at the same time.
func (b *Bed) Masters(names []string, options ...Option) []*Master {
	b.t.Helper()
	var masters []*Master
	for _, name := range names {
		m := b.StoppedMaster(name, options...)
		m.launch("salt-master")
		masters = append(masters, m)
	}
	for _, m := range masters {
		m.AwaitService()
	}
	return masters
}

// StoppedMaster is Master without StartService.
func (b *Bed) StoppedMaster(name string, options ...Option) *Master {
	b.t.Helper()
	options = append(slices.Clip(options), SaltInstalled("salt-master"), SetupFunc(func(h *Host) {
		h.WriteFile("/etc/systemd/system/salt-master.service.d/testbed.conf", "[Service]\nExecStopPost=rm -f "+readyFile+"\n", 0o644)
	}))
	if !isReal(b.settings(options).version) {
		options = append(options, With("python3"))
	}
	m := &Master{Host: b.Host(name, options...), options: masterOptions{
		PKIDir: "/etc/salt/pki/master", CacheDir: "/var/cache/salt/master", User: "salt", RequestPort: "4506", PublishPort: "4505",
	}}
	m.configure()
	m.EnableService("salt-master")
	m.placeKeys()
	m.denials = b.watch(path.Join(m.root(), m.KeyDir, string(Denied)))
	m.rotations = b.watch(path.Join(m.root(), m.options.CacheDir))
	return m
}

func (m *Master) configure() {
	m.bed.t.Helper()
	if config := strings.Join(m.settings.masterConfig, "\n"); config != "" {
		m.bed.check(yaml.Unmarshal([]byte(config), &m.options))
		m.WriteFile("/etc/salt/master.d/test.conf", config+"\n", 0o644)
	}
	if isReal(m.settings.version) {
		m.WriteFile("/etc/salt/master.d/00-testbed.conf", string(packagingFile("real-master.conf", "")), 0o644)
		m.WriteFile("/srv/engines/record_events.py", string(packagingFile("record_events.py", "")), 0o644)
	}
	m.WriteFile("/srv/salt/top.sls", "base:\n  '*': [baseline]\n", 0o644)
	m.WriteFile("/srv/salt/baseline.sls", "baseline:\n  test.succeed_without_changes: []\n", 0o644)
}

func (m *Master) placeKeys() {
	m.bed.t.Helper()
	pair := masterKeyPair()
	if m.settings.ownKeyPair {
		pair = NewKeyPair()
	}
	m.KeyDir = m.options.PKIDir
	if m.options.ClusterID != "" {
		m.KeyDir = cmp.Or(m.options.ClusterPKIDir, m.KeyDir)
		m.PutKeyPair(m.KeyDir+"/cluster", pair)
		pair = NewKeyPair()
	}
	m.PutKeyPair(m.options.PKIDir+"/master", pair)
	if m.options.Signs {
		m.PutKeyPair(m.options.PKIDir+"/master_sign", signingKeyPair())
	}
	m.Run(scriptText("master-dirs.sh"), m.options.User, m.options.PKIDir, m.KeyDir, m.options.CacheDir)
}

// StartService starts salt-master, and returns once it listens.
func (m *Master) StartService() {
	m.bed.t.Helper()
	m.launch("salt-master")
	m.AwaitService()
}

// AwaitService returns once salt-master listens and its workers answer.
func (m *Master) AwaitService() {
	m.bed.t.Helper()
	m.bed.Eventually(m.Name+"'s salt-master listens", func() bool {
		listening := m.Run("ss -Hltn")
		return strings.Contains(listening, ":"+m.options.RequestPort+" ") && strings.Contains(listening, ":"+m.options.PublishPort+" ")
	})
	if isReal(m.settings.version) {
		m.bed.Eventually(m.Name+"'s workers answer", func() bool { return m.Exists(readyFile) })
	}
}

// StopService kills salt-master. The host and its sshd stay up.
func (m *Master) StopService() {
	m.bed.t.Helper()
	m.stopDaemon("salt-master")
	m.Run(`rm -f "$1"`, readyFile)
}

// Freeze suspends salt-master until thaw is called. Its ports stay open.
func (m *Master) Freeze() (thaw func()) {
	m.bed.t.Helper()
	m.signalDaemon("salt-master", "STOP")
	return func() { m.signalDaemon("salt-master", "CONT") }
}

// PublicKey returns the key that minions see.
func (m *Master) PublicKey() string {
	m.bed.t.Helper()
	if m.options.ClusterID != "" {
		return m.ReadFile(m.KeyDir + "/cluster.pub")
	}
	return m.ReadFile(m.KeyDir + "/master.pub")
}

// Keys are the sorted ids in each state; nil where there are none.
type Keys struct{ Accepted, Pending, Rejected, Denied []string }

// Keys lists the master's key files.
func (m *Master) Keys() Keys {
	m.bed.t.Helper()
	list := func(state KeyState) []string {
		out, err := m.onDisk("ls", path.Join(m.KeyDir, string(state))).Output()
		m.bed.check(err)
		return slices.Sorted(strings.FieldsSeq(string(out)))
	}
	return Keys{list(Accepted), list(Pending), list(Rejected), list(Denied)}
}

// Key returns the text of an id's key in a state, or "".
func (m *Master) Key(state KeyState, id string) string {
	text, _ := m.onDisk("cat", path.Join(m.KeyDir, string(state), id)).Output()
	return string(text)
}

// PutKey writes a key file that the master can read. It does not count for EverDenied.
func (m *Master) PutKey(state KeyState, id, publicKey string) {
	m.bed.t.Helper()
	m.Run(`printf %s "$3" >"$1.new"; chown --reference="$1" "$1.new"; mv "$1.new" "$1/$2"`,
		path.Join(m.KeyDir, string(state)), id, publicKey)
	if state == Denied {
		m.denials.forget(id)
	}
}

// EverDenied lists the ids that have had a denied key written, however briefly,
// since the master was made or ForgetDenied was called.
func (m *Master) EverDenied() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.denials.counts())), saltsTempFile.MatchString)
}

// saltsTempFile is the name under which Salt 3008 writes a key before it renames it.
var saltsTempFile = regexp.MustCompile(`^tmp[a-z0-9_]{8}$`)

// ForgetDenied empties EverDenied, for a test that has caused a denial on purpose.
func (m *Master) ForgetDenied() {
	for _, id := range m.EverDenied() {
		m.denials.forget(id)
	}
}

// Rotations counts the AES rotations asked for. A master takes up to two seconds
// to carry one out, and requests in that time count as one.
func (m *Master) Rotations() int { return m.rotations.counts()[".dfn"] }

// Ping reports whether a minion answers one test.ping. As with any ping, a
// minion whose key differs from the accepted one is denied.
func (m *Master) Ping(id string) bool { return len(m.silent([]string{id})) == 0 }

// silent pings minions together, and returns those that did not answer.
func (m *Master) silent(ids []string) []string {
	out, _ := m.Try(`salt --out=json --out-indent=-1 -t 3 -L "$1" test.ping`, strings.Join(ids, ","))
	ids = slices.Clone(ids)
	for line := range strings.Lines(out) {
		var answers map[string]bool
		if json.Unmarshal([]byte(line), &answers) == nil {
			ids = slices.DeleteFunc(ids, func(id string) bool { return answers[id] })
		}
	}
	return ids
}

// AwaitPing pings until each of the minions has answered.
func (m *Master) AwaitPing(ids ...string) {
	m.bed.t.Helper()
	m.bed.Eventually(strings.Join(ids, ", ")+" answers "+m.Name, func() bool {
		if len(ids) > 0 {
			ids = m.silent(ids)
		}
		return len(ids) == 0
	})
}

// An Event is one message on a master's event bus.
type Event struct {
	Tag  string         `json:"tag"`
	Data map[string]any `json:"data"`
}

// Events returns the events so far. On real Salt they arrive a moment late.
func (m *Master) Events() []Event {
	m.bed.t.Helper()
	var events []Event
	for line := range strings.Lines(m.ReadFile("/var/log/salt/events.jsonl")) {
		var e Event
		if json.Unmarshal([]byte(line), &e) == nil { // The last line may be half written.
			events = append(events, e)
		}
	}
	return events
}

// Jobs lists the functions whose results a minion has returned, in order.
func (m *Master) Jobs(id string) []string {
	m.bed.t.Helper()
	var functions []string
	for _, e := range m.Events() {
		if function, ok := e.Data["fun"].(string); ok && strings.HasSuffix(e.Tag, "/ret/"+id) {
			functions = append(functions, function)
		}
	}
	return functions
}
