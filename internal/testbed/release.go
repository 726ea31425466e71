package testbed

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// A release is one of Salt's source archives on PyPI.
type release struct {
	sha256 string
	python string // from conda-forge, where Debian's is not that of the official packages
}

var releases = map[string]release{
	Salt3008: {sha256: "3b26016f30403f2f9cd6b79f67983e908cba8958e7ecca1c037fde1299e6f26f", python: "python=3.14"},
	Salt3006: {sha256: "123a359e448643c3977141a75a3534a5a6638e3908b424a736285292f4e04db0"},
}

// releaseDebs returns a cached directory with the debs of a release.
func releaseDebs(version string) (string, error) {
	r := releases[version]
	if _, err := exec.LookPath("micromamba"); err != nil && !inCI {
		r.python = ""
	}
	if r.python == "" {
		base, err := baseImage(bookworm)
		if err != nil {
			return "", err
		}
		withPython, err := base.with([]string{"python3", "python3-pip-whl"})
		if err != nil {
			return "", err
		}
		r.python = withPython[0]
	}
	return cached("salt-"+version, []string{r.sha256, r.python, scriptText("onedir.sh"), scriptText("debs.sh")}, func(dir string) error {
		if err := run(online(script("onedir.sh", dir, version, r.sha256, r.python))); err != nil {
			return err
		}
		return run(script("debs.sh", dir))
	})
}

// foreignDebs are Salt's packages that the testbed did not build.
type foreignDebs struct {
	dir     string
	version string
	depends []string // on packages other than Salt's

	hasInitScripts bool
}

func officialDebs(version string) (foreignDebs, error) {
	dir, err := cached("official", []string{version, scriptText("official.sh")}, func(dir string) error {
		return run(online(script("official.sh", dir, version)))
	})
	if err != nil {
		return foreignDebs{}, err
	}
	return readDebs(dir)
}

func readDebs(dir string) (foreignDebs, error) {
	salt := foreignDebs{dir: dir}
	for _, name := range []string{"salt-common", "salt-minion", "salt-master"} {
		debs, _ := filepath.Glob(filepath.Join(dir, name+"_*.deb"))
		if len(debs) != 1 || !filepath.IsAbs(dir) {
			return salt, fmt.Errorf("SALT=%s must be 3008, 3006, standin, official, "+
				"or the absolute path of a directory with exactly one %s_*.deb", dir, name)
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
}
