package provision

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
)

// enrolledFleet has the host "a" on m1 and m2, with keys that a sync takes for real.
func enrolledFleet(t *testing.T, ids ...string) *modelFleet {
	f := newModelFleet(t, append([]string{"a"}, ids...)...)
	f.realKeys = true
	f.run(command{goal: Apply})
	return f
}

// wantOutcome runs a command on "a", and wants the start of its outcome and some texts in its report.
func (f *modelFleet) wantOutcome(c command, want string, says ...string) {
	f.t.Helper()
	c.ids = []string{"a"}
	f.excuse()
	report, _ := f.run(c)
	host := report.Hosts[0]
	said := fmt.Sprint(host.Error, host.Notes, report.Masters)
	unsaid := slices.ContainsFunc(says, func(s string) bool { return !strings.Contains(said, s) })
	if got := outcome(host); !strings.HasPrefix(got, want) || unsaid {
		f.violate("%s: %s %s, want %s %q", c.goal, got, said, want, says)
	}
	f.verdict()
}

// sync is keys sync, and returns each step as "MASTER ACTION ID".
func (f *modelFleet) sync(job KeySync, c command) (steps []string) {
	c.opts.Repair = job.Repair
	w := f.world(c, func() {})
	f.log("sync %+v", job)
	r := open(f.fleet, c.opts, w)
	defer r.Close()
	report, err := r.PlanKeySync(context.Background(), job)
	if err == nil {
		report, _ = r.SyncKeys(context.Background(), job, report)
	}
	for _, m := range report.Masters {
		for _, step := range m.Keys {
			steps = append(steps, m.Master+" "+step.Action+" "+step.ID)
		}
	}
	return steps
}

func (f *modelFleet) wantSync(job KeySync, want ...string) {
	f.t.Helper()
	if got := f.sync(job, command{}); !slices.Equal(got, want) {
		f.violate("the sync did %q, want %q", got, want)
	}
	f.verdict()
}

// forgetHistories makes a host look as if its key had been accepted by hand.
func (f *modelFleet) forgetHistories(id string) {
	f.hosts[id].journal.Remembered = false
	for _, m := range f.masters {
		m.history = nil
	}
}

func TestAKeyThatAMasterCouldNotLogStaysDeleted(t *testing.T) {
	f := enrolledFleet(t)
	f.forgetHistories("a")
	f.assign("a", map[string]any{"log_level": "info"}, "m1", "m2")
	f.masters["m1"].readOnly, f.masters["m2"].readOnly = true, true
	f.wantOutcome(plainApply, "changed")
	f.masters["m1"].readOnly, f.masters["m2"].readOnly = false, false
	f.deleteByHand("m1", "a")
	f.deleteByHand("m2", "a")
	f.wantOutcome(plainApply, "failed revoked")
}

// destroyWhileOff leaves the host with its key and its journal.
func (f *modelFleet) destroyWhileOff(opts Options) {
	h := f.hosts["a"]
	h.off, h.process = true, nil
	f.wantOutcome(command{goal: Destroy, opts: opts}, "changed")
	h.off = false
	f.reboot(h)
}

// addClone adds the host "b" with the key of "a", which it returns.
func (f *modelFleet) addClone() pki.PublicKey {
	clone, key := &modelHost{name: "b", hookRuns: map[string]int{}}, f.hosts["a"].private
	f.hosts["b"], f.fleet.Hosts = clone, append(f.fleet.Hosts, mapfile.Host{ID: "b", Login: model.Login{Host: "b"}})
	f.assign("b", nil, "m1", "m2")
	f.deploy("b", "b", "m1", "m2")
	f.giveKey("b", key)
	return key
}

// giveKey puts a key on a host and on m1 and m2, by hand.
func (f *modelFleet) giveKey(id string, key pki.PublicKey) {
	h := f.hosts[id]
	h.private, h.public = key, key
	f.masters["m1"].entries[id], f.masters["m2"].entries[id] = pki.Entry{Accepted: key}, pki.Entry{Accepted: key}
	f.reboot(h)
}

