package enrol_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// liveThrough takes a host through its whole life, with a power cut after enrolment and after the end.
func liveThrough(s *site.Site, masters []*testbed.Master, h *testbed.Host, whileEnrolled func()) {
	s.T.Helper()
	s.Map(site.On(masters...), h)
	s.Run(0, "apply").Has(h.Name, site.Enrolled)
	whileEnrolled()
	h.Reboot()
	s.Serves(masters, h)
	s.Run(0, "apply").Has(h.Name, "unchanged")
	s.Run(0, "rekey --all")
	s.Serves(masters, h)
	s.Run(0, "destroy --all")
	stopped := h.MinionPIDs() == nil
	if h.Reboot(); !stopped || h.MinionPIDs() != nil {
		s.T.Error("the destroyed minion runs")
	}
	s.Holds(masters)
}

func TestSaltsInitScript(t *testing.T) {
	s := site.New(t)
	liveThrough(s, s.Masters("m1"), s.Host("web", testbed.InitScripts()), func() {})
}

func TestOpenRC(t *testing.T) {
	s := site.NewStandIn(t)
	web := s.Host("web", testbed.OpenRC())
	web.WriteFile(
		"/etc/init.d/salt-minion",
		"#!/sbin/openrc-run\ncommand=/usr/bin/salt-minion\ncommand_args=-d\npidfile=/var/run/salt-minion.pid\n",
		0o755,
	)
	liveThrough(s, s.Masters("m1"), web, func() {
		// After a crash, OpenRC still has the service as started.
		for _, pid := range web.MinionPIDs() {
			web.Run(`kill -KILL "$1" || true`, fmt.Sprint(pid))
		}
		s.Run(0, "apply").Has("web", "changed start ping")
		if got := web.Run(`rc-status --nocolor default 2>/dev/null | grep salt-minion`); !strings.Contains(got, "started") {
			t.Errorf("OpenRC says: %s", got)
		}
	})
}

func TestBusyBoxAndAStrictUmask(t *testing.T) {
	s := site.NewStandIn(t)
	frugal := []testbed.Option{testbed.With("busybox", "doas", "dropbear-bin", "fish", "tcsh"), testbed.Setup(`
		for name in sh awk cat chmod chown date df find grep mkdir mv sed sleep stat sync tail timeout tr wc xargs; do
			ln -sf /usr/bin/busybox "/usr/bin/$name.new"
			busybox mv "/usr/bin/$name.new" "/usr/bin/$name"
		done
		echo 'session optional pam_umask.so umask=0077' >>/etc/pam.d/sshd
		sed -i '1i umask 077' /root/.bashrc`)}
	m, web := s.Master("m1", frugal...), s.Host("web", frugal...)
	liveThrough(s, []*testbed.Master{m}, web, func() {
		got := web.Run(`stat -c %a /etc/salt /etc/salt/minion.d "$1" "$2.pub" "$2.pem" "$3"`, site.DropIn, testbed.MinionKeyPath, site.Journal)
		got += "\n" + m.Run(`stat -c %U:%a "$1/minions/web"`, m.KeyDir)
		if want := "755 755 644 644 400 600 salt:644"; !slices.Equal(strings.Fields(got), strings.Fields(want)) {
			t.Errorf("the modes are %q, want %s", got, want)
		}
	})
}

func TestAServiceThatCannotBeEnabledKeepsRunning(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	web.Enrol(masters...)
	web.Run("systemctl disable salt-minion")
	web.WriteFile("/usr/local/sbin/systemctl", `#!/bin/sh
[ "$1" = enable ] || exec /usr/bin/systemctl "$@"
echo out of order >&2
exit 1
`, 0o755)
	s.Map(site.On(masters...)+", grains: {rack: r1}", web)
	s.Run(1, "apply").Has("web", "failed host-failed").Says("out of order")
	if web.MinionPIDs() == nil {
		t.Error("the minion was left stopped")
	}
}

func TestAJobDoesNotSurviveAStop(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Enrol(masters, web)
	s.Eventually("a job runs", func() bool {
		if s.RealSalt() {
			// A job can be lost, so this may take several.
			masters[0].Run(`salt --async -L web test.sleep 600; sleep 3`)
			return strings.Contains(web.Run("ps -eww -o args"), "jid=")
		}
		// The stand-in runs jobs in the daemon, so this poses as a job that ignores SIGTERM.
		web.Run(`bash -c 'trap "" TERM; exec -a /usr/bin/salt-minion sleep 600' >/dev/null 2>&1 &`)
		return len(web.MinionPIDs()) > 1
	})
	bystander := web.Run(`tail -f /usr/bin/salt-minion >/dev/null 2>&1 & echo $!`)
	before := web.MinionPIDs()

	s.Run(0, "rekey web")
	if now := web.MinionPIDs(); slices.ContainsFunc(before, func(pid int) bool { return slices.Contains(now, pid) }) {
		t.Errorf("of %v, some still hold the old key: %v", before, now)
	}
	if _, err := web.Try(`test -d "/proc/$1"`, bystander); err != nil {
		t.Error("a process that only mentions salt-minion was ended")
	}
	s.Serves(masters, web)
}

func TestSecretsAreShownNowhere(t *testing.T) {
	s := site.NewStandIn(t)
	const hostPassword, masterPassword, setting = "h0st $ecret>(", "m4ster-secret", "returner-s3cret"
	password := func(text string) testbed.Option {
		return testbed.Setup(fmt.Sprintf("echo '%s:%s' | chpasswd", testbed.User, text))
	}
	m, web, supplied := s.Master("m1", password(masterPassword)), s.Host("web", password(hostPassword)), testbed.NewKeyPair()
	s.Write("cloud", fmt.Sprintf("saltstrap: {masters: {%s: {ssh_username: vagrant, password: %q}}}\n", m.Addr, masterPassword))
	common := fmt.Sprintf("ssh_username: vagrant, password: %q, minion: {mysql.pass: %s, %s}", hostPassword, setting, site.Masters(m))
	secrets := []string{hostPassword, masterPassword, setting, "PRIVATE KEY", strings.Split(m.ReadFile(m.KeyDir+"/master.pem"), "\n")[5]}
	var shown strings.Builder
	run := func(line string) {
		shown.WriteString(s.Run(0, line+" -v --log-file run.log").Output)
		if pem, err := web.Try(`cat "$1.pem"`, testbed.MinionKeyPath); err == nil {
			secrets = append(secrets, strings.Split(pem, "\n")[5])
		}
	}

	s.Map(fmt.Sprintf("%s, priv_key: %q, pub_key: %q", common, supplied.Private, supplied.Public), web)
	run("plan")
	run("apply")
	if got := web.Run(`stat -c %a "$1"`, site.DropIn); got != "600" {
		t.Errorf("a drop-in with a password has mode %s", got)
	}
	s.Map(common, web)
	for _, line := range []string{"status", "rekey web", "destroy web"} {
		run(line)
	}

	log, err := os.ReadFile(filepath.Join(s.Home, "run.log"))
	if err != nil || !strings.Contains(string(log), "store the key") {
		t.Errorf("the log lacks the remote commands: %v", err)
	}
	for place, text := range map[string]string{
		"the output": shown.String(), "the log file": string(log),
		"the master's events": m.ReadFile("/var/log/salt/events.jsonl"), "the host's journal": web.ReadFile(site.Journal),
	} {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %q", place, secret)
			}
		}
	}
}
