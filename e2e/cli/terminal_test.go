package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltstrap/internal/testbed"
)

const ctrlC = "\x03"

func TestPrompts(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	master, host := bed.Master("m1"), bed.Host("web1")
	writeMap(t, bed, master, "ssh_username: "+testbed.User, host)
	const password = "s3cret pass'phrase"
	host.Run(`echo "$1:$2" | chpasswd; rm -r "/home/$1/.ssh"`, testbed.User, password)

	apply := func(flags ...string) *terminal {
		cmd := bed.Saltstrap(append([]string{"apply", "-c.", "-m", "map.yml", "--packages", bed.Packages(), "--ask-pass", "--ask-sudo-pass"}, flags...)...)
		cmd.Env = append(cmd.Env, "NO_COLOR=1")
		term := onTerminal(t, bed, cmd)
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
	log, err := os.ReadFile(filepath.Join(bed.Home, "run.log"))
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
	t.Parallel()
	bed := testbed.New(t)
	write(t, bed, "map.yml", "metal: [{web1: {ssh_host: 127.0.0.1, minion: {master: 127.0.0.1}}}]")
	term := onTerminal(t, bed, bed.Saltstrap("plan", "-c.", "-m", "map.yml", "--ask-pass"))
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
	t.Parallel()
	bed := testbed.New(t)
	master, hosts := bed.Master("m1"), []*testbed.Host{bed.Host("web1"), bed.Host("web2")}
	writeMap(t, bed, master, gate, hosts...)

	term := onTerminal(t, bed, bed.Saltstrap("apply", "-y", "-c.", "-m", "map.yml", "--packages", bed.Packages(), "--batch", "1"))
	bed.Eventually("web1 is under way", func() bool { return hosts[0].Exists("/root/waiting") })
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
	cmd.Dir, cmd.Env = bed.Home, append(bed.Env(), "PATH="+filepath.Dir(bed.Binary())+":"+os.Getenv("PATH"))
	exits(t, 0, cmd)
	if keys := master.Keys(); !slices.Equal(keys.Accepted, []string{"web1", "web2"}) || len(master.EverDenied()) > 0 {
		t.Errorf("keys after the retry: %+v", keys)
	}
}

func TestSignalsInAPipeline(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	master, host := bed.Master("m1"), bed.Host("web1")
	writeMap(t, bed, master, gate, host)
	start := func() (*terminal, *strings.Builder) {
		host.Run("rm -f /root/waiting")
		var stdout strings.Builder
		cmd := bed.Saltstrap("apply", "-y", "--json", "-c.", "-m", "map.yml", "--packages", bed.Packages())
		cmd.Stdout = &stdout
		term := onTerminal(t, bed, cmd)
		bed.Eventually("web1 is under way", func() bool { return host.Exists("/root/waiting") })
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		term.await("Interrupt again")
		return term, &stdout
	}

	term, _ := start()
	term.press(ctrlC)
	term.exits(130) // with the gate still shut

	host.Run("touch /root/go; sleep 0.5; rm /root/go")
	term, stdout := start()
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
