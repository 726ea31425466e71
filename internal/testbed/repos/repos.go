// Package repos builds signed repositories of real or stand-in packages, laid out like
// Salt's, and serves them to test hosts. GnuPG, dpkg and rpm do the building, so
// that the product's own readers are checked against the real formats.
package repos

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"saltstrap/internal/testbed"
)

// Places below a repository's base URL.
const (
	KeyPath   = "api/security/keypair/SaltProjectKey/public"
	DebDir    = "saltproject-deb/"
	RPMDir    = "saltproject-rpm/"
	OnedirDir = "saltproject-generic/onedir/"
)

// The rpms of Distribution.
const (
	// Dependency is needed by the stand-in rpm "salt", and no test host has it.
	Dependency = "hwtools"
	// Extra is needed by nothing.
	Extra = "extra"
)

// Versions are those of the rpms and tarballs.
var Versions = []string{"3007.1", "3007.8", "3008.0"}

// ForeignVersion also comes labelled for ForeignArch, with programs that only run here.
const ForeignVersion = "3007.8"

// ForeignArch is whichever of amd64 and arm64 this machine is not.
var ForeignArch = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]

// Files maps paths to content. Values that this package returns are shared: change copies.
type Files map[string][]byte

// With returns a copy that also has other's files. A nil content removes a file.
func (f Files) With(other Files) Files {
	merged := Files{}
	maps.Copy(merged, f)
	maps.Copy(merged, other)
	maps.DeleteFunc(merged, func(_ string, content []byte) bool { return content == nil })
	return merged
}

// Named returns the files whose last path element matches a pattern, leaving out the API's documents.
func (f Files) Named(pattern string) Files {
	found := maps.Clone(f)
	maps.DeleteFunc(found, func(name string, _ []byte) bool {
		matches, _ := path.Match(pattern, path.Base(name))
		return !matches || strings.HasPrefix(name, "api/")
	})
	return found
}

// Corrupt returns a copy in which one byte near the end of each matching file is wrong.
func (f Files) Corrupt(pattern string) Files {
	damaged := f.Named(pattern)
	for name, content := range damaged {
		if len(content) > 0 {
			damaged[name] = slices.Clone(content)
			damaged[name][len(content)*9/10] ^= 1
		}
	}
	return f.With(damaged)
}

// Save writes the files side by side into a directory, and returns it.
func (f Files) Save(t testbed.T, dir string) string {
	t.Helper()
	check(t, f.save(dir))
	return dir
}

func (f Files) save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, path.Base(name)), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Load reads the files in a directory.
func Load(t testbed.T, dir string) Files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	files := Files{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
	}
	return files
}

// Apt returns a signed apt repository of the given debs.
func Apt(t testbed.T, debs Files) Files {
	t.Helper()
	files, err := buildSigned(DebDir, func(w workshop) error {
		if err := debs.Named("*.deb").save(filepath.Join(w.dir, "pool")); err != nil {
			return err
		}
		return w.script("debs.sh")
	})
	check(t, err)
	return files
}

// Yum returns a repository of the given rpms, each signed.
func Yum(t testbed.T, rpms Files) Files {
	t.Helper()
	files, err := buildSigned(RPMDir, func(w workshop) error {
		if err := rpms.Named("*.rpm").save(w.dir); err != nil {
			return err
		}
		return w.script("index-rpms.sh")
	})
	check(t, err)
	return files
}

// Unsigned returns a repository's rpms without their signatures.
func Unsigned(t testbed.T, repository Files) Files {
	t.Helper()
	files, err := build(RPMDir, func(w workshop) error {
		if err := repository.Named("*.rpm").save(w.dir); err != nil {
			return err
		}
		return w.run("", "sh", "-c", "rpmsign --delsign ./*.rpm")
	})
	check(t, err)
	return files
}

// DebThatRuns returns a copy of a deb whose postinst ends with the given commands.
func DebThatRuns(t testbed.T, original []byte, commands string) []byte {
	t.Helper()
	files, err := build("", func(w workshop) error {
		if err := (Files{"original.deb": original}).save(w.dir); err != nil {
			return err
		}
		return w.script("edit-postinst.sh", commands)
	})
	check(t, err)
	return files["edited.deb"]
}

// Deb returns a copy of a deb, or with nil an empty package, that has the given control fields.
func Deb(t testbed.T, original []byte, fields ...string) []byte {
	t.Helper()
	files, err := build("", func(w workshop) error {
		name := ""
		if original != nil {
			name = "original.deb"
			if err := (Files{name: original}).save(w.dir); err != nil {
				return err
			}
		}
		return w.script("edit-deb.sh", append([]string{name}, fields...)...)
	})
	check(t, err)
	return files["edited.deb"]
}

