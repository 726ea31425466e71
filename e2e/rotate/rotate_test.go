package rotate_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	rotate  = "keys rotate-master " + site.OwnSource
	rotated = "changed stage-trust configure restart ping"
	pkiDir  = "/etc/salt/pki/master"
	state   = pkiDir + "/.saltstrap-master-key"
	// The tasks of a host and of a master.
	hostTask, masterTask = "/var/lib/saltstrap/trust", "/var/lib/saltstrap/master-key"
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
				s.T.Errorf(
					"%s has the key %s, the former one in %q, and the files\n%s\nin place of\n%s",
					m.Name,
					finger(m),
					copies,
					layout(m),
					layouts[m],
				)
			}
		}
		for _, m := range masters {
			history := m.ReadFile(pkiDir + "/.saltstrap-history.jsonl")
			rotation := regexp.MustCompile(`"operator":"[^"].*"verb":"keys rotate-master".*"new_master_key":"` + finger(m))
			if len(rotation.FindAllString(history, -1)) != 1 {
				s.T.Errorf("the history of %s does not tell once who rotated its key:\n%s", m.Name, history)
			}
		}
		for _, h := range hosts {
			if site.Fingerprint(h.ReadFile("/etc/salt/pki/minion/minion_master.pub")) != finger(masters[0]) || h.MinionKey() != keys[h] {
				s.T.Errorf("%s does not trust the new key, or has lost its own", h.Name)
			}
		}
		s.Serves(masters, hosts...)
		wantNothingLeft(s, masters, hosts...)
	}
}

// wantNothingLeft waits until no task runs or is installed, and no master has a second pair.
func wantNothingLeft(s *site.Site, masters []*testbed.Master, hosts ...*testbed.Host) {
	s.T.Helper()
	for _, m := range masters {
		hosts = append(hosts, m.Host)
	}
	for _, h := range hosts {
		s.Eventually("nothing of the rotation is left on "+h.Name, func() bool {
			left := h.Run(`ls -d "$@" /etc/systemd/system/saltstrap-* \
					/etc/systemd/system/*/saltstrap-* /etc/init.d/saltstrap-* 2>/dev/null || :
				grep -lsE 'saltstra[p]/(trust|master-key)/(run|probe)' /proc/[0-9]*/cmdline || :`, hostTask, masterTask, state)
			if left != "" {
				time.Sleep(time.Second) // A master waits a minute before it tidies up.
			}
			return left == ""
		})
	}
}

// killWhen returns what the run said until then.
func killWhen(s *site.Site, line, what string, reached func() bool) string {
	s.T.Helper()
	run := s.Start(s.Elsewhere(line))
	run.Until(what, reached)
	run.Kill()
	return run.Progress()
}

// holdLock keeps a run from a host, as another run would.
func holdLock(h *testbed.Host) (release func()) {
	h.Run(`mkdir -p /run/saltstrap; touch /run/held
		setsid flock /run/saltstrap/lock sh -c 'while [ -e /run/held ]; do sleep 0.5; done' >/dev/null 2>&1 &`)
	return func() { h.Run("rm /run/held") }
}

func restarting(m *testbed.Master) func() bool {
	return func() bool { return m.Exists(state + "/restarting-on-" + m.Name) }
}

// awaitNewKey waits until the masters serve one key that is not the former, and the hosts trust it.
func awaitNewKey(s *site.Site, former string, masters []*testbed.Master, hosts ...*testbed.Host) {
	s.T.Helper()
	for _, m := range masters {
		s.Eventually(m.Name+" has the new key", func() bool { return finger(m) != former && !restarting(m)() })
	}
	for _, h := range hosts {
		s.Eventually(h.Name+" has switched", func() bool { return !h.Exists(hostTask) })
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

	check, untouched := rotatedFrom(s, masters, a, b, c), s.Untouched(a, b, c)
	c.Run(`mount --bind -o ro "$1" "$1"`, "/etc/salt/pki/minion")
	s.Run(1, rotate).Says("would-strand", "is read-only")
	c.Run("umount /etc/salt/pki/minion")
	// Only the trial on the host shows this one, so the rotation is called off.
	b.Run(`mount --bind -o ro "$1" "$1"`, "/etc/salt/minion")
	s.Run(1, rotate).Says("would-strand", "cannot write /etc/salt/minion", "no minion was touched")
	b.Run("umount /etc/salt/minion")
	wantNothingLeft(s, masters, a, b, c)
	untouched()

	// With --parallel 1 there are more hosts than the run can tend.
	const oneByOne = rotate + " --parallel 1 -v"
	former, release := finger(m1), holdLock(c)
	killWhen(s, oneByOne, "b holds the new key", func() bool { return b.Exists(hostTask + "/run") })
	release()
	m1.Run("flock -w 20 /run/saltstrap/master-key.lock true") // The lock ends with the run.
	s.Run(1, "rekey c "+site.OwnSource).Has("c", "failed rotation-under-way")
	if modes := m1.Run(`stat -c %a "$1"`, state); strings.TrimSpace(modes) != "700" {
		t.Errorf("the staged pairs are in a directory of mode %s", modes)
	}

	// No run follows this kill. m2 has to follow m1, and c to switch after a power cut.
	said := killWhen(s, oneByOne, "m1 is being restarted", restarting(m1))
	if strings.Contains(said, "with the new pair on "+m2.Addr) || !a.Exists(hostTask) || !b.Exists(hostTask) || !c.Exists(hostTask) {
		t.Fatalf("the kill came late, or a host does not hold the new key:\n%s", said)
	}
	c.Reboot()
	awaitNewKey(s, former, masters, a, b, c)
	for _, m := range masters {
		s.Eventually(m.Name+" has deleted the former pair", func() bool { return !m.Exists(state) })
	}
	check()
	pin()

	check = rotatedFrom(s, masters, a, b, c)
	report := s.Run(0, oneByOne).Has("a", rotated).Has("b", rotated).Has("c", rotated)
	report.Says("set master_finger to "+finger(m1), `"to": "`+finger(m1), `"delete-former-pair"`)
	if strings.Contains(report.Output, strings.Split(m1.ReadFile(pkiDir+"/master.pem"), "\n")[8]) {
		t.Error("the private key is in the output")
	}
	check()
	for _, h := range []*testbed.Host{a, b, c} {
		t.Logf("%s switched at %s", h.Name, h.Run("stat -c %y /etc/salt/pki/minion/minion_master.pub"))
	}
	if !c.Exists("/run/saltstrap/trust.log") || strings.Count(c.ReadFile("/run/saltstrap/trust.log"), "== start the minion") != 2 {
		t.Error("c did not switch by itself both times")
	}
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
