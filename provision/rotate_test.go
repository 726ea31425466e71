package provision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
)

// rotationFleet has a on m1 and m2 with master_finger in the map, b on m2 alone with
// master_finger in a file of its own, and c on m1 and m3.
func rotationFleet(t *testing.T) *modelFleet {
	f := newModelFleet(t, "a", "b", "c")
	finger := f.masters["m1"].key.Fingerprint()
	f.assign("a", map[string]any{"master_finger": finger}, "m1", "m2")
	f.assign("b", nil, "m2")
	f.assign("c", nil, "m1", "m3")
	b := f.deploy("b", "b", "m2")
	b.mainConfig += fmt.Sprintf("master_finger: %q\n", finger)
	f.reboot(b)
	f.run(command{goal: Apply})
	return f
}

// rotate carries a rotation out through the real planner and executor, with a command's fault.
func (f *modelFleet) rotate(job RotationJob, c command, meanwhile func()) (RotationReport, *modelWorld, error) {
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	w := &modelWorld{
		simulation: f.simulation,
		fault:      c.fault,
		faultAt:    c.faultAt,
		interrupt:  interrupt,
		latency:    time.Millisecond,
		meanwhile:  meanwhile,
	}
	if job.Hosts == nil {
		job.Hosts = f.fleet.Hosts
	}
	r := open(f.fleet, c.opts, w)
	defer r.Close()
	report, err := r.PlanRotation(ctx, job)
	if err == nil && ctx.Err() == nil && !c.planOnly {
		report, err = r.ExecuteRotation(ctx)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log("rotate-master -> %v %+v", err, report.Rotation)
	for _, h := range report.Hosts {
		f.log("  -> %s %s %q", h.ID, outcome(h), h.Notes)
	}
	return report, w, err
}

// wantRotation wants a refusal or failure with that code, or none for "".
func (f *modelFleet) wantRotation(job RotationJob, code fault.Code) RotationReport {
	f.t.Helper()
	report, _, err := f.rotate(job, command{}, nil)
	if failure := fault.Report(err); cmp.Or(failure, &Failure{}).Code != string(code) || failure != nil && failure.Hint == "" {
		f.violate("the rotation ends with %+v, want %q", failure, code)
	}
	f.verdict()
	return report
}

func (f *modelFleet) minionKeys() map[string]pki.PublicKey {
	keys := map[string]pki.PublicKey{}
	for id, h := range f.hosts {
		keys[id] = h.private
	}
	return keys
}

// wantRotated wants one new key on m1 to m3, no state left, and every host served, also after a reboot.
func (f *modelFleet) wantRotated(former pki.PublicKey) {
	key := f.masters["m1"].key
	for _, name := range []string{"m1", "m2", "m3"} {
		if m := f.masters[name]; m.key != key || key == former || m.pair.PairFacts != (model.PairFacts{}) {
			f.violate("%s has not finished the rotation", name)
		}
	}
	for id, h := range f.hosts {
		if !f.serves(id) || h.setup.MasterKey != key || !f.answersAfterReboot(h) {
			f.violate("%s does not serve the rotated masters", id)
		}
	}
}

// repin does what the output asks of an operator whose map has master_finger.
func (f *modelFleet) repin() { f.want("a").Minion["master_finger"] = f.masters["m1"].key.Fingerprint() }

// mishap is what is wrong with the masters, besides the cut.
type mishap string

const (
	noMishap     mishap = "nothing else"
	firstRefuses mishap = "m1 does not come up with the new pair"
	laterRefuses mishap = "m2 does not come up with the new pair"
	blindMaster  mishap = "m3 cannot reach m1"
)

func TestAfterEveryCutOfARotationMastersAndMinionsAgreeByThemselves(t *testing.T) {
	for mishap, kinds := range map[mishap][]faultKind{
		noMishap: kindsToCut(), firstRefuses: {killedAfter, dropped}, laterRefuses: {killedAfter}, blindMaster: {killedAfter},
	} {
		if testing.Short() && mishap != noMishap {
			continue
		}
		for _, kind := range kinds {
			t.Run(fmt.Sprintf("%s, %s", kind, mishap), func(t *testing.T) {
				t.Parallel()
				variants := []bool{false}
				if mishap == noMishap && (kind == killedAfter || kind == powerCut || kind == suspended) {
					variants = append(variants, true)
				}
				for _, harsh := range variants {
					for at, reached := 1, true; reached; at += cutStride() {
						synctest.Test(t, func(t *testing.T) { reached = rotationFleet(t).cutRotation(kind, at, mishap, harsh) })
					}
				}
			})
		}
	}
}

// cutRotation reports whether the run got as far as the operation to cut. If harsh, hosts are slower than the
// run and reboot after the cut, and other runs overtake one that is suspended.
func (f *modelFleet) cutRotation(kind faultKind, at int, mishap mishap, harsh bool) bool {
	former, keys := f.masters["m1"].key, f.minionKeys()
	for _, m := range f.masters {
		m.pair.survivesSwap, m.pair.slowHosts = harsh, harsh
	}
	m1, m2, m3 := &f.masters["m1"].pair, &f.masters["m2"].pair, &f.masters["m3"].pair
	m1.refusesNew, m2.refusesNew, m3.blind = mishap == firstRefuses, mishap == laterRefuses, mishap == blindMaster
	_, w, _ := f.rotate(RotationJob{}, command{fault: kind, faultAt: at}, func() {
		if !harsh {
			f.letRotationEnd()
			return
		}
		// One run finishes the work, and the next replaces the key once more.
		for range 2 {
			_, _, _ = f.rotate(RotationJob{}, command{}, nil) // What the two leave is judged below.
			f.repin()
		}
	})
	for id, h := range f.hosts {
		if kind == interrupted && (!f.serves(id) || h.trust != nil) {
			f.violate("%s is silent, or still waits, after a run that was only interrupted", id)
		}
		if harsh {
			f.reboot(h)
		}
	}
	f.letRotationEnd()

	// The masters part only if a later one refuses the pair, or the cut falls among the go-aheads for one that is blind.
	parted := mishap == laterRefuses || mishap == blindMaster && strings.HasSuffix(w.cutAt, "go ahead")
	open := f.wantRotationOver(parted)
	if open && (kind == killedAfter || kind == killedBefore) && (mishap == noMishap || mishap == firstRefuses) {
		f.violate("a second pair has stayed on a master")
	}
	if mishap == firstRefuses && f.masters["m1"].key != former {
		f.violate("the rotation was not called off")
	}
	f.verdict()

	m1.refusesNew, m2.refusesNew = false, false
	if !open {
		f.repin() // The next run begins another rotation.
	}
	f.wantRotation(RotationJob{}, "")
	f.wantRotated(former)
	if !maps.Equal(keys, f.minionKeys()) {
		f.violate("a minion has another key")
	}
	f.repin()
	for id := range f.hosts {
		f.wantConverged(id)
	}
	f.verdict()
	return w.operations >= at
}

// wantRotationOver wants minions that answer, and no task that runs on. It reports whether a master still has two pairs.
func (f *modelFleet) wantRotationOver(parted bool) (open bool) {
	for id, h := range f.hosts {
		if h.trust != nil || !f.answersSome(h) || !f.answersAfterReboot(h) || !parted && !f.serves(id) {
			f.violate("%s is silent, or still waits, with no further run", id)
		}
	}
	for name, m := range f.masters {
		open = open || m.pair.Staged.To != ""
		if m.pair.guard != nil || name != "m4" && m.key != f.masters["m1"].key && !parted {
			f.violate("%s has another key than m1, or its task runs on", name)
		}
	}
	return open
}

func TestNoHostWaitsForItsTurnToSwitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ids := strings.Split("a b c d e f g h", " ")
		f := newModelFleet(t, ids...)
		f.run(command{goal: Apply})
		f.trace = nil
		if _, _, err := f.rotate(RotationJob{}, command{opts: Options{Parallel: 1}}, nil); err != nil {
			f.violate("the rotation failed: %v", err)
		}
		_, restarted, _ := strings.Cut(strings.Join(f.trace, "\n"), "m1 op.ServePair")
		beforeNext, _, _ := strings.Cut(restarted, "m2 op.ServePair")
		if strings.Count(beforeNext, " switches") != len(ids) || strings.Contains(restarted, " start ") {
			f.violate("a host did not switch at the first restart, or was restarted by the run")
		}
		f.verdict()
	})
}

