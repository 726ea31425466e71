// Package keys_test drives the built program against several masters on light hosts.
package keys_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// site is a bed and the operator's files, which lie in its home directory.
type site struct {
	*testbed.Bed
	t *testing.T
}

func newSite(t *testing.T) site {
	t.Parallel()
	s := site{testbed.New(t), t}
	s.write("cloud", "{}\n")
	s.write(".ssh/config", "ConnectTimeout 10\n")
	return s
}

func (s site) write(name, text string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.Home, name), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// mapOf writes map.yml. minion is the inside of each host's minion mapping.
func (s site) mapOf(minion string, hosts ...*testbed.Host) {
	text := "hosts:\n"
	for _, h := range hosts {
		text += fmt.Sprintf("  - %s: {ssh_host: %s, key_filename: %s, minion: {%s}}\n", h.Name, h.Addr, s.Key, minion)
	}
	s.write("map.yml", text)
}

func listOf(masters ...*testbed.Master) string {
	var addresses []string
	for _, m := range masters {
		addresses = append(addresses, m.Addr)
	}
	return "master: [" + strings.Join(addresses, ", ") + "]"
}

func flagsOf(masters ...*testbed.Master) (flags string) {
	for _, m := range masters {
		flags += " --master " + m.Addr
	}
	return flags
}

// run wants an exit code, and returns stdout.
func (s site) run(want int, line string) string {
	s.t.Helper()
	cmd := s.Saltstrap(append(strings.Fields(line), "-c", s.Home)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	s.t.Logf("$ saltstrap %s\n%.3000s%s", line, &stderr, stdout[max(0, len(stdout)-3000):])
	if got := cmd.ProcessState.ExitCode(); got != want {
		s.t.Fatalf("exit code %d, want %d: %v", got, want, err)
	}
	return string(stdout)
}

// fleet runs a verb on the map.
func (s site) fleet(want int, line string) string {
	s.t.Helper()
	return s.run(want, line+" -y -m map.yml --packages "+s.Packages())
}

func document[T any](s site, want int, line string) (doc T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.run(want, line+" --json")), &doc); err != nil {
		s.t.Fatal(err)
	}
	return doc
}

// sync wants an exit code and, over all masters, steps such as "add web1" or "refuse web1 minion-answers".
func (s site) sync(code int, flags string, want ...string) {
	s.t.Helper()
	var got []string
	for _, m := range document[provision.KeySyncReport](s, code, "keys sync -y "+flags).Masters {
		if m.Error != nil {
			got = append(got, m.Error.Code)
		}
		for _, step := range m.Keys {
			text := step.Action + " " + step.ID
			if step.Error != nil {
				text += " " + step.Error.Code
			}
			got = append(got, text)
		}
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("steps %q, want %q", got, want)
	}
}

func (s site) says(output string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			s.t.Errorf("the output lacks %q", part)
		}
	}
}

// holds wants the master to accept exactly these hosts' keys, to hold no other, and never to have denied one.
func (s site) holds(m *testbed.Master, hosts ...*testbed.Host) {
	s.t.Helper()
	var want testbed.Keys
	for _, h := range hosts {
		want.Accepted = append(want.Accepted, h.Name)
		if strings.TrimSpace(m.Key(testbed.Accepted, h.Name)) != strings.TrimSpace(h.MinionKey()) {
			s.t.Errorf("%s does not accept the key of %s", m.Name, h.Name)
		}
	}
	slices.Sort(want.Accepted)
	if got := m.Keys(); !reflect.DeepEqual(got, want) || len(m.EverDenied()) > 0 {
		s.t.Errorf("%s holds %+v and has denied %v; want %+v", m.Name, got, m.EverDenied(), want)
	}
}
