package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// previous is the contestant that runs the commit of -release.
const previous = "release"

func takesPart(contestant string) bool {
	return contestant == ours.name || !slices.Contains(strings.Split(*skipped, ","), contestant)
}

// programs are the versions of saltstrap that take turns.
func programs() []string {
	if takesPart(previous) {
		return []string{ours.name, previous}
	}
	return []string{ours.name}
}

// buildRelease builds the commit of -release from git history, with the flags of today's program, and returns its path.
// It needs the network, so it runs before the test hosts' namespaces are entered.
func buildRelease() string {
	cache, err := os.UserCacheDir()
	must(err)
	program := filepath.Join(cache, "saltstrap-bench", "saltstrap")
	build := exec.Command("sh", "-ec", `
		source=$(mktemp -d)
		trap 'rm -rf "$source"' EXIT
		git -C "$(git rev-parse --show-toplevel)" archive --output="$source/tar" "$1"
		tar -xf "$source/tar" -C "$source"
		CGO_ENABLED=0 go -C "$source" build -trimpath -buildvcs=false -ldflags='-s -w' -o "$2" ./cmd/saltstrap`, "sh", *release, program)
	build.Stderr = os.Stderr
	must(build.Run())
	return program
}

// program is lab.saltstrap for one of programs.
func (l *lab) program(name, line string) *exec.Cmd {
	cmd := l.saltstrap(line)
	if name == previous {
		cmd.Path = os.Getenv(releaseVariable)
		cmd.Args[0] = cmd.Path
	}
	return cmd
}
