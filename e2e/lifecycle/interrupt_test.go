package lifecycle_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestKilledAtRandomMoments(t *testing.T) {
	testbed.OnlyLong(t)
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { killAtRandom(site.NewStandIn(t), rand.New(rand.NewPCG(seed, 9))) })
	}
}

func killAtRandom(s *site.Site, random *rand.Rand) {
	masters, hosts := s.Masters("m1", "m2"), []*testbed.Host{s.Host("a"), s.Host("b")}
	s.Map(site.On(masters...), hosts...)
	// Counting progress lines spreads the kills over the steps, however slow the machine is.
	kill := func(line string, steps int) {
		run, lines := s.Start(s.Command(line)), 1+random.IntN(steps)
		run.Until("it is under way", func() bool {
			return strings.Count(run.Progress(), "\na: ") >= lines
		})
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		run.Kill()
		victim := hosts[random.IntN(len(hosts))]
		victim.Reboot()
		s.T.Logf("killed %s, then cut the power of %s:\n%s", line, victim.Name, run.Progress())
	}
	for _, destroy := range []string{"destroy --all --purge", "destroy --all"} {
		kill("apply", 7)
		s.Finish(0, s.Elsewhere("apply"))
		s.Serves(masters, hosts...)

		kill("rekey --all", 8)
		s.Finish(0, s.Elsewhere("apply"))
		s.Serves(masters, hosts...)

		kill(destroy, 5)
		s.Finish(0, s.Elsewhere(destroy))
		s.Holds(masters)
		for _, h := range hosts {
			wantRetired(s.T, h)
		}
	}
}

func TestALaterRunMakesUpForARotation(t *testing.T) {
	s := site.NewStandIn(t)
	masters, a, b := s.Masters("m1"), s.Host("a"), s.Host("b")
	s.Enrol(masters, a, b)
	open := site.BlockPort(a, masters[0], 4506)
	run := s.Start(s.Command("rekey a"))
	run.Await("enable and start")
	run.Kill()
	open()
	s.Rotated(0, masters...)

	s.Run(0, "plan b")
	s.Rotated(0, masters...)
	s.Finish(0, s.Elsewhere("apply b")).Has("b", "unchanged").Says("AES rotation")
	s.Rotated(1, masters...)
	s.Run(0, "apply")
	s.Rotated(1, masters...)
	s.Serves(masters, a, b)
}

// relay passes one connection on to a host's sshd, and can drop it.
func relay(t *testing.T, h *testbed.Host) (port int, drop func()) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	dropped := make(chan struct{})
	go func() {
		near, err := listener.Accept()
		if listener.Close(); err != nil {
			return
		}
		defer near.Close()
		far, err := net.Dial("tcp", h.Addr+":22")
		if err != nil {
			return
		}
		defer far.Close()
		go func() { _, _ = io.Copy(far, near) }()
		go func() { _, _ = io.Copy(near, far) }()
		<-dropped
	}()
	return listener.Addr().(*net.TCPAddr).Port, func() { close(dropped) }
}

func TestADroppedConnection(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Enrol(masters, web)
	port, drop := relay(t, web)
	s.MapOf(fmt.Sprintf("  - web: {ssh_host: 127.0.0.1, ssh_port: %d, keysize: 2048, %s}\n", port, site.On(masters...)))
	key, release := web.MinionKey(), site.HoldKeys(masters[0])

	run := s.Start(s.Command("rekey web"))
	run.Until("the master is about to revoke the key", func() bool { return masters[0].Exists("/run/holding") })
	drop()
	release()
	run.Finish(1).Has("web", "failed connection-lost").Says("recovers by itself")
	web.Reboot()
	s.Eventually("the minion offers its old key", func() bool {
		return site.Fingerprint(masters[0].Key(testbed.Pending, "web")) == site.Fingerprint(key)
	})
	s.Eventually("the host has recovered", func() bool { return web.Exists("/var/lib/saltstrap/recovered") })

	s.Map(site.On(masters...), web)
	s.Run(1, "status").Has("web", "failed unfinished")
	s.Finish(0, s.Elsewhere("apply"))
	s.Serves(masters, web)
	if web.MinionKey() == key {
		t.Error("the revoked key came back into use")
	}
}

func TestAFullDisk(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Enrol(masters, web)
	fill := func(h *testbed.Host, dir string) (free func()) {
		h.Run(`cp -a "$1" /run/saved; mount -t tmpfs -o size=256k tmpfs "$1"; cp -a /run/saved/. "$1"; rm -r /run/saved
			! cat /dev/zero >"$1/filler"`, dir)
		return func() { h.Run(`rm "$1/filler"`, dir) }
	}

	for _, dir := range []string{"/etc/salt", "/var/lib/saltstrap"} {
		free, key, pid := fill(web, dir), web.MinionKey(), web.MinionPIDs()[0]
		s.Run(1, "rekey web").Has("web", "failed disk-full").Says(dir)
		s.Serves(masters, web)
		if web.MinionKey() != key || web.MinionPIDs()[0] != pid {
			t.Errorf("a full %s cost the minion its key or its life", dir)
		}
		free()
		s.Run(0, "apply").Has("web", "unchanged")
	}

	free, db := fill(masters[0].Host, masters[0].KeyDir), s.Host("db")
	s.Map(site.On(masters...), web, db)
	s.Run(1, "apply").Has("web", "unchanged").Has("db", "failed disk-full").Says(masters[0].Addr)
	free()
	s.Run(0, "apply")
	s.Serves(masters, web, db)
}

func TestAMasterRestartsMidRun(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t)
	masters, web := s.Masters("m1", "m2"), s.Host("web")
	s.Map(site.On(masters...), web)

	release := site.HoldKeys(masters[0])
	run := s.Start(s.Command("apply --ping-timeout 2m"))
	run.Await("register the key")
	masters[1].StopService()
	release()
	run.Await("ping from")
	masters[1].StartService()
	run.Finish(0).Has("web", site.Enrolled)
	s.Serves(masters, web)

	// The power cut ends the wait, and the connection with the write on it.
	site.HoldKeys(masters[0])
	run = s.Start(s.Command("rekey web --ping-timeout 2m"))
	run.Await("revoke the old key")
	masters[0].Reboot()
	run.Finish(0).Has("web", rekeyed)
	s.Serves(masters, web)
}

func TestTwoRunsAtOnce(t *testing.T) {
	s := site.NewStandIn(t)
	masters, hosts := s.Masters("m1", "m2"), []*testbed.Host{s.Host("a"), s.Host("b")}
	s.Map(site.On(masters...), hosts...)
	race := func(line, blockedAt string) {
		t.Helper()
		release := site.HoldKeys(masters[0])
		first := s.Start(s.Command(line))
		first.Await("a: " + blockedAt)
		second := s.Start(s.Elsewhere(line))
		second.Await("a: waiting for the lock held by root@")
		release()
		first.Finish(0)
		second.Finish(0).Has("a", "unchanged").Says(fmt.Sprintf("(pid %d, ", first.PID()))
	}

	race("apply", "register the key")
	s.Serves(masters, hosts...)
	key := hosts[0].MinionKey()
	race("rekey --all", "revoke the old key")
	s.Serves(masters, hosts...)
	if hosts[0].MinionKey() == key {
		t.Error("the old key stayed")
	}
	race("destroy --all", "delete the id")
	s.Holds(masters)

	// With nothing to hold them back, either may get to any host first.
	first, second := s.Start(s.Command("apply")), s.Start(s.Elsewhere("apply"))
	first.Finish(0)
	second.Finish(0)
	s.Serves(masters, hosts...)
}