// WrongKey returns a published key that has signed nothing.
func WrongKey(t testbed.T) Files {
	t.Helper()
	key, err := wrongKey()
	check(t, err)
	return Files{KeyPath: key["public"]}
}

// RPMs returns a repository of signed stand-ins for the rpms salt and salt-minion. They bring no service.
func RPMs(t testbed.T) Files {
	t.Helper()
	files, err := saltRPMs()
	check(t, err)
	return files
}

// RPMsOf is RPMs with other versions.
func RPMsOf(t testbed.T, versions ...string) Files {
	t.Helper()
	files, err := buildSaltRPMs(versions)
	check(t, err)
	return files
}

// Distribution returns an rpm repository, below "distribution/", without Salt.
func Distribution(t testbed.T) Files {
	t.Helper()
	files, err := distribution()
	check(t, err)
	return files
}

// Onedirs returns tarballs, and what Artifactory's storage API says of them.
func Onedirs(t testbed.T) Files {
	t.Helper()
	files, err := onedirs()
	check(t, err)
	return files
}

var (
	wrongKey     = sync.OnceValues(newKey)
	saltRPMs     = sync.OnceValues(func() (Files, error) { return buildSaltRPMs(Versions) })
	distribution = sync.OnceValues(func() (Files, error) { return buildSigned("distribution/", buildDistribution) })
	onedirs      = sync.OnceValues(buildOnedirs)
)

func arches(version string) []string {
	if version == ForeignVersion {
		return []string{runtime.GOARCH, ForeignArch}
	}
	return []string{runtime.GOARCH}
}

// writeStandIn unpacks the stand-in packages that have a place in trees.
func writeStandIn(version string, trees map[string]string) error {
	packages, err := testbed.StandIn(version)
	if err != nil {
		return err
	}
	for _, pkg := range packages {
		pkg.Files = slices.DeleteFunc(slices.Clone(pkg.Files), func(f testbed.File) bool {
			return strings.Contains(f.Path, "init.d/") || strings.Contains(f.Path, "systemd/")
		})
		if tree := trees[pkg.Name]; tree != "" {
			if err := pkg.WriteTree(tree); err != nil {
				return err
			}
		}
	}
	return nil
}

func buildSaltRPMs(versions []string) (Files, error) {
	return buildSigned(RPMDir, func(w workshop) error { return writeSaltRPMs(w, versions) })
}

func writeSaltRPMs(w workshop, versions []string) error {
	for _, version := range versions {
		for _, arch := range arches(version) {
			if err := writeStandIn(version, map[string]string{
				"salt-common": fmt.Sprintf("%s/trees/salt_%s_%s_%s", w.dir, version, arch, Dependency),
				"salt-minion": fmt.Sprintf("%s/trees/salt-minion_%s_%s", w.dir, version, arch),
			}); err != nil {
				return err
			}
		}
	}
	return w.packTrees()
}

func buildDistribution(w workshop) error {
	for _, name := range []string{Dependency, Extra} {
		if err := (Files{name: []byte("A stand-in.\n")}).save(w.dir + "/trees/" + name + "_1.0_noarch/usr/share/stand-in"); err != nil {
			return err
		}
	}
	return w.packTrees()
}

func (w workshop) packTrees() error {
	if err := w.script("rpms.sh"); err != nil {
		return err
	}
	return w.script("index-rpms.sh")
}

func buildOnedirs() (Files, error) {
	files := Files{}
	var children []string
	for _, version := range Versions {
		built, err := build("", func(w workshop) error {
			if err := writeStandIn(version, map[string]string{"salt-common": w.dir + "/tree"}); err != nil {
				return err
			}
			return w.run("", "sh", "-c", "XZ_OPT=-0 tar -cJf tarball -C tree/opt/saltstack salt && rm -r tree")
		})
		if err != nil {
			return nil, err
		}
		for _, arch := range arches(version) {
			name := fmt.Sprintf("%s%s/salt-%[2]s-onedir-linux-%s.tar.xz", OnedirDir, version, strings.Replace(arch, "amd64", "x86_64", 1))
			files[name] = built["tarball"]
			files["api/storage/"+name] = fmt.Appendf(nil, "{\n  \"checksums\" : {\n    \"sha256\" : \"%x\"\n  }\n}", sha256.Sum256(files[name]))
		}
		children = append(children, fmt.Sprintf(`{"uri": "/%s", "folder": true}`, version))
	}
	files["api/storage/"+path.Clean(OnedirDir)] = fmt.Appendf(nil, `{"children": [%s]}`, strings.Join(children, ", "))
	return files, nil
}

func check(t testbed.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
