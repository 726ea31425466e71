package rootshell_test

import (
	"fmt"
	"slices"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

func wantHistory(t *testing.T, m master.Master, wantUnreadable int, want ...string) {
	t.Helper()
	records, unreadable, err := m.History(t.Context())
	var got []string
	for _, r := range records {
		got = append(got, fmt.Sprint(r.ID, " ", r.Act, " ", r.State))
	}
	if err != nil || unreadable != wantUnreadable || !slices.Equal(got, want) {
		t.Errorf("the history is %q with %d unreadable, %v; want %q", got, unreadable, err, want)
	}
}

func TestEachChangeIsRecordedAndAnnouncedOnce(t *testing.T) {
	bed, machine, open := start(t)
	m, k, j := open(), accepted("k").Accepted, accepted("j").Accepted
	by := model.Actor{Operator: "a \"{b}\" \\n\n%s é", Verb: "apply"}
	var from pki.Entry
	for _, to := range []pki.Entry{
		{Pending: k}, {Accepted: k}, {Accepted: k, Denied: j}, {Accepted: k}, {Accepted: j}, {Rejected: j}, {Rejected: j, Denied: k}, {},
	} {
		for range 2 {
			wantCodes(t, m.Write(t.Context(), master.Change{ID: "a", From: from, To: to, By: by}), "done")
		}
		from = to
	}
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "a", From: accepted("k"), To: accepted("j")},
		master.Change{ID: "z", To: accepted("z")}), fault.MasterChanged, "done")
	wantHistory(t, m, 0, "a accept accepted", "a delete denied", "a accept accepted", "a reject rejected", "a delete rejected",
		"a delete denied", "z accept accepted")
	records, _, _ := m.History(t.Context())
	if swap := records[2]; swap.Actor != by || swap.Old != k.Fingerprint() || swap.New != j.Fingerprint() || swap.Time.IsZero() {
		t.Errorf("the swap is on record as %+v", swap)
	}

	wantEvents(t, bed, machine, "a accept", "a delete", "a accept", "a reject", "a delete", "a delete", "z accept")
}

// wantEvents waits for the last of the salt/key events, which must be the only one of its kind.
func wantEvents(t *testing.T, bed *testbed.Bed, machine *testbed.Master, want ...string) {
	t.Helper()
	var events []string
	bed.Eventually("the last event is there", func() bool {
		events = nil
		for _, event := range machine.Events() {
			if event.Tag == "salt/key" {
				events = append(events, fmt.Sprint(event.Data["id"], " ", event.Data["act"]))
			}
		}
		return slices.Contains(events, want[len(want)-1])
	})
	if !slices.Equal(events, want) {
		t.Errorf("the events are %q, want %q", events, want)
	}
}

func TestAClusterHearsOfNoDeletionThatAKeyMayFollow(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	machine := bed.Cluster("m1", "m2")[0]
	m, k, j := opener(t, bed, machine)(), accepted("k"), accepted("j")
	for _, change := range []master.Change{{To: k}, {From: k}, {To: j}, {From: j, To: k}, {From: k, Final: true}} {
		change.ID, change.Cause = "a", model.Released
		wantCodes(t, m.Write(t.Context(), change), "done")
	}
	wantEvents(t, bed, machine, "a accept", "a accept", "a accept", "a delete")
}

// killAfter makes a program kill the write that calls it, once it has done its work on a matching argument.
const killAfter = `#!/bin/sh
PATH=/usr/bin:/bin
"${0##*/}" "$@"
status=$?
case "$*" in $(cat /run/kill-at)) ;; *) exit $status ;; esac
echo never >/run/kill-at
# All that belongs to the write has its lock open.
kill -KILL $(find /proc/[0-9]*/fd/8 -lname '*/.saltstrap-lock' 2>/dev/null | cut -d/ -f3 | grep -vx $$) 2>/dev/null
`

func TestAKilledWriteLeavesNoChangeUnrecorded(t *testing.T) {
	_, machine, open := start(t)
	machine.WriteFile("/run/kill-at", "never", 0o644)
	for _, program := range []string{"mv", "sync"} {
		machine.WriteFile("/usr/local/bin/"+program, killAfter, 0o755)
	}
	log := machine.KeyDir + "/.saltstrap-history.jsonl"
	for at, want := range map[string][]string{
		"*/records.new */records": nil,
		"* minions":               {"new accept accepted"},
		"*/removed/minions":       {"new accept accepted", "old delete accepted"},
		"*history.jsonl":          {"new accept accepted", "old delete accepted"},
	} {
		m := open()
		machine.Run(`rm -rf "$1"/minions/* "$1"/.saltstrap-memory "$2"; echo "$3" >/run/kill-at`, machine.KeyDir, log, at)
		machine.PutKey("minions", "old", string(accepted("old").Accepted))
		errs := m.Write(t.Context(), master.Change{ID: "new", To: accepted("new")}, master.Change{ID: "old", From: accepted("old")})
		if held := machine.Keys().Accepted; errs[0] == nil || slices.Contains(held, "new") != (len(want) > 0) ||
			slices.Contains(held, "old") != (len(want) < 2) {
			t.Errorf("killed at %s: %v, and the master accepts %v", at, errs, held)
		}
		// What happens to the keys before the next run must not change the story.
		machine.Run(`rm -f "$1"/minions/*`, machine.KeyDir)
		wantHistory(t, open(), 0, want...)
	}

	m := open()
	machine.WriteFile(log, "{\"version\":2}\n{\"time\":\"cut o", 0o600)
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "a", To: accepted("a")}), "done")
	wantHistory(t, m, 2, "a accept accepted")

	machine.Run(`rm "$1"; mkdir "$1"`, log)
	wantCodes(t, append(m.Write(t.Context(), master.Change{ID: "a", From: accepted("a")}), m.CheckWrite(t.Context())), fault.MasterFailed,
		fault.MasterFailed)
	wantKeys(t, m, map[string]pki.Entry{"a": accepted("a")})
}