func (f *modelFleet) rebuild(address string) {
	m := f.masters[address]
	m.entries, m.history, m.losses = map[string]pki.Entry{}, nil, nil
}

var (
	plainApply = command{goal: Apply}
	repair     = command{goal: Apply, opts: Options{Repair: true}}
	bringBack  = command{goal: Rekey, opts: Options{Force: true, Names: []string{"a"}}}
)

// deletedAndThen has a key that was deleted everywhere come back under another id, once its host has given it up.
func deletedAndThen(goal Goal) func(*modelFleet) {
	return func(f *modelFleet) {
		key := f.hosts["a"].private
		f.deleteByHand("m1", "a")
		f.deleteByHand("m2", "a")
		f.wantOutcome(command{goal: goal}, "changed")
		f.masters["m1"].entries["b"] = pki.Entry{Accepted: key}
		f.rebuild("m2")
		steps := f.sync(KeySync{From: "m1"}, command{})
		if !slices.Contains(steps, "m2 refuse b") {
			f.t.Errorf("the sync did %q", steps)
		}
	}
}

func TestRevokedKeysStayRevoked(t *testing.T) {
	for name, story := range map[string]func(f *modelFleet){
		"whatever the journal holds": func(f *modelFleet) {
			f.destroyWhileOff(Options{})
			for _, operation := range []model.Operation{"", model.Enrol, model.Rekey, model.Repair, model.Configure} {
				f.hosts["a"].journal = model.Journal{ID: "a", Operation: operation}
				f.wantOutcome(plainApply, "failed revoked", "(destroy)")
			}
			f.wantOutcome(repair, "changed", "it is restored")
			f.wantConverged("a")
		},
		"under another id": func(f *modelFleet) {
			f.destroyWhileOff(Options{})
			key := f.hosts["a"].private
			f.masters["m1"].entries["b"] = pki.Entry{Accepted: key}
			f.wantSync(KeySync{From: "m1"}, "m2 refuse b")
		},
		"under another id, after a deletion by hand and a rekey":   deletedAndThen(Rekey),
		"under another id, after a deletion by hand and a destroy": deletedAndThen(Destroy),
		"on the master that a host is about to leave": func(f *modelFleet) {
			key := f.hosts["a"].private
			f.fleet.Hosts = append(f.fleet.Hosts, mapfile.Host{ID: "b", Masters: []string{"m1", "m2"}})
			f.assign("a", nil, "m3")
			f.wantOutcome(command{goal: Revoke}, "changed")
			for _, address := range []string{"m1", "m2", "m3"} {
				if entry := f.masters[address].entries["a"]; entry != (pki.Entry{Rejected: key}) {
					f.t.Errorf("%s holds %v", address, entry.Files())
				}
			}
		},
		"on such a master that is down": func(f *modelFleet) {
			f.fleet.Hosts = append(f.fleet.Hosts, mapfile.Host{ID: "b", Masters: []string{"m1"}})
			f.assign("a", nil, "m3")
			f.rebuild("m2")
			f.masters["m1"].down = true
			f.wantOutcome(command{goal: Revoke}, "failed master-unreachable", "master m1")
			f.masters["m1"].down = false
			if f.wantOutcome(command{goal: Revoke}, "changed"); f.masters["m1"].entries["a"].Accepted != "" {
				f.t.Error("m1 still accepts the key")
			}
		},
		"accepted again by hand, until a saved repair": func(f *modelFleet) {
			key := f.hosts["a"].private
			f.wantOutcome(command{goal: Destroy}, "changed")
			f.deploy("a", "a", "m1", "m2")
			f.giveKey("a", key)
			f.wantOutcome(plainApply, "failed revoked")
			f.wantOutcome(f.save(repair), "unchanged", "it is restored")
			f.wantOutcome(plainApply, "unchanged")
		},
		"deleted by hand after a saved plan has adopted it": func(f *modelFleet) {
			f.deploy("a", "a", "m1", "m2")
			saved := f.save(plainApply)
			f.trace = nil
			if f.wantOutcome(saved, "unchanged"); strings.Contains(strings.Join(f.trace, "\n"), "a inspect") {
				f.violate("the host was looked at")
			}
			if again := f.save(plainApply).opts.Saved.Hosts[0]; again.Adopt {
				f.violate("the next plan would adopt it again")
			}
			f.deleteByHand("m2", "a")
			f.wantOutcome(plainApply, "failed revoked")
		},
		"on other masters": func(f *modelFleet) {
			f.destroyWhileOff(Options{})
			f.assign("a", nil, "m3")
			f.wantOutcome(plainApply, "failed revoked")
		},
		"on other masters, with the enrolment still open": func(f *modelFleet) {
			f.destroyWhileOff(Options{})
			f.hosts["a"].journal = model.Journal{ID: "a", Operation: model.Enrol, NewKey: true}
			f.assign("a", nil, "m3")
			f.wantOutcome(plainApply, "failed revoked")
		},
		"a sync with --master, to a master that missed the destroy": func(f *modelFleet) {
			f.masters["m2"].down = true
			f.destroyWhileOff(Options{AllowDownMasters: true})
			f.masters["m2"].down, f.want("a").ReplacedMasters = false, f.want("a").Masters
			f.assign("a", nil, "m2")
			f.wantSync(KeySync{From: "m1", Masters: []string{"m2"}}, "m2 prune a")
		},
		"a sync from a master that missed the destroy": func(f *modelFleet) {
			f.masters["m2"].down = true
			f.destroyWhileOff(Options{AllowDownMasters: true})
			f.masters["m2"].down = false
			f.wantSync(KeySync{From: "m2"}, "m1 refuse a")
			f.wantOutcome(command{goal: Status}, "failed revoked")
			f.wantSync(KeySync{From: "m1"}, "m2 prune a")
		},
		"deleted by hand on one master": func(f *modelFleet) {
			f.deleteByHand("m2", "a")
			f.wantOutcome(plainApply, "failed revoked", "deleted on master m2")
			f.wantSync(KeySync{From: "m1"}, "m2 refuse a")
			f.wantSync(KeySync{From: "m2"}, "m1 keep a")
			f.wantOutcome(repair, "changed")
			f.wantConverged("a")
		},
		"deleted by hand after an adoption": func(f *modelFleet) {
			f.deploy("a", "a", "m1", "m2")
			f.wantOutcome(plainApply, "unchanged")
			f.deleteByHand("m2", "a")
			f.wantOutcome(plainApply, "failed revoked")
		},
		"salt-api learns from the other master": func(f *modelFleet) {
			f.masters["m2"].noPreseed, f.masters["m2"].history = true, nil
			f.rebuild("m1")
			f.destroyWhileOff(Options{})
			f.hosts["a"].journal.Operation = model.Enrol
			f.wantOutcome(plainApply, "failed revoked")
		},
		"a forced rekey that is killed frees no id": func(f *modelFleet) {
			f.wantOutcome(command{goal: Revoke}, "changed")
			for at := 1; f.masters["m1"].entries["a"].Accepted == ""; at++ {
				f.run(command{goal: Rekey, opts: bringBack.opts, fault: killedAfter, faultAt: at})
				if f.masters["m1"].entries["a"].Rejected == "" && f.masters["m1"].entries["a"].Accepted == "" || at == 200 {
					f.t.Fatalf("killed at %d, m1 holds %v", at, f.masters["m1"].entries["a"].Files())
				}
			}
		},
		"the key of an image whose clones are all re-keyed": func(f *modelFleet) {
			image := f.addClone()
			f.run(command{goal: Rekey})
			if memory := f.masters["m1"].recall(nil)[image.Fingerprint()]; len(memory.Revocations) == 0 {
				f.t.Errorf("m1 remembers %+v", memory)
			}
		},
		"a new master inherits it": func(f *modelFleet) {
			f.destroyWhileOff(Options{})
			f.wantSync(KeySync{From: "m1", Masters: []string{"m3"}})
			f.assign("a", nil, "m3")
			f.masters["m1"].down, f.masters["m2"].down = true, true
			f.wantOutcome(plainApply, "failed revoked")
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { story(enrolledFleet(t)) }) })
	}
}

