package provision

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/pki"
)

func TestAnAdoptedMinionsDeletedKeyStaysDeleted(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		h := f.deploy("a", "a", "m1", "m2")
		running, setup := h.process, h.setup
		if f.expect(command{goal: Apply, planOnly: true}, "unchanged"); f.changes != 0 {
			f.violate("the plan changed something")
		}
		if f.expect(command{goal: Apply}, "unchanged"); h.process != running || !reflect.DeepEqual(h.setup, setup) {
			f.violate("adoption restarted or configured the minion")
		}
		f.wantConverged("a")
		delete(f.masters["m1"].entries, "a")
		delete(f.masters["m2"].entries, "a")
		f.expect(command{goal: Apply}, "failed revoked")
	})
}

func TestAFaultyMasterEndsTheRolloutBeforeAnyMinionStops(t *testing.T) {
	for code, spoil := range map[string]func(*modelMaster){
		"master-failed":       func(m *modelMaster) { m.readOnly = true },
		"master-unresponsive": func(m *modelMaster) { m.frozen = true },
	} {
		for _, goal := range []Goal{Rekey, Destroy} {
			t.Run(fmt.Sprint(code, " ", goal), func(t *testing.T) {
				inModel(t, []string{"a", "b"}, func(f *modelFleet) {
					f.run(command{goal: Apply})
					spoil(f.masters["m2"])
					began, changes := time.Now(), f.changes
					report, _ := f.run(command{goal: goal, opts: Options{Waves: []int{1}}})
					f.wantResults(report, Failed, Skipped)
					if failure := report.Hosts[0].Error; failure == nil || failure.Code != code || !strings.Contains(failure.Cause, "master m2") {
						f.violate("failed with %+v", failure)
					}
					if f.changes != changes || time.Since(began) > 61*time.Second {
						f.violate("%d changes in %s", f.changes-changes, time.Since(began))
					}
				})
			})
		}
	}
}

func TestStatusNamesAFrozenMasterWithinThePingTimeout(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.masters["m2"].frozen = true
		began := time.Now()
		if f.expect(command{goal: Status}, "failed master-unresponsive"); time.Since(began) > 61*time.Second {
			f.violate("it took %s", time.Since(began))
		}
	})
}

// everywhere cuts the command at each operation in turn, on a fresh enrolled host.
func everywhere(t *testing.T, c command, prepare, check func(f *modelFleet, cutAt string)) {
	t.Parallel()
	for c.faultAt = 1; ; c.faultAt++ {
		var cutAt string
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a")
			f.useRegistry()
			f.run(command{goal: Apply})
			prepare(f, "")
			_, w := f.run(c)
			if cutAt = w.cutAt; cutAt != "" {
				check(f, cutAt)
			}
			f.verdict()
		})
		if cutAt == "" && c.faultAt > 12 {
			return
		}
	}
}

func asItIs(*modelFleet, string) {}

func TestASuspendedRekeyDoesNotUndoADestroy(t *testing.T) {
	everywhere(t, command{goal: Rekey, fault: suspended, meanwhile: &command{goal: Destroy}}, asItIs, func(f *modelFleet, _ string) {
		before, _, _ := strings.Cut(strings.Join(f.trace, "\n"), "destroy [")
		// Suspended before it has the lock, a rekey merely comes second.
		if strings.Count(before, " lock") == 2 {
			if entry := f.masters["m1"].entries["a"]; entry != (pki.Entry{}) || f.records["a"].State != "revoked" {
				f.violate("the destroyed key is back")
			}
		}
	})
}

func TestAMasterThatFailsInTheMiddleOfASwapCostsNoMinion(t *testing.T) {
	everywhere(t, command{goal: Rekey, fault: refused}, asItIs, func(f *modelFleet, cutAt string) {
		if h := f.hosts["a"]; !strings.HasPrefix(cutAt, "a ") && (!f.answersSome(h) || !f.answersAfterReboot(h)) {
			f.violate("the minion is lost after %q failed", cutAt)
		}
		f.run(command{goal: Apply})
		f.wantConverged("a")
	})
}

func TestAKilledUpgradeLeavesAMinionThatStarts(t *testing.T) {
	pin := func(f *modelFleet, _ string) { f.want("a").Install.Version = "3007.9" }
	everywhere(t, command{goal: Apply, fault: killedAfter}, pin, func(f *modelFleet, cutAt string) {
		if !f.answersAfterReboot(f.hosts["a"]) {
			f.violate("the minion is lost after a kill at %q", cutAt)
		}
	})
}

func TestAnInterruptedRekeyStartsNoSwap(t *testing.T) {
	var key pki.PublicKey
	note := func(f *modelFleet, _ string) { key = f.hosts["a"].private }
	everywhere(t, command{goal: Rekey, fault: interrupted}, note, func(f *modelFleet, cutAt string) {
		early := cutAt == "a stage key" || cutAt == "a block" || strings.Contains(cutAt, " check ")
		if h := f.hosts["a"]; !f.serves("a") || early && (h.private != key || h.journal.Operation != "") {
			f.violate("interrupted at %q", cutAt)
		}
	})
}

func TestAPinThatTheMasterWouldIgnoreIsRefused(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.masters["m2"].minimumAuthVersion = 3
		for _, version := range []string{"3006.11", "3007.3"} {
			f.want("a").Install.Version = version
			f.expect(command{goal: Apply, planOnly: true}, "failed version-mismatch")
		}
		f.want("a").Install.Version = "3006.12"
		f.expect(command{goal: Apply}, "changed block install new-key register configure start ping")
	})
}

func TestASecretThatBecomesALiteralIsNotShown(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").Grains, f.want("a").FromSDB = map[string]any{"licence": "hush"}, []string{"grains.licence"}
		f.run(command{goal: Apply})
		f.want("a").Grains, f.want("a").FromSDB = map[string]any{"licence": "trial"}, nil
		report, _ := f.run(command{goal: Apply})
		if strings.Contains(fmt.Sprint(report), "hush") || !strings.Contains(fmt.Sprint(report), "trial") {
			f.violate("the plan shows %v", report)
		}
	})
}
