package posixsh

import (
	"testing"

	"saltstrap/internal/testbed"
)

func TestJobsOutliveASessionThatLogindEnds(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sudo", "sudo on a terminal", "busybox"} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			h := o.Host("web", extras, testbed.KillUserProcesses(), testbed.Setup(systems[name].setup))
			shell := o.root(o.dialer(), withPassword(h, testbed.Password))
			const waiting = `until [ -e /run/go ]; do sleep 0.05; done; touch "$0"`
			lock := &Lock{Path: "/run/host.lock", Holder: "first"}
			run(t, shell, Command{Lock: lock, Script: SessionFunctions + `detach sh -c "$1" /run/detached`, Args: []string{waiting}})
			_, err := shell.Run(t.Context(), Command{
				Script: `echo started; sh -c "$1" /run/job`, Args: []string{waiting}, OnLine: func(string) { shell.conn.Close() },
			})
			isFault(t, err, "connection-lost")

			units := func(pattern string) string { return h.Run(`systemctl list-units --all --no-legend "$1"`, pattern) }
			o.Eventually("logind has ended the session", func() bool { return units("session-*.scope") == "" })
			if _, err := h.Try(`flock -n "$1" true`, lock.Path); err == nil {
				t.Fatal("the job has lost its lock")
			}
			h.Run("touch /run/go")
			o.Eventually("both have run to their end", func() bool { return h.Exists("/run/job") && h.Exists("/run/detached") })
			o.Eventually("their scopes have gone", func() bool { return units("saltstrap-*") == "" })
		})
	}
}

func checkDetach(t *testing.T, s system) {
	shell, lock := s.root(s.dialer(), s.target), &Lock{Path: "/run/detach.lock", Holder: "first"}
	// "kill 0" is what a job's time-out does.
	run(t, shell, Command{Lock: lock, Script: SessionFunctions + `detach sleep 1003; kill 0`})
	must(t, shell.Close())
	s.awaitLock(lock)
	equal(t, s.host.Run(`cd "/proc/$(pgrep -fx 'sleep 1003')"; ls fd
		echo $((0x$(sed -n 's/^SigIgn:.//p' status) & 0x7fffffff))`), "0\n1\n2\n0")
}
