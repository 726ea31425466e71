package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/testbed/repos"
)

func facts(lines string) System { return ParseFacts(strings.ReplaceAll(lines, " ", "\n")) }

const (
	debian = "os=debian release=12 arch=x86_64 manager=apt "
	rocky  = "os=rocky release=9.4 arch=aarch64 manager=dnf "
	alpine = "os=alpine release=3.20.1 arch=x86_64 manager=apk lacks=glibc "
	gentoo = "os=gentoo arch=x86_64 "
)

var mixed = &Directory{path: "./pkgs", folders: map[string][]*pkgfile.Package{"": {
	{Format: pkgfile.Deb, Name: "salt-minion", Version: "3007.8", Arch: "amd64"},
	{Format: pkgfile.Deb, Name: "salt-minion", Version: "3008.0", Arch: "amd64", Path: "pkgs/new.deb", Needs: [][]string{{"salt-common"}}},
	{Format: pkgfile.Deb, Name: "salt-minion", Version: "3006.9", Arch: "arm64"},
	{Format: pkgfile.RPM, Name: "salt-minion", Version: "3007.1-0", Arch: "arm64"},
	{Format: pkgfile.APK, Name: "salt-minion", Version: "3007.1-r2", Arch: pkgfile.AnyArch},
	{Format: pkgfile.Onedir, Name: "salt-minion", Version: "3007.1", Arch: "amd64"},
}}}

func TestPlanSummarises(t *testing.T) {
	for _, c := range []struct {
		facts   string
		request Request
		want    string
	}{
		{debian + "minion=3006.9", Request{MasterVersion: "3007.8"}, ""},
		{debian + "minion=3008.0", Request{MasterVersion: "3007.8", UpgradeSystem: true}, ""},
		{rocky + "minion=3007.8-0", Request{Version: "3007"}, ""},
		{debian + "minion=3008.1-1", Request{Version: "3008.1"}, ""},
		{"kernel=FreeBSD minion=unknown origin=other", Request{}, ""},
		{debian, Request{}, "install salt-minion (newest) from Salt's repository"},
		{debian, Request{MasterVersion: "3007.8"}, "install salt-minion 3007.8 (the master's version) or older from Salt's repository"},
		{debian + "shared=3007.1", Request{MasterVersion: "3007.8"}, "install salt-minion 3007.1 from Salt's repository"},
		{debian + "minion=3008.1", Request{Version: "3008.1-1"}, "upgrade salt-minion 3008.1 to 3008.1-1 from Salt's repository"},
		{rocky + "minion=3007.8-0", Request{Version: "3006", Mirror: "https://m/a/"}, "downgrade salt-minion 3007.8 to 3006 from https://m/a"},
		{alpine, Request{Version: "3007"}, "install salt-minion 3007 from the host's own sources"},
		{gentoo, Request{Version: "3007"}, "install salt-minion 3007 from Salt's repository (onedir tarball)"},
		{
			debian, Request{Version: "2016.3.1", HostSources: true, ExtraPackages: []string{"g++", "git=1:2.39"}, UpgradeSystem: true},
			"install salt-minion 2016.3.1 from the host's own sources, with g++, git=1:2.39, after upgrading the system",
		},
		{debian, Request{Directory: mixed, MasterVersion: "3007.9"}, "install salt-minion 3007.8 from ./pkgs"},
		{debian, Request{Directory: mixed, MasterVersion: "3007.7"}, "install salt-minion 3007.1 from ./pkgs (onedir tarball)"},
		{rocky, Request{Directory: mixed}, "install salt-minion 3007.1 from ./pkgs"},
		{alpine, Request{Directory: mixed}, "install salt-minion 3007.1 from ./pkgs"},
		{debian + "minion=3007.8 broken=1", Request{}, "finish the interrupted install of salt-minion 3007.8"},
		{debian + "minion=3007.8 lacks=service", Request{}, "add a service for salt-minion 3007.8"},
	} {
		job, err := Plan(facts(c.facts), c.request)
		if job == nil {
			job = &Job{}
		}
		fromRepository := strings.HasSuffix(c.want, "repository") || c.request.Mirror != ""
		if err != nil || job.Summary != c.want || job.AddsRepository != fromRepository {
			t.Errorf("%s: got %q (repository %v), %v; want %q", c.facts, job.Summary, job.AddsRepository, err, c.want)
		}
	}
}

func TestOnlyAnAuthenticatedMirrorVouchesForItself(t *testing.T) {
	for _, c := range []struct {
		request         Request
		key, unverified bool
	}{
		{request: Request{}},
		{request: Request{Mirror: "https://m/a"}, key: true},
		{request: Request{Mirror: "https://m/a", SkipTLSVerify: true}, unverified: true},
		{request: Request{Mirror: "http://m/a"}, unverified: true},
		{request: Request{SkipTLSVerify: true}, unverified: true},
	} {
		for _, system := range []string{debian, rocky} {
			if job, err := Plan(facts(system), c.request); err != nil || (job.keyURL != "") != c.key {
				t.Errorf("%s%+v: got %+v, %v", system, c.request, job, err)
			}
		}
		if job, err := Plan(facts(gentoo), c.request); err != nil || strings.Contains(job.Summary, "UNVERIFIED") != c.unverified {
			t.Errorf("a tarball with %+v: got %+v, %v", c.request, job, err)
		}
	}
}

