package upgrade_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// fussyGrain ends the minion on 3008, as a grain that uses something removed may.
const fussyGrain = `import os

import salt.version


def fussy():
    if salt.version.__saltstack_version__.major >= 3008:
        os._exit(1)
    return {}
`

// readManual returns the page's cloud file, and its commands as site.Run takes them.
func readManual(t *testing.T) (cloud, plan, apply string) {
	page, err := os.ReadFile("../../docs/upgrading.md")
	if err != nil {
		t.Fatal(err)
	}
	parts := regexp.MustCompile("(?s)```yaml\n(.*?)```.*?```sh\nsaltstrap (plan[^\n]*)\nsaltstrap (apply[^\n]*)\n```").
		FindStringSubmatch(strings.ReplaceAll(string(page), " -m map.yml", ""))
	if parts == nil {
		t.Fatal("the page does not begin with a cloud file, a plan and an apply")
	}
	return parts[1], parts[2], parts[3]
}

// The minions were made by hand, so no source ever had their packages.
func TestAFleetGoesFrom3006To3008InWavesAndBackAfterAFailure(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t)
	masters := s.Masters("m1")
	var hosts []*testbed.Host
	keys := map[*testbed.Host]string{}
	for _, name := range []string{"a", "b", "c"} {
		h := s.Minion(name, masters, testbed.SaltVersion(testbed.Salt3006), testbed.MinionConfig("grains_dirs: [/etc/salt/grains.d]"))
		h.WriteFile("/etc/systemd/system/nginx.service", "[Service]\nExecStart=sleep infinity\n", 0o644)
		h.Service("nginx", "start")
		hosts, keys[h] = append(hosts, h), h.MinionKey()
	}
	first := hosts[0]
	first.Run(`cd /opt/saltstack/salt; python=$(readlink bin/python3); mkdir -p "extras-${python#python}/pyroute2-0.7.dist-info"`)
	config := first.Run("cat /etc/salt/minion")
	cloud, plan, apply := readManual(t)
	s.Write("cloud", cloud)
	s.Map(site.On(masters...)+", script_args: stable 3006", hosts...)
	runs := func(version string, hosts ...*testbed.Host) {
		t.Helper()
		for _, h := range hosts {
			s.Sees(masters[0], h.Name, "test.version", `"`+version+`"`)
			if left := h.Run("dpkg --audit; ls -d /var/lib/saltstrap/upgrade 2>/dev/null || :"); left != "" || h.MinionKey() != keys[h] {
				t.Errorf("%s has another key, or is not tidy: %s", h.Name, left)
			}
		}
	}
	untouched := s.Untouched(hosts[1:]...)

	planned := s.Run(0, plan).Says("Python 3.14", "pyroute2", "those of "+testbed.Salt3006+" to go back to")
	if wave := planned.Host("c").Wave; wave != 3 {
		t.Errorf("the plan puts c into wave %d", wave)
	}

	cancelWhileDpkgIsLocked(s, first, apply)
	first.Reboot()
	s.Sees(masters[0], "a", "test.version", `"`+testbed.Salt3006+`"`)

	first.WriteFile("/etc/salt/grains.d/fussy.py", fussyGrain, 0o644)
	s.Run(1, apply).Has("a", "failed minion-crashed").Says("went back to "+testbed.Salt3006, "and answers")
	untouched()
	runs(testbed.Salt3006, first)
	if unbatched := s.Run(0, "plan").Says("rolled this change back"); unbatched.Host("a").Wave != 1 || unbatched.Host("b").Wave != 2 {
		t.Error("a run without --batch would not take a first")
	}

	// After a kill and a reboot, the host has to judge the change by itself, and still has its way back.
	first.Run("rm -r /etc/salt/grains.d; systemctl stop nginx")
	killed := s.Start(s.Command(apply))
	killed.Until("it installs", func() bool { return first.Exists("/var/lib/saltstrap/install") })
	killed.Kill()
	s.Eventually("the install has run to its end", func() bool { return !first.Exists("/var/lib/saltstrap/install") })
	first.Reboot()
	s.Eventually("the host has recovered", func() bool { return !first.Exists("/var/lib/saltstrap/recovery") })
	runs(testbed.Salt3006, first)
	s.Run(0, "status a").Says("it could not check the minion's health; the minion went back to " + testbed.Salt3006)

	first.Service("nginx", "start")
	report := s.Run(0, apply)
	for _, h := range hosts {
		var actions []string
		for _, step := range report.Host(h.Name).Steps {
			actions = append(actions, step.Action)
		}
		if got := strings.Join(actions, " "); !strings.HasPrefix(got, "fetch ") || !strings.HasSuffix(got, " ping health-check") {
			t.Errorf("%s took the steps %q", h.Name, got)
		}
	}
	progress := report.Output
	if strings.Index(progress, "b: put the new packages") < strings.Index(progress, "a: check the minion's health") {
		t.Errorf("b did not wait for the first wave:\n%s", progress)
	}
	runs(testbed.Salt3008, hosts...)
	s.Holds(masters, hosts...)
	if now := first.Run("cat /etc/salt/minion"); now != config {
		t.Errorf("/etc/salt/minion is now:\n%s", now)
	}

	// script_args still says 3006, and now nothing overrules it.
	s.Write("cloud", "")
	s.Run(0, "plan --detailed-exitcode").Says("never downgrades")

	// A check that fails takes a setting back too.
	s.Map(site.On(masters...)+`, grains: {rack: 7}, saltstrap: {health_check: "cmd.run 'echo no rack && false' python_shell=True"}`, first)
	s.Run(1, "apply").Has("a", "failed unhealthy").Says("no rack")
	s.Map(site.On(masters...)+`, grains: {rack: 7}, saltstrap: {health_check: service.status nothing}`, first)
	s.Run(1, "apply").Has("a", "failed unhealthy").Says("service.status returned False")
	s.Sees(masters[0], "a", "grains.get rack", `""`)
}
