// Package lifecycle_test re-keys, destroys and moves minions on light hosts, also under kills and races.
package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	rekeyed = "changed stage-key check-id stop revoke new-key register start ping"
	rebuilt = "changed stage-key block check-id install revoke new-key register configure start ping"
)

func TestRekey(t *testing.T) {
	s := site.New(t)
	masters, a, b := s.Masters("m1", "m2"), s.Host("a", site.WithSalt), s.Host("b", site.WithSalt)
	s.Enrol(masters, a, b)
	keyA, keyB := a.MinionKey(), b.MinionKey()

	s.Run(0, "rekey --all").Has("a", rekeyed).Has("b", rekeyed).Says(site.Fingerprint(keyA))
	s.Rotated(1, masters...)
	s.Serves(masters, a, b)
	if a.MinionKey() == keyA || b.MinionKey() == keyB {
		t.Error("a host kept its key")
	}
	if got := a.Run(`cd /etc/salt/pki/minion && stat -c %n:%a * | xargs`); got != "minion.pem:400 minion.pub:644 minion_master.pub:644" {
		t.Errorf("the key directory holds %s", got)
	}

	keyA, untouched := a.MinionKey(), s.Untouched(b)
	a.Run(`sed -i "s/\(\"key_date\": \"\)[^\"]*/\1$1/" "$2"`, time.Now().AddDate(0, 0, -91).UTC().Format(time.RFC3339), site.Journal)
	s.Run(0, "rekey --all --older-than 90d").Has("a", rekeyed).Has("b", "skipped").Says("not old enough", `"key_age_seconds": 7862`)
	untouched()
	untouched = s.Untouched(a, b)
	s.Run(0, "rekey --all --older-than 90d").Has("a", "skipped").Has("b", "skipped")
	s.Rotated(2, masters...)
	if a.MinionKey() == keyA {
		t.Error("the old key stayed")
	}

	masters[1].Stop()
	s.Run(1, "rekey a").Has("a", "failed master-unreachable").Says(masters[1].Addr)
	s.Run(1, "rekey a --allow-down-masters").Has("a", "failed master-unreachable")
	untouched()
	s.Serves(masters[:1], a, b)
}

func TestRekeyClones(t *testing.T) {
	s := site.NewStandIn(t)
	masters, original := s.Masters("m1"), s.Host("original")
	s.Enrol(masters, original)
	original.StopMinion()
	// One clone runs under the original's id. The other was given its own, but kept the key.
	twin := original.Clone("twin")
	original.Run(`sed -i 's/^id: .*/id: renamed/' "$1"; mv "$2" /root/journal`, site.DropIn, site.Journal)
	renamed := original.Clone("renamed")
	original.Run(`sed -i 's/^id: .*/id: original/' "$1"; mv /root/journal "$2"`, site.DropIn, site.Journal)
	original.StartMinion()
	s.Eventually("the renamed clone is pending", func() bool { return masters[0].Key(testbed.Pending, "renamed") != "" })
	s.Map(site.On(masters...), original, twin, renamed)
	key, untouched := original.MinionKey(), s.Untouched(original)

	clonesUntouched := s.Untouched(twin, renamed)
	s.Run(1, "apply").Has("original", "unchanged").Has("twin", "failed wrong-machine").Has("renamed", "failed cloned-key").
		Says("take it over with: saltstrap rekey ", " --force twin", "a key of its own: saltstrap rekey ")
	s.Run(1, "rekey twin").Has("twin", "failed wrong-machine")
	clonesUntouched()

	s.Run(0, "rekey renamed").Has("renamed", "changed stage-key stop new-key register start ping")
	s.Run(0, "rekey --force twin").Has("twin", "changed stage-key stop new-key register configure start ping")
	s.Serves(masters, original, twin, renamed)
	untouched()
	if twin.MinionKey() == key || renamed.MinionKey() == key {
		t.Error("a clone kept the original's key")
	}
}

func TestRekeyReinstalledHosts(t *testing.T) {
	s := site.NewStandIn(t)
	masters, flagged, pinned := s.Masters("m1"), s.Host("flagged"), s.Host("pinned")
	s.Enrol(masters, flagged, pinned)
	flagged.Reinstall()
	pinned.Reinstall()

	s.Run(1, "rekey --all").
		Has("flagged", "failed host-key-changed").
		Has("pinned", "failed host-key-changed").
		Says("--replace-host-key flagged")
	pin := fmt.Sprintf("%s, ssh_host_key: %q", site.On(masters...), ssh.FingerprintSHA256(pinned.HostKey))
	s.MapOf(site.Entry(flagged, site.On(masters...)), site.Entry(pinned, pin))
	s.Run(1, "apply").Has("flagged", "failed host-key-changed").Has("pinned", "failed reinstalled-host")

	s.Run(0, "rekey --all --replace-host-key flagged").Has("flagged", rebuilt).Has("pinned", rebuilt)
	s.Rotated(1, masters...)
	s.Serves(masters, flagged, pinned)
	s.Run(0, "apply").Has("flagged", "unchanged").Has("pinned", "unchanged")
}

func TestRekeyStopsWhileAnotherMachineAnswers(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web, blank := s.Masters("m1"), s.Host("web"), s.Host("blank")
	s.Enrol(masters, web)
	key, untouched := web.MinionKey(), s.Untouched(web)

	s.MapOf(strings.Replace(site.Entry(blank, site.On(masters...)), "blank", "web", 1))
	s.Run(1, "rekey web").Has("web", "failed id-in-use")
	untouched()
	if left := blank.Run(`find /etc/salt /usr/bin/salt-minion -type f 2>/dev/null || true`); left != "" {
		t.Errorf("the wrongly addressed machine was left with:\n%s", left)
	}
	s.Map(site.On(masters...), blank)
	s.Run(0, "plan").Has("blank", site.Enrolled)

	clone := web.Clone("clone")
	s.Map(site.On(masters...), web)
	s.Eventually("the clone connects", func() bool { return clone.Run(`ss -Htn state established dport 4505`) != "" })
	s.Run(1, "rekey web").Has("web", "failed id-in-use")
	clone.Stop()
	s.Serves(masters, web)
	s.Run(0, "apply").Has("web", "unchanged")
	if web.MinionKey() != key || web.Exists(testbed.MinionKeyPath+".pem.next") || masters[0].Rotations() != 0 {
		t.Error("the refused rekey left its mark")
	}
}
