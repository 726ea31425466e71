//go:build installed

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// These tests are run by scripts/ci.d/install.sh, which makes what they install.

func TestInstalledFromDeb(t *testing.T) {
	s := site.NewStandIn(t)
	operator, master, host := s.Host("operator"), s.Master("m1"), s.Host("web1", testbed.SaltInSources())
	s.Map(site.On(master)+", script_args: -r", host)
	operator.Upload(filepath.Join(s.Home, "map.yml"), "/root/map.yml")
	operator.Upload(s.Key, "/root/.ssh/id_ed25519")
	operator.Upload(os.Getenv("SALTSTRAP_DEB"), "/root/saltstrap.deb")

	t.Log(operator.Run(`dpkg -i /root/saltstrap.deb
		test -s /usr/share/bash-completion/completions/saltstrap
		saltstrap --version
		HOME=/root saltstrap apply -m /root/map.yml --yes`))
	master.AwaitPing("web1")

	operator.Run("dpkg --purge saltstrap")
	if operator.Exists("/usr/bin/saltstrap") {
		t.Error("the program outlived its package")
	}
}

func TestInstalledFromClone(t *testing.T) {
	s := site.NewStandIn(t)
	master, host := s.Master("m1"), s.Host("web1")
	s.Map(site.On(master), host)
	prefix := os.Getenv("SALTSTRAP_PREFIX")
	for _, file := range []string{
		"share/man/man1/saltstrap.1",
		"share/bash-completion/completions/saltstrap",
		"share/zsh/site-functions/_saltstrap",
		"share/fish/vendor_completions.d/saltstrap.fish",
	} {
		if info, err := os.Stat(filepath.Join(prefix, file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", file, err)
		}
	}

	cmd := exec.Command(filepath.Join(prefix, "bin/saltstrap"), "apply", "-c.", "-m", "map.yml", "--packages", s.Packages(), "--yes")
	cmd.Dir, cmd.Env = s.Home, s.Env()
	t.Log(exits(t, 0, cmd))
	master.AwaitPing("web1")
}
