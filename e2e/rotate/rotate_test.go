package rotate_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	rotate  = "keys rotate-master " + site.OwnSource
	rotated = "changed configure restart ping"
	pkiDir  = "/etc/salt/pki/master"
	state   = pkiDir + "/.saltstrap-master-key"
)

func finger(m *testbed.Master) string { return site.Fingerprint(m.PublicKey()) }

func pinnedByHand(m *testbed.Master) testbed.Option {
	return testbed.MinionConfig(fmt.Sprintf("master_finger: %q", finger(m)))
}

// rotatedFrom returns a check that the masters share another key, which the hosts trust with their own keys unchanged.
func rotatedFrom(s *site.Site, masters []*testbed.Master, hosts ...*testbed.Host) func() {
	former, secretLine := finger(masters[0]), strings.Split(masters[0].ReadFile(pkiDir+"/master.pem"), "\n")[8]
	layout := func(m *testbed.Master) string { return m.Run(`stat -c '%N %U %a' "$1"/*.pem "$1"/*.pub`, pkiDir) }
	layouts, keys := map[*testbed.Master]string{}, map[*testbed.Host]string{}
	for _, m := range masters {
		layouts[m] = layout(m)
	}
	for _, h := range hosts {
		keys[h] = h.MinionKey()
	}
	return func() {
		s.T.Helper()
		for _, m := range masters {
			copies := m.Run(`grep -rlF -e "$1" /etc/salt /run/saltstrap || :`, secretLine)
			if finger(m) == former || finger(m) != finger(masters[0]) || copies != "" || m.Exists(state) || layout(m) != layouts[m] {
				s.T.Errorf("%s has the key %s, the former one in %q, and the files\n%s\nin place of\n%s", m.Name, finger(m), copies, layout(m), layouts[m])
			}
		}
		for _, h := range hosts {
			if site.Fingerprint(h.ReadFile("/etc/salt/pki/minion/minion_master.pub")) != finger(masters[0]) || h.MinionKey() != keys[h] {
				s.T.Errorf("%s does not trust the new key, or has lost its own", h.Name)
			}
		}
		s.Serves(masters, hosts...)
	}
}

func TestTwoMastersAndThreeMinionsAreRotatedCleanlyAndWithKills(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1", "m2")
	m1, m2 := masters[0], masters[1]
	a, b, c := s.Host("a", site.WithSalt), s.Minion("b", masters, pinnedByHand(m1)), s.Host("c", site.WithSalt)
	on := site.On(masters...)
	pin := func() {
		s.MapOf(site.Entry(a, fmt.Sprintf("%s, master_finger: %q", on, finger(m1))), site.Entry(b, on), site.Entry(c, on))
	}
	pin()
	s.Run(0, "apply")
	m2.Run(`mkdir /root/stolen && cp -L "$1/master.pem" "$1/master.pub" /root/stolen`, pkiDir)

	check := rotatedFrom(s, masters, a, b, c)
	report := s.Run(0, rotate+" -v").Has("a", rotated).Has("b", rotated).Has("c", rotated)
	report.Says("set master_finger to "+finger(m1), `"to": "`+finger(m1), `"delete-former-pair"`)
	if strings.Contains(report.Output, strings.Split(m1.ReadFile(pkiDir+"/master.pem"), "\n")[8]) {
		t.Error("the private key is in the output")
	}
	check()
	pin()

	check = rotatedFrom(s, masters, a, b, c)
	killWhen := func(what string, reached func() bool) {
		run := s.Start(s.Elsewhere(rotate))
		run.Until(what, reached)
		run.Kill()
	}
	// Each kill finds a script at work, which the next run has to wait for.
	restarting := func(m *testbed.Master) func() bool {
		return func() bool { return m.Exists(state) && !m.Exists(state+"/served-on-"+m.Name) }
	}
	killWhen("m1 is being restarted", restarting(m1))
	if modes := m1.Run(`stat -c %a "$1"`, state); strings.TrimSpace(modes) != "700" {
		t.Errorf("the staged pairs are in a directory of mode %s", modes)
	}
	m2.Run(`rm -r "$1"`, state) // As if the kill had come before m2 got the pair.
	killWhen("m2 is being restarted", restarting(m2))
	killWhen("b has the new master_finger", func() bool { return strings.Contains(b.ReadFile("/etc/salt/minion"), finger(m1)) })
	s.Run(0, rotate).Says(`"resumed": true`)
	check()
	pin()
	s.Run(0, "apply").Has("a", "unchanged").Has("b", "unchanged").Has("c", "unchanged")

	// m2 stands for whoever has the first pair and a master's address.
	m2.StopService()
	m2.Run(`cat /root/stolen/master.pem >"$1/master.pem" && cat /root/stolen/master.pub >"$1/master.pub"`, pkiDir)
	before := map[*testbed.Host]int{a: len(a.MinionLog()), b: len(b.MinionLog()), c: len(c.MinionLog())}
	m2.StartService()
	refusal := regexp.MustCompile(`(Sign-in attempt failed|master key has changed|Invalid master key|Invalid signature).*`)
	s.Eventually("every minion has tried m2 in vain", func() bool {
		if answers, _ := m2.Try(`salt --out=txt -t 3 '*' test.ping`); strings.Contains(answers, "True") {
			t.Fatalf("a server with the former key is answered:\n%s", answers)
		}
		maps.DeleteFunc(before, func(h *testbed.Host, logged int) bool {
			said := refusal.FindString(h.MinionLog()[logged:])
			t.Logf("%s logs %q", h.Name, said)
			return said != ""
		})
		return len(before) == 0
	})
	s.Serves(masters[:1], a, b, c)
}

// manual runs the commands of docs/rotating.md, and wants each to be run at least once.
func manual(s *site.Site) func(exit int, line string) site.Report {
	page, err := os.ReadFile("../../docs/rotating.md")
	if err != nil {
		s.T.Fatal(err)
	}
	run := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^(?:\$ )?saltstrap (.*?) -m map.yml(.*?) *(#.*)?$`).FindAllStringSubmatch(string(page), -1) {
		run[match[1]+match[2]] = false
	}
	s.T.Cleanup(func() {
		if slices.Contains(slices.Collect(maps.Values(run)), false) {
			s.T.Errorf("not every command of the page was run: %v", run)
		}
	})
	return func(exit int, line string) site.Report {
		s.T.Helper()
		if _, shown := run[line]; !shown {
			s.T.Fatalf("the page lacks %q", line)
		}
		run[line] = true
		return s.Run(exit, line+" "+site.OwnSource)
	}
}
