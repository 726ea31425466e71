package provision

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/pki"
)

// Resolve finds nothing, since the model has no addresses.
func (*session) Resolve(context.Context, []string) (map[string][]string, error) { return nil, nil }

func (f *modelFleet) wantStatus(opts Options, want string) Report {
	f.excuse()
	report, _ := f.run(command{goal: Status, planOnly: true, opts: opts})
	var got []string
	for _, h := range report.Hosts {
		got = append(got, h.ID+" "+outcome(h))
		if h.Status != nil {
			got[len(got)-1] += " " + h.Status.Ping
		}
	}
	if strings.Join(got, "; ") != want {
		f.violate("got %q, want %q", strings.Join(got, "; "), want)
	}
	return report
}

func TestTheMastersTellOfHostsWithoutSSH(t *testing.T) {
	inModel(t, []string{"a", "b", "c"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.hosts["a"].off, f.hosts["b"].off, f.hosts["b"].process = true, true, nil
		report := f.wantStatus(Options{}, "a failed unreachable answered; b failed unreachable silent; c unchanged answered")
		if got := fmt.Sprint(report.Summary().Causes); got != "[{unreachable answered 1} {unreachable silent 1}]" {
			f.violate("the causes are %s", got)
		}
	})
}

func TestMastersOnly(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*modelFleet)
		want  string
	}{
		"healthy":       {func(*modelFleet) {}, "unchanged answered"},
		"one ping lost": {func(f *modelFleet) { f.masters["m1"].losesPings = 1 }, "unchanged answered"},
		"on hold":       {func(f *modelFleet) { f.want("a").Hold = "repair" }, "skipped"},
		"revoked, and accepted again": {
			func(f *modelFleet) {
				key := f.hosts["a"].private
				f.destroyWhileOff(Options{})
				f.giveKey("a", key)
			}, "failed revoked answered",
		},
		"stopped":         {func(f *modelFleet) { f.hosts["a"].process = nil }, "failed minion-silent silent"},
		"one firewall":    {func(f *modelFleet) { f.masters["m2"].firewall = true }, "failed minion-silent answered"},
		"failover":        {func(f *modelFleet) { f.masters["m2"].firewall, f.want("a").Failover = true, true }, "unchanged answered"},
		"a master down":   {func(f *modelFleet) { f.masters["m2"].down = true }, "unchanged answered"},
		"a master frozen": {func(f *modelFleet) { f.masters["m2"].frozen = true }, "unchanged answered"},
		"all down": {
			func(f *modelFleet) { f.masters["m1"].down, f.masters["m2"].down = true, true }, "failed master-unreachable not-sent",
		},
		"all frozen": {
			func(f *modelFleet) { f.masters["m1"].frozen, f.masters["m2"].frozen = true, true }, "failed master-unresponsive not-sent",
		},
		"a key missing": {func(f *modelFleet) { delete(f.masters["m2"].entries, "a") }, "failed not-registered answered"},
		"another key": {
			func(f *modelFleet) { f.masters["m2"].entries["a"] = pki.Entry{Accepted: f.newKey()} }, "failed key-contested not-sent",
		},
		"a clone": {func(f *modelFleet) { f.masters["m1"].entries["twin"] = f.masters["m1"].entries["a"] }, "failed cloned-key answered"},
	} {
		t.Run(name, func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				f.run(command{goal: Apply})
				c.spoil(f)
				before, minion := len(f.trace), f.hosts["a"].process
				f.wantStatus(Options{MastersOnly: true}, "a "+c.want)
				if trace := strings.Join(f.trace[before:], "\n"); strings.Contains(trace, "inspect") || f.hosts["a"].process != minion {
					f.violate("the host was visited, or lost its minion")
				}
			})
		})
	}
}

func TestAHostOnHoldShowsWhatTheMastersOfOthersKnow(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		f.assign("a", nil, "m2", "m3")
		f.run(command{goal: Apply})
		f.want("a").Hold, f.masters["m3"].down = "repair", true
		for _, opts := range []Options{{}, {MastersOnly: true}} {
			report := f.wantStatus(opts, "a skipped not-sent; b unchanged answered")
			got := report.Hosts[0].Status
			if len(got.Masters) != 1 || got.Fingerprint != f.hosts["a"].private.Fingerprint() || len(report.Masters) > 0 {
				f.violate("its status is %+v, and the masters' %+v", got, report.Masters)
			}
		}
	})
}

func TestARevokedKeyOnAFormerMasterIsReportedButFailsNoHost(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.masters["m1"].down = true
		f.assign("a", nil, "m2")
		f.wantOutcome(plainApply, "changed")
		f.wantOutcome(command{goal: Rekey}, "changed")
		f.masters["m1"].down = false
		keys := f.wantStatus(Options{MastersOnly: true}, "a unchanged answered; b unchanged answered").RevokedKeys
		if len(keys) != 1 || !keys[0].Superseded || fmt.Sprint(keys[0].Masters) != "[m1]" {
			f.violate("the revoked keys are %v", keys)
		}
	})
}

func TestAPingThatCouldNotBeSentIsNoSilence(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.masters["m1"].frozen, f.masters["m2"].frozen = true, true
		f.wantStatus(Options{}, "a failed master-unresponsive not-sent")
	})
}

func TestMastersOnlyReportsAMasterThatCannotPing(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		f.masters["m2"].failsPings = true
		report := f.wantStatus(Options{MastersOnly: true}, "a unchanged answered")
		if got := report.Masters; len(got) != 1 || got[0].Master != "m2" || got[0].Error == nil || report.Totals().MastersDown != 1 {
			f.violate("the masters are reported as %+v, %+v", report.Masters, report.Totals())
		}
	})
}

func TestMastersOnlyDoesNotPingPastTheRegistry(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.useRegistry()
		f.run(command{goal: Apply})
		f.wantStatus(Options{MastersOnly: true}, "a unchanged answered")
		byHand := pki.Entry{Accepted: f.newKey()}
		f.masters["m1"].entries["a"], f.masters["m2"].entries["a"] = byHand, byHand
		f.wantStatus(Options{MastersOnly: true}, "a failed key-contested not-sent")
	})
}

func TestRekeyShowsTheAgeOfTheKeysThatItReplaces(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		f.run(command{goal: Apply})
		time.Sleep(100 * 24 * time.Hour)
		report, _ := f.run(command{goal: Rekey, planOnly: true, opts: Options{OlderThan: 90 * 24 * time.Hour}})
		var days int64
		for _, step := range report.Hosts[0].Steps {
			days += step.KeyAgeSeconds / 86400
		}
		if days != 100 {
			f.violate("the plan gives an age of %d days", days)
		}
	})
}
