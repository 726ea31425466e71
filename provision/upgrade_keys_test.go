package provision

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"saltstrap/internal/pki"
)

// pinned enrols the host "a", then pins it to another version. It returns the version that it has.
func (f *modelFleet) pinned(version string) string {
	f.run(command{goal: Apply})
	install := &f.want("a").Install
	install.Version, install.HealthCheck = version, []string{"test.true"}
	return f.hosts["a"].version
}

func TestARekeyWhoseUpgradeFailsGoesBackWithTheNewKey(t *testing.T) {
	for version, failure := range map[string]string{crashingVersion: "minion-crashed", deafVersion: "minion-silent", unhealthyVersion: "unhealthy"} {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a")
			former, h := f.pinned(version), f.hosts["a"]
			key := h.private
			h.syndic, h.syndicEnabled = true, true
			if f.expect(command{goal: Rekey}, "failed "+failure); h.version != former || h.private == key || h.journal.Key != h.private.Fingerprint() {
				f.violate("the host has %s, and the journal %+v", h.version, h.journal)
			}
			f.want("a").Install.Version = ""
			f.wantConverged("a")
			f.verdict()
		})
	}
}

func TestARekeyWithAFailingUpgradeIsCutAnywhere(t *testing.T) {
	t.Parallel()
	for _, kind := range faultKinds {
		for at, reached := 1, true; reached; at++ {
			synctest.Test(t, func(t *testing.T) {
				f := newModelFleet(t, "a")
				former := f.pinned(crashingVersion)
				_, w := f.run(command{goal: Rekey, fault: kind, faultAt: at})
				reached = w.operations >= at
				if f.expect(command{goal: Apply}, "failed minion-crashed"); f.hosts["a"].version != former {
					f.violate("the host has %s", f.hosts["a"].version)
				}
				f.want("a").Install.Version = ""
				f.wantConverged("a")
				f.verdict()
			})
		}
	}
}

func TestAMasterThatFailsInARekeyAfterAnUnprovenUpgradeCostsNoMinion(t *testing.T) {
	unproven := func(f *modelFleet, _ string) {
		h := f.hosts["a"]
		h.kept, h.version = keptPackages{from: h.version, ready: true}, "3007.1"
		h.journal.Operation, h.journal.WasRunning = "configure", true
	}
	everywhere(t, command{goal: Rekey, fault: refused}, unproven, func(f *modelFleet, cutAt string) {
		if !strings.HasPrefix(cutAt, "a ") && !f.answersSome(f.hosts["a"]) {
			f.violate("the minion is lost after %q failed", cutAt)
		}
		f.run(command{goal: Apply})
		f.wantConverged("a")
	})
}

func TestAnUpgradeGoesBackWhileAMasterAwaitsTheKey(t *testing.T) {
	for _, goal := range []Goal{Apply, Rekey} {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a")
			former := f.pinned(deafVersion)
			f.masters["m2"].noPreseed, f.masters["m2"].entries = true, map[string]pki.Entry{}
			report, _ := f.run(command{goal: goal})
			host, h := report.Hosts[0], f.hosts["a"]
			if outcome(host) != "failed minion-silent" || h.version != former || !f.answersSome(h) || !strings.Contains(fmt.Sprint(host.Notes), "and answers") {
				f.violate("%s left %s: %+v", goal, h.version, host)
			}
			f.verdict()
		})
	}
}
