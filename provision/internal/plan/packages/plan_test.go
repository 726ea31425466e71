package packages

import (
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

type options = model.Install

// facts reads words of the form name=value.
func facts(words string) (f model.PackageFacts) {
	texts := map[string]*string{
		"os": &f.OS, "release": &f.Release, "arch": &f.Arch, "kernel": &f.Kernel, "manager": &f.Manager,
		"minion": &f.Installed, "origin": (*string)(&f.Origin), "python": &f.Python, "modules": &f.Modules, "base": &f.Base,
		"shared": &f.Shared,
	}
	flags := map[string]*bool{"broken=1": &f.Broken, "lacks=service": &f.LacksService, "lacks=glibc": &f.LacksGlibc}
	for word := range strings.FieldsSeq(words) {
		if name, value, _ := strings.Cut(word, "="); texts[name] != nil {
			*texts[name] = value
		} else {
			*flags[word] = true
		}
	}
	return f
}

const (
	debian = "os=debian release=12 arch=amd64 manager=apt "
	rocky  = "os=rocky release=9.4 arch=arm64 manager=dnf "
	alpine = "os=alpine release=3.20.1 arch=amd64 manager=apk lacks=glibc "
	gentoo = "os=gentoo arch=amd64 "
)

var mixed = &model.PackageDirectory{Path: "./pkgs", Folders: map[string]model.PackageFiles{"": {
	{Format: model.Deb, Name: "salt-minion", Version: "3007.8", Arch: "amd64"},
	{Format: model.Deb, Name: "salt-minion", Version: "3008.0", Arch: "amd64", Path: "pkgs/new.deb", Needs: [][]string{{"salt-common"}}},
	{Format: model.Deb, Name: "salt-minion", Version: "3006.9", Arch: "arm64"},
	{Format: model.RPM, Name: "salt-minion", Version: "3007.1-0", Arch: "arm64"},
	{Format: model.APK, Name: "salt-minion", Version: "3007.1-r2", Arch: model.AnyArch},
	{Format: model.Onedir, Name: "salt-minion", Version: "3007.1", Arch: "amd64"},
}}}

func TestPlanSummarises(t *testing.T) {
	for _, c := range []struct {
		facts   string
		request Want
		want    string
	}{
		{debian + "minion=3006.9", Want{MasterVersion: "3007.8"}, ""},
		{debian + "minion=3008.0", Want{Install: options{UpgradeSystem: true}, MasterVersion: "3007.8"}, ""},
		{rocky + "minion=3007.8", Want{Install: options{Version: "3007"}}, ""},
		{debian + "minion=3008.1-1", Want{Install: options{Version: "3008.1"}}, ""},
		{"kernel=FreeBSD minion=unknown origin=other", Want{}, ""},
		{debian, Want{}, "install salt-minion (newest) from Salt's repository"},
		{debian, Want{MasterVersion: "3007.8"}, "install salt-minion 3007.8 (the master's version) or older from Salt's repository"},
		{debian + "shared=3007.1", Want{MasterVersion: "3007.8"}, "install salt-minion 3007.1 from Salt's repository"},
		{debian + "minion=3008.1", Want{Install: options{Version: "3008.1-1"}},
			"upgrade salt-minion 3008.1 to 3008.1-1 from Salt's repository"},
		{rocky + "minion=3007.8", Want{Install: options{Version: "3006", Mirror: "https://m/a/"}},
			"downgrade salt-minion 3007.8 to 3006 from https://m/a"},
		{alpine, Want{Install: options{Version: "3007"}}, "install salt-minion 3007 from the host's own sources"},
		{gentoo, Want{Install: options{Version: "3007"}}, "install salt-minion 3007 from Salt's repository (onedir tarball)"},
		{
			debian, Want{Install: options{Version: "2016.3.1", HostSources: true, ExtraPackages: []string{"g++", "git=1:2.39"},
				UpgradeSystem: true}},
			"install salt-minion 2016.3.1 from the host's own sources, with g++, git=1:2.39, after upgrading the system",
		},
		{debian, Want{Directory: mixed, MasterVersion: "3007.9"}, "install salt-minion 3007.8 from ./pkgs"},
		{debian, Want{Directory: mixed, MasterVersion: "3007.7"}, "install salt-minion 3007.1 from ./pkgs (onedir tarball)"},
		{rocky, Want{Directory: mixed}, "install salt-minion 3007.1 from ./pkgs"},
		{alpine, Want{Directory: mixed}, "install salt-minion 3007.1 from ./pkgs"},
		{debian + "minion=3007.8 broken=1", Want{}, "finish the interrupted install of salt-minion 3007.8"},
		{debian + "minion=3007.8 lacks=service", Want{}, "add a service for salt-minion 3007.8"},
	} {
		change, err := Plan(c.request, facts(c.facts))
		fromRepository := strings.HasSuffix(c.want, "repository") || c.request.Mirror != ""
		if err != nil || change.Summary != c.want || change.AddsRepository() != fromRepository {
			t.Errorf("%s: got %q (repository %v), %v; want %q", c.facts, change.Summary, change.AddsRepository(), err, c.want)
		}
	}
}

func TestOnlyAnAuthenticatedMirrorVouchesForItself(t *testing.T) {
	for _, c := range []struct {
		request         Want
		key, unverified bool
	}{
		{request: Want{}},
		{request: Want{Install: options{Mirror: "https://m/a"}}, key: true},
		{request: Want{Install: options{Mirror: "https://m/a", SkipTLSVerify: true}}, unverified: true},
		{request: Want{Install: options{Mirror: "http://m/a"}}, unverified: true},
		{request: Want{Install: options{SkipTLSVerify: true}}, unverified: true},
	} {
		for _, system := range []string{debian, rocky} {
			if change, err := Plan(c.request, facts(system)); err != nil || (change.Source.KeyURL != "") != c.key {
				t.Errorf("%s%+v: got %+v, %v", system, c.request, change, err)
			}
		}
		if change, err := Plan(c.request, facts(gentoo)); err != nil || strings.Contains(change.Summary, "UNVERIFIED") != c.unverified {
			t.Errorf("a tarball with %+v: got %+v, %v", c.request, change, err)
		}
	}
}

func TestPlanRefuses(t *testing.T) {
	for _, c := range []struct {
		facts         string
		request       Want
		code, mention string
	}{
		{debian, Want{Install: options{Version: "2016.3.1"}}, "version-unavailable", "3006 and later"},
		{debian, Want{MasterVersion: "3005.1"}, "version-unavailable", "--salt-version"},
		{debian, Want{Install: options{Version: "3006"}, Directory: mixed}, "version-unavailable", "3007.1, 3007.8, 3008.0"},
		{debian + "minion=3007.8 base=3007.8", Want{Install: options{Version: "3007.1"}, Directory: mixed}, "version-unavailable",
			"offers 3007.8, 3008.0"},
		{debian + "minion=3007.8 origin=onedir", Want{Install: options{HostSources: true, Version: "3008"}}, "version-unavailable", "-r"},
		{debian, Want{Directory: mixed}, "missing-dependency", "salt-common 3008.0"},
		{debian + "shared=3008.0", Want{MasterVersion: "3007.8"}, "version-conflict", "3008.0"},
		{debian + "arch=armhf", Want{}, "unsupported-system", "debian 12 on armhf"},
		{gentoo + "lacks=glibc", Want{}, "unsupported-system", "glibc"},
		{gentoo, Want{Install: options{HostSources: true}}, "unsupported-system", "-r"},
		{gentoo, Want{Install: options{UpgradeSystem: true}}, "unsupported-system", "-U"},
		{"kernel=FreeBSD arch=amd64", Want{}, "unsupported-system", "FreeBSD"},
		{debian, Want{Install: options{ExtraPackages: []string{"--force-yes"}}}, "bad-package-name", "--force-yes"},
		{debian, Want{Install: options{ExtraPackages: []string{"openssh-server-"}}}, "bad-package-name", "openssh"},
		{debian, Want{Install: options{ExtraPackages: []string{"a b"}}}, "bad-package-name", "a b"},
		{debian, Want{Install: options{TmpDir: "tmp"}}, "bad-tmp-dir", "tmp"},
		{debian, Want{Install: options{Mirror: "m/a"}}, "bad-mirror", "https://"},
		{debian, Want{Install: options{Mirror: "https://ops:hunter2@m/a"}}, "bad-mirror", "login"},
		{debian, Want{Install: options{Proxy: "http://ops:hunter2/x@proxy:3128"}}, "bad-proxy", "%-escapes"},
	} {
		_, err := Plan(c.request, facts(c.facts))
		if failure := fault.From(err); failure == nil || failure.Code != c.code ||
			!strings.Contains(failure.Cause+failure.Hint, c.mention) {
			t.Fatalf("%s: got %#v, want %s with %q", c.facts, failure, c.code, c.mention)
		}
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a password is in %q", err)
		}
	}
}

