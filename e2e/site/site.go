// Package site gives the end-to-end tests an operator: files in a home directory,
// the built program, and checks on what it did to hosts and masters.
package site

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"saltstrap/internal/testbed"
)

// Site is a bed and its operator, whose home is the configuration directory.
type Site struct {
	*testbed.Bed
	T *testing.T

	packages func() string
}

// New makes the test parallel and gives it an empty site with real Salt 3008.
// The options apply to all its machines.
func New(t *testing.T, options ...testbed.Option) *Site {
	t.Helper()
	t.Parallel()
	return on(t, testbed.New(t, options...))
}

// NewStandIn is New with the stand-in for Salt, unless the SALT variable names another.
func NewStandIn(t *testing.T) *Site {
	t.Helper()
	t.Parallel()
	return on(t, testbed.NewStandIn(t))
}

func on(t *testing.T, bed *testbed.Bed) *Site {
	return &Site{Bed: bed, T: t, packages: sync.OnceValue(func() string { return bed.Packages() })}
}

// Write puts a file into the operator's home.
func (s *Site) Write(name, text string) {
	s.T.Helper()
	s.writeFile(filepath.Join(s.Home, name), text)
}

func (s *Site) writeFile(path, text string) {
	s.T.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.T.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.T.Fatal(err)
	}
}

// Map writes map.yml. settings is the inside of a YAML flow mapping, for every host.
func (s *Site) Map(settings string, hosts ...*testbed.Host) {
	s.T.Helper()
	var entries []string
	for _, h := range hosts {
		entries = append(entries, Entry(h, settings))
	}
	s.MapOf(entries...)
}

// MapOf writes map.yml from entries that differ.
func (s *Site) MapOf(entries ...string) {
	s.T.Helper()
	s.Write("map.yml", "hosts:\n"+strings.Join(entries, ""))
}

// Entry is one host's line in a map. Its key is small, since tests make many.
func Entry(h *testbed.Host, settings string) string {
	return fmt.Sprintf("  - %s: {ssh_host: %s, keysize: 2048, %s}\n", h.Name, h.Addr, settings)
}

// On is the setting that names these masters.
func On(masters ...*testbed.Master) string { return "minion: {" + Masters(masters...) + "}" }

// Masters is the part of On that goes inside the minion mapping.
func Masters(masters ...*testbed.Master) string {
	var addresses []string
	for _, m := range masters {
		addresses = append(addresses, m.Addr)
	}
	return "master: [" + strings.Join(addresses, ", ") + "]"
}

// Command prepares a verb on map.yml, with --yes, --json and, unless the line
// names a source of its own, the test packages.
func (s *Site) Command(line string) *exec.Cmd { return s.Saltstrap(s.arguments(line, s.Home)...) }

func (s *Site) arguments(line, configDir string) []string {
	args := append(strings.Fields(line), "--json", "-y", "-c", configDir)
	if !slices.Contains(args, "--id") {
		args = append(args, "-m", "map.yml")
	}
	if i := slices.Index(args, OwnSource); i >= 0 {
		return slices.Delete(args, i, i+1)
	}
	if !slices.Contains(args, "--packages") {
		args = append(args, "--packages", s.packages())
	}
	return args
}

// OwnSource is a word that keeps Command from adding --packages.
const OwnSource = "+own-source"

// Run runs a Command, wants an exit code, and returns the report.
func (s *Site) Run(exit int, line string) Report {
	s.T.Helper()
	return s.Finish(exit, s.Command(line))
}

// Finish is Run for a prepared command.
func (s *Site) Finish(exit int, cmd *exec.Cmd) Report {
	s.T.Helper()
	return s.Start(cmd).Finish(exit)
}

// Holds wants each master to accept exactly these hosts' keys, to hold no other
// key, and never to have denied one.
func (s *Site) Holds(masters []*testbed.Master, hosts ...*testbed.Host) {
	s.T.Helper()
	var want testbed.Keys
	for _, h := range hosts {
		want.Accepted = append(want.Accepted, h.Name)
	}
	slices.Sort(want.Accepted)
	for _, m := range masters {
		if got := m.Keys(); !reflect.DeepEqual(got, want) || len(m.EverDenied()) > 0 {
			s.T.Errorf("%s holds %+v and has denied %v; want %+v", m.Name, got, m.EverDenied(), want)
		}
		for _, h := range hosts {
			if strings.TrimSpace(m.Key(testbed.Accepted, h.Name)) != strings.TrimSpace(h.MinionKey()) {
				s.T.Errorf("%s does not accept the key of %s", m.Name, h.Name)
			}
		}
	}
}

// Serves is Holds, and wants every host to answer every master too.
func (s *Site) Serves(masters []*testbed.Master, hosts ...*testbed.Host) {
	s.T.Helper()
	var ids []string
	for _, h := range hosts {
		ids = append(ids, h.Name)
	}
	for _, m := range masters {
		m.AwaitPing(ids...)
	}
	s.Holds(masters, hosts...)
}

// Snapshot describes a host's Salt files, packages and minion daemon, so that any change shows.
func Snapshot(h *testbed.Host) string { return snapshot(h, "/var/lib/saltstrap") }

// SnapshotOfSalt leaves out saltstrap's own files, which the adoption of a healthy minion writes.
func SnapshotOfSalt(h *testbed.Host) string { return snapshot(h) }

func snapshot(h *testbed.Host, more ...string) string {
	files := h.Run(
		`find /etc/salt /var/lib/dpkg/status "$@" -type f ! -name _schedule.conf -printf '%p %i %s %T@\n' 2>/dev/null | sort`,
		more...)
	// Later processes are jobs, which come and go.
	pids := h.MinionPIDs()
	return fmt.Sprint(files, "\nminion: ", pids[:min(1, len(pids))])
}
