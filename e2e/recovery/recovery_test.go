package recovery_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const finished = "it finished the change"

// The login uses sudo, whose I/O log is on, and logind ends its processes at logout.
func TestAHostRecoversFromAKilledRun(t *testing.T) {
	s := site.New(t)
	f := fleet{s, s.Masters("m1"), s.Host("web", site.WithSalt, testbed.KillUserProcesses())}
	web, m := f.host, f.masters[0]
	web.WriteFile("/etc/sudoers.d/log", "Defaults log_input, log_output, !compress_io\n", 0o440)
	login := fmt.Sprintf("%s, ssh_username: %s, password: %s", site.On(m), testbed.User, testbed.Password)
	s.Map(login, web)
	s.Run(0, "apply")
	secrets := []string{privateLine(web)}

	t.Log("A rekey that is killed before a key has moved leaves the minion as it was, though the host loses power.")
	key := web.MinionKey()
	run, _ := f.holdAt("rekey web", "systemctl", "'stop salt-minion'")
	run.Kill()
	web.Reboot()
	f.answers("left as it was")
	f.wantKey(true, key)

	t.Log("Between the revocation and the register, the key stays pending, and is not denied.")
	f.killAt("rekey web", "mv", "'-f minion.pem.next minion.pem'")
	f.recovers()
	s.Eventually("the new key is pending", func() bool {
		return site.Fingerprint(m.Key(testbed.Pending, "web")) == site.Fingerprint(web.MinionKey())
	})
	s.Run(0, "apply")
	s.Serves(f.masters, web)
	f.wantKey(false, key)
	secrets = append(secrets, privateLine(web))

	t.Log("After the register the host finishes. This key is made by Salt's Python.")
	key = web.MinionKey()
	web.Run("mv /usr/bin/openssl /root")
	f.killAt("rekey web", "systemctl", "'start salt-minion'")
	f.answers(finished)
	f.wantKey(false, key)
	secrets = append(secrets, privateLine(web))

	t.Log("A setting that works stays.")
	s.Map(login+", grains: {rack: 7}", web)
	f.killAt("apply", "mv", "*/saltstrap.conf")
	f.answers(finished)
	s.Sees(m, "web", "grains.get rack", "7")

	t.Log("One that fails the health check goes.")
	s.Map(login+", grains: {rack: 8}, saltstrap: {health_check: test.false}", web)
	f.killAt("apply", "systemctl", "'start salt-minion'")
	f.answers("it could not check the minion's health; the minion went back")
	s.Sees(m, "web", "grains.get rack", "7")

	log := web.Run("cat /var/log/sudo-io/*/*/*/std*")
	if !strings.Contains(log, "public_half=") {
		t.Error("sudo has not logged what passed")
	}
	for _, secret := range secrets {
		if strings.Contains(log, secret) {
			t.Error("a private key of the minion's is in sudo's log")
		}
	}
}

// privateLine returns a line from the secret part of the minion's key.
func privateLine(h *testbed.Host) string {
	lines := strings.Fields(h.ReadFile(testbed.MinionKeyPath + ".pem"))
	return lines[len(lines)-8]
}

// A suspended run is as silent as one whose link is cut, so the host has to wait for its heartbeat to lapse.
func TestAHostWithInitScriptsRecoversFromASuspendedRun(t *testing.T) {
	s := site.New(t)
	f := fleet{s, s.Masters("m1"), s.Host("web", site.WithSalt, testbed.InitScripts())}
	s.Enrol(f.masters, f.host)
	key := f.host.MinionKey()
	signal := func(run *site.Background, signal syscall.Signal) {
		if err := syscall.Kill(run.PID(), signal); err != nil {
			t.Fatal(err)
		}
	}

	run, release := f.holdAt("rekey web", "mv", "*/saltstrap-block.conf")
	signal(run, syscall.SIGSTOP)
	release()
	f.answers("left as it was")
	untouched := s.Untouched(f.host)
	signal(run, syscall.SIGCONT)
	run.Finish(1).Says("recovers by itself")
	untouched()
	s.Serves(f.masters, f.host)
	f.wantKey(true, key)

	t.Log("A setting that keeps the minion from its master goes, though the host loses power.")
	s.Map("minion: {"+site.Masters(f.masters...)+", master_port: 4599}", f.host)
	run, _ = f.holdAt("apply", "mv", "*/saltstrap.conf")
	run.Kill()
	f.host.Reboot()
	f.answers("it could not get the minion connected to its masters; the minion went back")
}

func TestACloneIsFoundWhileTheMinionRuns(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	web := s.Minion("web", masters)
	s.Map(site.On(masters...), web)
	clone := web.Clone("clone")
	s.Eventually("the clone connects", func() bool { return clone.Run(`ss -Htn state established dport 4505`) != "" })
	masters[0].AwaitPing("web")
	untouched := s.Untouched(web)

	s.Run(1, "rekey web").Has("web", "failed id-in-use")
	untouched()
}
