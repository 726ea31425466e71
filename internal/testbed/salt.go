package testbed

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// RealSalt reports whether the SALT variable has put real Salt in place of the stand-in.
func RealSalt() bool { return saltVariable != "" }

var saltVariable = os.Getenv("SALT")

// Version is the version of masters and packages for which a test names none.
func Version() string {
	if !RealSalt() {
		return defaultStandIn
	}
	salt, _ := realSalt() // New reports the error.
	return salt.version
}

// SaltInUse says which Salt the hosts get.
func SaltInUse() string {
	if RealSalt() {
		return "real Salt " + Version()
	}
	return "the stand-in for Salt " + Version()
}

type saltPackages struct {
	dir     string
	version string
	depends []string // on packages other than Salt's

	hasInitScripts bool
}

var realSalt = sync.OnceValues(func() (salt saltPackages, err error) {
	salt.dir = saltVariable
	if saltVariable == "official" {
		version := cmp.Or(os.Getenv("SALT_VERSION"), defaultStandIn)
		salt.dir, err = cached("official", []string{version}, func(dir string) error {
			return run(online(script("official.sh", dir, version)))
		})
		if err != nil {
			return salt, err
		}
	}
	for _, name := range []string{"salt-common", "salt-minion", "salt-master"} {
		debs, _ := filepath.Glob(filepath.Join(salt.dir, name+"_*.deb"))
		if len(debs) != 1 || !filepath.IsAbs(salt.dir) {
			return salt, fmt.Errorf("SALT=%s must be the absolute path of a directory with exactly one %s_*.deb", saltVariable, name)
		}
		fields, err := tool("dpkg-deb", "--show", "--showformat=${Version},${Pre-Depends},${Depends}", debs[0]).Output()
		if err != nil {
			return salt, fmt.Errorf("reading %s: %w", debs[0], err)
		}
		if name == "salt-minion" {
			contents, _ := tool("dpkg-deb", "--contents", debs[0]).Output()
			salt.hasInitScripts = strings.Contains(string(contents), "/etc/init.d/salt-minion")
		}
		version, depends, _ := strings.Cut(string(fields), ",")
		salt.version = version
		for depend := range strings.SplitSeq(depends, ",") {
			if depend = strings.TrimSpace(depend); depend != "" && !strings.HasPrefix(depend, "salt-") {
				salt.depends = append(salt.depends, depend)
			}
		}
	}
	return salt, nil
})

// hostImage is Debian with all that the Salt in use depends on.
var hostImage = sync.OnceValues(func() (image, error) {
	base, err := baseImage()
	if err != nil || !RealSalt() {
		return base, err
	}
	salt, err := realSalt()
	if err != nil {
		return nil, err
	}
	return base.with(salt.depends)
})

// debs returns the shared directory of one version. Real Salt has one version
// only, so a test that needs another is skipped.
func (b *Bed) debs(version string) string {
	b.t.Helper()
	b.sayWhichSalt.Do(func() { b.t.Logf("using %s", SaltInUse()) })
	if !RealSalt() {
		dir, err := standInDebs(version)
		b.check(err)
		return dir
	}
	if version != Version() {
		b.t.Skipf("the test needs Salt %s, and SALT has %s", version, Version())
	}
	salt, _ := realSalt()
	return salt.dir
}

// Packages returns a new directory with the debs, salt-master's included, of
// the given versions or else of Version.
func (b *Bed) Packages(versions ...string) string {
	b.t.Helper()
	if len(versions) == 0 {
		versions = []string{Version()}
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

// SaltVersion sets the version that Master, InstallMinion and IdleMinion install.
func SaltVersion(version string) Option {
	return func(s *settings) { s.version = version }
}

// SaltInSources puts Packages(versions...) into the host's own apt sources.
func SaltInSources(versions ...string) Option {
	return SetupFunc(func(h *Host) {
		h.Upload(h.bed.Packages(versions...), "/srv/packages")
		h.Run(scriptText("local-source.sh"), "/srv/packages")
	})
}

// installSalt installs a daemon's package without starting it.
func (h *Host) installSalt(daemon string) {
	h.bed.t.Helper()
	h.Upload(h.bed.debs(cmp.Or(h.settings.version, Version())), "/run/salt-debs")
	h.Run(scriptText("install-salt.sh"), "/run/salt-debs", daemon)
}

// supplyInitScripts adds the init scripts that Salt's official debs lack.
func (h *Host) supplyInitScripts() {
	if salt, err := realSalt(); err != nil || salt.hasInitScripts {
		return
	}
	for _, daemon := range []string{"salt-master", "salt-minion"} {
		h.WriteFile("/etc/init.d/"+daemon, string(packagingFile("init.sh", daemon)), 0o755)
	}
}
