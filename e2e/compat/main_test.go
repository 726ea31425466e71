// Package compat_test shows that today's program keeps the promises of the released one,
// which it builds from git history.
package compat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const release = "53a4659"

// released is the release's source tree, with the program built in it.
var released struct {
	dir string
	err error
}

// The release may need modules that today's program does not, so it is built while there is a network.
func TestMain(m *testing.M) {
	cache, _ := os.UserCacheDir()
	released.dir = filepath.Join(cache, "saltstrap-"+release)
	build := exec.Command("sh", "-ec", `
		[ ! -x "$1/saltstrap" ] || exit 0
		mkdir -p "$1"
		git -C ../.. archive "$2" | tar -x -C "$1"
		CGO_ENABLED=0 go -C "$1" build -trimpath -buildvcs=false -o saltstrap ./cmd/saltstrap`, "sh", released.dir, release)
	if output, err := build.CombinedOutput(); err != nil {
		released.err = fmt.Errorf("building %s: %w\n%s", release, err, output)
	}
	testbed.Main(m)
}

// releasedTree skips the test where the history lacks the release, or fails it in CI.
func releasedTree(t *testing.T) string {
	t.Helper()
	if said, err := exec.Command("git", "cat-file", "-e", release+"^{commit}").CombinedOutput(); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("git does not find the released commit %s; in a shallow clone, git fetch --unshallow gets it: %v: %s", release, err, said)
	}
	if released.err != nil {
		t.Fatal(released.err)
	}
	return released.dir
}

func releasedProgram(t *testing.T) string { return filepath.Join(releasedTree(t), "saltstrap") }

// old is site.Command for the released program.
func old(s *site.Site, line string) *exec.Cmd {
	cmd := s.Command(line)
	cmd.Path = releasedProgram(s.T)
	return cmd
}
