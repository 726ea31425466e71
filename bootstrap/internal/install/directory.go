package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/fault"
	"saltstrap/internal/saltversion"
)

const minionPackage = "salt-minion"

var (
	// systemFolder is the form of a subdirectory for one system, such as debian-12.
	systemFolder = regexp.MustCompile(`^[a-z][a-z-]*-[0-9.]+$`)
	basePackages = []string{"salt-common", "salt"}
	otherRoles   = []string{"salt-master", "salt-syndic", "salt-api", "salt-cloud", "salt-ssh"}
)

// Directory is an index of the packages in a directory. It is safe for concurrent use.
type Directory struct {
	path string
	// folders holds the top level under "", and each system's subdirectory under its name.
	folders map[string][]*pkgfile.Package
}

// OpenDirectory indexes the debs, rpms, apks and onedir tarballs in a directory.
// Those in a subdirectory such as debian-12 or rocky-9 serve only that system.
func OpenDirectory(path string) (*Directory, error) {
	d := &Directory{path: path, folders: map[string][]*pkgfile.Package{}}
	const hint = "fill a directory for --packages with: saltstrap bundle --salt-version VERSION DIR"
	if err := d.index(""); err != nil {
		return nil, fault.New(fault.BadPackages, "%w", err).WithHint(hint)
	}
	for _, packages := range d.folders {
		if len(shelf(packages).offers()) > 0 {
			return d, nil
		}
	}
	return nil, fault.New(fault.BadPackages, "%s holds no salt-minion package and no onedir tarball", path).WithHint(hint)
}

func (d *Directory) index(folder string) error {
	entries, err := os.ReadDir(filepath.Join(d.path, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(d.path, folder, entry.Name())
		if pkgfile.FormatOf(entry.Name()) != "" {
			pkg, err := pkgfile.Read(path)
			if err != nil {
				return err
			}
			if !slices.Contains(otherRoles, pkg.Name) {
				d.folders[folder] = append(d.folders[folder], &pkg)
			}
		} else if info, err := os.Stat(path); err == nil && info.IsDir() && folder == "" && systemFolder.MatchString(entry.Name()) {
			if err := d.index(entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

// shelf holds the packages of one format that fit a host, the most specific first.
type shelf []*pkgfile.Package

func (d *Directory) shelf(system System, format pkgfile.Format) shelf {
	var fitting shelf
	major, _, _ := strings.Cut(system.Release, ".")
	for _, folder := range slices.Compact([]string{system.OS + "-" + system.Release, system.OS + "-" + major, ""}) {
		for _, pkg := range d.folders[folder] {
			if pkg.Format == format && (pkg.Arch == system.Arch || pkg.Arch == pkgfile.AnyArch) {
				fitting = append(fitting, pkg)
			}
		}
	}
	return fitting
}

func (s shelf) offers() []string {
	var versions []string
	for _, pkg := range s {
		if pkg.Name == minionPackage {
			versions = append(versions, pkg.Version)
		}
	}
	return versions
}

// release finds a package by version, spelled alike or else naming the same release of Salt.
func (s shelf) release(name, wanted string) *pkgfile.Package {
	var similar *pkgfile.Package
	for _, pkg := range s {
		if pkg.Name == name && pkg.Version == wanted {
			return pkg
		}
		if similar == nil && pkg.Name == name && saltversion.ComparePackages(pkg.Version, wanted) == 0 {
			similar = pkg
		}
	}
	return similar
}

// provider finds a package that meets a requirement. Salt's own packages go together by version.
func (s shelf) provider(alternatives []string, saltVersion string) *pkgfile.Package {
	for _, name := range alternatives {
		if slices.Contains(basePackages, name) {
			return s.release(name, saltVersion)
		}
		for _, pkg := range s {
			if pkg.Name != minionPackage && !slices.Contains(basePackages, pkg.Name) && (pkg.Name == name || slices.Contains(pkg.Provides, name)) {
				return pkg
			}
		}
	}
	return nil
}

// gather adds to some packages all on the shelf that they need, directly or not,
// except for the requirements that the host meets.
func (s shelf) gather(packages shelf, saltVersion string, present []string) shelf {
	packages = slices.Clone(packages)
	isPresent := func(name string) bool { return slices.Contains(present, name) }
	for i := 0; i < len(packages); i++ {
		for _, need := range packages[i].Needs {
			if slices.ContainsFunc(need, isPresent) {
				continue
			}
			if pkg := s.provider(need, saltVersion); pkg != nil && !slices.Contains(packages, pkg) {
				packages = append(packages, pkg)
			}
		}
	}
	return packages
}

// requirements lists the names that some packages need, apart from Salt's own.
func (s shelf) requirements() []string {
	var names []string
	for _, pkg := range s {
		names = append(names, slices.Concat(pkg.Needs...)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(basePackages, name) })
}

// baseOf names the package that holds a minion package's code, if it has one.
func baseOf(minion *pkgfile.Package) string {
	for _, need := range minion.Needs {
		if slices.Contains(basePackages, need[0]) {
			return need[0]
		}
	}
	return ""
}
