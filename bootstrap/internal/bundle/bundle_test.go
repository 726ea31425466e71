package bundle

import (
	"bytes"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func repository(t *testing.T) repos.Files {
	testbed.New(t)
	debs := repos.Files{}
	for _, name := range []string{"salt-common", "salt-minion", "salt-master"} {
		for _, build := range [][2]string{{"3007.1", "amd64"}, {"3007.8", "amd64"}, {"3007.8", "arm64"}} {
			debs[name+"_"+build[0]+"_"+build[1]+".deb"] = repos.Deb(t, nil, "Package: "+name, "Version: "+build[0],
				"Architecture: "+build[1])
		}
	}
	return repos.Apt(t, debs).With(repos.RPMs(t)).With(repos.Onedirs(t))
}

func fetchTrusting(t *testing.T, options Options) error {
	return fetch(t.Context(), options, true)
}

func TestPlainHTTPVouchesForNothing(t *testing.T) {
	testbed.New(t)
	mirror := repos.Serve(t, repos.RPMs(t).With(repos.Onedirs(t)))
	var said string
	options := Options{Dir: t.TempDir(), Mirror: mirror.URL, Formats: []string{"rpm"}, Arches: []string{runtime.GOARCH},
		Progress: func(line string) { said += line }}
	if err := Fetch(t.Context(), options); !fault.Is(err, fault.BadSignature) || slices.Contains(mirror.Requests(), repos.KeyPath) {
		t.Errorf("got %v after the requests %q", err, mirror.Requests())
	}
	options.Formats = []string{"onedir"}
	if err := Fetch(t.Context(), options); err != nil || !strings.Contains(said, "UNVERIFIED") {
		t.Errorf("got %v, and %q", err, said)
	}
}

func TestFetchesOneReleaseForAMixedFleetAndThenOnlyWhatIsDamaged(t *testing.T) {
	files := repository(t)
	var progress []string
	options := Options{Dir: t.TempDir() + "/new", Mirror: repos.Serve(t, files).URL,
		Progress: func(line string) { progress = append(progress, line) }}
	want := repos.Files{}
	for name, content := range files.Named("salt*3007.8*") {
		if !strings.Contains(name, "master") {
			want[path.Base(name)] = content
		}
	}
	fetch := func(downloads int) {
		t.Helper()
		progress = nil
		if err := fetchTrusting(t, options); err != nil {
			t.Fatal(err)
		}
		if got := repos.Load(t, options.Dir); len(got) != 10 || !maps.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %v, want %v", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
		}
		if got := strings.Count(strings.Join(progress, "\n"), "fetched"); got != downloads {
			t.Errorf("want %d downloads, got %q", downloads, progress)
		}
	}

	fetch(10)
	want.Named("salt-3007*").Corrupt("*").Save(t, options.Dir)
	fetch(4)
}

func TestKeepsNothingThatFailsVerification(t *testing.T) {
	good := repository(t)
	const suite = repos.DebDir + "dists/stable/"
	rpm := func(version string) string {
		for name := range good.Named("salt-minion-" + version + "*.rpm") {
			if pkgfile.Arch(strings.Split(name, ".")[2]) == runtime.GOARCH {
				return name
			}
		}
		return ""
	}
	edit := func(name string) []byte {
		return bytes.Replace(good[name], []byte("Suite: stable"), []byte("Suite: edited"), 1)
	}
	for name, c := range map[string]struct {
		format string
		files  repos.Files
	}{
		"debs under another key":    {"deb", good.With(repos.WrongKey(t))},
		"no key but Salt's":         {"deb", good.With(repos.Files{repos.KeyPath: nil})},
		"an edited InRelease":       {"deb", good.With(repos.Files{suite + "InRelease": edit(suite + "InRelease")})},
		"an unsigned InRelease":     {"deb", good.With(repos.Files{suite + "InRelease": good[suite+"Release"]})},
		"an edited Release":         {"deb", good.With(repos.Files{suite + "InRelease": nil, suite + "Release": edit(suite + "Release")})},
		"an unsigned Release":       {"deb", good.With(repos.Files{suite + "InRelease": nil, suite + "Release.gpg": nil})},
		"an edited index":           {"deb", good.Corrupt("Packages*")},
		"an edited deb":             {"deb", good.Corrupt("*.deb")},
		"rpms under another key":    {"rpm", good.With(repos.WrongKey(t))},
		"unsigned rpms":             {"rpm", good.With(repos.Unsigned(t, good))},
		"an edited rpm":             {"rpm", good.Corrupt("*.rpm")},
		"an rpm cut short":          {"rpm", good.With(repos.Files{rpm("3007.8"): good[rpm("3007.8")][:len(good[rpm("3007.8")])-1]})},
		"an older rpm in its place": {"rpm", good.With(repos.Files{rpm("3007.8"): good[rpm("3007.1")]})},
		"an edited tarball":         {"onedir", good.Corrupt("*.tar.xz")},
	} {
		dir := t.TempDir()
		err := fetchTrusting(t, Options{Version: "3007.8", Dir: dir, Mirror: repos.Serve(t, c.files).URL, Formats: []string{c.format},
			Arches: []string{runtime.GOARCH}})
		if left := repos.Load(t, dir); !fault.Is(err, fault.BadSignature) || len(left) > 0 {
			t.Errorf("%s: got %v, and %d files", name, err, len(left))
		}
	}

	detached := repos.Serve(t, good.With(repos.Files{suite + "InRelease": nil}))
	if err := fetchTrusting(t, Options{Dir: t.TempDir(), Mirror: detached.URL, Formats: []string{"deb"}}); err != nil {
		t.Errorf("with a detached signature: %v", err)
	}
}

func TestSaysWhatIsWrongBeforeAnyDownload(t *testing.T) {
	files := repository(t)
	mirror := repos.Serve(t, files).URL
	for mention, options := range map[string]Options{
		"it offers 3007.1, 3007.8":           {Mirror: mirror, Version: "2016.3.1"},
		"no arm64 deb of salt-minion 3007.1": {Mirror: mirror, Version: "3007.1"},
		"carries no rpm": {Mirror: repos.Serve(t,
			files.With(repos.Files{repos.RPMDir + "repodata/repomd.xml": nil})).URL},
		"not a version":    {Mirror: mirror, Version: "latest"},
		"deb, rpm, onedir": {Mirror: mirror, Formats: []string{"msi"}},
		"amd64, arm64":     {Mirror: mirror, Arches: []string{"x86_64", "s390x"}},
		"certificate":      {Mirror: repos.ServeTLS(t, files).URL},
	} {
		options.Dir = t.TempDir()
		failure := fault.From(fetchTrusting(t, options))
		if failure == nil || !strings.Contains(failure.Cause+failure.Hint, mention) || len(repos.Load(t, options.Dir)) > 0 {
			t.Errorf("got %#v, want %q and no files", failure, mention)
		}
	}
}

func TestReleaseIsTheNewestThatTheChangeAllows(t *testing.T) {
	mirror := saltrepo.Repository(repos.Serve(t, repository(t)).URL)
	key := string(mirror) + "/api/security/keypair/SaltProjectKey/public"
	source := model.PackageSource{Format: model.Deb, Repository: mirror, KeyURL: key}
	for want, release := range map[saltversion.Want]string{{Pin: "3007"}: "3007.8", {Ceiling: "3007.5"}: "3007.1", {Pin: "3008"}: ""} {
		got, err := Release(t.Context(), model.PackageChange{To: want, Source: source}, "amd64")
		if got != release || (err != nil) != (release == "") {
			t.Errorf("%s: got %q, %v; want %q", want, got, err, release)
		}
	}
}
