package installtest

import (
	"os"
	"path/filepath"
	"testing"

	"saltstrap/bootstrap"
	"saltstrap/internal/testbed/repos"
)

func TestOpenDirectoryNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	open := func(path string) error {
		_, err := bootstrap.OpenDirectory(path)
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
	m := newMachine(t, posingAs("alpine", "3.20.1"))
	m.WriteFile("/usr/sbin/apk", "#!/bin/sh\nexit 1\n", 0o755)
	m.WriteFile("/lib/ld-musl-x86_64.so.1", "", 0o644)
	m.WriteFile("/lib/apk/db/installed", "P:salt\nV:3007.1-r2\n\nP:salt-minion-openrc\nV:1-r0\n\nP:salt-minion\nV:3007.1-r2\n", 0o644)
	if s := m.facts(); s.Manager != "apk" || s.Installed != "3007.1" || s.Broken || !s.LacksGlibc {
		t.Errorf("got %+v", s)
	}
}
