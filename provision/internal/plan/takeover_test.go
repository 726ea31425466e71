package plan

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

const dropIns = "/etc/salt/minion.d/"

// adopted is a healthy minion of m1 with files of its own. The map gives it master, and the grains.
func adopted(t *testing.T, files map[string]string, master string, grains map[string]any) (Want, Facts) {
	want, facts := readCase(t, map[string]any{
		"config": "id: a\nmaster: m1",
		"want":   map[string]any{"host": map[string]any{"masters": []string{master}}},
		"host": map[string]any{
			"version": "3007.8", "key": "K7", "masterKey": "K1", "enabled": true, "pid": 5,
		},
		"masters": map[string]any{master: map[string]any{"accepted": "K7"}},
	}).inputs()
	want.Host.Grains = grains
	maps.Copy(facts.Host.Config.Files, files)
	return want, facts
}

// configures gives the first Configure of the steps, and the first of their recoveries.
func configures(p Plan) (forward, back model.Setup) {
	for _, phase := range p.Phases {
		for _, step := range phase.Steps {
			if do, ok := step.Op.(op.Configure); ok {
				forward = do.Setup
				for _, undo := range phase.Recovery.Ops {
					if do, ok := undo.(op.Configure); ok {
						back = do.Setup
					}
				}
			}
		}
	}
	return forward, back
}

func TestTakeOver(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		// want is what is commented out, or the hint of the refusal.
		want string
	}{
		{map[string]string{dropIns + "zz.conf": "master: m1"}, "line 1 of " + dropIns + "zz.conf"},
		{map[string]string{dropIns + "a.conf": "master: m1", dropIns + "b.conf": "user: root\nmaster:\n- m1\n\n- m3"},
			"lines 2-3, 5 of " + dropIns + "b.conf"},
		{map[string]string{dropIns + "a.conf": "master: [m1]", dropIns + "zz.conf": "master: m1\ngrains: {rack: r1}"},
			"lines 1-2 of " + dropIns + "zz.conf and line 1 of " + dropIns + "a.conf"},
		{map[string]string{"/etc/salt/minion": "id: a\nmaster: m1\ninclude: site", "/etc/salt/site": "master: m1"}, "line 1 of /etc/salt/site"},
		{map[string]string{dropIns + "zz.conf": "{master: m1, user: root}"}, "or out of the map"},
	} {
		want, facts := adopted(t, c.files, "m2", map[string]any{"rack": "r7"})
		possible := strings.HasPrefix(c.want, "line")
		_, err := For(want, facts)
		if !fault.Is(err, fault.ConfigConflict) || strings.Contains(fault.Report(err).Hint, "--take-over") != possible {
			t.Errorf("%v: without the flag, got %+v", c.files, fault.Report(err))
		}

		want.TakeOver = true
		p, err := For(want, facts)
		if !possible {
			if err == nil || !strings.Contains(fault.Report(err).Hint, c.want) {
				t.Errorf("%v: got %v", c.files, err)
			}
			continue
		}
		forward, back := configures(p)
		if got := describeLines(forward.CommentOut); err != nil || got != c.want {
			t.Fatalf("%v: comments out %q, want %q: %v", c.files, got, c.want, err)
		}
		changed := *facts.Host
		changed.Config = facts.Host.ConfigWith(forward)
		if got := changed.ConfigWith(back); !reflect.DeepEqual(got, facts.Host.ConfigWith(facts.Host.Setup())) {
			t.Errorf("%v: the rollback leaves %v", c.files, got.Files)
		}
		if journal := openingOf(p); !reflect.DeepEqual(journal.Previous.Restore, back.Restore) {
			t.Errorf("%v: the journal has %+v", c.files, journal.Previous)
		}
	}
}

func TestAFailedTakeOverLeavesAStoppedMinionAsItWas(t *testing.T) {
	want, facts := adopted(t, map[string]string{dropIns + "zz.conf": "master: m1"}, "m2", nil)
	want.TakeOver, facts.Host.PID = true, 0
	p, err := For(want, facts)
	if _, back := configures(p); err != nil || describeLines(back.Restore) != "line 1 of "+dropIns+"zz.conf" {
		t.Fatalf("the rollback restores %+v: %v", back, err)
	}
	if all := recoveries(p); !slices.Contains(all, "ping: Block Configure Unblock WriteJournal") {
		t.Errorf("the recoveries are %q", all)
	}
}

func TestTakeOverStaysWithinTheLinesThatWereConfirmed(t *testing.T) {
	want, facts := adopted(t, map[string]string{dropIns + "zz.conf": "master: m1"}, "m2", nil)
	want.TakeOver = true
	confirmed, err := For(want, facts)
	if err != nil {
		t.Fatal(err)
	}
	facts.Host.Config.Files[dropIns+"yy.conf"] = "master: m1"
	if _, err := Within(confirmed.Show(), want, facts); !fault.Is(err, fault.PlanChanged) {
		t.Errorf("got %v", err)
	}
}

func TestAdoptionNotesOnlyTheFilesThatWouldBeInTheWay(t *testing.T) {
	want, facts := adopted(t, map[string]string{
		dropIns + "a.conf": "master: m1", dropIns + "b.conf": "master: [m1]", dropIns + "zz.conf": "grains: {rack: r7}\nuser: root",
	}, "m1", map[string]any{"rack": "r7"})
	p, err := For(want, facts)
	if err != nil || len(p.Steps()) > 0 || len(p.Notes) != 2 ||
		!strings.HasPrefix(p.Notes[0], dropIns+"b.conf sets master,") || !strings.HasPrefix(p.Notes[1], dropIns+"zz.conf sets grains.rack,") {
		t.Errorf("got %q, %v, %v", p.Notes, p.Lines(), err)
	}
}

func TestAdditiveKeepsWhatTheMapDoesNotMention(t *testing.T) {
	old := dropInHeader + secretsHeader + "grains:\n  licence: x\n  rack: r1\nid: a\nlog_level: error\nmaster:\n  - m1\n"
	want, facts := adopted(t, map[string]string{dropIns + "saltstrap.conf": old}, "m1", nil)
	want.Host.Additive = true
	if p, err := For(want, facts); err != nil || len(p.Steps()) > 0 {
		t.Errorf("got %v, %v", p.Lines(), err)
	}
	want.Host.Grains = map[string]any{"rack": "r7"}
	p, err := For(want, facts)
	if forward, _ := configures(p); err != nil || forward.DropIn != strings.Replace(old, "r1", "r7", 1) {
		t.Errorf("got %v and\n%s", err, forward.DropIn)
	}
}