func TestPlanRefuses(t *testing.T) {
	for _, c := range []struct {
		facts         string
		request       Request
		code, mention string
	}{
		{debian, Request{Version: "2016.3.1"}, "version-unavailable", "3006 and later"},
		{debian, Request{MasterVersion: "3005.1"}, "version-unavailable", "--salt-version"},
		{debian, Request{Directory: mixed, Version: "3006"}, "version-unavailable", "3007.1, 3007.8, 3008.0"},
		{debian + "minion=3007.8 base=3007.8", Request{Directory: mixed, Version: "3007.1"}, "version-unavailable", "offers 3007.8, 3008.0"},
		{debian + "minion=3007.8 origin=onedir", Request{HostSources: true, Version: "3008"}, "version-unavailable", "-r"},
		{debian, Request{Directory: mixed}, "missing-dependency", "salt-common 3008.0"},
		{debian + "shared=3008.0", Request{MasterVersion: "3007.8"}, "version-conflict", "3008.0"},
		{debian + "arch=armhf", Request{}, "unsupported-system", "debian 12 on armhf"},
		{gentoo + "lacks=glibc", Request{}, "unsupported-system", "glibc"},
		{gentoo, Request{HostSources: true}, "unsupported-system", "-r"},
		{gentoo, Request{UpgradeSystem: true}, "unsupported-system", "-U"},
		{"kernel=FreeBSD arch=amd64", Request{}, "unsupported-system", "FreeBSD"},
		{debian, Request{ExtraPackages: []string{"--force-yes"}}, "bad-package-name", "--force-yes"},
		{debian, Request{ExtraPackages: []string{"openssh-server-"}}, "bad-package-name", "openssh"},
		{debian, Request{ExtraPackages: []string{"a b"}}, "bad-package-name", "a b"},
		{debian, Request{TmpDir: "tmp"}, "bad-tmp-dir", "tmp"},
		{debian, Request{Mirror: "m/a"}, "bad-mirror", "https://"},
		{debian, Request{Mirror: "https://ops:hunter2@m/a"}, "bad-mirror", "login"},
		{debian, Request{Proxy: "http://ops:hunter2/x@proxy:3128"}, "bad-proxy", "%-escapes"},
	} {
		_, err := Plan(facts(c.facts), c.request)
		expectFault(t, err, c.code, c.mention)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a password is in %q", err)
		}
	}
}

func TestAProxysPasswordIsMaskedInErrors(t *testing.T) {
	job, err := Plan(facts(debian), Request{Proxy: "ops:p%40ss@proxy:3128"})
	if err != nil {
		t.Fatal(err)
	}
	failure := parseAnswer("E: odd proxy "+job.proxy.String()+" \x1b[2J(p@ss)\n", job.proxy).failure(1)
	if want := "odd proxy http://ops:********@proxy:3128 [2J(********)"; !strings.HasSuffix(failure.Error(), want) {
		t.Errorf("got %q, want it to end in %q", failure, want)
	}
}

func TestOpenDirectoryNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	open := func(path string) error {
		_, err := OpenDirectory(path)
		return err
	}
	expectFault(t, open(filepath.Join(dir, "missing")), "bad-packages", "missing")
	repos.Files{"README": []byte("text"), "._salt-minion.deb": []byte("a resource fork")}.Save(t, dir)
	expectFault(t, open(dir), "bad-packages", "holds no salt-minion")
	if err := os.WriteFile(filepath.Join(dir, "salt-minion.deb"), []byte("<html>"), 0o644); err != nil {
		t.Fatal(err)
	}
	expectFault(t, open(dir), "bad-packages", "salt-minion.deb is not a whole deb")
}

func TestFactsReadApksDatabase(t *testing.T) {
	m := newMachine(t, posingAs("alpine", "", "3.20.1"))
	m.WriteFile("/usr/sbin/apk", "#!/bin/sh\nexit 1\n", 0o755)
	m.WriteFile("/lib/ld-musl-x86_64.so.1", "", 0o644)
	m.WriteFile("/lib/apk/db/installed", "P:salt\nV:3007.1-r2\n\nP:salt-minion-openrc\nV:1-r0\n\nP:salt-minion\nV:3007.1-r2\n", 0o644)
	if s := m.facts(); s.Manager != "apk" || s.Installed != "3007.1" || s.Broken || !s.lacksGlibc {
		t.Errorf("got %+v", s)
	}
}
