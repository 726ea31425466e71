package adopt_test

import (
	"strings"
	"syscall"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestOneOfTwoMastersFails(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t, testbed.SaltInstalled("salt-minion"))
	masters := s.Masters("good", "bad")
	good, bad := masters[0], masters[1]
	a, b := s.Host("a"), s.Host("b")
	handMade(masters, map[*testbed.Host]string{a: ":", b: ":"})
	s.Map(site.On(masters...), a, b)
	refused := func(line, code, cause string) {
		t.Helper()
		untouched := s.Untouched(a, b)
		failure := s.Run(1, line+" --ping-timeout 10s").Has("a", "failed "+code).Host("a").Error
		if failure == nil || !strings.Contains(failure.Cause, "master "+bad.Addr) || !strings.Contains(failure.Cause, cause) {
			t.Errorf("%s blames %+v", line, failure)
		}
		untouched()
		s.Serves([]*testbed.Master{good}, a, b)
	}

	bad.Run(`mount --bind -o ro "$1/minions" "$1/minions"`, bad.KeyDir)
	refused("rekey --all --batch 1", "master-failed", "Read-only")
	bad.Run(`umount "$1/minions"`, bad.KeyDir)

	thaw := bad.Freeze()
	refused("rekey --all", "master-unresponsive", "does not answer")
	refused("status", "master-unresponsive", "does not answer")
	thaw()

	bad.Stop()
	refused("rekey --all", "master-unreachable", "")
}

func TestASuspendedRekeyAfterADestroy(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	web := s.Minion("web", masters)
	s.Map(site.On(masters...), web)

	paused, resume := pauseAfterSwap(web)
	run := s.Start(s.Command("rekey web"))
	run.Until("the key is swapped", paused)
	signal := func(signal syscall.Signal) {
		if err := syscall.Kill(run.PID(), signal); err != nil {
			t.Fatal(err)
		}
	}
	signal(syscall.SIGSTOP)
	resume()
	// The destroy gets the lock once the suspended run has missed its heartbeats.
	s.Finish(0, s.Elsewhere("destroy web")).Says("waited for the lock")
	signal(syscall.SIGCONT)

	run.Finish(1)
	s.Holds(masters)
	if web.Exists(privateKey) || web.MinionPIDs() != nil {
		t.Error("the destroyed host has a key or a minion")
	}
}
