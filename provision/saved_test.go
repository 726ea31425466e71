package provision

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"saltstrap/internal/model"
)

func (*modelWorld) hostKey(string) string { return "" }

// repositoryOffers is what the model's repository has when a plan asks it.
var repositoryOffers = []string{"3006.30", "3007.1", "3007.5"}

func (*modelWorld) release(_ context.Context, change model.PackageChange, _ string) (string, error) {
	if release, found := change.To.Choose(repositoryOffers); found {
		return release, nil
	}
	return "", errors.New("no such release")
}

// save plans a command, and returns the command that applies that plan, by way of a file.
func (f *modelFleet) save(c command) command {
	f.t.Helper()
	f.excuse()
	opts := c.opts
	opts.Save = true
	r := open(f.fleet, opts, &modelWorld{simulation: f.simulation})
	defer r.Close()
	report, err := r.Plan(f.t.Context(), c.goal, f.fleet.Hosts)
	if err != nil {
		f.t.Fatal(err)
	}
	var text bytes.Buffer
	path := filepath.Join(f.t.TempDir(), "plan.json")
	if err := errors.Join(r.SavedPlan(report).Write(&text), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
		f.t.Fatal(err)
	}
	if c.opts.Saved, err = ReadPlan(path); err != nil {
		f.t.Fatal(err)
	}
	return c
}

// wantRefused wants the plan to fail its host a, with nothing changed.
func (f *modelFleet) wantRefused(saved command) {
	f.t.Helper()
	changes := f.changes
	if f.expect(saved, "failed plan-changed"); f.changes != changes {
		f.violate("a plan that was refused made %d changes", f.changes-changes)
	}
}

func TestAKilledRunResumesFromItsSavedPlanAndAThirdDoesNothing(t *testing.T) {
	for name, prepare := range journeys {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for at, reached := 1, true; reached; at += cutStride() {
				synctest.Test(t, func(t *testing.T) {
					f := newModelFleet(t, "a")
					saved := f.save(prepare(f))
					reached = f.cutAndResume(saved, killedAfter, at, at%2 == 0)
					f.wantNoOp("a", saved)
					f.verdict()
				})
			}
		})
	}
}

func TestASavedPlanAdmitsNothingThatItDoesNotShow(t *testing.T) {
	rack := func(f *modelFleet) command {
		f.run(command{goal: Apply})
		f.want("a").Grains = map[string]any{"rack": "7", "token": "first"}
		f.want("a").Install.HealthCheck = []string{"test.true"}
		return command{goal: Apply}
	}
	applied := func(f *modelFleet, saved command) { f.run(saved) }
	for name, c := range map[string]struct {
		prepare   func(*modelFleet) command
		meanwhile func(f *modelFleet, saved command)
	}{
		"a stopped minion":    {rack, func(f *modelFleet, _ command) { f.hosts["a"].process = nil }},
		"another value":       {rack, func(f *modelFleet, _ command) { f.want("a").Grains["rack"] = "8" }},
		"another secret":      {rack, func(f *modelFleet, _ command) { f.want("a").Grains["token"] = "second" }},
		"one more setting":    {rack, func(f *modelFleet, _ command) { f.want("a").Minion["log_level"] = "debug" }},
		"another version":     {rack, func(f *modelFleet, _ command) { f.want("a").Install.Version = "3007.1" }},
		"no health check":     {rack, func(f *modelFleet, _ command) { f.want("a").Install.HealthCheck = nil }},
		"another master":      {rack, func(f *modelFleet, _ command) { f.assign("a", nil, "m1", "m3") }},
		"another address":     {rack, func(f *modelFleet, _ command) { f.want("a").Login.Port = 2222 }},
		"another command":     {journeys["enrol"], func(f *modelFleet, _ command) { f.want("a").Hooks.Inline = []string{"other"} }},
		"one more command":    {journeys["enrol"], func(f *modelFleet, _ command) { f.want("a").Hooks.Inline = []string{"after", "more"} }},
		"another upgrade":     {journeys["upgrade"], func(f *modelFleet, _ command) { f.want("a").Install.Version = "3006.30" }},
		"a stop once applied": {journeys["enrol"], func(f *modelFleet, saved command) { applied(f, saved); f.hosts["a"].process = nil }},
		"a destroy once applied": {journeys["enrol"], func(f *modelFleet, saved command) {
			applied(f, saved)
			f.run(command{goal: Destroy})
		}},
		"a purge once applied": {journeys["enrol"], func(f *modelFleet, saved command) {
			applied(f, saved)
			f.run(command{goal: Destroy, opts: Options{Purge: true}})
		}},
		"a stop before a rekey":       {journeys["rekey"], func(f *modelFleet, _ command) { f.hosts["a"].process = nil }},
		"a revocation before a rekey": {journeys["rekey"], func(f *modelFleet, _ command) { delete(f.masters["m1"].entries, "a") }},
		"an enrolment once destroyed": {journeys["destroy"], func(f *modelFleet, saved command) {
			applied(f, saved)
			f.run(command{goal: Apply})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				saved := f.save(c.prepare(f))
				c.meanwhile(f, saved)
				f.wantRefused(saved)
			})
		})
	}
}

func TestASavedPlanTouchesOnlyTheHostsThatItChanges(t *testing.T) {
	inModel(t, []string{"changes", "drifts", "failed", "fine"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.want("changes").Grains, f.want("drifts").Grains = map[string]any{"rack": "7"}, map[string]any{"rack": "7"}
		f.hosts["failed"].off = true
		saved := f.save(command{goal: Apply})

		f.want("drifts").Grains = map[string]any{"rack": "8"}
		f.hosts["failed"].off, f.hosts["fine"].process, f.trace = false, nil, nil
		report, _ := f.run(saved)
		f.wantResults(report, Changed, Failed, Failed, Unchanged)
		if got := outcome(report.Hosts[1]) + ", " + outcome(report.Hosts[2]); got != "failed plan-changed, failed unreachable" {
			f.violate("%s", got)
		}
		if trace := strings.Join(f.trace, "\n"); strings.Contains(trace, "fine inspect") || strings.Contains(trace, "failed inspect") {
			f.violate("a host that the plan does not change was looked at")
		}
	})
}

func TestASavedPlanFixesALineToItsRelease(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.deploy("a", "a", "m1", "m2").version = "3006.30"
		f.want("a").Install.Version = "3007"
		saved := f.save(command{goal: Apply})
		if f.expect(saved, "changed fetch install restart ping"); f.hosts["a"].version != "3007.5" {
			f.violate("the host got %s", f.hosts["a"].version)
		}
	})
}

func TestASavedPlanWakesNoHostThatItFoundSwitchedOn(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").Wake.MAC = "02:00:00:00:00:01"
		saved := f.save(command{goal: Apply})
		f.hosts["a"].off, f.trace = true, nil
		if f.expect(saved, "failed unreachable"); strings.Contains(strings.Join(f.trace, "\n"), "wake") {
			f.violate("a packet was sent")
		}
	})
}
