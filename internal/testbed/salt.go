package testbed

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The versions of Salt that a test can ask for. The others in StandInVersions work too.
const (
	Salt3008    = "3008.6"
	Salt3006    = "3006.30"
	StandInSalt = "3007.8"
)

// SaltPython is the Python of a host that has Salt.
const SaltPython = onedir + "bin/python3"

// chosenSalt is what the SALT variable asks for. It replaces the Salt of New
// and NewStandIn, but no version that a test names.
var chosenSalt = sync.OnceValues(func() (foreignDebs, error) {
	switch saltVariable {
	case "":
		return foreignDebs{}, nil
	case "3008":
		return foreignDebs{version: Salt3008}, nil
	case "3006":
		return foreignDebs{version: Salt3006}, nil
	case "standin":
		return foreignDebs{version: StandInSalt}, nil
	case "official":
		return officialDebs(cmp.Or(os.Getenv("SALT_VERSION"), Salt3008))
	}
	return readDebs(saltVariable)
})

var saltVariable = os.Getenv("SALT")

func chosen() foreignDebs {
	salt, _ := chosenSalt() // New reports the error.
	return salt
}

func isForeign(version string) bool { return chosen().dir != "" && chosen().version == version }

func isReal(version string) bool {
	_, released := releases[version]
	return released || isForeign(version)
}

// Version is the Salt of a bed from NewStandIn.
func Version() string { return cmp.Or(chosen().version, StandInSalt) }

// Version is the Salt of the bed's masters and packages, where a test names no other.
func (b *Bed) Version() string { return b.version }

// RealSalt reports whether Version is real Salt.
func (b *Bed) RealSalt() bool { return isReal(b.version) }

// SaltInUse puts Version into words.
func (b *Bed) SaltInUse() string {
	if b.RealSalt() {
		return "real Salt " + b.version
	}
	return "the stand-in for Salt " + b.version
}

// debs returns the shared directory of one version.
func (b *Bed) debs(version string) string {
	b.t.Helper()
	dir, err := chosen().dir, error(nil)
	switch {
	case !isReal(version):
		dir, err = standInDebs(version)
	case !isForeign(version):
		dir, err = releaseDebs(version)
	}
	b.check(err)
	if isReal(version) {
		b.takeTurn.Do(b.awaitTurn)
	}
	return dir
}

// Packages returns a new directory with all debs of the given versions, or else of Version.
func (b *Bed) Packages(versions ...string) string {
	b.t.Helper()
	if len(versions) == 0 {
		versions = []string{b.version}
	}
	dir := b.tempDir("packages")
	for _, version := range versions {
		debs, err := filepath.Glob(filepath.Join(b.debs(version), "*.deb"))
		b.check(err)
		b.check(run(tool("install", slices.Concat([]string{"-m644"}, debs, []string{dir})...)))
	}
	b.check(os.Chmod(dir, 0o755))
	return dir
}

// SaltVersion sets the Salt that the testbed installs on a machine. Given to
// New, it sets the bed's Version.
func SaltVersion(version string) Option {
	return func(s *settings) { s.version = version }
}

// SaltInstalled gives a machine Salt's packages, such as salt-minion, salt-api,
// salt-syndic or salt-cloud, with their services disabled. For real Salt they
// come as a cached layer, which costs a test nothing.
func SaltInstalled(packages ...string) Option {
	return func(s *settings) { s.saltPackages = append(s.saltPackages, packages...) }
}

// SaltInSources puts Packages(versions...) into the host's own apt sources.
func SaltInSources(versions ...string) Option {
	return SetupFunc(func(h *Host) {
		h.Upload(h.bed.Packages(versions...), "/srv/packages")
		h.Run(scriptText("local-source.sh"), "/srv/packages")
	})
}

// Oracle starts a host on which nothing of Salt runs, to ask SaltPython,
// salt-call or salt-cloud what they make of an input.
func (b *Bed) Oracle(options ...Option) *Host {
	b.t.Helper()
	return b.Host("oracle", append(slices.Clip(options), SaltInstalled("salt-cloud", "salt-minion"))...)
}

// withSalt adds a layer with packages from the directory debs.
func (i image) withSalt(debs string, packages []string) (image, error) {
	packages = slices.Clone(packages)
	if slices.ContainsFunc(packages, func(name string) bool { return name != "salt-minion" }) {
		packages = append(packages, "salt-master")
	}
	packages = slices.Compact(slices.Sorted(slices.Values(packages)))
	files, _ := tool("ls", "-l", "--full-time", debs).Output() // A directory of the user's may change.
	install := append([]string{"sh", "-c", scriptText("install-salt.sh"), "sh", "/debs"}, packages...)
	return i.layer([]string{debs, string(files)}, install, func(root string) error {
		return run(tool("cp", "-RL", debs, filepath.Join(root, "debs")))
	})
}

// installSalt installs packages that the host lacks, and neither enables nor starts them.
func (h *Host) installSalt(packages ...string) {
	h.bed.t.Helper()
	if _, err := h.Try(`dpkg-query --status "$@" | grep -c '^Status: install ok installed' | grep -qx $#`, packages...); err == nil {
		return
	}
	h.Upload(h.bed.debs(h.settings.version), "/run/salt-debs")
	h.Run(scriptText("install-salt.sh"), append([]string{"/run/salt-debs"}, packages...)...)
}

// supplyInitScripts adds the init scripts that some official debs lack.
func (h *Host) supplyInitScripts() {
	if !isForeign(h.settings.version) || chosen().hasInitScripts {
		return
	}
	for _, daemon := range []string{"salt-master", "salt-minion"} {
		h.WriteFile("/etc/init.d/"+daemon, string(packagingFile("init.sh", daemon)), 0o755)
	}
}

// daemonPIDs lists a daemon's processes as the host numbers them.
func (h *Host) daemonPIDs(daemon string) []string {
	h.bed.t.Helper()
	return strings.Fields(h.Run(`pgrep -f "^([^ ]*python[^ ]* )?([^ ]*/)?$1( |\$)" || true`, daemon))
}

// signalDaemon sends a signal to each of a daemon's processes.
func (h *Host) signalDaemon(daemon, signal string) {
	h.bed.t.Helper()
	_, _ = h.Try(`kill "$@"`, append([]string{"-" + signal}, h.daemonPIDs(daemon)...)...) // Some end by themselves.
}

// stopDaemon kills a daemon, which is quicker than its own stop and takes its jobs too.
func (h *Host) stopDaemon(daemon string) {
	h.bed.t.Helper()
	h.bed.Eventually(h.Name+"'s "+daemon+" has ended", func() bool {
		h.signalDaemon(daemon, "KILL")
		return len(h.daemonPIDs(daemon)) == 0
	})
	h.Run(`rm -f "/run/$1.pid"`, daemon)
	if h.settings.systemd {
		_, _ = h.Try(`systemctl stop "$1"; systemctl reset-failed "$1"`, daemon) // There may be no such unit.
	}
}
