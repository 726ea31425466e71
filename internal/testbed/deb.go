package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// standInDebs returns a cached directory with the three debs of a version.
func standInDebs(version string) (string, error) {
	packages, err := StandIn(version)
	if err != nil {
		return "", err
	}
	var inputs []string
	for i := range packages {
		packages[i].Files = slices.Concat(packages[i].Files, packages[i].debianFiles())
		for _, f := range packages[i].Files {
			inputs = append(inputs, f.Path, f.Mode.String(), f.Link, string(f.Content))
		}
	}
	return cached("standin", inputs, func(dir string) error {
		for _, p := range packages {
			tree := filepath.Join(dir, "tree")
			if err := p.WriteTree(tree); err != nil {
				return err
			}
			if err := run(tool("dpkg-deb", "--root-owner-group", "-Zgzip", "-z1", "--build", tree, dir)); err != nil {
				return err
			}
			if err := os.RemoveAll(tree); err != nil {
				return err
			}
		}
		return nil
	})
}

// debianFiles are the control files and maintainer scripts.
func (p Package) debianFiles() []File {
	control := fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: saltstrap\nDescription: stand-in for tests, not Salt\n",
		p.Name, p.Version, runtime.GOARCH)
	size := 0
	for _, f := range p.Files {
		size += len(f.Content)
	}
	control += fmt.Sprintf("Installed-Size: %d\n", size/1024)
	if len(p.Depends) > 0 {
		control += fmt.Sprintf("Depends: %s (= %s)\n", strings.Join(p.Depends, " (= "+p.Version+"), "), p.Version)
	}
	var conffiles []byte
	for _, f := range p.Files {
		if f.Config {
			conffiles = append(conffiles, f.Path+"\n"...)
		}
	}
	files := []File{{Path: "DEBIAN/control", Mode: 0o644, Content: []byte(control)}}
	if p.Name == "salt-common" {
		return append(files, File{Path: "DEBIAN/preinst", Mode: 0o755, Content: packagingFile("add-user.sh", "")})
	}
	for _, name := range []string{"postinst", "prerm", "postrm"} {
		files = append(files, File{Path: "DEBIAN/" + name, Mode: 0o755, Content: packagingFile(name+".sh", p.Name)})
	}
	return append(files, File{Path: "DEBIAN/conffiles", Mode: 0o644, Content: conffiles})
}