func TestNothingElseChangesAHostDuringARotation(t *testing.T) {
	for at, reached := 1, true; reached; at += cutStride() {
		synctest.Test(t, func(t *testing.T) {
			f := rotationFleet(t)
			_, w, _ := f.rotate(RotationJob{}, command{fault: killedAfter, faultAt: at}, nil)
			if reached = w.operations >= at; f.masters["m1"].pair.guard == nil {
				return
			}
			f.want("c").Install.Version = "3007.1"
			changes := f.changes
			for _, goal := range []Goal{Apply, Rekey} {
				report, _ := f.run(command{goal: goal, ids: []string{"c"}})
				if got := outcome(report.Hosts[0]); got != "failed rotation-under-way" || f.changes != changes {
					f.violate("%s during a rotation: %s", goal, got)
				}
			}
			f.letRotationEnd()
			if report, _ := f.run(command{goal: Apply, ids: []string{"c"}}); report.Hosts[0].Error != nil {
				f.violate("the upgrade is still refused")
			}
			f.verdict()
		})
	}
}

func TestAHostThatLeavesAllItsMastersDropsTheTaskOfAKilledRotation(t *testing.T) {
	for masters, keeps := range map[string]bool{"m4": false, "m1 m2": true} {
		synctest.Test(t, func(t *testing.T) {
			f := rotationFleet(t)
			h := f.hosts["c"]
			h.trust, h.stagedAt = &op.StageTrust{}, time.Now().Add(-time.Hour)
			f.assign("c", nil, strings.Fields(masters)...)
			if f.run(command{goal: Apply, ids: []string{"c"}}); !f.serves("c") || (h.trust != nil) != keeps {
				t.Errorf("after a move to %s the task is %v", masters, h.trust)
			}
		})
	}
}

