package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

var (
	// systemFolder is the form of a subdirectory for one system, such as debian-12.
	systemFolder = regexp.MustCompile(`^[a-z][a-z-]*-[0-9.]+$`)
	otherRoles   = []string{"salt-master", "salt-syndic", "salt-api", "salt-cloud", "salt-ssh"}
)

// OpenDirectory indexes the debs, rpms, apks and onedir tarballs in a directory.
// Those in a subdirectory such as debian-12 or rocky-9 serve only that system.
func OpenDirectory(path string) (*model.PackageDirectory, error) {
	d := &model.PackageDirectory{Path: path, Folders: map[string]model.PackageFiles{}}
	const hint = "fill a directory for --packages with: saltstrap bundle --salt-version VERSION DIR"
	if err := index(d, ""); err != nil {
		return nil, fault.New(fault.BadPackages, "%w", err).WithHint(hint)
	}
	for _, packages := range d.Folders {
		if len(packages.Offers()) > 0 {
			return d, nil
		}
	}
	return nil, fault.New(fault.BadPackages, "%s holds no salt-minion package and no onedir tarball", path).WithHint(hint)
}

func index(d *model.PackageDirectory, folder string) error {
	entries, err := os.ReadDir(filepath.Join(d.Path, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(d.Path, folder, entry.Name())
		if pkgfile.FormatOf(entry.Name()) != "" {
			pkg, err := pkgfile.Read(path)
			if err != nil {
				return err
			}
			if !slices.Contains(otherRoles, pkg.Name) {
				d.Folders[folder] = append(d.Folders[folder], &pkg)
			}
		} else if info, err := os.Stat(path); err == nil && info.IsDir() && folder == "" && systemFolder.MatchString(entry.Name()) {
			if err := index(d, entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

// provider finds a package that meets a requirement. Salt's own packages go together by version.
func provider(files model.PackageFiles, alternatives []string, saltVersion string) *model.PackageFile {
	for _, name := range alternatives {
		if model.IsBasePackage(name) {
			return files.Release(name, saltVersion)
		}
		for _, pkg := range files {
			if pkg.Name != model.MinionPackage && !model.IsBasePackage(pkg.Name) && (pkg.Name == name || slices.Contains(pkg.Provides, name)) {
				return pkg
			}
		}
	}
	return nil
}

// gather adds to some packages all the files that they need, directly or not,
// except for the requirements that the host meets.
func gather(files, packages model.PackageFiles, saltVersion string, present []string) model.PackageFiles {
	packages = slices.Clone(packages)
	isPresent := func(name string) bool { return slices.Contains(present, name) }
	for i := 0; i < len(packages); i++ {
		for _, need := range packages[i].Needs {
			if slices.ContainsFunc(need, isPresent) {
				continue
			}
			if pkg := provider(files, need, saltVersion); pkg != nil && !slices.Contains(packages, pkg) {
				packages = append(packages, pkg)
			}
		}
	}
	return packages
}

// requirements lists the names that some packages need, apart from Salt's own.
func requirements(files model.PackageFiles) []string {
	var names []string
	for _, pkg := range files {
		names = append(names, slices.Concat(pkg.Needs...)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), model.IsBasePackage)
}
