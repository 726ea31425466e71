package provision

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// pinned enrols the host "a", then pins it to another version. It returns the version that it has.
func (f *modelFleet) pinned(version string) string {
	f.run(command{goal: Apply})
	install := &f.want("a").Install
	install.Version, install.HealthCheck = version, []string{"test.true"}
	return f.hosts["a"].version
}

// leaveRekeyOpen makes the next apply finish a rekey, beside whatever else the host needs.
func (f *modelFleet) leaveRekeyOpen() {
	h := f.hosts["a"]
	h.journal.Operation, h.journal.WasRunning, h.journal.NewKey, h.journal.OldKey = model.Rekey, true, true, h.private.Fingerprint()
}

func TestARekeyRollsOutNothingElse(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		former, h := f.pinned(crashingVersion), f.hosts["a"]
		setup := h.setup
		f.assign("a", map[string]any{"deaf": true}, "m1", "m2")
		report, _ := f.run(command{goal: Rekey})
		f.wantResults(report, Changed)
		f.wantNote(report.Hosts[0], "differs from the map in deaf, Salt's packages")
		if h.version != former || !reflect.DeepEqual(h.setup, setup) || !f.serves("a") {
			f.violate("the rekey changed more than the key")
		}
	})
}

func TestARekeyDoesNotFinishTheEnrolmentOfAWorkingMinion(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.masters["m2"].firewall = true
		f.expect(command{goal: Apply}, "failed port-blocked")
		f.masters["m2"].firewall = false
		f.assign("a", map[string]any{"deaf": true}, "m1", "m2")
		f.expect(command{goal: Rekey}, "failed needs-apply")
	})
}

func TestASettingThatFailsBesideANewKeyIsTakenBack(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		h := f.hosts["a"]
		setup, key := h.setup, h.private
		f.leaveRekeyOpen()
		f.assign("a", map[string]any{"deaf": true}, "m1", "m2")
		if f.expect(command{goal: Apply}, "failed minion-silent"); !reflect.DeepEqual(h.setup, setup) || h.private == key || !f.serves("a") {
			f.violate("want the new key, with the former settings")
		}
	})
}

func TestARekeyWhoseUpgradeFailsGoesBackWithTheNewKey(t *testing.T) {
	for version, failure := range map[string]string{crashingVersion: "minion-crashed", deafVersion: "minion-silent", unhealthyVersion: "unhealthy"} {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a")
			former, h := f.pinned(version), f.hosts["a"]
			key := h.private
			h.syndic, h.syndicEnabled = true, true
			f.leaveRekeyOpen()
			f.expect(command{goal: Apply}, "failed "+failure)
			if h.version != former || h.private == key || h.journal.Key != h.private.Fingerprint() {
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
	for _, kind := range kindsToCut() {
		for at, reached := 1, true; reached; at += cutStride() {
			synctest.Test(t, func(t *testing.T) {
				f := newModelFleet(t, "a")
				former := f.pinned(crashingVersion)
				f.leaveRekeyOpen()
				_, w := f.run(command{goal: Apply, fault: kind, faultAt: at})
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
		f.leaveRekeyOpen()
	}
	everywhere(t, command{goal: Apply, fault: refused}, unproven, func(f *modelFleet, cutAt string) {
		if !strings.HasPrefix(cutAt, "a ") && !f.answersSome(f.hosts["a"]) {
			f.violate("the minion is lost after %q failed", cutAt)
		}
		f.run(command{goal: Apply})
		f.wantConverged("a")
	})
}

func TestAnUpgradeGoesBackWhileAMasterAwaitsTheKey(t *testing.T) {
	for _, rekeys := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a")
			former := f.pinned(deafVersion)
			f.masters["m2"].noPreseed, f.masters["m2"].entries = true, map[string]pki.Entry{}
			if rekeys {
				f.leaveRekeyOpen()
			}
			report, _ := f.run(command{goal: Apply})
			host, h := report.Hosts[0], f.hosts["a"]
			if outcome(host) != "failed minion-silent" || h.version != former || !f.answersSome(h) ||
				!strings.Contains(fmt.Sprint(host.Notes), "and answers") {
				f.violate("with rekey %v, the host has %s: %+v", rekeys, h.version, host)
			}
			f.verdict()
		})
	}
}