func TestARotationDoesNothingElseAndSaysWhatIsLeftToTheOperator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := rotationFleet(t)
		former, changes := f.masters["m1"].key, f.changes
		f.want("c").Grains, f.want("c").Install.Version = map[string]any{"rack": "7"}, "3007.1"
		f.fleet.Hosts = append(f.fleet.Hosts, mapfile.Host{ID: "unborn", Masters: []string{"m1"}})

		if plan, _, err := f.rotate(RotationJob{}, command{planOnly: true}, nil); err != nil || f.changes != changes || plan.Rotation.To != "" {
			f.violate("the plan changed something, or failed: %v", err)
		}
		report := f.wantRotation(RotationJob{}, "")
		f.wantRotated(former)
		const rotated = "stage-trust configure restart ping"
		var got []string
		for _, step := range report.Rotation.Steps {
			got = append(got, step.Action+" "+strings.Join(step.Masters, ","))
		}
		for _, h := range report.Hosts {
			got = append(got, h.ID+" "+outcome(h))
		}
		if want := []string{
			"stage-pair m1,m2,m3",
			"restart-master m1",
			"restart-master m2",
			"restart-master m3",
			"commit-pair m1,m2,m3",
			"delete-former-pair m1,m2,m3",
			"a changed " + rotated,
			"b changed " + rotated,
			"c changed " + rotated,
			"unborn skipped",
		}; !slices.Equal(got, want) {
			f.violate("got %q", got)
		}
		if c := f.hosts["c"]; strings.Contains(c.setup.DropIn, "rack") || c.version == "3007.1" {
			f.violate("the rotation applied other changes")
		}
		if notes := fmt.Sprint(report.Hosts[0].Notes); !strings.Contains(notes, f.masters["m1"].key.Fingerprint()) {
			f.violate("the operator is not told the new master_finger: %s", notes)
		}
		// The operator's pin is never overruled.
		f.expect(command{goal: Apply}, "failed master-finger")
		f.wantRotation(RotationJob{}, fault.WouldStrand)
	})
}

func TestAFirstMasterThatDoesNotComeUpCallsTheRotationOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := rotationFleet(t)
		former, pid := f.masters["m1"].key, f.hosts["a"].process.pid
		f.masters["m1"].pair.refusesNew = true
		if report := f.wantRotation(RotationJob{}, fault.MasterFailed).Rotation; report.InUse != former.Fingerprint() {
			f.violate("the report does not name the key in use: %+v", report)
		}
		for name, restarts := range map[string]int{"m1": 1, "m2": 0, "m3": 0} {
			if m := f.masters[name]; m.key != former || m.pair.Staged.To != "" || m.pair.restarts != restarts {
				f.violate("%s is not as it was", name)
			}
		}
		if !f.serves("a") || !f.serves("b") || f.hosts["a"].process.pid != pid || f.hosts["a"].trust != nil {
			f.violate("a minion was touched")
		}
		f.verdict()
	})
}

func TestARotationRefusesToStrandMinions(t *testing.T) {
	for name, spoil := range map[string]func(*modelFleet){
		"unreachable":            func(f *modelFleet) { f.hosts["b"].off = true },
		"not in the map":         func(f *modelFleet) { f.fleet.Hosts = slices.Delete(f.fleet.Hosts, 1, 2) },
		"read-only keys":         func(f *modelFleet) { f.hosts["b"].readOnlyKeys = true },
		"on hold":                func(f *modelFleet) { f.want("b").Hold = "audit" },
		"in an operation":        func(f *modelFleet) { f.hosts["b"].journal.Operation = model.Configure },
		"another accepted key":   func(f *modelFleet) { f.masters["m2"].entries["b"] = pki.Entry{Accepted: f.newKey()}; f.excuse() },
		"an unmapped master":     func(f *modelFleet) { f.deploy("b", "b", "m2", "m4") },
		"trusts a stranger":      func(f *modelFleet) { f.hosts["b"].setup.MasterKey = f.newKey() },
		"a stranger in the pins": func(f *modelFleet) { f.want("b").Minion["master_finger"] = f.newKey().Fingerprint() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := rotationFleet(t)
				spoil(f)
				changes := f.changes
				if stranded := f.wantRotation(
					RotationJob{},
					fault.WouldStrand,
				).Rotation.Stranded; len(stranded) != 1 || stranded[0].ID != "b" ||
					f.changes != changes {
					t.Errorf("stranded %v, after %d changes", stranded, f.changes-changes)
				}
			})
		})
	}
}

