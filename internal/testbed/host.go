package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// A Host is a Debian system with systemd, logind, and sshd on port 22. It reaches
// other hosts and BridgeAddr, and has no Python, curl or package sources.
type Host struct {
	Name    string
	Addr    string
	Addr6   string
	HostKey ssh.PublicKey

	bed      *Bed
	number   uint32
	dir      string
	image    image
	cgroup   cgroup
	settings settings

	boots   atomic.Int32
	mu      sync.Mutex
	running *system // nil while the host is off
}

// An Option changes how a host is set up.
type Option func(*settings)

type settings struct {
	suite    string
	systemd  bool
	packages []string
	setup    []func(*Host)

	version      string
	saltPackages []string
	minionConfig []string
	masterConfig []string
	ownKeyPair   bool
}

func (b *Bed) settings(options []Option) settings {
	s := settings{suite: bookworm, systemd: true, version: b.version}
	for _, option := range slices.Concat(b.defaults, options) {
		option(&s)
	}
	return s
}

// Debian13 gives a host that release, with apt 3 and OpenSSH 10, in place of Debian 12.
func Debian13() Option {
	return func(s *settings) { s.suite = trixie }
}

// With adds Debian packages. Each distinct set is downloaded once and cached.
func With(packages ...string) Option {
	return func(s *settings) { s.packages = append(s.packages, packages...) }
}

// Setup runs a script on the new host before its init system starts anything, and again after Reinstall.
func Setup(script string) Option {
	return SetupFunc(func(h *Host) { h.Run(script) })
}

// SetupFunc is Setup for Go code.
func SetupFunc(setup func(*Host)) Option {
	return func(s *settings) { s.setup = append(s.setup, setup) }
}

// SSHD adds lines to sshd's configuration, ahead of Debian's.
func SSHD(lines ...string) Option {
	return SetupFunc(func(h *Host) {
		h.Run(`printf '%s\n' "$@" >>/etc/ssh/sshd_config.d/testbed.conf`, lines...)
	})
}

var hostCount atomic.Uint32

// Host starts a host, and returns once sshd listens.
func (b *Bed) Host(name string, options ...Option) *Host {
	b.t.Helper()
	h := b.newHost(name, options)
	h.install()
	return h
}

func (b *Bed) newHost(name string, options []Option) *Host {
	b.t.Helper()
	n := hostCount.Add(1) - 1
	h := &Host{
		Name:   name,
		Addr:   fmt.Sprintf("10.77.%d.%d", 1+n/100, 100+n%100),
		Addr6:  fmt.Sprintf("fd77::%d:%d", 1+n/100, 100+n%100),
		bed:    b,
		number: n,
		dir:    b.tempDir("host"),

		settings: b.settings(options),
	}
	base, err := baseImage(h.settings.suite)
	b.check(err)
	if h.settings.systemd {
		base, err = base.withSystemd()
		b.check(err)
	}
	if s := h.settings; s.saltPackages != nil && isReal(s.version) {
		base, err = base.withSalt(b.debs(s.version), s.saltPackages)
		b.check(err)
	}
	h.image, err = base.with(h.settings.packages)
	b.check(err)
	h.cgroup, err = newCgroup(fmt.Sprint("host", n))
	b.check(err)
	b.t.Cleanup(func() {
		h.Stop()
		b.cpu.Add(int64(h.cgroup.cpuTime()))
		h.cgroup.remove()
		unmount(h.root())
	})
	return h
}

func (h *Host) root() string  { return filepath.Join(h.dir, "root") }
func (h *Host) upper() string { return filepath.Join(h.dir, "upper") }
func (h *Host) work() string  { return filepath.Join(h.dir, "work") }

func (h *Host) install() {
	b := h.bed
	b.t.Helper()
	b.check(h.image.mount(h.upper(), h.work(), h.root()))
	b.check(h.powerOn())
	h.identify()
	h.supplyInitScripts()
	if h.settings.saltPackages != nil {
		h.installSalt(h.settings.saltPackages...)
	}
	for _, setup := range h.settings.setup {
		setup(h)
	}
	b.check(h.startServices())
}

// identify gives the host its name, a new SSH host key and the operator's key.
func (h *Host) identify() {
	h.bed.t.Helper()
	signer, private := h.bed.newSSHKey()
	h.HostKey = signer.PublicKey()
	h.Run(scriptText("identify.sh"), h.Name, string(private), authorizedKey(h.HostKey), authorizedKey(h.bed.Signer.PublicKey()))
}

func authorizedKey(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// Reinstall gives the host a fresh disk and SSH host key at the same address.
func (h *Host) Reinstall() {
	h.bed.t.Helper()
	h.Stop()
	unmount(h.root())
	h.bed.check(os.RemoveAll(h.dir))
	h.install()
}

// Clone boots a copy of the disk, with its own name, address and SSH host key.
func (h *Host) Clone(name string) *Host {
	b := h.bed
	b.t.Helper()
	clone := b.newHost(name, nil)
	clone.image, clone.settings = h.image, h.settings
	b.check(run(tool("cp", "-a", h.upper(), clone.upper())))
	b.check(clone.image.mount(clone.upper(), clone.work(), clone.root()))
	b.check(clone.powerOn())
	clone.identify()
	b.check(clone.startServices())
	return clone
}

// RestartSSHD makes sshd read its configuration again. Sessions stay open.
func (h *Host) RestartSSHD() {
	h.bed.t.Helper()
	h.Service("ssh", "restart")
	h.Run(scriptText("await-sshd.sh"))
}

// SSHDLog returns all that sshd has logged since the host was installed.
func (h *Host) SSHDLog() string {
	h.bed.t.Helper()
	return h.ReadFile("/var/log/sshd.log")
}

// Logins counts the successful SSH logins since the host was installed.
func (h *Host) Logins() int {
	h.bed.t.Helper()
	return strings.Count("\n"+h.SSHDLog(), "\nAccepted ")
}
