package provision

import (
	"testing"
	"time"
)

// loseOneSlowPing makes each master lose its next ping, and wait longer for it than a run's patience.
func (f *modelFleet) loseOneSlowPing() {
	for _, m := range f.masters {
		m.losesPings, m.pingWindow = 1, 30*time.Second
	}
}

func TestOneLostPingRestartsNoMinion(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.loseOneSlowPing()
		f.expect(command{goal: Apply}, "unchanged")
	})
}

func TestOneLostPingCostsAnotherMachineNoKey(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		f.deploy("b", "a", "m1", "m2")
		f.loseOneSlowPing()
		f.expect(command{goal: Rekey}, "failed id-in-use")
	})
}

func TestAnApplyWaitsOutAStartupDelayUnlessItHasATimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]Result{0: Changed, time.Minute: Failed} {
		t.Run(timeout.String(), func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				f.assign("a", map[string]any{"random_startup_delay": 300}, "m1", "m2")
				report, _ := f.run(command{goal: Apply, opts: Options{PingTimeout: timeout}})
				f.wantResults(report, want)
			})
		})
	}
}