func TestRevokeBansAKeyThatOnlyAHistoryNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := enrolledFleet(t)
		key := f.hosts["a"].private
		f.hosts["a"].off, f.hosts["a"].process = true, nil
		f.deleteByHand("m1", "a")
		f.rebuild("m2")
		f.masters["m1"].down = true
		f.wantOutcome(command{goal: Revoke}, "failed master-unreachable", "only the id is shut out")
		f.masters["m1"].down = false
		f.wantOutcome(command{goal: Revoke}, "changed")
		f.wantOutcome(command{goal: Revoke}, "unchanged")

		f.masters["m2"].entries["b"] = pki.Entry{Accepted: key}
		report, _ := f.run(command{goal: Status, planOnly: true})
		if len(report.RevokedKeys) != 1 || report.RevokedKeys[0].Revocation.Cause != model.Banned {
			t.Errorf("the revoked keys are %v", report.RevokedKeys)
		}
	})
}

func TestAFormerMastersBanRejectsNoIDThatAnotherMachineHasNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := enrolledFleet(t, "b")
		f.assign("b", nil, "m1")
		f.run(command{goal: Apply})
		f.run(command{goal: Revoke, ids: []string{"b"}})
		f.assign("b", nil, "m2", "m3")
		f.deploy("b", "b", "m2")
		f.assign("a", nil, "m2", "m3")
		f.wantOutcome(plainApply, "changed")
		if entry := f.masters["m3"].entries["b"]; entry.Rejected != "" {
			t.Errorf("m3 holds %v", entry.Files())
		}
	})
}

