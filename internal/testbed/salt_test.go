package testbed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
)

// These tests hold for the stand-in and for real Salt, which keeps the stand-in honest.

func awaitExit(bed *testbed.Bed, h *testbed.Host, logLine string) {
	bed.Eventually("the minion logs "+logLine, func() bool { return strings.Contains(h.MinionLog(), logLine) })
	bed.Eventually("the minion has exited", func() bool { return h.MinionPIDs() == nil })
}

const refusal = "The Salt Master has rejected this minion's public key"

func TestStartingAgainstAnotherKeyIsDenied(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m, h := bed.Master("m1"), bed.Host("web1")
	h.InstallMinion(m)
	other := testbed.NewKeyPair().Public
	m.PutKey(testbed.Accepted, "web1", other)

	h.StartMinion()
	awaitExit(bed, h, refusal)
	want(t, "denied key", strings.TrimSpace(m.Key(testbed.Denied, "web1")), strings.TrimSpace(h.MinionKey()))
	want(t, "accepted key", m.Key(testbed.Accepted, "web1"), other)

	m.Run(`rm "$1/minions_denied/web1"`, m.KeyDir)
	want(t, "ever denied", fmt.Sprint(m.EverDenied()), "[web1]")
}

func TestPingingAgainstAnotherKeyIsDenied(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m1, m2, h := bed.Master("m1"), bed.Master("m2"), bed.Host("web1")
	h.Enrol(m1, m2)
	m1.PutKey(testbed.Accepted, "web1", testbed.NewKeyPair().Public)
	m2.AwaitPing("web1")
	want(t, "denied before the ping", len(m1.EverDenied()), 0)

	want(t, "answer", m1.Ping("web1"), false)
	awaitExit(bed, h, refusal)
	want(t, "keys on m1", fmt.Sprintf("%+v", m1.Keys()), "{Accepted:[web1] Pending:[] Rejected:[] Denied:[web1]}")
	want(t, "denied on m2", len(m2.EverDenied()), 0)
}

func TestPendingAcceptedAndDeleted(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m, h := bed.Master("m1"), bed.Host("web1", testbed.SaltInSources())
	h.WriteFile("/etc/salt/minion.d/master.conf", "master: "+m.Addr+"\n", 0o644)
	h.Run("DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends salt-minion")
	if len(h.MinionPIDs()) == 0 && bed.RealSalt() {
		h.StartMinion() // The official debs start it under systemd only.
	}
	isPending := func() bool { return m.Key(testbed.Pending, "web1") != "" }
	bed.Eventually("the new minion is pending", isPending)

	m.Run("salt-key -y -a web1")
	m.AwaitPing("web1")
	want(t, "version", strings.Fields(h.Run("salt-minion --version"))[1], testbed.Version())
	want(t, "state run", strings.Contains(m.Run("salt --out=json -t 60 web1 state.apply"), `"result": true`), true)
	bed.Eventually("the job is recorded", func() bool { return slices.Contains(m.Jobs("web1"), "state.apply") })

	m.Run("salt-key -y -d unknown || true")
	want(t, "rotations after deleting nothing", m.Rotations(), 0)
	m.PutKey(testbed.Accepted, "other", testbed.NewKeyPair().Public)
	m.Run("salt-key -y -d web1")
	want(t, "rotations", m.Rotations(), 1)
	bed.Eventually("the deleted minion is pending again", func() bool {
		m.Run("salt --async other test.ping")
		return isPending()
	})
}

func TestUnreadableKeyFileAdmitsNobody(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m, h := bed.Master("m1"), bed.Host("web1")
	h.InstallMinion(m)
	m.WriteFile(m.KeyDir+"/minions/web1", h.MinionKey(), 0o600)
	h.StartMinion()
	bed.Eventually("the master complains", func() bool {
		return strings.Contains(m.ReadFile("/var/log/salt/master"), "Exception in request handler")
	})
	want(t, "answer", m.Ping("web1"), false)
}

func TestWrongMasterKeyLeavesTheMinionSilent(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m, h := bed.Master("m1"), bed.Host("web1")
	h.InstallMinion(m)
	m.PutKey(testbed.Accepted, "web1", h.MinionKey())
	h.WriteFile("/etc/salt/pki/minion/minion_master.pub", testbed.NewKeyPair().Public, 0o644)
	h.StartMinion()
	bed.Eventually("the minion complains", func() bool { return strings.Contains(h.MinionLog(), "Invalid master key") })
	want(t, "answer", m.Ping("web1"), false)
	want(t, "running", h.MinionPIDs() != nil, true)
}

func TestMinionsThatCannotStart(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	h := bed.Host("web1")
	h.InstallMinion()
	h.WriteFile("/etc/salt/minion.d/broken.conf", "{ not YAML\n", 0o644)
	out, err := h.Try("salt-minion")
	want(t, "result with a broken drop-in", fmt.Sprint(err), "exit status 1")
	want(t, "output and log", out+h.MinionLog(), "")

	h.Reboot()
	bed.Eventually("the minion has given up", func() bool { return h.MinionPIDs() == nil })
	want(t, "sshd after a failed service", h.Exists("/run/sshd.pid"), true)

	h.Run("rm /etc/salt/minion.d/broken.conf")
	h.CrashMinion()
	h.StartMinion()
	awaitExit(bed, h, testbed.CrashLine)
}

func TestFailoverAndReboot(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m1, m2, h := bed.Master("m1"), bed.Master("m2"), bed.Host("web1")
	h.InstallMinion(m1, m2)
	h.WriteFile("/etc/salt/minion.d/failover.conf", "master_type: failover\nmaster_alive_interval: 2\nauth_tries: 1\n", 0o644)
	m1.PutKey(testbed.Accepted, "web1", h.MinionKey())
	m2.PutKey(testbed.Accepted, "web1", h.MinionKey())

	h.Reboot()
	m1.AwaitPing("web1")
	want(t, "answer to the standby", m2.Ping("web1"), false)
	m1.StopService()
	m2.AwaitPing("web1")
}
