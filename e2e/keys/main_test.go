// Package keys_test drives the built program against several masters on light hosts.
package keys_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// operator adds the keys verbs, which need no map and have reports of their own, to a site.
type operator struct{ *site.Site }

// newOperator has the stand-in for Salt.
func newOperator(t *testing.T) operator { return operate(site.NewStandIn(t)) }

func operate(s *site.Site) operator {
	s.Write(".ssh/config", "ConnectTimeout 10\n")
	return operator{s}
}

func flagsOf(masters ...*testbed.Master) (flags string) {
	for _, m := range masters {
		flags += " --master " + m.Addr
	}
	return flags
}

// keys runs a keys verb, wants an exit code, and returns stdout.
func (s operator) keys(want int, line string) string {
	s.T.Helper()
	cmd := s.Saltstrap(append(strings.Fields("keys "+line), "-c", s.Home)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	s.T.Logf("$ saltstrap keys %s\n%.3000s%s", line, &stderr, stdout[max(0, len(stdout)-3000):])
	if got := cmd.ProcessState.ExitCode(); got != want {
		s.T.Fatalf("exit code %d, want %d: %v", got, want, err)
	}
	return string(stdout)
}

func document[T any](s operator, want int, line string) (doc T) {
	s.T.Helper()
	if err := json.Unmarshal([]byte(s.keys(want, line+" --json")), &doc); err != nil {
		s.T.Fatal(err)
	}
	return doc
}

// sync wants an exit code and, over all masters, steps such as "add web1" or "refuse web1 minion-answers".
func (s operator) sync(code int, flags string, want ...string) {
	s.T.Helper()
	var got []string
	for _, m := range document[provision.KeySyncReport](s, code, "sync -y "+flags).Masters {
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
		s.T.Fatalf("steps %q, want %q", got, want)
	}
}

func (s operator) says(output string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			s.T.Errorf("the output lacks %q", part)
		}
	}
}
