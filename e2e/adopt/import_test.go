package adopt_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/testbed"
)

const (
	// ownFile is reached through a link, is private, and lacks its last line end.
	ownFile = "/etc/salt/minion.d/master.conf"
	secret  = "hunter2-licence"
)

func TestImportAndMoveAFleet(t *testing.T) {
	s := site.New(t, site.WithSalt)
	masters := s.Masters("old", "new")
	old, next := masters[0], masters[1]
	ours, hand := s.Host("ours"), s.Host("hand")
	ownText := "# by the install guide\nlog_level: warning\nmaster:\n  - " + old.Addr
	hand.WriteFile("/srv/master.conf", ownText, 0o640)
	handMade(masters[:1], map[*testbed.Host]string{hand: "ln -s /srv/master.conf " + ownFile})

	s.Write("secrets.yml", "licence: "+secret)
	s.Write("cloud", "file: {driver: yaml, files: [secrets.yml]}")
	s.Map("grains: {rack: r7, licence: sdb://file/licence}, minion: {log_level: error, "+site.Masters(old)+"}", ours)
	s.Run(0, "apply")

	// The operator's machine has salt-cloud's files for other hosts, and the master's login is in a map.
	s.Write("cloud", "minion: {master: elsewhere.test, log_level: debug}\ngrains: {dc: eu}\nscript_args: stable 3006")
	s.Write("cloud.providers", "s: {driver: saltify}")
	s.Write("cloud.profiles", "metal: {provider: s}")
	s.Write("masters.yml", fmt.Sprintf("saltstrap: {masters: {%s: {ssh_username: root}}}\nmetal: [x: {%s}]", old.Addr, site.On(old)))
	untouched := s.Untouched(ours, hand)
	imported := importMap(s, "-m", "masters.yml")
	if cached, _ := old.Try(`grep -rl "$1" /var/cache/salt/master/jobs`, secret); strings.Contains(imported, secret) || cached != "" {
		t.Errorf("the secret is in the map, or in the job cache: %s", cached)
	}
	s.Run(0, "plan --detailed-exitcode").Has("ours", "unchanged").Has("hand", "unchanged").
		Says(ownFile+" sets master, so a later change to that takes --take-over", "Salt state")
	untouched()
	s.Run(0, "apply").Has("ours", "unchanged").Has("hand", "unchanged")
	if listed := s.Shell("saltstrap keys list -m map.yml 'h*'"); !strings.Contains(listed, "hand") || strings.Contains(listed, "ours") {
		t.Errorf("keys list with a name gives\n%s", listed)
	}
	logsInAsAnsibleWould(s, hand, old)

	s.Write("map.yml", strings.ReplaceAll(imported, "["+old.Addr+"]", "["+next.Addr+"]"))
	untouched = s.Untouched(hand)
	s.Run(1, "apply hand").Has("hand", "failed config-conflict").Says("hand --take-over")
	s.Run(0, "plan hand --take-over").Says("comment out lines 3-4 of " + ownFile)
	untouched()

	isAsItWas := func() bool { return hand.ReadFile(ownFile) == ownText && !hand.Exists(site.DropIn) }
	s.Run(1, "apply hand --take-over --health-check test.false").Says("went back")
	if !isAsItWas() {
		t.Errorf("after a failure, the file holds\n%s", hand.ReadFile(ownFile))
	}
	old.AwaitPing("hand")

	run := s.Start(s.Command("apply hand --take-over --health-check test.false"))
	run.Until("the lines are commented out", func() bool { return hand.ReadFile(ownFile) != ownText })
	run.Kill()
	s.Eventually("the host has restored the lines by itself", isAsItWas)
	old.AwaitPing("hand")

	s.Run(0, "apply --take-over").Says("it will put the lines back")
	s.Serves(masters[1:], hand, ours)
	s.Holds(masters[:1])
	if got := hand.ReadFile(ownFile); got != saltconf.CommentOut(ownText, []int{3, 4}) {
		t.Errorf("after the move, the file holds\n%s", got)
	}
	hand.Run(`test -L "$1"`, ownFile)
	wantOwner(t, hand, "/srv/master.conf", "root:root 640")
	s.Sees(next, "ours", "grains.get licence", `"`+secret+`"`)
	s.Sees(next, "ours", "config.get log_level", `"error"`)
	wantOwner(t, ours, site.DropIn, "root:root 600")
	s.Run(0, "plan --detailed-exitcode")

	next.PutKey(testbed.Accepted, "gone", testbed.NewKeyPair().Public)
	s.Run(0, "destroy --id gone -m map.yml")
	s.Holds(masters[1:], hand, ours)
}

// logsInAsAnsibleWould takes the user from ansible.cfg, and the password for sudo from Ansible's vault.
func logsInAsAnsibleWould(s *site.Site, h *testbed.Host, m *testbed.Master) {
	if _, err := exec.LookPath("ansible-vault"); err != nil {
		s.T.Fatal("ansible-core is not installed; scripts/setup.sh installs it")
	}
	h.Run(`useradd -m deploy; echo deploy:for-sudo | chpasswd; cp -r /root/.ssh ~deploy; chown -R deploy ~deploy
		echo 'deploy ALL=(root) ALL' >/etc/sudoers.d/deploy`)
	s.Write("ansible/vault-pass", "open-sesame")
	s.Write("ansible/ansible.cfg", "[defaults]\nremote_user = deploy\nvault_password_file = vault-pass")
	s.Write("ansible/hosts", fmt.Sprintf("%s ansible_host=\"{{ '%s' | lower }}\"", h.Name, h.Addr))
	said := s.Shell(`cd ansible && mkdir group_vars && export LC_ALL=C.UTF-8 &&
		ansible-vault encrypt_string for-sudo --name ansible_become_password >group_vars/all.yml &&
		saltstrap plan -c . --inventory hosts --master ` + m.Addr)
	if !strings.Contains(said, "1 unchanged") || !strings.Contains(h.SSHDLog(), "Accepted publickey for deploy") {
		s.T.Errorf("the login from Ansible was not used:\n%s", said)
	}
}
