package provision

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltconf"
)

func TestAHostThatIsOnlyToBeLoggedInToIsNotEnrolledOnWaking(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.hosts["a"].off, f.want("a").LoginOnly, f.want("a").Wake.MAC = true, true, "a"
		f.expect(command{goal: Apply}, "changed wake")
		f.hosts["a"].off, f.want("a").LoginOnly = true, false
		f.expect(command{goal: Apply}, "changed wake block install new-key register configure start ping")
	})
}

func TestOneAnswerIsEnoughForAMinionThatUsesOneMaster(t *testing.T) {
	for _, kind := range []string{"failover", "distributed"} {
		t.Run(kind, func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				f.assign("a", map[string]any{"master_type": kind}, "m1", "m2")
				f.masters["m1"].firewall = true
				f.run(command{goal: Apply})
				f.expect(command{goal: Apply}, "unchanged")
			})
		})
	}
}

func TestEnrolOnlyRegistersOnANewMasterWithoutARestart(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").EnrolOnly = true
		f.run(command{goal: Apply})
		running := f.hosts["a"].process
		f.assign("a", nil, "m1", "m2", "m3")
		f.expect(command{goal: Apply}, "changed register ping")
		f.expect(command{goal: Apply}, "unchanged")
		if f.hosts["a"].process != running {
			f.violate("the minion was restarted")
		}
	})
}

func TestAMinionOfUnknownIDIsNotTakenOver(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		h := f.deploy("a", "other", "m3")
		h.mainConfig = "master: m3\nminion_id_caching: false\n"
		f.expect(command{goal: Apply}, "failed wrong-machine")
		f.expect(command{goal: Rekey}, "failed wrong-machine")
	})
}

func TestNoStartDoesNotLeaveARunningMinionStopped(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").Install.NoStart = true
		f.expect(command{goal: Apply}, "changed block install new-key register configure unblock")
		f.reboot(f.hosts["a"])
		for at := 1; at < 60 && !f.hosts["a"].blocked; at++ {
			f.run(command{goal: Rekey, fault: killedAfter, faultAt: at, hostWaits: true})
		}
		if !f.hosts["a"].blocked {
			f.violate("the rekey was not cut off in the middle")
		}
		f.run(command{goal: Apply})
		f.wantConverged("a")
	})
}

func TestNoStartEnablesTheMinionOnlyOnceItIsInstalled(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").Install.NoStart, f.hosts["a"].installTakes = true, time.Minute
		f.expect(command{goal: Apply}, "changed block install new-key register configure unblock")
	})
}

func TestPurgingTwiceIsANoOpWhenTheConfigurationIsKept(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.want("a").RemoveConfigOnDestroy = false
		f.run(command{goal: Apply})
		f.hosts["a"].journal.RepositoryAdded = true
		purge := command{goal: Destroy, opts: Options{Purge: true}}
		f.expect(purge, "changed stop disable check-id revoke purge retire")
		f.expect(purge, "unchanged")
	})
}

func TestStatusDoesNotPingPastAWrongPublicKey(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.deploy("a", "a", "m1", "m2").public = f.newKey()
		f.expect(command{goal: Status}, "failed minion-stale")
		if strings.Contains(strings.Join(f.trace, "\n"), " ping ") {
			f.violate("it was pinged")
		}
	})
}

func TestASuppliedKeyThatIsInUseIsRefusedBeforeTheOldOneGoes(t *testing.T) {
	pair, err := pki.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.deploy("a", "a", "m1", "m2")
		f.masters["m2"].entries["renamed"] = pki.Entry{Accepted: pair.Public}
		f.want("a").PrivateKey = model.Secret(pair.Private)
		if f.expect(command{goal: Rekey}, "failed cloned-key"); f.changes != 0 {
			f.violate("something was changed")
		}
	})
}

func TestPlansMaskSecretSettings(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.assign("a", map[string]any{"db_pw": "hush-1", "mongo": map[string]any{"auth_key": "hush-2"}, "log_level": "debug"}, "m1")
		f.want("a").Grains, f.want("a").FromSDB = map[string]any{"licence": "hush-3"}, []string{"grains.licence"}
		first, _ := f.run(command{goal: Apply})
		f.assign("a", nil, "m1")
		if f.want("a").Grains = nil; !saltconf.MentionsSecret(f.hosts["a"].setup.DropIn) {
			f.violate("the drop-in would be readable by all")
		}
		second, _ := f.run(command{goal: Apply})
		if shown := fmt.Sprint(first, second); strings.Contains(shown, "hush") || !strings.Contains(shown, "debug") {
			f.violate("the plans show %s", shown)
		}
	})
}
