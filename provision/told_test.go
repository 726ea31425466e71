package provision

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/pki"
)

func (f *modelFleet) wantNote(h HostReport, text string) {
	if notes := strings.Join(h.Notes, "\n"); !strings.Contains(notes, text) || text == "" && notes != "" {
		f.violate("the notes of %s are %q, want %q", h.ID, notes, text)
	}
}

func TestARenameRevokesTheFormerID(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.deploy("a", "old", "m1", "m2")
		f.expect(command{goal: Rekey, opts: Options{Force: true}}, "changed stage-key stop new-key register configure start ping revoke-id")
		for _, name := range []string{"m1", "m2"} {
			if m := f.masters[name]; m.entries["old"] != (pki.Entry{}) || m.rotations != 1 {
				f.violate("%s holds %+v after %d rotations", name, m.entries["old"], m.rotations)
			}
		}
	})
}

func TestARenameThatIsCutOffStillRevokesTheFormerID(t *testing.T) {
	t.Parallel()
	for _, kind := range kindsToCut() {
		cutEverywhere(t, func(f *modelFleet) command {
			f.deploy("a", "old", "m1", "m2")
			f.t.Cleanup(func() {
				if left := f.masters["m1"].entries["old"].Accepted + f.masters["m2"].entries["old"].Accepted; left != "" {
					f.t.Errorf("the former id stays accepted\n%s", f.describe())
				}
			})
			return command{goal: Rekey, opts: Options{Force: true}}
		}, false, kind)
	}
}

func TestAHostThatWentBackHasItsWholeChangeLeftToDo(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.pinned(deafVersion)
		planned, _ := f.run(command{goal: Apply, planOnly: true})
		failed, _ := f.run(command{goal: Apply})
		if got, want := failed.Hosts[0].Left, planned.Hosts[0].Steps; len(want) < 4 || !reflect.DeepEqual(got, want) {
			f.violate("left to do: %v, want %v", got, want)
		}
	})
}

func TestTheOriginalOfACloneKeepsItsID(t *testing.T) {
	for name, prepare := range map[string]func(f *modelFleet){
		"switched off, and in the map": func(f *modelFleet) { f.hosts["b"].process = nil },
		"switched off, and unmanaged": func(f *modelFleet) {
			f.hosts["b"].process, f.fleet.Hosts, f.fleet.Unmanaged = nil, f.fleet.Hosts[:1], []string{"b*"}
		},
		"answering, and in no map": func(f *modelFleet) { f.fleet.Hosts = f.fleet.Hosts[:1] },
	} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a", "b"}, func(f *modelFleet) {
				original := f.deploy("b", "b", "m1", "m2")
				f.hosts["a"].disk = original.disk
				prepare(f)
				f.excuse()
				report, _ := f.run(command{goal: Rekey, ids: []string{"a"}, opts: Options{Force: true}})
				if f.wantResults(report, Changed); f.masters["m1"].entries["b"].Accepted != original.private {
					f.violate("the original lost its key")
				}
			})
		})
	}
}

func TestSlipsInIDsToRetire(t *testing.T) {
	inModel(t, []string{"web-one"}, func(f *modelFleet) {
		f.deploy("web-one", "web-one", "m1", "m2")
		r := open(f.fleet, Options{}, &modelWorld{simulation: f.simulation})
		defer r.Close()
		report, _ := r.PlanRetire(f.t.Context(), []string{"web-noe", "web-one"}, []string{"m1"})
		f.wantResults(report, Unchanged, Changed)
		f.wantNote(report.Hosts[0], "no such key on m1; did you mean web-one?")
		f.wantNote(report.Hosts[1], "it is still in the map")
	})
}

func TestAFormerMasterThatIsGoneForGood(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.masters["m2"].down = true
		f.assign("a", nil, "m1")
		f.run(command{goal: Apply})
		report, _ := f.run(command{goal: Apply})
		f.wantNote(report.Hosts[0], "saltstrap.gone_masters")
		f.want("a").GoneMasters = []string{"m2"}
		report, _ = f.run(command{goal: Apply})
		f.wantNote(report.Hosts[0], "")
	})
}

func TestThePlanShowsTheSettingsThatWeSupply(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.assign("a", map[string]any{"master_type": "failover"}, "m1", "m2")
		f.want("a").Failover, f.want("a").CloudGrain = true, true
		report, _ := f.run(command{goal: Apply, planOnly: true})
		var shown []string
		for _, step := range report.Hosts[0].Steps {
			for _, setting := range step.Settings {
				shown = append(shown, setting.Name)
			}
		}
		want := "grains.salt-cloud id master master_alive_interval master_type minion_master.pub retry_dns tcp_keepalive_cnt tcp_keepalive_idle tcp_keepalive_intvl"
		if !slices.Equal(shown, strings.Fields(want)) {
			f.violate("the plan shows %v", shown)
		}
	})
}
