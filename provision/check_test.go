package provision

import (
	"context"
	"fmt"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
)

func TestStatusJudgesKeysAgainstTheWholeMap(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.fleet.Unmanaged = []string{"db*"}
		for _, id := range []string{"old", "db1"} {
			f.masters["m2"].entries[id] = pki.Entry{Accepted: f.newKey()}
		}
		f.masters["m1"].entries["waiting"] = pki.Entry{Pending: f.newKey()}
		f.deleteByHand("m1", "b")
		f.want("a").Grains = map[string]any{"rack": "r7"}

		report, _ := f.run(command{goal: Status, ids: []string{"a"}, planOnly: true})
		got := fmt.Sprint(report.Orphans, report.Disagreements, report.Totals())
		want := fmt.Sprint([]Orphan{{ID: "old", Masters: []string{"m2"}}}, []string{"b"}, Totals{Hosts: 1, Unchanged: 1, Drifted: 1, Orphans: 1, Disagreements: 1, RevokedKeys: 1})
		if got != want {
			f.violate("got %s, want %s", got, want)
		}
	})
}

func TestStatusReportsAMasterThatTheMinionCanDoWithout(t *testing.T) {
	for code, spoil := range map[fault.Code]func(*modelMaster){
		fault.MasterUnreachable:  func(m *modelMaster) { m.down = true },
		fault.MasterUnresponsive: func(m *modelMaster) { m.frozen = true },
	} {
		t.Run(string(code), func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				f.assign("a", map[string]any{"master_type": "failover"}, "m1", "m2")
				f.run(command{goal: Apply})
				spoil(f.masters["m2"])
				report, _ := f.run(command{goal: Status, planOnly: true})
				if len(report.Masters) != 1 || report.Masters[0].Error.Code != string(code) ||
					report.Totals() != (Totals{Hosts: 1, Unchanged: 1, MastersDown: 1}) {
					f.violate("want %s: %+v, %+v", code, report.Masters, report.Totals())
				}
			})
		})
	}
}

// prune wants destroy --orphans to end in these outcomes, or in this code.
func (f *modelFleet) prune(opts Options, want string) {
	f.excuse()
	r := open(f.fleet, opts, &modelWorld{simulation: f.simulation, latency: 1})
	defer r.Close()
	got := ""
	if _, err := r.PlanPrune(context.Background()); err != nil {
		got = string(fault.CodeOf(err))
	} else {
		for _, h := range r.Execute(context.Background()).Hosts {
			got += h.ID + " " + outcome(h) + "; "
		}
	}
	if got != want {
		f.violate("got %q, want %q", got, want)
	}
}

func TestPruneSparesWhatMayBeInUse(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.fleet.Hosts, f.fleet.Unmanaged = f.fleet.Hosts[:1], []string{"db*"}
		m1, m2 := f.masters["m1"], f.masters["m2"]
		m1.entries["db1"], m1.entries["old"] = pki.Entry{Accepted: f.newKey()}, pki.Entry{Accepted: f.newKey()}
		m2.entries["old"] = pki.Entry{Pending: m1.entries["old"].Accepted}
		m1.entries["split"], m2.entries["split"] = pki.Entry{Accepted: f.newKey()}, pki.Entry{Accepted: f.newKey()}

		m2.down = true
		f.prune(Options{}, "master-unreachable")
		m2.down = false
		f.prune(Options{}, "b failed minion-answers; old changed check-id revoke; split failed key-contested; ")
		if _, left := m2.entries["old"]; left || m1.entries["b"].Accepted == "" || m1.rotations != 1 {
			f.violate("the masters hold %v and %v", m1.entries, m2.entries)
		}

		for _, id := range []string{"x", "y"} {
			m2.entries[id] = pki.Entry{Accepted: f.newKey()}
		}
		f.prune(Options{}, "mass-deletion")
		f.hosts["b"].process = nil
		f.prune(Options{Force: true}, "b changed revoke; split changed revoke; x changed revoke; y changed revoke; ")
		f.wantConverged("a")

		f.fleet.Hosts, f.hosts["a"].process = nil, nil
		f.prune(Options{}, "empty-map")
		f.prune(Options{Force: true, Masters: []string{"m1"}}, "a changed revoke; ")
		if len(m1.entries) != 1 {
			f.violate("only db1 should be left of %v", m1.entries)
		}
	})
}
