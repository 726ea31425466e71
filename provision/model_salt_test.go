package provision

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/saltconf"
)

const configFile, dropInFile = "/etc/salt/minion", "/etc/salt/minion.d/saltstrap.conf"

// simulation is Salt as far as keys go: masters that follow the sign-in table, and minions
// that sign in, retry and exit as the real one does. It knows nothing of the planner.
type simulation struct {
	mu      sync.Mutex
	hosts   map[string]*modelHost
	masters map[string]*modelMaster
	// records is nil without a registry.
	records map[string]model.KeyRecord

	serial int
	// realKeys makes keys that parse, which costs time.
	realKeys bool
	// runs counts those that have begun.
	runs int
	// changes counts the operations that change a host or a master.
	changes    int
	trace      []string
	violations []string
}

type modelMaster struct {
	key      pki.PublicKey
	entries  map[string]pki.Entry
	down     bool
	firewall bool
	// readOnly refuses writes. frozen keeps its files, but salt-master does nothing.
	readOnly, frozen bool
	// noPreseed accepts only a pending key, as salt-api does.
	noPreseed          bool
	owed               bool
	rotations          int
	minimumAuthVersion int
	// losesPings is how many of its next pings reach nobody, and pingWindow what a silent one takes.
	losesPings int
	pingWindow time.Duration
	pair       modelPair

	history []master.HistoryLine
	// losses is by fingerprint.
	losses map[string]loss
	// failsPings passes the check, and then cannot send a ping.
	failsPings bool
	// failsWrites passes the check, and then refuses to change a key.
	failsWrites bool
	// acceptsInstead is a stranger's key that takes the place of the next one to be accepted, unseen.
	acceptsInstead pki.PublicKey
}

// disk is what survives a reboot, and what a clone gets.
type disk struct {
	modelTrust
	version          string
	kept             keptPackages
	enabled, blocked bool
	mainConfig       string
	setup            model.Setup
	private, public  pki.PublicKey
	staged           pki.PublicKey
	journal          model.Journal
	// user is empty for root. Any other user cannot start with a key that is rootsKey.
	user     string
	rootsKey bool
	// syndicEnabled starts a syndic at boot, which signs in with the minion's key.
	syndicEnabled, syndicBlocked bool
	// armed is the recovery that a run has left, and recovered the report of one.
	armed     *op.Arm
	recovered string
}

type modelHost struct {
	disk
	name     string
	process  *process
	syndic   bool
	off      bool
	lockedBy *session
	hookRuns map[string]int
	// doomed is set when the host was headed for a denial before the run began.
	doomed bool

	installTakes time.Duration
	noOpenSSL    bool
	mark         string
}

type process struct {
	pid      int
	id       string
	key      pki.PublicKey
	masters  []string
	deaf     bool
	finger   string
	signedIn map[string]bool
	// It answers nobody until its random_startup_delay has passed in full.
	started time.Time
	config  saltconf.Config
}

func (m *simulation) newKey() pki.PublicKey {
	if m.serial++; m.realKeys {
		return registrytest.Key(m.serial)
	}
	return pki.PublicKey(fmt.Sprintf("-----BEGIN PUBLIC KEY-----\nK%d\n-----END PUBLIC KEY-----", m.serial))
}

func (m *simulation) log(format string, args ...any) {
	m.trace = append(m.trace, fmt.Sprintf(format, args...))
}

func (m *simulation) violate(format string, args ...any) {
	m.log("VIOLATION "+format, args...)
	m.violations = append(m.violations, fmt.Sprintf(format, args...))
}

func (d disk) tree() saltconf.Tree {
	files := map[string]string{configFile: d.mainConfig}
	if d.setup.DropIn != "" {
		files[dropInFile] = d.setup.DropIn
	}
	return saltconf.Tree{Main: configFile, Files: files}
}

// loaded caches parsed configurations, which the invariants ask for after every operation.
var loaded sync.Map

// wouldRun returns the process that starting the minion would give, or nil.
func (h *modelHost) wouldRun() *process {
	if h.version == "" || h.blocked || h.user != "" && h.rootsKey {
		return nil
	}
	text := h.mainConfig + "\x00" + h.setup.DropIn
	cached, ok := loaded.Load(text)
	if !ok {
		config, err := h.tree().Resolve()
		if err != nil {
			panic(err)
		}
		cached, _ = loaded.LoadOrStore(text, config)
	}
	config, _ := cached.(saltconf.Config)
	if config.Bool("crash") || h.version == crashingVersion {
		return nil
	}
	return &process{
		id: config.String("id", "localhost"), key: h.public, masters: saltconf.Strings(config.Settings["master"]),
		deaf: config.Bool("deaf") || h.version == deafVersion, finger: config.String("master_finger", ""), signedIn: map[string]bool{},
		started: time.Now(), config: config,
	}
}

func (m *simulation) start(h *modelHost) {
	if h.process != nil || h.wouldRun() == nil {
		return
	}
	if h.private == "" {
		h.private = m.newKey()
		h.public = h.private
	}
	m.serial++
	h.process = h.wouldRun()
	h.process.pid = m.serial
	m.settle()
}

