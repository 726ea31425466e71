//go:build vm

package vm

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	id        = "vm1"
	blockFile = "/etc/salt/minion.d/saltstrap-block.conf"

	mapText = `machines:
  - vm1:
      ssh_host: %s
      ssh_port: %d
      ssh_username: vagrant
      password: vagrant
      script_args: -r
      shutdown_on_destroy: true
      minion:
        master: %s
`
)

type scene struct {
	*testing.T
	bed    *testbed.Bed
	master *testbed.Master
	vm     *testbed.VM
}

// A boot is expensive, so one machine goes through all the steps.
func TestLifeUnderSystemd(t *testing.T) {
	bed := testbed.New(t)
	master := bed.Master("master1")
	s := scene{T: t, bed: bed, master: master, vm: bed.VM(id, master)}
	text := fmt.Sprintf(mapText, s.vm.Addr, s.vm.Port, master.Addr)
	if err := os.WriteFile(filepath.Join(bed.Home, "map.yml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}

	s.enrol()
	// In emulation each start of Salt takes two minutes, for which CI has no room.
	if os.Getenv("SALT") != "" {
		s.startWhileBlocked()
		s.reboot()
		s.rekey()
	}
	s.destroy()
	if ids := master.EverDenied(); len(ids) > 0 {
		t.Errorf("keys were denied: %v", ids)
	}
}

func (s scene) enrol() {
	s.saltstrap("changed", "apply")
	s.wantHealthy()
	s.want("unit", s.vm.Run("systemctl is-enabled salt-minion"), "enabled")
	s.want("Salt's own unit", s.vm.Run("systemctl show --value --property=Description salt-minion"), "The Salt Minion")

	const invocation = "systemctl show --property=InvocationID salt-minion"
	before := s.vm.Run(invocation)
	s.saltstrap("unchanged", "apply")
	s.want("minion after a second apply", s.vm.Run(invocation), before)
}

func (s scene) reboot() {
	key := s.acceptedKey()
	s.vm.Reboot()
	s.wantHealthy()
	s.want("key after a reboot", s.acceptedKey(), key)
}

// startWhileBlocked starts the unit at the worst moment of a re-key, when the
// master holds another key than the host. A sign-in would be denied.
func (s scene) startWhileBlocked() {
	key := s.acceptedKey()
	s.vm.Run("systemctl stop salt-minion && echo 'blocked by saltstrap: [run it again to finish' >" + blockFile)
	s.master.PutKey(testbed.Accepted, id, testbed.NewKeyPair().Public)

	_, _ = s.vm.Try("systemctl start salt-minion") // Salt reports readiness first, so this may well succeed.
	s.bed.Eventually("the unit has failed", func() bool {
		return s.vm.Run("systemctl show --value --property=ActiveState salt-minion") == "failed"
	})
	if ids := s.master.EverDenied(); len(ids) > 0 {
		s.Fatalf("a blocked minion signed in: %v", ids)
	}

	s.master.PutKey(testbed.Accepted, id, key)
	s.vm.Run("rm " + blockFile)
}

func (s scene) rekey() {
	old := s.acceptedKey()
	s.saltstrap("changed", "rekey", id)
	s.wantHealthy()
	if s.acceptedKey() == old {
		s.Fatal("rekey kept the old key")
	}
}

func (s scene) destroy() {
	s.saltstrap("changed", "destroy", id)
	s.bed.Eventually("the machine has powered off", s.vm.PoweredOff)
	s.wantKeys(testbed.Keys{})
}

func (s scene) saltstrap(wantResult string, args ...string) {
	s.Helper()
	var stderr strings.Builder
	cmd := s.bed.Saltstrap(append(args, "-y", "--json", "--ping-timeout=5m", "-m", "map.yml")...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var report struct{ Hosts []struct{ Result string } }
	if err != nil || json.Unmarshal(out, &report) != nil || len(report.Hosts) != 1 || report.Hosts[0].Result != wantResult {
		s.Fatalf("saltstrap %s, want %s: %v\n%s\n%s", args[0], wantResult, err, out, &stderr)
	}
	s.Logf("saltstrap %s: %s\n%s", args[0], wantResult, &stderr)
}

func (s scene) acceptedKey() string { return strings.TrimSpace(s.master.Key(testbed.Accepted, id)) }

func (s scene) wantHealthy() {
	s.Helper()
	// Quick pings would pile up on an emulated minion, so one patient ping follows its subscription.
	s.vm.Run("until grep -q ':1199 01 ' /proc/net/tcp; do sleep 2; done")
	s.bed.Eventually(id+" answers", func() bool {
		answer, _ := s.master.Try("salt --out=txt -t 90 " + id + " test.ping")
		return strings.Contains(answer, id+": True")
	})
	s.wantKeys(testbed.Keys{Accepted: []string{id}})
	s.want("unit and key on the machine",
		s.vm.Run("systemctl is-active salt-minion && cat "+testbed.MinionKeyPath+".pub"), "active\n"+s.acceptedKey())
}

func (s scene) wantKeys(want testbed.Keys) {
	s.Helper()
	if got := s.master.Keys(); !reflect.DeepEqual(got, want) {
		s.Fatalf("keys on the master = %+v, want %+v", got, want)
	}
}

func (s scene) want(what, got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("%s = %q, want %q", what, got, want)
	}
}
