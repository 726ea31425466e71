package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const ctrlC = "\x03"

func TestPrompts(t *testing.T) {
	s := site.NewStandIn(t)
	master, host := s.Master("m1"), s.Host("web1")
	s.Map(site.On(master)+", ssh_username: "+testbed.User, host)
	const password = "s3cret pass'phrase"
	host.Run(`echo "$1:$2" | chpasswd; rm -r "/home/$1/.ssh"`, testbed.User, password)

	apply := func(flags ...string) *terminal {
		cmd := s.Saltstrap(append([]string{"apply", "-c.", "-m", "map.yml", "--packages", s.Packages(), "--ask-pass", "--ask-sudo-pass"},
			flags...)...)
		cmd.Env = append(cmd.Env, "NO_COLOR=1")
		term := onTerminal(s, cmd)
		for _, prompt := range []string{"SSH password: ", "sudo password: "} {
			term.await(prompt)
			term.awaitEchoOff()
			term.press(password + "\n")
		}
		return term
	}

	for answer, code := range map[string]int{"\n": 1, ctrlC: 130} {
		term := apply()
		term.await("Change 1 host? [y/N]")
		term.press(answer)
		term.exits(code)
		if host.Exists("/etc/salt") || len(master.Keys().Accepted) > 0 {
			t.Fatalf("the answer %q changed something", answer)
		}
	}

	term := apply("-v", "--log-file", "run.log")
	term.await("Change 1 host? [y/N]")
	term.press("yes\n")
	term.exits(0)
	master.AwaitPing("web1")
	log, err := os.ReadFile(filepath.Join(s.Home, "run.log"))
	if err != nil || !strings.Contains(string(log), "web1 | ") {
		t.Errorf("no remote output in the log: %v\n%s", err, log)
	}
	if seen := term.text() + string(log); strings.Contains(seen, "s3cret") || strings.Contains(seen, "PRIVATE KEY") {
		t.Errorf("a secret was shown or logged:\n%s", log)
	}
	if regexp.MustCompile("\x1b\\[[0-9;]*m").MatchString(term.text()) {
		t.Error("colour in spite of NO_COLOR")
	}

	term = apply()
	term.exits(0)
	if strings.Contains(term.text(), "[y/N]") {
		t.Error("it asked, with nothing to change")
	}
}

func TestInterruptedPasswordPromptRestoresEcho(t *testing.T) {
	s := site.NewStandIn(t)
	s.Write("map.yml", "metal: [{web1: {ssh_host: 127.0.0.1, minion: {master: 127.0.0.1}}}]")
	term := onTerminal(s, s.Saltstrap("plan", "-c.", "-m", "map.yml", "--ask-pass"))
	term.await("SSH password: ")
	term.awaitEchoOff()
	term.press(ctrlC)
	term.exits(130)
	if !term.echoes() {
		t.Error("echo is still off")
	}
}

// gate is a hook that holds a host in the middle of a run until the test lets it go.
const gate = "preflight_cmds: ['touch /root/waiting; until [ -e /root/go ]; do sleep 0.1; done']"

func TestCtrlCReachesASafePointAndTheRetryFinishes(t *testing.T) {
	s := site.NewStandIn(t)
	master, hosts := s.Master("m1"), []*testbed.Host{s.Host("web1"), s.Host("web2")}
	s.Map(site.On(master)+", "+gate, hosts...)

	term := onTerminal(s, s.Saltstrap("apply", "-y", "-c.", "-m", "map.yml", "--packages", s.Packages(), "--batch", "1"))
	s.Eventually("web1 is under way", func() bool { return hosts[0].Exists("/root/waiting") })
	term.await("1 running, 1 waiting")
	term.press(ctrlC)
	term.await("Interrupt again")
	for _, host := range hosts {
		host.Run("touch /root/go")
	}
	term.exits(130)
	term.await("Left to do on")
	if hosts[1].Exists("/root/waiting") {
		t.Error("web2 was started after the interrupt")
	}

	_, retry, _ := strings.Cut(term.text(), "To retry:")
	retry, _, _ = strings.Cut(strings.TrimSpace(retry), "\r")
	cmd := exec.Command("sh", "-c", retry)
	cmd.Dir, cmd.Env = s.Home, append(s.Env(), "PATH="+filepath.Dir(s.Binary())+":"+os.Getenv("PATH"))
	exits(t, 0, cmd)
	s.Serves([]*testbed.Master{master}, hosts...)
}

func TestSIGTERMStillYieldsADocumentAndASecondSignalQuits(t *testing.T) {
	s := site.NewStandIn(t)
	master, stuck, host := s.Master("m1"), s.Host("stuck"), s.Host("web1")
	s.Map(site.On(master)+", "+gate, stuck, host)
	start := func(host *testbed.Host) (*terminal, *strings.Builder) {
		var stdout strings.Builder
		cmd := s.Command("apply " + host.Name)
		cmd.Stdout = &stdout
		term := onTerminal(s, cmd)
		s.Eventually("the host is under way", func() bool { return host.Exists("/root/waiting") })
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		term.await("Interrupt again")
		return term, &stdout
	}

	term, _ := start(stuck)
	term.press(ctrlC)
	term.exits(130) // with the gate still shut

	term, stdout := start(host)
	host.Run("touch /root/go")
	term.exits(130)
	var doc struct {
		Hosts []struct{ ID string }
		Error struct{ Code string }
	}
	if err := json.Unmarshal([]byte(stdout.String()), &doc); err != nil || len(doc.Hosts) != 1 || doc.Error.Code != "interrupted" {
		t.Errorf("%v in:\n%s", err, stdout)
	}
}
