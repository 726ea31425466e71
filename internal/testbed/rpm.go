package testbed

import (
	"os"
	"path/filepath"
	"slices"
)

// A Manager is a package manager that hosts can have.
type Manager string

// Hosts with rpms are Debian with its build of the manager, under the os-release of a system that uses it.
const (
	Apt    Manager = "apt"
	DNF4   Manager = "dnf4"
	DNF5   Manager = "dnf5"
	Zypper Manager = "zypper"
)

// Managers lists them all.
var Managers = []Manager{Apt, DNF4, DNF5, Zypper}

// unstable is the only release of Debian that has dnf5 and rpm 6.
const unstable = "sid"

// WithManager gives a host a package manager. With rpms, its database starts with one package,
// which provides what Salt's need of a distribution. SaltInstalled does not go with those.
func WithManager(manager Manager) Option {
	return func(s *settings) {
		switch manager {
		case Apt:
			return
		case DNF5:
			s.suite = unstable
			With("curl", "dnf5", "rpm")(s)
		case DNF4, Zypper:
			With("dnf", "zypper", "rpm", "gpg", "gpg-agent")(s)
		}
		SetupFunc(func(h *Host) {
			dir, err := cached("distribution", []string{scriptText("base-rpm.sh")}, func(dir string) error {
				return run(script("base-rpm.sh", dir))
			})
			h.bed.check(err)
			h.Upload(filepath.Join(dir, "base.rpm"), "/run/base.rpm")
			h.Run(scriptText("rpm-host.sh"), string(manager), "/run/base.rpm")
		})(s)
	}
}

// PackagesFor is Packages in the format of a manager. Only the releases of real Salt come as rpms, which are not signed.
func (b *Bed) PackagesFor(manager Manager, versions ...string) string {
	b.t.Helper()
	if manager == Apt {
		return b.Packages(versions...)
	}
	if len(versions) == 0 {
		versions = []string{b.version}
	}
	dir := b.tempDir("packages")
	for _, version := range versions {
		rpms, err := filepath.Glob(filepath.Join(b.rpms(version), "*.rpm"))
		b.check(err)
		b.check(run(tool("install", slices.Concat([]string{"-m644"}, rpms, []string{dir})...)))
	}
	b.check(os.Chmod(dir, 0o755))
	return dir
}

// rpms returns the shared directory with salt and salt-minion of a release. They hold the same tree as its debs.
func (b *Bed) rpms(version string) string {
	b.t.Helper()
	r, released := releases[version]
	if !released {
		b.t.Fatalf("testbed: rpms are built only of Salt %s and %s, not of %s", Salt3006, Salt3008, version)
	}
	debs := b.debs(version)
	dir, err := cached("rpms-"+version, []string{debs, scriptText("rpms.sh")}, func(dir string) error {
		return run(online(script("rpms.sh", dir, debs, version, r.sha256)))
	})
	b.check(err)
	return dir
}
