// Package install puts the Salt minion, and nothing else of Salt, on a host:
// from Salt's repository or a mirror, the host's own sources, or a directory.
//
// FactsScript describes a host, and Run carries out what the planner decided.
package install

import (
	"strings"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

// FactsScript is a fast, read-only POSIX script whose output ParseFacts reads.
var FactsScript = embedded("scripts/facts.sh")

// ParseFacts reads the output of FactsScript. It ignores lines that it does not know.
func ParseFacts(output string) model.PackageFacts {
	var s model.PackageFacts
	texts := map[string]*string{
		"os": &s.OS, "release": &s.Release, "arch": &s.Arch, "manager": &s.Manager, "minion": &s.Installed,
		"base": &s.Base, "shared": &s.Shared, "kernel": &s.Kernel, "init": &s.Init, "downloader": &s.Downloader,
		"origin": (*string)(&s.Origin), "kept": &s.Kept, "unobtainable": &s.Unobtainable, "python": &s.Python, "modules": &s.Modules,
	}
	flags := map[string]*bool{
		"broken=1": &s.Broken, "lacks=service": &s.LacksService, "lacks=glibc": &s.LacksGlibc, "lacks=xz": &s.LacksXZ,
		"foreign_tree=1": &s.ForeignTree, "old_sources=1": &s.OldSources,
		"leftover=1": &s.Leftover, "kept_packages=1": &s.KeptPackages,
	}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		name, value, _ := strings.Cut(line, "=")
		if text, known := texts[name]; known {
			*text = value
		} else if flag, known := flags[line]; known {
			*flag = true
		} else if name == "listed" && saltversion.Compare(value, s.Listed) > 0 {
			s.Listed = saltversion.Clean(value)
		}
	}
	s.Arch, s.Installed = pkgfile.Arch(s.Arch), saltversion.Clean(s.Installed)
	s.Kept, s.Unobtainable = saltversion.Clean(s.Kept), saltversion.Clean(s.Unobtainable)
	return s
}
