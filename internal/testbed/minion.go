package testbed

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MinionKeyPath is where a minion keeps its key pair, without .pem or .pub.
const MinionKeyPath = "/etc/salt/pki/minion/minion"

// CrashLine is in the log of a minion that CrashMinion has broken.
const CrashLine = "Invalid keyword 'crash' for variable 'master_type'"

// IdleMinion gives the host a running minion that nobody has configured, as an image may have.
func IdleMinion() Option {
	return func(s *settings) {
		SaltInstalled("salt-minion")(s)
		SetupFunc(func(h *Host) { h.EnableService("salt-minion") })(s)
	}
}

// MinionConfig adds YAML to the /etc/salt/minion that InstallMinion writes. A user that it names gets the minion's files.
func MinionConfig(text string) Option {
	return func(s *settings) { s.minionConfig = append(s.minionConfig, text+"\n") }
}

// Minion starts a host that is a healthy minion of the masters, made without saltstrap.
func (b *Bed) Minion(name string, masters []*Master, options ...Option) *Host {
	b.t.Helper()
	h := b.Host(name, append(slices.Clip(options), SaltInstalled("salt-minion"))...)
	h.Enrol(masters...)
	return h
}

// InstallMinion leaves the host as salt-cloud does just before the first start: the
// package, a new key pair, and /etc/salt/minion with the masters and the host's name as id.
func (h *Host) InstallMinion(masters ...*Master) {
	h.bed.t.Helper()
	h.installSalt("salt-minion")
	h.EnableService("salt-minion")
	config := fmt.Sprintf("id: %q\n", h.Name)
	if len(masters) == 1 {
		config += "master: " + masters[0].Addr + "\n"
	} else if len(masters) > 1 {
		config += "master:\n"
		for _, m := range masters {
			config += "- " + m.Addr + "\n"
		}
	}
	config += strings.Join(h.settings.minionConfig, "")
	h.WriteFile("/etc/salt/minion", config, 0o644)
	h.PutKeyPair(MinionKeyPath, NewKeyPair())
	h.Run(`chmod 700 "${1%/*}"`, MinionKeyPath)
	var options struct{ User string }
	h.bed.check(yaml.Unmarshal([]byte(config), &options))
	if options.User != "" {
		h.Run(`user=$1; shift; mkdir -p "$@"; chown -R "$user:" "$@"`, options.User,
			"/etc/salt/pki/minion", "/etc/salt/minion.d", "/var/cache/salt/minion", "/var/log/salt", "/run/salt/minion")
	}
}

// Enrol makes the host a healthy minion of the masters, without saltstrap.
func (h *Host) Enrol(masters ...*Master) {
	h.bed.t.Helper()
	h.InstallMinion(masters...)
	for _, m := range masters {
		m.PutKey(Accepted, h.Name, h.MinionKey())
	}
	h.StartMinion()
	for _, m := range masters {
		// A ping that is sent too early is lost, and takes long to give up.
		h.bed.Eventually(h.Name+" connects to "+m.Name, func() bool {
			return h.Run(`ss -Htn state established dst "$1"`, m.Addr+":"+m.options.PublishPort) != ""
		})
		m.AwaitPing(h.Name)
	}
}

// StartMinion starts the service, and does not wait for a sign-in.
func (h *Host) StartMinion() {
	h.bed.t.Helper()
	h.Service("salt-minion", "start")
}

// StopMinion returns once every process of the minion has ended.
func (h *Host) StopMinion() {
	h.bed.t.Helper()
	h.stopDaemon("salt-minion")
}

// MinionPIDs lists the minion's processes as the host numbers them; nil if it is not running.
func (h *Host) MinionPIDs() []int {
	h.bed.t.Helper()
	var pids []int
	for _, field := range h.daemonPIDs("salt-minion") {
		pid, err := strconv.Atoi(field)
		h.bed.check(err)
		pids = append(pids, pid)
	}
	return pids
}

// MinionKey returns the text of minion.pub.
func (h *Host) MinionKey() string {
	h.bed.t.Helper()
	return h.ReadFile(MinionKeyPath + ".pub")
}

// MinionLog returns the minion's log, or "" if it has none.
func (h *Host) MinionLog() string {
	text, _ := h.onDisk("cat", "/var/log/salt/minion").Output()
	return string(text)
}

// CrashMinion makes every later start log CrashLine and exit. Salt need not be installed yet.
func (h *Host) CrashMinion() {
	h.bed.t.Helper()
	h.WriteFile("/etc/salt/minion.d/zz-crash.conf", "master_type: crash\n", 0o644)
}
