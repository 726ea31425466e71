// Package compat_test shows that today's program keeps the promises of the released ones,
// which it builds from git history.
package compat_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// A release is a commit that users have run.
type release string

const (
	first  release = "53a4659"
	latest release = "0e125d8"
)

var (
	releases = []release{first, latest}
	// cache is read before the testbed gives the process another home.
	cache, _    = os.UserCacheDir()
	buildErrors = map[release]error{}
)

// A release may need modules that today's program does not, so it is built while there is a network.
func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		fmt.Println("-short leaves out the tests that build the releases")
		return
	}
	for _, r := range releases {
		build := exec.Command("sh", "-ec", `
			[ ! -x "$1/saltstrap" ] || exit 0
			mkdir -p "$1"
			git -C ../.. archive "$2" | tar -x -C "$1"
			CGO_ENABLED=0 go -C "$1" build -trimpath -buildvcs=false -o saltstrap ./cmd/saltstrap`, "sh", r.dir(), string(r))
		if output, err := build.CombinedOutput(); err != nil {
			buildErrors[r] = fmt.Errorf("building %s: %w\n%s", r, err, output)
		}
	}
	testbed.Main(m)
}

func (r release) dir() string { return filepath.Join(cache, "saltstrap-"+string(r)) }

// tree is the release's source, with the program built in it. Where the history lacks the release, it skips the test, or fails it in CI.
func (r release) tree(t *testing.T) string {
	t.Helper()
	if said, err := exec.Command("git", "cat-file", "-e", string(r)+"^{commit}").CombinedOutput(); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("git does not find the released commit %s; in a shallow clone, git fetch --unshallow gets it: %v: %s", r, err, said)
	}
	if err := buildErrors[r]; err != nil {
		t.Fatal(err)
	}
	return r.dir()
}

func (r release) program(t *testing.T) string { return filepath.Join(r.tree(t), "saltstrap") }

// command is site.Command for the released program.
func (r release) command(s *site.Site, line string) *exec.Cmd {
	cmd := s.Command(line)
	cmd.Path = r.program(s.T)
	return cmd
}
