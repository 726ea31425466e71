package upgrade_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	grainFile = "/etc/salt/grains.d/fussy.py"
	// fussyGrain ends the minion on 3008, as a grain that uses something removed may.
	fussyGrain = `import os
import salt.version


def fussy():
    if salt.version.__saltstack_version__.major >= 3008:
        os._exit(1)
    return {}
`
	healthCheck = `health_check: "cmd.run 'test ! -d /opt/saltstack/salt/lib/python3.14/site-packages/salt/modules'"`
)

// The minions were made by hand, so no source ever had their packages.
func TestAFleetGoesFrom3006To3008InWavesAndBackAfterAFailure(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	var hosts []*testbed.Host
	for _, name := range []string{"a", "b", "c"} {
		hosts = append(hosts, s.Minion(name, masters, testbed.SaltVersion(testbed.Salt3006), testbed.MinionConfig("grains_dirs: [/etc/salt/grains.d]")))
	}
	first := hosts[0]
	first.Run(`cd /opt/saltstack/salt; python=$(readlink bin/python3); mkdir -p "extras-${python#python}/pyroute2-0.7.dist-info"`)
	var keys []string
	for _, h := range hosts {
		keys = append(keys, h.MinionKey())
	}
	config := first.Run("cat /etc/salt/minion")
	setting := func(text string) {
		s.Map(site.On(masters...)+", script_args: stable 3006, saltstrap: {"+text+"}", hosts...)
	}
	runs := func(version string, hosts ...*testbed.Host) {
		t.Helper()
		for _, h := range hosts {
			s.Sees(masters[0], h.Name, "test.version", `"`+version+`"`)
			if left := h.Run("dpkg --audit; ls -d /var/lib/saltstrap/upgrade 2>/dev/null || :"); left != "" {
				t.Errorf("%s is not tidy: %s", h.Name, left)
			}
		}
	}
	goesBack := func(code string) site.Report {
		t.Helper()
		untouched := s.Untouched(hosts[1:]...)
		report := s.Run(1, "apply --batch 1 --max-failures 0").Has("a", "failed "+code)
		untouched()
		runs(testbed.Salt3006, first)
		return report.Says("went back to "+testbed.Salt3006, "and answers")
	}

	first.WriteFile(grainFile, fussyGrain, 0o644)
	setting("version: 3008")
	goesBack("minion-crashed").Says("Python 3.14", "pyroute2")

	first.Run("rm -r /etc/salt/grains.d")
	setting("version: master, " + healthCheck)
	goesBack("unhealthy")

	setting("version: master, health_check: test.true")
	report := s.Run(0, "apply --batch 2")
	runs(testbed.Salt3008, hosts...)
	for i, h := range hosts {
		var actions []string
		for _, step := range report.Host(h.Name).Steps {
			actions = append(actions, step.Action)
		}
		if got := strings.Join(actions, " "); !strings.HasPrefix(got, "fetch ") || !strings.HasSuffix(got, " ping health-check") || h.MinionKey() != keys[i] {
			t.Errorf("%s took the steps %q, or has another key", h.Name, got)
		}
	}
	s.Holds(masters, hosts...)
	if now := first.Run("cat /etc/salt/minion"); now != config {
		t.Errorf("/etc/salt/minion is now:\n%s", now)
	}

	// A check that only answers False takes a setting back.
	s.Map(site.On(masters...)+", grains: {rack: 7}, saltstrap: {health_check: test.false}", first)
	s.Run(1, "apply").Has("a", "failed unhealthy").Says("returned False")
	s.Sees(masters[0], "a", "grains.get rack", `""`)
}