func TestAConfirmedChangeAdmitsOnlyItself(t *testing.T) {
	plan := func(installed string, install options) model.PackageChange {
		change, err := Plan(Want{Install: install}, facts(debian+"minion="+installed))
		if err != nil {
			t.Fatal(err)
		}
		return change
	}
	confirmed := plan("3006.9", options{Version: "3007.8"})
	if !confirmed.Covers(plan("3006.9", options{Version: "3007.8"})) || !confirmed.Covers(plan("3007.8", options{Version: "3007.8"})) {
		t.Error("a change must cover itself, and no change")
	}
	for _, other := range []model.PackageChange{
		plan("3008.0", options{Version: "3007.8"}),
		plan("3007.1", options{Version: "3007.8"}),
		plan("3006.9", options{Version: "3008"}),
		plan("3006.9", options{Version: "3007.8", Mirror: "https://m/a"}),
		plan("3006.9", options{Version: "3007.8", UpgradeSystem: true}),
	} {
		if confirmed.Covers(other) || (model.PackageChange{}).Covers(other) {
			t.Errorf("%q was not confirmed", other.Summary)
		}
	}
}

func TestPlanFollowsTheVersionSettingAndNamesTheCosts(t *testing.T) {
	inUse := func(install options) Want { return Want{Install: install, MasterVersion: "3008.5", InUse: true} }
	fromDirectory := inUse(options{Version: "3007.1"})
	fromDirectory.Directory = mixed
	for _, c := range []struct {
		facts          string
		want           Want
		to, back, note string
	}{
		{debian + "minion=3006.9", inUse(options{FollowMaster: true}), "3008.5", "3006.9", ""},
		{debian + "minion=3008.5", inUse(options{FollowMaster: true}), "", "", ""},
		{debian + "minion=3006.9", Want{Install: options{FollowMaster: true}}, "", "", "not known"},
		{debian + "minion=3008.1", inUse(options{Version: "3006", VersionFromArgs: true}), "", "", "--salt-version 3006"},
		{debian + "minion=3006.9", inUse(options{Version: "3007", VersionFromArgs: true}), "3007", "3006.9", ""},
		{debian + "minion=3006.9", inUse(options{Version: "3008"}), "3008", "3006.9", ""},
		{debian + "minion=3006.9 python=3.10 modules=boto3", inUse(options{Version: "3006.26"}), "3006.26", "3006.9", ""},
		{debian + "minion=3006.9 python=3.10 modules=boto3", inUse(options{Version: "3006.27"}), "3006.27", "3006.9", "Python 3.10: boto3"},
		{rocky + "minion=3005.4", inUse(options{Version: "3008.5"}), "3008.5", "", "no way back"},
		{rocky + "minion=3006.9", fromDirectory, "3007.1", "", "no way back"},
		{alpine + "minion=3006.9", inUse(options{Version: "3007"}), "3007", "", "no way back"},
	} {
		change, err := Plan(c.want, facts(c.facts))
		notes := strings.Join(change.Notes, "\n")
		if err != nil || change.To.Pin != c.to || change.Way.Back != c.back || !strings.Contains(notes, c.note) ||
			(notes == "") != (c.note == "") {
			t.Errorf("%s: got %+v, %v; want %q, back to %q, and a note %q", c.facts, change, err, c.to, c.back, c.note)
		}
	}
}

func TestTheMastersLineGoesNoFurtherThanTheMaster(t *testing.T) {
	for allowNewer, release := range map[bool]string{false: "3008.5", true: "3008.6"} {
		want := Want{Install: options{Version: "3008"}, MasterVersion: "3008.5", AllowNewer: allowNewer}
		change, err := Plan(want, facts(debian+"minion=3006.9"))
		if got, _ := change.To.Choose([]string{"3007.8", "3008.1", "3008.5", "3008.6"}); err != nil || got != release {
			t.Errorf("with AllowNewer %v: got %s, %v", allowNewer, got, err)
		}
	}
}

func TestASavedReleaseHoldsWhileItIsWanted(t *testing.T) {
	for version, release := range map[string]string{"3007": "3007.1", "": "3007.1", "3007.8": "3007.8"} {
		want := Want{Install: options{Version: version}, Directory: mixed, MasterVersion: "3007.9"}
		change, err := PlanRelease(want, facts(debian), "3007.1")
		if err != nil || change.To.Pin != release || change.PinRelease != (version == "3007.8") {
			t.Errorf("%q: got %+v, %v", version, change, err)
		}
	}
}