func TestAMasterThatMissedARevocationPassesTheKeyToNoOther(t *testing.T) {
	revocations := map[string]func(f *modelFleet){
		"a ban":     func(f *modelFleet) { f.wantOutcome(command{goal: Revoke}, "failed master-unreachable") },
		"a destroy": func(f *modelFleet) { f.destroyWhileOff(Options{AllowDownMasters: true}) },
	}
	for name, passOn := range map[string]func(f *modelFleet){
		"a move away from the master that knows": func(f *modelFleet) {
			f.assign("a", nil, "m2", "m3")
			f.wantOutcome(plainApply, "failed re", "revoked by")
		},
		"a sync with --master": func(f *modelFleet) {
			f.want("a").ReplacedMasters = f.want("a").Masters
			f.assign("a", nil, "m3")
			f.sync(KeySync{From: "m2", Masters: []string{"m3"}}, command{})
		},
		"a sync with --master that names the source too": func(f *modelFleet) {
			f.want("a").ReplacedMasters = f.want("a").Masters
			f.assign("a", nil, "m2", "m3")
			f.sync(KeySync{From: "m2", Masters: []string{"m2", "m3"}}, command{})
		},
	} {
		for kind, revoke := range revocations {
			t.Run(kind+", then "+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f := enrolledFleet(t)
					f.masters["m2"].down = true
					revoke(f)
					f.masters["m2"].down = false
					passOn(f)
					if f.masters["m3"].entries["a"].Accepted != "" || kind == "a ban" && f.masters["m2"].entries["a"].Accepted != "" {
						t.Error("the key is accepted")
					}
				})
			})
		}
	}
}

