// Package enrol_test drives plan, apply and status against light hosts.
package enrol_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestEnrolTwiceThenAddAMaster(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1", "m2")
	hosts := []*testbed.Host{s.Host("minion-01"), s.Host("minion-02")}
	provide := func() {
		s.Write("cloud.providers.d/bare_metal.conf", "bare-metal:\n  driver: saltify\n  "+site.On(masters...)+"\n")
	}
	provide()
	s.Write("cloud.profiles.d/saltify.conf", "enrol:\n  provider: bare-metal\n  script_args: git v2016.3.1\n")
	entry := "  - %s:\n      ssh_host: %s\n      ssh_username: vagrant\n      password: vagrant\n"
	s.Write("map.yml", "enrol:\n"+fmt.Sprintf(entry+entry, hosts[0].Name, hosts[0].Addr, hosts[1].Name, hosts[1].Addr))
	s.Run(1, "plan").Says("2016.3.1", s.Version(), "--salt-version")
	version := " --salt-version " + s.Version()

	planned := s.Run(2, "plan --detailed-exitcode"+version)
	if hosts[0].Exists("/etc/salt") || hosts[0].Exists("/var/lib/saltstrap") {
		t.Error("plan changed the host")
	}
	logins := hosts[0].Logins()
	applied := s.Run(0, "apply"+version).Has("minion-01", site.Enrolled).Has("minion-02", site.Enrolled)
	done := applied.Host("minion-01").Steps
	for i := range done {
		done[i].Keys = nil // A plan cannot know a key that is yet to be made.
	}
	if !reflect.DeepEqual(planned.Host("minion-01").Steps, done) {
		t.Errorf("apply did other steps than plan showed:\n%s\n%s", planned.Output, applied.Output)
	}
	if got := hosts[0].Logins() - logins; got != 1 {
		t.Errorf("%d logins, want 1", got)
	}
	s.Serves(masters, hosts...)
	if found, err := hosts[0].Try(`for name in salt salt-master salt-key salt-cloud; do ! command -v $name || exit 1; done`); err != nil {
		t.Errorf("the host has more than the minion: %s", found)
	}
	if got := masters[0].Run(`stat -c %U:%a "$1/minions/minion-01"`, masters[0].KeyDir); got != "salt:644" {
		t.Errorf("the accepted key is %s", got)
	}

	before, key := site.Snapshot(hosts[0]), hosts[1].MinionKey()
	s.Run(0, "apply"+version).Has("minion-01", "unchanged").Has("minion-02", "unchanged")
	hosts[1].StopMinion()
	s.Run(1, "status"+version).Has("minion-01", "unchanged").Has("minion-02", "failed minion-stopped")
	s.Run(0, "apply"+version).Has("minion-01", "unchanged").Has("minion-02", "changed start ping")
	if after := site.Snapshot(hosts[0]); after != before || hosts[1].MinionKey() != key {
		t.Errorf("a second run changed a key or a converged host:\n%s\n%s", before, after)
	}

	masters = append(masters, s.Master("m3"))
	provide()
	hosts[0].Run(`sed -i 's/"key_date": "[^"]*/"key_date": "2020-03-04T05:06:07Z/' "$1"`, site.Journal)
	s.Run(0, "apply"+version).Has("minion-01", "changed register configure restart ping")
	s.Serves(masters, hosts...)
	if got := masters[2].Run(`date -u -r "$1/minions/minion-01" +%F`, masters[2].KeyDir); got != "2020-03-04" && got != "2020-03-05" {
		t.Errorf("on the new master, an old key dates from %s", got)
	}
	status := s.Run(0, "status"+version).Host("minion-02").Status
	third := status.Masters[2]
	got := strings.Join([]string{status.Version, status.Service, third.Master, third.Key, third.Ping}, " ")
	if got != s.Version()+" running "+masters[2].Addr+" accepted answered" || third.Denied {
		t.Errorf("status is %s", got)
	}
	if hosts[1].MinionKey() != key || masters[0].Rotations() != 0 {
		t.Error("adding a master changed a key or rotated the AES key")
	}

	// A key file that is newer than the minion is no other key, as the masters that are up can tell.
	hosts[1].Run("touch /etc/salt/pki/minion/minion.pem")
	masters[2].Service("ssh", "stop")
	s.Run(1, "status minion-02"+version).Has("minion-02", "unchanged").Says("master-unreachable")
}