func TestAHostThatCannotShowItsSwitchStopsTheRotationBeforeAnyRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := rotationFleet(t)
		f.hosts["b"].cannotProbe = true
		report := f.wantRotation(RotationJob{}, fault.WouldStrand)
		if stranded := report.Rotation.Stranded; len(stranded) != 1 || stranded[0].ID != "b" || report.Hosts[1].Error == nil {
			f.violate("stranded %v", stranded)
		}
		for name, m := range f.masters {
			if m.pair.restarts > 0 || m.pair.Staged.To != "" || m.pair.guard != nil {
				f.violate("%s is not as it was", name)
			}
		}
		if f.hosts["a"].trust != nil || f.hosts["c"].trust != nil {
			f.violate("a host still waits")
		}
		// With --force the run switches that host itself.
		former := f.masters["m1"].key
		f.wantRotation(RotationJob{Force: true}, "")
		f.wantRotated(former)
		f.verdict()
	})
}

func TestApplyCatchesUpAHostThatAForcedRotationMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := rotationFleet(t)
		former, b := f.masters["m1"].key, f.hosts["b"]
		b.off = true
		report := f.wantRotation(RotationJob{Force: true}, "")
		if f.masters["m2"].pair.Staged.From != former || len(report.Rotation.Left) != 1 || !f.serves("a") {
			f.violate("the former pair is gone, or the others were not rotated")
		}
		// Leaving it out ends the rotation, and it still catches up after another.
		f.repin()
		others := RotationJob{Force: true, Hosts: []mapfile.Host{*f.want("a"), *f.want("c")}}
		for _, resumed := range []bool{true, false} {
			if f.wantRotation(others, "").Rotation.Resumed != resumed || f.masters["m2"].pair.Staged.To != "" {
				f.violate("the rotation has not ended")
			}
		}
		f.reboot(b)
		f.run(command{goal: Apply, ids: []string{"b"}})
		f.wantConverged("b")
		f.wantRotated(former)

		b.mainConfig = strings.ReplaceAll(b.mainConfig, f.masters["m2"].key.Fingerprint(), f.newKey().Fingerprint())
		if report, _ := f.run(command{goal: Apply, ids: []string{"b"}}); outcome(report.Hosts[0]) != "failed master-finger" {
			f.violate("a master_finger that was never the masters' is overruled")
		}
		f.verdict()
	})
}

func TestAnOpenRotationDoesNotGoUnnoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := rotationFleet(t)
		f.hosts["b"].off = true
		first := f.wantRotation(RotationJob{Force: true}, "").Rotation
		f.repin()
		f.reboot(f.hosts["b"])
		f.run(command{goal: Apply})

		status, _ := f.run(command{goal: Status, planOnly: true})
		if !status.MasterHealth[0].Rotating || len(status.Masters) != 3 ||
			!strings.Contains(fmt.Sprint(status.Masters[0].Notes), "rotate-master") ||
			status.Totals() != (Totals{Hosts: 3, Unchanged: 3}) {
			f.violate("status does not tell of the rotation, or fails for it: %+v, %+v", status.Masters, status.Totals())
		}
		if second := f.wantRotation(
			RotationJob{},
			"",
		).Rotation; second.To != first.To ||
			!strings.Contains(fmt.Sprint(second.Notes), "an earlier run") {
			f.violate("the run does not say that it made no key: %+v", second)
		}
		if status, _ = f.run(command{goal: Status, planOnly: true}); len(status.Masters) > 0 {
			f.violate("status still says %+v", status.Masters)
		}
		f.verdict()
	})
}

func TestARotationTakesOnePairAndAllItsMasters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := rotationFleet(t)
		f.assign("c", nil, "m4")
		f.run(command{goal: Apply})
		shared, own := f.masters["m1"].key, f.masters["m4"].key
		f.wantRotation(RotationJob{}, fault.SeveralPairs)
		f.wantRotation(RotationJob{PairOf: "m9"}, fault.BadUsage)

		f.masters["m1"].down = true
		f.wantRotation(RotationJob{PairOf: "m2", Force: true}, fault.MasterUnreachable)
		report := f.wantRotation(RotationJob{PairOf: "m4"}, "")
		if len(report.Hosts) != 1 || f.masters["m4"].key == own || f.masters["m2"].key != shared || !f.serves("c") {
			f.violate("m4 and its host were not rotated alone")
		}
		f.verdict()
	})
}
