package pkgfile

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"saltstrap/internal/model"
)

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectPackage(t *testing.T, want model.PackageFile) {
	t.Helper()
	info, err := os.Stat(want.Path)
	if err != nil {
		t.Fatal(err)
	}
	want.Size = info.Size()
	if got, err := Read(want.Path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestReadsDebsOfEveryCompressionAndNoneCutShort(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil && os.Getenv("CI") == "" {
		t.Skip("dpkg-deb is not installed")
	}
	dir := t.TempDir()
	write(t, dir+"/tree/DEBIAN/control", []byte("Package: salt-minion\nVersion: 3007.8\nArchitecture: arm64\nMaintainer: t\n"+
		"Installed-Size: 3\nPre-Depends: first\nDepends: salt-common (= 3007.8),\n python3:any | other(>= 1)\n"+
		"Provides: agent (= 1)\nDescription: x\n"))
	for _, compression := range []string{"gzip", "xz", "zstd", "none"} {
		path := filepath.Join(dir, compression+".deb")
		if output, err := exec.Command("dpkg-deb", "--nocheck", "-Z"+compression, "--build", dir+"/tree", path).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		expectPackage(t, model.PackageFile{
			Path: path, Format: model.Deb, Name: "salt-minion", Version: "3007.8", Arch: "arm64", Unpacked: 3 << 10,
			Needs: [][]string{{"first"}, {"salt-common"}, {"python3", "other"}}, Provides: []string{"agent"},
		})
	}
	whole, err := os.ReadFile(dir + "/gzip.deb")
	if err != nil {
		t.Fatal(err)
	}
	for size := range len(whole) - 1 {
		if _, err := Read(write(t, dir+"/cut.deb", whole[:size])); err == nil {
			t.Fatalf("%d of %d bytes passed for a package", size, len(whole))
		}
	}
}

// An apk is a row of gzip streams, each with tar entries but no end marker.
func TestReadsAnAPK(t *testing.T) {
	var apk bytes.Buffer
	for _, member := range [][2]string{
		{".SIGN.RSA.key.pub", "signature"},
		{".PKGINFO", "pkgname = salt-minion\npkgver = 3007.1-r2\narch = noarch\n" +
			"depend = salt=3007.1-r2\ndepend = !old\nprovides = cmd:salt-call=3007.1-r2\n"},
	} {
		packed := gzip.NewWriter(&apk)
		archive := tar.NewWriter(packed)
		headerErr := archive.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))})
		_, err := archive.Write([]byte(member[1]))
		if err := errors.Join(headerErr, err, archive.Flush(), packed.Close()); err != nil {
			t.Fatal(err)
		}
	}
	expectPackage(t, model.PackageFile{
		Path: write(t, t.TempDir()+"/a.apk", apk.Bytes()), Format: model.APK, Name: "salt-minion", Version: "3007.1-r2", Arch: model.AnyArch,
		Needs: [][]string{{"salt"}}, Provides: []string{"cmd:salt-call"},
	})
}

func TestAWebPageIsNoPackage(t *testing.T) {
	for _, name := range []string{"a.deb", "a.rpm", "a.apk", "salt-3007.8-onedir-linux-arm64.tar.xz"} {
		if _, err := Read(write(t, filepath.Join(t.TempDir(), name), bytes.Repeat([]byte("<html>"), 100))); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