func TestEverydayWorkDoesNotTripOverRevocations(t *testing.T) {
	for name, story := range map[string]func(f *modelFleet){
		"a move and back": func(f *modelFleet) {
			for _, masters := range [][]string{{"m3"}, {"m1", "m2"}} {
				f.assign("a", nil, masters...)
				f.wantOutcome(plainApply, "changed")
			}
		},
		"a move and back, after a rename by hand": func(f *modelFleet) {
			for _, m := range f.masters {
				for i := range m.history {
					m.history[i].ID = "old"
				}
			}
			f.wantOutcome(plainApply, "unchanged")
			for _, masters := range [][]string{{"m3"}, {"m1", "m2"}} {
				f.assign("a", nil, masters...)
				f.wantOutcome(plainApply, "changed")
			}
		},
		"a scheduled rekey that was killed, and whose revocation a watcher logged": func(f *modelFleet) {
			scheduled := command{goal: Rekey, opts: Options{OlderThan: time.Hour}}
			time.Sleep(2 * time.Hour)
			old := f.hosts["a"].private
			f.hosts["a"].journal.Operation = model.Rekey
			for _, m := range []*modelMaster{f.masters["m1"], f.masters["m2"]} {
				delete(m.entries, "a")
				m.history = append(m.history, master.Change{
					ID: "a", From: pki.Entry{Accepted: old}, By: model.Actor{Verb: master.VerbWatch, Run: "watch"},
				}.HistoryLines()...)
			}
			f.wantOutcome(scheduled, "changed")
		},
		"a sync from a former master that was tidied with destroy": func(f *modelFleet) {
			f.masters["m1"].down = true
			f.assign("a", nil, "m2", "m3")
			f.wantOutcome(plainApply, "changed")
			f.masters["m1"].down = false
			f.assign("a", nil, "m1")
			f.hosts["a"].off = true
			f.wantOutcome(command{goal: Destroy, opts: Options{Force: true}}, "changed")
			f.hosts["a"].off = false
			f.assign("a", nil, "m2", "m3")
			f.wantSync(KeySync{From: "m1"}, "m2 keep a", "m3 keep a")
			f.wantOutcome(plainApply, "unchanged")
			f.wantSync(KeySync{From: "m2"})
		},
		"a rebuilt master": func(f *modelFleet) {
			f.rebuild("m2")
			f.wantOutcome(plainApply, "changed", "taken for rebuilt")
		},
		"all masters rebuilt": func(f *modelFleet) {
			f.rebuild("m1")
			f.rebuild("m2")
			f.wantOutcome(plainApply, "changed")
		},
		"all masters rebuilt, after a run on a host of an earlier release": func(f *modelFleet) {
			f.hosts["a"].journal.Remembered = false
			f.wantOutcome(plainApply, "unchanged")
			f.rebuild("m1")
			f.rebuild("m2")
			f.wantOutcome(plainApply, "changed")
		},
		"all masters rebuilt, after a change of a host that they had accepted by other means": func(f *modelFleet) {
			f.forgetHistories("a")
			f.assign("a", map[string]any{"log_level": "info"}, "m1", "m2")
			f.wantOutcome(plainApply, "changed")
			f.rebuild("m1")
			f.rebuild("m2")
			f.wantOutcome(plainApply, "changed")
		},
		"leaving a master on which the key was deleted first": func(f *modelFleet) {
			f.deleteByHand("m1", "a")
			f.assign("a", nil, "m2")
			f.wantOutcome(plainApply, "changed")
		},
		"a repair while a master was down": func(f *modelFleet) {
			f.destroyWhileOff(Options{})
			f.masters["m2"].down = true
			f.wantOutcome(command{goal: Apply, opts: Options{Repair: true, AllowDownMasters: true}}, "changed")
			f.masters["m2"].down = false
			f.wantOutcome(plainApply, "changed")
		},
		"the rekey of a clone": func(f *modelFleet) {
			f.addClone()
			f.run(command{goal: Rekey, ids: []string{"b"}})
			f.wantConverged("b")
		},
		"a rekey that goes back": func(f *modelFleet) {
			old := f.hosts["a"].private
			f.masters["m2"].failsWrites = true
			f.wantOutcome(command{goal: Rekey}, "failed master-failed", "with its old key")
			if f.masters["m1"].entries["a"].Accepted != old || !f.serves("a") {
				f.violate("the old key is not back")
			}
			f.masters["m2"].failsWrites = false
			f.wantOutcome(plainApply, "changed")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := enrolledFleet(t)
				story(f)
				f.wantConverged("a")
				f.verdict()
			})
		})
	}
}

