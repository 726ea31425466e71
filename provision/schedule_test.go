package provision

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
)

func inModel(t *testing.T, ids []string, test func(f *modelFleet)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newModelFleet(t, ids...)
		test(f)
		f.verdict()
	})
}

func (f *modelFleet) wantResults(report Report, want ...Result) {
	var got []Result
	for _, h := range report.Hosts {
		got = append(got, h.Result)
	}
	if !slices.Equal(got, want) {
		f.violate("results %v, want %v", got, want)
	}
}

// wantOrder wants the trace to show these operations in this order.
func (f *modelFleet) wantOrder(earlier, later string) {
	at := func(operation string) int {
		return slices.IndexFunc(f.trace, func(line string) bool { return strings.TrimSpace(line) == operation })
	}
	if at(earlier) < 0 || at(earlier) > at(later) {
		f.violate("%q does not come before %q", earlier, later)
	}
}

func TestABadChangeStopsAfterItsBatch(t *testing.T) {
	inModel(t, []string{"a", "b", "c"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		for id := range f.hosts {
			f.assign(id, map[string]any{"deaf": true}, "m1", "m2")
		}
		report, _ := f.run(command{goal: Apply, opts: Options{Waves: []int{1}, MaxFailures: new(1)}})
		f.wantResults(report, Failed, Failed, Skipped)
		if !f.serves("a") || !f.serves("b") || len(report.Hosts[2].Left) == 0 {
			f.violate("the silenced hosts did not go back, or the skipped one has nothing left")
		}
	})
}

func TestRequiresOrdersAndSkips(t *testing.T) {
	inModel(t, []string{"a", "b", "c", "d"}, func(f *modelFleet) {
		f.want("a").Requires, f.want("c").Requires = []string{"b"}, []string{"d"}
		f.expect(command{goal: Apply}, "failed requires")
		f.assign("d", map[string]any{"crash": true}, "m1", "m2")
		f.trace = nil
		report, _ := f.run(command{goal: Apply})
		f.wantResults(report, Changed, Changed, Skipped, Failed)
		f.wantOrder("m2 ping b", "a lock")
	})
}

func TestOneRotationAMasterARun(t *testing.T) {
	inModel(t, []string{"a", "b", "c"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		time.Sleep(100 * 24 * time.Hour)
		scheduled := command{goal: Rekey, opts: Options{OlderThan: 90 * 24 * time.Hour}}
		report, _ := f.run(scheduled)
		f.wantResults(report, Changed, Changed, Changed)
		report, _ = f.run(scheduled)
		f.wantResults(report, Skipped, Skipped, Skipped)
		if got := [3]int{f.masters["m1"].rotations, f.masters["m2"].rotations, f.masters["m3"].rotations}; got != [3]int{1, 1, 0} {
			f.violate("rotations %v", got)
		}
	})
}

func TestAPlanThatGrewFailsItsHost(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.deploy("a", "a", "m1", "m2").process = nil
		r := open(f.fleet, Options{Repair: true}, &modelWorld{simulation: f.simulation})
		defer r.Close()
		if planned, err := r.Plan(f.t.Context(), Apply, f.fleet.Hosts); err != nil || outcome(planned.Hosts[0]) != "changed start ping" {
			f.t.Fatalf("planned %+v, %v", planned, err)
		}
		f.masters["m1"].entries["a"] = pki.Entry{Accepted: f.newKey()}
		f.excuse()
		if got := outcome(r.Execute(f.t.Context()).Hosts[0]); got != "failed plan-changed" || f.changes != 0 {
			f.violate("%s after %d changes", got, f.changes)
		}
	})
}

func TestADownMasterStaysOutUntilItHasTheKey(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		behind := f.masters["m2"]
		behind.entries["a"], behind.down = pki.Entry{Accepted: f.newKey()}, true
		f.expect(command{goal: Apply}, "failed master-unreachable")
		without := command{goal: Apply, opts: Options{AllowDownMasters: true}}
		f.expect(without, "changed block install new-key register configure start ping")
		f.expect(without, "unchanged")
		f.expect(command{goal: Rekey, opts: without.opts}, "failed master-unreachable")
		behind.down = false
		f.expect(command{goal: Apply}, "changed check-id register configure restart ping")
		f.wantConverged("a")
	})
}

func TestTwoRunsAtOnceBothSucceed(t *testing.T) {
	for _, goal := range []Goal{Apply, Rekey, Destroy} {
		t.Run(string(goal), func(t *testing.T) {
			t.Parallel()
			for lead := time.Duration(0); lead < 20*time.Second; lead += time.Duration(cutStride()) * 150 * time.Millisecond {
				synctest.Test(t, func(t *testing.T) { newModelFleet(t, "a").runTwice(goal, lead) })
			}
		})
	}
}

func (f *modelFleet) runTwice(goal Goal, lead time.Duration) {
	if goal != Apply {
		f.run(command{goal: Apply})
	}
	for _, report := range parallel.Map([]time.Duration{0, lead}, func(delay time.Duration) Report {
		time.Sleep(delay)
		report, _ := f.run(command{goal: goal, latency: 400 * time.Millisecond})
		return report
	}) {
		if failure := report.Hosts[0].Error; failure != nil {
			f.violate("with a lead of %s: %+v", lead, failure)
		}
	}
	if goal == Destroy {
		f.wantDestroyed("a")
	} else {
		f.wantConverged("a")
	}
	f.verdict()
}

// meanwhile plans a command, lets the world change, and carries the plan out.
func (f *modelFleet) meanwhile(opts Options, planned string, change func()) string {
	r := open(f.fleet, opts, &modelWorld{simulation: f.simulation})
	defer r.Close()
	if report, err := r.Plan(f.t.Context(), Apply, f.fleet.Hosts); err != nil || outcome(report.Hosts[0]) != planned {
		f.t.Fatalf("planned %+v, %v", report, err)
	}
	change()
	f.excuse()
	f.changes = 0
	return outcome(r.Execute(f.t.Context()).Hosts[0])
}

func TestAConfirmedUpgradeAdmitsNoDowngrade(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		h := f.deploy("a", "a", "m1", "m2")
		h.version, f.want("a").Install.Version = "3006.9", "3007.1"
		got := f.meanwhile(Options{}, "changed fetch install restart ping", func() { h.version = "3007.8" })
		if got != "failed plan-changed" || f.changes != 0 {
			f.violate("%s after %d changes", got, f.changes)
		}
	})
}

func TestAConfirmedWakeAdmitsNoLoss(t *testing.T) {
	for name, change := range map[string]func(f *modelFleet){
		"of a key":     func(f *modelFleet) { f.masters["m1"].entries["a"] = pki.Entry{Accepted: f.newKey()} },
		"of a version": func(f *modelFleet) { f.hosts["a"].version = "3008.1" },
	} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				f.deploy("a", "a", "m1", "m2").off = true
				f.want("a").Wake.MAC, f.want("a").Install.Version = "a", "3007.8"
				if got := f.meanwhile(Options{Repair: true}, "changed wake", func() { change(f) }); got != "failed plan-changed" || f.changes != 0 {
					f.violate("%s after %d changes", got, f.changes)
				}
			})
		})
	}
}
