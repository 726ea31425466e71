package provision

import (
	"context"
	"slices"
	"testing"
	"time"
)

func (f *modelFleet) wantWaves(report Report, want ...int) {
	var got []int
	for _, h := range report.Hosts {
		got = append(got, h.Wave)
	}
	if !slices.Equal(got, want) {
		f.violate("waves %v, want %v", got, want)
	}
}

func TestOnlyHostsThatChangeFillAWave(t *testing.T) {
	inModel(t, []string{"a", "b", "c", "d", "e", "f", "g"}, func(f *modelFleet) {
		f.deploy("a", "a", "m1", "m2")
		f.want("b").Requires = []string{"g"}
		began := time.Now()
		report, _ := f.run(command{goal: Apply, opts: Options{Waves: []int{1, 2}, Pause: time.Hour}})
		f.wantWaves(report, 0, 4, 1, 2, 2, 3, 3)
		f.wantResults(report, Unchanged, Changed, Changed, Changed, Changed, Changed, Changed)
		f.wantOrder("m2 ping c", "d lock")
		if pauses := int(time.Since(began).Hours()); pauses != 3 {
			f.violate("%d pauses between 4 waves", pauses)
		}
	})
}

func TestAFailureEndsTheRolloutAfterItsWave(t *testing.T) {
	for name, c := range map[string]struct {
		opts Options
		want []Result
	}{
		"waves":            {Options{Waves: []int{1, 2}, Parallel: 1}, []Result{Changed, Failed, Changed, Skipped}},
		"a failure is let": {Options{Waves: []int{1, 2}, MaxFailures: new(1)}, []Result{Changed, Failed, Changed, Changed}},
		"one size":         {Options{Waves: []int{1}}, []Result{Changed, Failed, Changed, Changed}},
	} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a", "b", "c", "d"}, func(f *modelFleet) {
				f.assign("b", map[string]any{"crash": true}, "m1", "m2")
				report, _ := f.run(command{goal: Apply, opts: c.opts})
				f.wantResults(report, c.want...)
			})
		})
	}
}

func TestAnInterruptEndsAPause(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		r := open(f.fleet, Options{Waves: []int{1}, Pause: 24 * time.Hour}, &modelWorld{simulation: f.simulation})
		defer r.Close()
		ctx, cancel := context.WithTimeout(f.t.Context(), time.Hour)
		defer cancel()
		began := time.Now()
		planned, _ := r.Plan(ctx, Apply, f.fleet.Hosts)
		f.wantWaves(planned, 1, 2)
		f.wantResults(r.Execute(ctx), Changed, Skipped)
		if took := time.Since(began); took > 2*time.Hour {
			f.violate("the run took %s", took)
		}
	})
}