func (m *simulation) reboot(h *modelHost) {
	h.process, h.off, h.syndic = nil, false, h.syndicEnabled && (!h.blocked || !h.syndicBlocked)
	if h.lockedBy != nil {
		h.lockedBy.lost, h.lockedBy = true, nil
	}
	if h.enabled {
		m.start(h)
	}
}

// denies is the part of the sign-in table that writes a denied key.
func denies(entry pki.Entry, offered pki.PublicKey) bool {
	if entry.Rejected != "" {
		return false
	}
	// 3008 looks at a pending key first, and earlier versions at an accepted one. Assume the worse.
	return entry.Accepted != "" && entry.Accepted != offered || entry.Pending != "" && entry.Pending != offered
}

// settle lets every running minion sign in wherever it has yet to.
func (m *simulation) settle() {
	for _, name := range slices.Sorted(maps.Keys(m.hosts)) {
		h := m.hosts[name]
		if h.process == nil {
			continue
		}
		for _, address := range h.process.masters {
			if h.process != nil && !h.process.signedIn[address] {
				m.signIn(h, address)
			}
		}
	}
}

func (m *simulation) signIn(h *modelHost, address string) {
	p, master := h.process, m.masters[address]
	delete(p.signedIn, address)
	if master == nil || master.down || master.frozen || master.firewall || p.deaf || p.key == "" {
		return
	}
	switch entry := master.entries[p.id]; {
	case entry.Rejected != "":
		h.process = nil
	case denies(entry, p.key):
		entry.Denied, h.process = p.key, nil
		master.entries[p.id] = entry
		if !h.doomed {
			m.violate("%s was denied by %s", h.name, address)
		}
	case entry.Accepted == "":
		entry.Pending = p.key
		master.entries[p.id] = entry
	case h.setup.MasterKey == master.key && p.finger != "" && !master.key.HasFingerprint(p.finger):
		h.process = nil
	case h.setup.MasterKey == "" || h.setup.MasterKey == master.key:
		h.setup.MasterKey, p.signedIn[address] = master.key, true
	}
}

// wouldBeDenied looks at down masters too, since they come back.
func (m *simulation) wouldBeDenied(p *process) bool {
	return p != nil && slices.ContainsFunc(p.masters, func(address string) bool {
		master := m.masters[address]
		return master != nil && denies(master.entries[p.id], p.key)
	})
}

func (m *simulation) isDoomed(h *modelHost) bool {
	return m.wouldBeDenied(h.process) || m.wouldBeDenied(h.wouldRun())
}

// check holds the first promise at this instant: neither the running minion nor one
// started right now, by a reboot or by hand, could be denied.
func (m *simulation) check() {
	m.settle()
	for _, h := range m.hosts {
		// Nothing starts the disabled minion of a destroyed host.
		destroyed := !h.enabled && h.process == nil && (h.journal.Retired || h.private == "" || h.journal.Operation == model.Destroy)
		if !h.doomed && !destroyed && m.isDoomed(h) {
			m.violate("%s would be denied if it signed in now", h.name)
			h.doomed = true
		}
	}
}

// answers reports whether the host's minion would answer a ping to id from a master.
func (m *simulation) answers(h *modelHost, id, address string) bool {
	p, master := h.process, m.masters[address]
	return p != nil && p.id == id && p.signedIn[address] && master.entries[id].Accepted == p.key && !master.firewall && !master.down &&
		!master.frozen && time.Since(p.started) >= model.StartupDelay(p.config)
}

func (m *simulation) describe() string {
	var text strings.Builder
	short := strings.NewReplacer("-----BEGIN PUBLIC KEY-----\n", "", "\n-----END PUBLIC KEY-----", "", "\n", "; ")
	for _, name := range slices.Sorted(maps.Keys(m.hosts)) {
		text.WriteString(short.Replace(fmt.Sprintf("%s: %+v process %+v", name, m.hosts[name].disk, m.hosts[name].process)) + "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(m.masters)) {
		text.WriteString(short.Replace(fmt.Sprintf("%s: %+v", name, *m.masters[name])) + "\n")
	}
	return strings.Join(m.trace, "\n") + "\n" + text.String() + short.Replace(fmt.Sprint("registry: ", m.records))
}

// answersSome reports whether the minion answers any master as its own id.
func (m *simulation) answersSome(h *modelHost) bool {
	return h.process != nil &&
		slices.ContainsFunc(h.process.masters, func(address string) bool { return m.masters[address] != nil && m.answers(h, h.name, address) })
}

// answersAfterReboot tries a reboot on a copy of the world.
func (m *simulation) answersAfterReboot(h *modelHost) bool {
	twin := &modelHost{disk: h.disk, name: h.name, doomed: true}
	world := &simulation{hosts: map[string]*modelHost{h.name: twin}, masters: map[string]*modelMaster{}, serial: m.serial}
	for address, master := range m.masters {
		world.masters[address] = new(*master)
		world.masters[address].entries = maps.Clone(master.entries)
	}
	world.reboot(twin)
	return world.answersSome(twin)
}