func TestAKeyFromTheMapComesBackOnlyAfterADestroyThatCleanedItsHost(t *testing.T) {
	pair, err := pki.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		f := newModelFleet(t, "a")
		f.want("a").PrivateKey = model.Secret(pair.Private)
		for _, c := range []command{plainApply, {goal: Destroy}, plainApply} {
			f.wantOutcome(c, "changed")
		}
		f.wantConverged("a")

		f.destroyWhileOff(Options{})
		h := f.hosts["a"]
		h.disk, h.process = disk{}, nil // It is reinstalled, and the old disk is at large.
		f.wantOutcome(plainApply, "failed revoked", "priv_key was revoked")
		f.wantOutcome(repair, "changed")
	})
}

func TestTheRegistryRemembersAKeyFromTheMapWhereTheMastersDoNot(t *testing.T) {
	pair, err := pki.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		f := newModelFleet(t, "a")
		f.useRegistry()
		f.want("a").PrivateKey = model.Secret(pair.Private)
		forget := func() {
			f.rebuild("m1")
			f.rebuild("m2")
			f.hosts["a"].disk, f.hosts["a"].process = disk{}, nil
		}
		f.wantOutcome(plainApply, "changed")
		f.wantOutcome(command{goal: Destroy}, "changed")
		forget()
		f.wantOutcome(plainApply, "changed")

		f.destroyWhileOff(Options{})
		forget()
		f.wantOutcome(plainApply, "failed revoked", "as the registry says")
		f.wantOutcome(repair, "changed")

		f.wantOutcome(command{goal: Revoke}, "changed")
		forget()
		f.wantOutcome(bringBack, "failed key-revoked", "it was stolen")
	})
}

func TestAKeyFromTheMapComesBackThoughTheRunIsKilled(t *testing.T) {
	pair, err := pki.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	for at, finished := 1, false; !finished; at++ {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a")
			f.useRegistry()
			f.want("a").PrivateKey = model.Secret(pair.Private)
			f.wantOutcome(plainApply, "changed")
			f.wantOutcome(command{goal: Destroy}, "changed")
			f.run(command{goal: Apply, fault: killedAfter, faultAt: at})
			finished = f.serves("a") || at == 200
			f.run(plainApply)
			f.wantConverged("a")
			f.verdict()
		})
	}
}

func TestApplyCarriesABanThatOnlyTheRegistryHas(t *testing.T) {
	for _, hold := range []string{"", "stolen"} {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a", "b")
			f.realKeys = true
			f.useRegistry()
			f.run(plainApply)
			m1, m2, stolen := f.masters["m1"], f.masters["m2"], pki.Entry{Rejected: f.hosts["a"].private}
			m1.down, m2.down, f.want("a").Hold = true, true, hold
			f.wantOutcome(command{goal: Revoke}, "failed master-unreachable")
			m1.down, m2.down = false, false
			f.run(plainApply)
			if m1.entries["a"] != stolen || m2.entries["a"] != stolen || len(m1.bans()) != 1 {
				t.Errorf("the masters hold %v and %v, and the bans %v", m1.entries["a"].Files(), m2.entries["a"].Files(), m1.bans())
			}
		})
	}
}

func TestARevokedHostIsLeftAloneUntilAForcedRekey(t *testing.T) {
	for _, withRegistry := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, "a", "b")
			if f.realKeys = true; withRegistry {
				f.useRegistry()
			}
			f.run(plainApply)
			h, revoke := f.hosts["a"], command{goal: Revoke}
			stolen := h.private
			h.off, f.masters["m2"].down, f.want("a").Hold = true, true, "gone"
			f.wantOutcome(revoke, "failed master-unreachable", "revoked on m1", "master m2")

			f.masters["m2"].down = false
			f.run(command{goal: Apply, ids: []string{"b"}})
			for _, address := range []string{"m1", "m2"} {
				if m := f.masters[address]; m.entries["a"] != (pki.Entry{Rejected: stolen}) || m.rotations != 1 {
					f.violate("%s holds %v after %d rotations", address, m.entries["a"].Files(), m.rotations)
				}
			}
			f.wantOutcome(revoke, "unchanged")
			f.wantOutcome(command{goal: Rekey, opts: Options{Names: []string{"a"}}}, "failed on-hold")
			f.wantOutcome(command{goal: Destroy}, "skipped")

			f.want("a").Hold = ""
			for _, c := range []command{plainApply, repair, {goal: Rekey}, {goal: Rekey, opts: Options{Force: true}}, {goal: Status}} {
				f.wantOutcome(c, "failed rejected", "revoked by", "it was stolen")
			}
			h.off = false
			f.deleteByHand("m1", "a")
			f.deleteByHand("m2", "a")
			f.wantOutcome(repair, "failed rejected")
			f.wantOutcome(bringBack, "changed")
			f.wantConverged("a")
			f.verdict()
		})
	}
}

