//go:build long

package adopt_test

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestRunningJobs(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	m, web := masters[0], s.Minion("web", masters)
	// startJob returns the id and the process of a job that runs until /run/release exists.
	startJob := func() (id string, pid int) {
		web.Run(`rm -f /run/release /run/job /run/finished`)
		said := strings.Fields(m.Run(`salt --async web cmd.run "$1"`,
			`echo $PPID >/run/job; until [ -e /run/release ]; do sleep 0.2; done; touch /run/finished`))
		s.Eventually("the job runs", func() bool {
			text, _ := web.Try(`cat /run/job`)
			pid, _ = strconv.Atoi(strings.TrimSpace(text))
			return pid != 0
		})
		return said[len(said)-1], pid
	}

	startJob()
	s.Map(site.On(m)+", grains: {rack: 1}", web)
	run := s.Start(s.Command("apply -v"))
	run.Await("for running jobs")
	web.Run(`touch /run/release`)
	if report := run.Finish(0); strings.Contains(report.Output, "was ended") || !slices.Contains(m.Jobs("web"), "cmd.run") {
		t.Errorf("the job did not get to return:\n%s", report.Output)
	}

	id, pid := startJob()
	daemon := web.MinionPIDs()[0]
	run = s.Start(s.Command("rekey web -v"))
	run.Await("for running jobs")
	if err := syscall.Kill(run.PID(), syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	run.Finish(130)
	// With a fork server, the job would not have the minion's command line.
	if pids := web.MinionPIDs(); pids[0] != daemon || !slices.Contains(pids, pid) || web.Exists(site.Block) {
		t.Errorf("after an interrupted wait the minion has the processes %v, want %d and %d", pids, daemon, pid)
	}

	s.Run(0, "rekey web --job-wait 1s").Says("job " + id + " (cmd.run) was still running after 1s, and was ended")
	if slices.Contains(web.MinionPIDs(), pid) {
		t.Error("the job still holds the old key")
	}
	s.Serves(masters, web)

	t.Log("A salt-call outlives the stop, and the stopped minion does not wait for it again.")
	web.Run(`rm -f /run/job; setsid salt-call --local cmd.run 'touch /run/job; sleep 600' </dev/null >/dev/null 2>&1 &`)
	s.Eventually("the salt-call runs", func() bool { return web.Exists("/run/job") })
	if output := s.Run(0, "rekey web -v --job-wait 1s").Output; strings.Count(output, "for running jobs") != 1 {
		t.Errorf("it did not wait once:\n%s", output)
	}
}

func TestWhatTheOperatorIsTold(t *testing.T) {
	s := site.New(t, testbed.SaltInstalled("salt-minion"))
	m := s.Master("m1")
	crashing, failing, busy := s.Host("crashing"), s.Host("failing"), s.Host("busy")
	m.WriteFile("/srv/salt/top.sls", "base:\n  failing: [failing]\n  busy: [slow]\n", 0o644)
	m.WriteFile("/srv/salt/failing.sls", `
the broken one:
  test.fail_without_changes: [comment: "no such disk\nas sdz"]
its dependant:
  test.succeed_without_changes: [require: [test: the broken one]]
{% for i in range(5) %}
fine {{ i }}: test.succeed_without_changes
{% endfor %}
`, 0o644)
	m.WriteFile("/srv/salt/slow.sls", "echo begin >>/run/states; sleep 8; echo end >>/run/states: cmd.run\n", 0o644)
	s.MapOf(
		site.Entry(crashing, "minion: {encryption_algorithm: ROT13, "+site.Masters(m)+"}"),
		site.Entry(failing, site.On(m)+", start_action: state.apply"),
		site.Entry(busy, "minion: {startup_states: highstate, "+site.Masters(m)+"}, start_action: state.apply"))

	report := s.Run(1, "apply").Has("crashing", "failed minion-crashed").Has("failing", "failed hook-failed")
	if failure := report.Host("crashing").Error; !strings.Contains(failure.Cause, "'ROT13' is not valid") ||
		strings.Contains(failure.Cause, `File "`) || strings.Contains(failure.Cause, "^^") ||
		strings.Contains(failure.Hint, "--ping-timeout") {
		t.Errorf("a crash is explained as %+v", failure)
	}
	if cause := report.Host("failing").Error.Cause; !strings.HasSuffix(cause, ": failed state the broken one: no such disk as sdz") {
		t.Errorf("a failed state is explained as %s", cause)
	}
	if runs := strings.Fields(busy.ReadFile("/run/states")); report.Host("busy").Error != nil ||
		!slices.Equal(runs, []string{"begin", "end", "begin", "end"}) {
		t.Errorf("with startup_states, the state runs went %v: %+v", runs, report.Host("busy").Error)
	}
	s.Run(1, "status failing").Has("failing", "failed unfinished")
}
