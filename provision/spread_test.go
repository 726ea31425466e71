package provision

import (
	"testing"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

func (f *modelFleet) assignAll(settings map[string]any) {
	for id := range f.hosts {
		f.assign(id, settings, "m1", "m2")
	}
}

func TestAChangeThatHarmsAMinionGoesNoFurther(t *testing.T) {
	for name, c := range map[string]struct {
		opts Options
		want []Result
	}{
		"without waves":       {Options{Parallel: 1}, []Result{Failed, Skipped, Skipped}},
		"with one size":       {Options{Waves: []int{1}}, []Result{Failed, Skipped, Skipped}},
		"within a wave":       {Options{Waves: []int{3}, Parallel: 1}, []Result{Failed, Skipped, Skipped}},
		"unless one may fail": {Options{Parallel: 1, MaxFailures: new(1)}, []Result{Failed, Failed, Skipped}},
	} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a", "b", "c"}, func(f *modelFleet) {
				f.run(command{goal: Apply})
				f.assignAll(map[string]any{"deaf": true})
				report, _ := f.run(command{goal: Apply, opts: c.opts})
				f.wantResults(report, c.want...)
			})
		})
	}
}

func TestAHaltedRolloutStaysHaltedUntilItsHostSucceeds(t *testing.T) {
	inModel(t, []string{"a", "b", "c"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		for id := range f.hosts {
			f.want(id).Install.Version = "3007.1"
		}
		f.assign("b", map[string]any{"deaf": true}, "m1", "m2")
		f.run(command{goal: Apply, ids: []string{"b"}})

		nightly, _ := f.run(command{goal: Apply})
		f.wantWaves(nightly, 2, 1, 2)
		f.wantResults(nightly, Skipped, Failed, Skipped)

		f.assign("b", nil, "m1", "m2")
		nightly, _ = f.run(command{goal: Apply})
		f.wantWaves(nightly, 2, 1, 2)
		if f.wantResults(nightly, Changed, Changed, Changed); f.hosts["b"].journal.RolledBack != nil {
			f.violate("b still remembers a change that has succeeded since")
		}
	})
}

func TestOnlyTheSameChangeTakesAHostFirst(t *testing.T) {
	inModel(t, []string{"a", "b", "c"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.assignAll(map[string]any{"deaf": true})
		f.run(command{goal: Apply, ids: []string{"c"}})
		again, _ := f.run(command{goal: Apply, planOnly: true, opts: Options{Waves: []int{1}}})
		f.wantWaves(again, 2, 3, 1)

		f.want("c").Requires = []string{"b"}
		again, _ = f.run(command{goal: Apply, planOnly: true})
		f.wantWaves(again, 2, 1, 1)

		f.assignAll(map[string]any{"log_level": "info"})
		other, _ := f.run(command{goal: Apply})
		f.wantWaves(other, 0, 0, 0)
	})
}

func TestAScheduledRekeyUndoesNoDecision(t *testing.T) {
	inModel(t, []string{"destroyed", "revoked", "stopped", "working"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		time.Sleep(100 * 24 * time.Hour)
		f.run(command{goal: Destroy, ids: []string{"destroyed"}})
		delete(f.masters["m1"].entries, "revoked")
		f.hosts["stopped"].process = nil
		report, _ := f.run(command{goal: Rekey, opts: Options{OlderThan: 90 * 24 * time.Hour}})
		f.wantResults(report, Skipped, Skipped, Skipped, Changed)
	})
}

func TestARolloutStaysHaltedWhenItsFirstHostIsRefused(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.assignAll(map[string]any{"deaf": true})
		f.run(command{goal: Apply, ids: []string{"b"}})
		saved := f.save(command{goal: Apply})

		f.hosts["b"].off = true
		report, _ := f.run(saved)
		f.wantResults(report, Skipped, Failed)

		f.reboot(f.hosts["b"])
		f.masters["m1"].entries["b"] = pki.Entry{Accepted: f.newKey()}
		f.excuse()
		report, _ = f.run(command{goal: Apply})
		f.wantResults(report, Skipped, Failed)
		report, _ = f.run(f.save(command{goal: Apply}))
		f.wantResults(report, Skipped, Failed)

		// It holds back no other change.
		f.assignAll(map[string]any{"log_level": "info"})
		report, _ = f.run(command{goal: Apply})
		f.wantResults(report, Changed, Failed)

		f.masters["m1"].down, f.masters["m2"].down = true, true
		report, _ = f.run(command{goal: Apply})
		f.wantResults(report, Failed, Failed)
	})
}

func TestAScheduledRekeyFinishesAnOpenOneUnlessTheKeyWasDeleted(t *testing.T) {
	inModel(t, []string{"deleted", "open", "other"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		time.Sleep(100 * 24 * time.Hour)
		for _, id := range []string{"deleted", "open"} {
			f.hosts[id].journal.Operation, f.hosts[id].journal.WasRunning = model.Rekey, true
		}
		delete(f.masters["m1"].entries, "deleted")
		report, _ := f.run(command{goal: Rekey, opts: Options{OlderThan: 90 * 24 * time.Hour}})
		f.wantResults(report, Skipped, Changed, Changed)
		f.wantWaves(report, 0, 1, 2)
	})
}

func TestAMinionGetsNoNewerSaltThanItsMastersUnlessAllowed(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.want("a").Install.Version = "3008.1"
		f.expect(command{goal: Apply}, "failed version-mismatch")
		f.expect(command{goal: Apply, opts: Options{AllowNewer: true}}, "changed fetch install restart ping")
	})
}