func TestAStrangerThatSaltAPIMayHaveAcceptedIsRemovedByTheNextRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newModelFleet(t, "a")
		m := f.masters["m2"]
		m.noPreseed, m.acceptsInstead = true, f.newKey()
		f.hosts["a"].doomed = true
		report, _ := f.run(plainApply)
		f.violations = nil // The stranger has got the minion denied.
		if host := report.Hosts[0]; host.Error == nil || !strings.Contains(fmt.Sprint(host.Notes), "the next run compares") {
			t.Fatalf("%+v", host)
		}
		f.wantOutcome(plainApply, "changed")
		f.wantConverged("a")
		f.verdict()
	})
}

// The rule itself is masterLink.judge, which all the model's tests are held to. These sequences go looking for a way round it.
func TestNoSequenceRevivesARevokedKey(t *testing.T) {
	t.Parallel()
	count := uint64(1000)
	if testing.Short() {
		count = 100
	}
	for seed := range count {
		synctest.Test(t, func(t *testing.T) { tryToRevive(t, seed) })
	}
}

func tryToRevive(t *testing.T, seed uint64) {
	s := sequence{newModelFleet(t, "a"), rand.New(rand.NewPCG(seed, 1)), map[string]map[string]pki.Entry{}}
	s.log("seed %d", seed)
	s.realKeys, s.masters["m2"].noPreseed = true, seed%4 == 0
	if s.oneIn(4) {
		s.useRegistry()
	}
	s.run(plainApply)
	h := s.hosts["a"]
	stolen := h.disk
	for range 8 {
		address := pick(s, "m1", "m2", "m3")
		m, c := s.masters[address], s.anyCommand()
		c.ids, c.opts.Repair, c.meanwhile = nil, s.oneIn(10), nil
		switch s.IntN(12) {
		case 0:
			s.log("the host is back with its first key, and a journal of its owner's choosing")
			h.disk, h.off = stolen, false
			h.journal = model.Journal{ID: "a", Operation: pick(s, "", model.Enrol, model.Rekey, model.Repair)}
			h.doomed = true
			s.reboot(h)
		case 1:
			s.log("the host goes off")
			h.off, h.process = true, nil
		case 2:
			s.log("%s goes down or up", address)
			m.down = !m.down
		case 3:
			s.log("salt-key -d on %s", address)
			s.deleteByHand(address, "a")
		case 4:
			s.assign("a", nil, pick(s, []string{"m1", "m2"}, []string{"m2", "m3"}, []string{"m1", "m2", "m3"})...)
			s.log("moved to %v", s.want("a").Masters)
		case 5, 6:
			s.sync(KeySync{From: address, Masters: []string{"m1", "m2", "m3"}, Prune: s.oneIn(2), Force: s.oneIn(4), Repair: c.opts.Repair},
				c)
		case 7:
			if c.goal = Revoke; s.masters[s.want("a").Masters[1]].entries["a"].Accepted != "" {
				s.run(c)
			}
		default:
			s.run(c)
		}
		// A forged journal or a forced sync may well get the minion denied. That is not the subject here.
		s.violations = slices.DeleteFunc(s.violations, func(text string) bool { return !strings.Contains(text, "had revoked") })
		s.verdict()
	}
}
