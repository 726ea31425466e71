// Package ops_test does the operator's recurring jobs on real Salt, with the commands of their pages.
package ops_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var headingOrBlock = regexp.MustCompile("(?m)^## (.*)$|(?ms)^```sh\n(.*?)^```$")

// page holds the shell commands of a page of the manual, by heading.
type page struct {
	*site.Site
	scripts map[string]string
	ran     map[string]bool
}

// openPage puts the masters in the place of the examples' addresses. The test must run every command.
func openPage(s *site.Site, name string, masters []*testbed.Master) page {
	text, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		s.T.Fatal(err)
	}
	p, heading := page{s, map[string]string{}, map[string]bool{}}, ""
	var pairs []string
	for i, m := range masters {
		pairs = append(pairs, fmt.Sprintf("192.0.2.%d0", i+1), m.Addr)
	}
	addresses := strings.NewReplacer(pairs...)
	for _, match := range headingOrBlock.FindAllStringSubmatch(string(text), -1) {
		if match[1] != "" {
			heading = match[1]
		} else {
			p.scripts[heading] += addresses.Replace(match[2])
		}
	}
	s.T.Cleanup(func() {
		for heading := range p.scripts {
			if !p.ran[heading] && !s.T.Failed() {
				s.T.Errorf("%s: the commands under %q were not run", name, heading)
			}
		}
	})
	return p
}

// do runs the commands under a heading, with env added, and wants an exit code and some texts.
func (p page) do(heading string, exit int, env []string, args []string, says ...string) {
	p.T.Helper()
	if p.ran[heading] = true; p.scripts[heading] == "" {
		p.T.Fatalf("there are no commands under %q", heading)
	}
	cmd := exec.Command("sh", append([]string{"-ec", p.scripts[heading], "sh"}, args...)...)
	cmd.Dir = p.Home
	cmd.Env = append(append(p.Env(), env...), "SALT_CONFIG_DIR="+p.Home, "PATH="+filepath.Dir(p.Binary())+":"+os.Getenv("PATH"))
	out, _ := cmd.CombinedOutput()
	p.T.Logf("%s:\n%s", heading, out)
	if got := cmd.ProcessState.ExitCode(); got != exit {
		p.T.Fatalf("%s: exit code %d, want %d", heading, got, exit)
	}
	contains(p.T, heading, string(out), says...)
}

// follow is do for commands that need no more than the files.
func (p page) follow(heading string, exit int, says ...string) {
	p.T.Helper()
	p.do(heading, exit, nil, nil, says...)
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func read(s *site.Site, name string) string {
	s.T.Helper()
	text, err := os.ReadFile(filepath.Join(s.Home, name))
	if err != nil {
		s.T.Fatal(err)
	}
	return string(text)
}