func TestRepairWithoutMakingItWorse(t *testing.T) {
	s := site.NewStandIn(t)
	masters := s.Masters("m1", "m2")
	dead, doomed, healthy := s.Host("dead"), s.Host("doomed"), s.Host("healthy")
	healthy.Enrol(masters...)
	dead.InstallMinion(masters...)
	stray := testbed.NewKeyPair().Public
	masters[0].PutKey(testbed.Accepted, "dead", stray)
	masters[0].PutKey(testbed.Denied, "dead", dead.MinionKey())
	masters[1].PutKey(testbed.Pending, "dead", dead.MinionKey())
	// This one still runs, and one careless ping would end it.
	doomed.Enrol(masters...)
	masters[0].PutKey(testbed.Accepted, "doomed", testbed.NewKeyPair().Public)
	s.Map(site.On(masters...), dead, doomed, healthy)
	keys, doomedBefore, healthyBefore := dead.MinionKey()+doomed.MinionKey(), site.Snapshot(doomed), site.SnapshotOfSalt(healthy)

	for _, verb := range []string{"plan", "status", "apply"} {
		s.Run(1, verb).Has("dead", "failed key-mismatch").Has("doomed", "failed key-mismatch").Has("healthy", "unchanged").
			Says("salt-cloud", "--repair", pki.Clean(stray).Fingerprint(), pki.Clean(dead.MinionKey()).Fingerprint())
	}
	if len(masters[0].EverDenied()) > 0 || site.Snapshot(doomed) != doomedBefore {
		t.Fatal("looking at the damage made it worse")
	}

	s.Run(0, "apply --repair").Has("healthy", "unchanged").
		Has("dead", "changed block check-id register start ping").Has("doomed", "changed stop check-id register start ping")
	s.Serves(masters, dead, doomed, healthy)
	if dead.MinionKey()+doomed.MinionKey() != keys || site.SnapshotOfSalt(healthy) != healthyBefore {
		t.Error("a host lost its key, or the healthy one was touched")
	}
	if got := [2]int{masters[0].Rotations(), masters[1].Rotations()}; got != [2]int{1, 0} {
		t.Errorf("AES rotations: %v, want one on the master that lost keys", got)
	}
}

func TestHostsFailAlone(t *testing.T) {
	s := site.NewStandIn(t)
	masters := s.Masters("m1", "m2")
	healthy, fresh, locked := s.Host("healthy"), s.Host("fresh"), s.Host("locked")
	off, rebuilt, crashing := s.Host("off"), s.Host("rebuilt"), s.Host("crashing")
	healthy.Enrol(masters...)
	old := testbed.NewKeyPair().Public
	masters[0].PutKey(testbed.Accepted, "rebuilt", old)
	off.Stop()
	crashing.CrashMinion()
	var entries strings.Builder
	for _, h := range []*testbed.Host{healthy, fresh, rebuilt, crashing} {
		entries.WriteString(site.Entry(h, ""))
	}
	s.Write("cloud", site.On(masters...)+"\n")
	s.Write("map.yml", "hosts:\n"+entries.String()+site.Entry(locked, "ssh_username: nobody, password: not-the-password")+
		strings.Replace(site.Entry(off, ""), "off", `"off"`, 1))
	before := site.SnapshotOfSalt(healthy)

	report := s.Run(1, "apply").Has("healthy", "unchanged").Has("fresh", site.Enrolled).
		Has("locked", "failed login-refused").Has("off", "failed unreachable").
		Has("rebuilt", "failed reinstalled-host").Has("crashing", "failed minion-crashed")
	if cause := report.Host("crashing").Error.Cause; !strings.Contains(cause, testbed.CrashLine) {
		t.Errorf("the cause lacks the minion's log: %s", cause)
	}
	if strings.Contains(report.Output, "not-the-password") {
		t.Error("the output shows a password")
	}
	if site.SnapshotOfSalt(healthy) != before || masters[0].Key(testbed.Accepted, "rebuilt") != old || rebuilt.Exists("/etc/salt") {
		t.Error("a failure cost somebody a key or changed a refused host")
	}
	for _, m := range masters {
		m.AwaitPing("healthy")
		m.AwaitPing("fresh")
		if len(m.EverDenied()) > 0 {
			t.Errorf("%s denied %v", m.Name, m.EverDenied())
		}
	}
}
