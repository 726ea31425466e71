package adopt_test

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// importMap runs import into map.yml, and returns the map.
func importMap(s *site.Site, args ...string) string {
	s.T.Helper()
	cmd := s.Saltstrap(append([]string{"import", "-c", s.Home}, args...)...)
	var said strings.Builder
	cmd.Stderr = &said
	text, err := cmd.Output()
	if s.T.Logf("$ import %v\n%s%s", args, text, &said); err != nil {
		s.T.Fatal(err)
	}
	s.Write("map.yml", string(text))
	return string(text)
}

// documented returns the first commands of docs/adopting.md, for these masters, each as a function that runs it.
func documented(s *site.Site, masters ...*testbed.Master) (commands []func() string) {
	page, err := os.ReadFile("../../docs/adopting.md")
	if err != nil {
		s.T.Fatal(err)
	}
	var addresses []string
	for _, m := range masters {
		addresses = append(addresses, m.Addr)
	}
	_, block, _ := strings.Cut(string(page), "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	here := strings.NewReplacer("192.0.2.10", strings.Join(addresses, " --master "), " ops", " root", " apply", " apply --yes")
	for line := range strings.Lines(here.Replace(block)) {
		commands = append(commands, func() string {
			cmd := exec.Command("sh", "-c", `saltstrap() { "$0" "$@"; }; `+line, s.Binary())
			cmd.Env, cmd.Dir = append(s.Env(), "SALT_CONFIG_DIR="+s.Home), s.Home
			said, err := cmd.CombinedOutput()
			if s.T.Logf("$ %s%s", line, said); err != nil {
				s.T.Fatal(err)
			}
			return string(said)
		})
	}
	return commands
}

// saltCloud has the master's own salt-cloud enrol a host that has Salt's packages.
func saltCloud(s *site.Site, m *testbed.Master, h *testbed.Host) {
	key, err := os.ReadFile(s.Key)
	if err != nil {
		s.T.Fatal(err)
	}
	m.WriteFile("/etc/salt/key", string(key), 0o600)
	m.WriteFile("/etc/salt/cloud.providers", "metal: {driver: saltify}\n", 0o600)
	m.WriteFile("/etc/salt/cloud.profiles", fmt.Sprintf(
		"metal: {provider: metal, ssh_host: %s, ssh_username: root, key_filename: /etc/salt/key, script: /etc/salt/deploy.sh, "+
			"keysize: 2048, minion: {master: salt}, grains: {rack: 7}}\n", h.Addr), 0o600)
	m.WriteFile("/etc/salt/deploy.sh", `#!/bin/sh -e
cd "$(dirname "$0")"
install -D -m 400 minion.pem /etc/salt/pki/minion/minion.pem
cp minion.pub /etc/salt/pki/minion/
cp minion grains /etc/salt/
systemctl enable --now salt-minion
`, 0o755)
	h.Run(`echo "$1 salt" >>/etc/hosts`, m.Addr)
	// salt-cloud runs as the master's user.
	m.Run(`chown salt /etc/salt/key /etc/salt/cloud.p*; salt-cloud -p metal "$1"`, h.Name)
}

// pauseAfterSwap holds a rekey once the old key is revoked and the new one is on the host, but on no master.
func pauseAfterSwap(h *testbed.Host) (paused func() bool, resume func()) {
	h.WriteFile("/usr/local/bin/sync", "#!/bin/sh\n[ \"$1\" = . ] || exit 0\ntouch /run/paused\nwhile [ -e \"$0\" ]; do sleep 0.1; done\n",
		0o755)
	return func() bool { return h.Exists("/run/paused") }, func() { h.Run("rm /usr/local/bin/sync") }
}

func TestAFleetThatOthersBuilt(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t)
	top := s.Master("top", testbed.SaltInstalled("salt-cloud"), testbed.MasterConfig("order_masters: true\nsyndic_wait: 1"))
	syndic := s.Master("syndic", testbed.SaltInstalled("salt-syndic", "salt-minion"), testbed.MinionConfig("user: salt"),
		testbed.MasterConfig("syndic_master: "+top.Addr))
	cloud := s.Host("cloud", testbed.SaltInstalled("salt-minion"))
	hand := s.Host("hand", testbed.SaltInstalled("salt-minion"), testbed.MinionConfig("user: salt"))
	saltCloud(s, top, cloud)
	handMade([]*testbed.Master{top}, map[*testbed.Host]string{hand: ":", syndic.Host: "systemctl enable --now salt-syndic"})
	below := s.Minion("below", []*testbed.Master{syndic})
	everythingAnswers := func() {
		t.Helper()
		s.Serves([]*testbed.Master{top}, cloud, hand, syndic.Host)
		s.Serves([]*testbed.Master{syndic}, below)
		top.AwaitPing("below")
	}
	everythingAnswers()
	hosts := []*testbed.Host{below, cloud, hand, syndic.Host}
	syndicPIDs := func() string { pids, _ := syndic.Try(`pgrep -of 'bin/salt-syndi[c]'`); return pids }

	untouched, daemon := s.Untouched(hosts...), syndicPIDs()
	commands := documented(s, top, syndic)
	importAll, plan, apply := commands[0], commands[1], commands[2]
	if !strings.Contains(importAll(), "Imported 4 minions, 0 on hold") || !strings.Contains(plan(), "4 unchanged") {
		t.Error("the imported map does not describe the fleet as it is")
	}
	untouched()
	var minions []int
	for _, h := range hosts {
		minions = append(minions, h.MinionPIDs()[0])
	}
	if !strings.Contains(apply(), "4 unchanged") {
		t.Error("adopting reported a change")
	}
	for i, h := range hosts {
		if h.MinionPIDs()[0] != minions[i] || syndicPIDs() != daemon {
			t.Errorf("adopting %s restarted something", h.Name)
		}
	}

	staysDeleted := func(id string) {
		top.Run(`salt-key -y -d "$1"`, id)
		s.Run(1, "apply "+id).Has(id, "failed revoked")
		if top.Key(testbed.Accepted, id) != "" {
			t.Errorf("the deleted key of %s was accepted again", id)
		}
		s.Run(0, "apply --repair "+id)
	}
	staysDeleted("cloud")

	s.Run(0, "rekey --all").Has("hand", rekeyed).Has("cloud", rekeyed).Has("below", rekeyed).
		Has("syndic", strings.Replace(rekeyed, "start", "start start-syndic", 1))
	everythingAnswers()
	staysDeleted("hand")

	// The power fails while the syndic's key is in motion.
	paused, resume := pauseAfterSwap(syndic.Host)
	run := s.Start(s.Command("rekey syndic"))
	run.Until("the key is swapped", paused)
	run.Kill()
	resume()
	syndic.Reboot()
	s.Eventually("the host has started its new key", func() bool { return top.Key(testbed.Pending, "syndic") != "" && syndicPIDs() != "" })
	if keys := top.Keys(); !reflect.DeepEqual(keys, testbed.Keys{Accepted: []string{"cloud", "hand"}, Pending: []string{"syndic"}}) {
		t.Errorf("after the reboot, the master holds %+v", keys)
	}
	s.Run(0, "apply syndic").Has("syndic", "changed register restart start-syndic ping")
	top.AwaitPing("below")

	// A master that the map does not name would deny the new key.
	syndic.WriteFile("/etc/salt/master.d/zz.conf", "syndic_master: elsewhere.test\n", 0o644)
	s.Run(1, "rekey syndic").Has("syndic", "failed config-conflict").Says("salt-syndic signs in to elsewhere.test")

	s.Run(0, "destroy syndic").Says("cuts off the minions below it")
	if _, err := syndic.Try(`systemctl is-enabled salt-syndic || ls /etc/salt/minion.d/saltstrap*`); err == nil || syndicPIDs() != "" {
		t.Error("after destroy, the syndic runs, is enabled or is blocked")
	}
	s.Holds([]*testbed.Master{top}, cloud, hand)
}

func withoutLine(text, prefix string) (kept string) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, prefix) {
			kept += line
		}
	}
	return kept
}
