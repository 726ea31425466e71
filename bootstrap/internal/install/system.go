// Package install puts the Salt minion, and nothing else of Salt, on a host:
// from Salt's repository or a mirror, the host's own sources, or a directory.
//
// FactsScript describes a host, Plan decides without I/O, and Job.Run does the work.
package install

import (
	"strings"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/saltversion"
)

// FactsScript is a fast, read-only POSIX script whose output ParseFacts reads.
var FactsScript = embedded("scripts/facts.sh")

// System is what decides how Salt is installed on a host.
type System struct {
	// OS and Release are os-release's ID and VERSION_ID. Arch is spelled as in Go.
	OS, Release, Arch string
	// Manager is apt, dnf, yum, zypper or apk, and empty on other systems.
	Manager string
	// Installed is the version of a whole minion, or empty. It is "unknown" for
	// one that neither a package nor a trace of pip accounts for.
	Installed string
	// Broken marks an install of Salt that was cut off.
	Broken bool

	origin origin
	// base is the version of the package that all of Salt's roles share, and
	// shared that of another role on this host, such as a master.
	base, shared string
	// kernel is empty for Linux.
	kernel           string
	init, downloader string

	lacksService, lacksGlibc, lacksXZ bool
}

// origin says who installed a minion.
type origin string

const (
	fromPackage origin = ""
	fromOnedir  origin = "onedir"
	fromOther   origin = "other"
)

// ParseFacts reads the output of FactsScript. It ignores lines that it does not know.
func ParseFacts(output string) System {
	var s System
	texts := map[string]*string{
		"os": &s.OS, "release": &s.Release, "arch": &s.Arch, "manager": &s.Manager, "minion": &s.Installed,
		"base": &s.base, "shared": &s.shared, "kernel": &s.kernel, "init": &s.init, "downloader": &s.downloader,
		"origin": (*string)(&s.origin),
	}
	flags := map[string]*bool{
		"broken=1": &s.Broken, "lacks=service": &s.lacksService, "lacks=glibc": &s.lacksGlibc, "lacks=xz": &s.lacksXZ,
	}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		name, value, _ := strings.Cut(line, "=")
		if text, known := texts[name]; known {
			*text = value
		} else if flag, known := flags[line]; known {
			*flag = true
		}
	}
	s.Arch, s.Installed = pkgfile.Arch(s.Arch), saltversion.Clean(s.Installed)
	return s
}

// Compare orders Salt versions, as cmp.Compare does. Package revisions of one
// release, such as 3008.1 and 3008.1-1, are equal.
func Compare(a, b string) int { return saltversion.Compare(a, b) }

func (s System) describe() string {
	return strings.Join(strings.Fields(s.kernel+" "+s.OS+" "+s.Release+" on "+s.Arch), " ")
}

// format is the kind of package that the host's minion is, or would best be.
func (s System) format() pkgfile.Format {
	switch {
	case s.origin == fromOnedir, s.Manager == "":
		return pkgfile.Onedir
	case s.Manager == "apt":
		return pkgfile.Deb
	case s.Manager == "apk":
		return pkgfile.APK
	}
	return pkgfile.RPM
}

// runsSaltBuilds reports whether the Salt Project's own binaries run on the host.
func (s System) runsSaltBuilds() bool {
	return !s.lacksGlibc && (s.Arch == "amd64" || s.Arch == "arm64")
}

// takesTarball reports whether a tarball would run, and would overwrite no package's files.
func (s System) takesTarball() bool {
	return s.runsSaltBuilds() && s.base == "" && (s.Installed == "" || s.origin == fromOnedir)
}
