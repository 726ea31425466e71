package provision

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/pki"
)

func (f *modelFleet) reimage() {
	f.hosts["a"].disk, f.hosts["a"].process = disk{}, nil
}

func TestOneRaiseOfTheGenerationAdmitsOneImage(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		apply := command{goal: Apply}
		f.want("a").Generation = 1
		f.expect(apply, "changed block install new-key register configure start ping")
		f.reimage()
		f.expect(apply, "failed reinstalled-host")

		f.want("a").Generation = 2
		f.run(apply)
		f.wantConverged("a")
		f.reimage()
		f.expect(apply, "failed reinstalled-host")
	})
}

// declarations are journeys on which apply gives the host one new key.
var declarations = map[string]func(f *modelFleet){
	"a re-image": func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.reimage()
		f.want("a").Generation = 1
	},
	"a raise for a working minion": func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.want("a").Generation = 1
	},
	"a rename": func(f *modelFleet) {
		f.deploy("a", "old", "m1", "m2")
		f.want("a").RenamedFrom = "old"
	},
}

func TestADeclarationIsFollowedOnceWhereverTheRunIsKilled(t *testing.T) {
	for name, declare := range declarations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for at, reached := 1, true; reached; at += cutStride() {
				synctest.Test(t, func(t *testing.T) {
					f := newModelFleet(t, "a")
					declare(f)
					before, saved := f.hosts["a"].private, f.save(command{goal: Apply})
					f.excuse()
					cut := saved
					cut.fault, cut.faultAt = killedAfter, at
					_, w := f.run(cut)
					reached = w.operations >= at
					f.run(saved)
					f.wantConverged("a")
					if _, held := f.masters["m1"].entries["old"]; held || f.hosts["a"].private == before {
						f.violate("the former id or the former key is still there")
					}
					f.reimage()
					f.expect(command{goal: Apply}, "failed reinstalled-host")
				})
			}
		})
	}
}

func TestADeclaredRenameOverrulesNothingElse(t *testing.T) {
	for want, spoil := range map[string]func(f *modelFleet){
		"failed wrong-machine": func(f *modelFleet) { f.want("a").RenamedFrom = "another" },
		"failed rejected":      func(f *modelFleet) { f.masters["m1"].entries["a"] = pki.Entry{Rejected: f.newKey()} },
	} {
		t.Run(want, func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				declarations["a rename"](f)
				spoil(f)
				f.expect(command{goal: Apply}, want)
			})
		})
	}
}

func TestThePlanSaysWhenAHostWasDestroyed(t *testing.T) {
	for _, purge := range []bool{false, true} {
		t.Run(fmt.Sprint("purge ", purge), func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				f.run(command{goal: Apply})
				f.run(command{goal: Destroy, opts: Options{Purge: purge}})
				day := time.Now().UTC().Format(time.DateOnly)
				time.Sleep(72 * time.Hour)
				// A purge leaves no journal, so only the masters can tell.
				report, _ := f.run(command{goal: Apply, planOnly: true, opts: Options{ForReview: purge}})
				if notes := fmt.Sprint(report.Hosts[0].Notes); !strings.Contains(notes, "it was destroyed on "+day) {
					f.violate("the notes are %s", notes)
				}
			})
		})
	}
}

func TestAMoveDoesNotArmAGenerationAgain(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").Generation = 1
		f.run(command{goal: Apply})
		f.assign("a", nil, "m4")
		f.run(command{goal: Apply})
		f.reimage()
		f.expect(command{goal: Apply}, "failed reinstalled-host")
	})
}

func TestADeclarationThatWaitsIsDrift(t *testing.T) {
	for _, name := range []string{"a raise for a working minion", "a rename"} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				declarations[name](f)
				if status, _ := f.run(command{goal: Status, planOnly: true}); status.Hosts[0].Error != nil || !status.Hosts[0].Drifted() {
					f.violate("status says %+v", status.Hosts[0].Error)
				}
			})
		})
	}
}
