package rootshell_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

func fingerprintOf(name string) string { return accepted(name).Accepted.Fingerprint() }

// releasedLine is a line as the release without an index wrote it.
func releasedLine(verb, act, id, from, to string) string {
	return fmt.Sprintf(`{"time":"2026-03-02T09:14:07Z","version":1,"operator":"ann \"old\":\"x","machine":"ops1","verb":%q,"run":"R%s",`+
		`"act":%q,"id":%q,"state":"accepted","old":%q,"new":%q}`+"\n", verb, verb, act, id, from, to)
}

// wantRevoked asks in both ways that a master can be asked.
func wantRevoked(t *testing.T, m master.Master, names string, want string) {
	t.Helper()
	var fingerprints []string
	for name := range strings.FieldsSeq(names) {
		fingerprints = append(fingerprints, fingerprintOf(name))
	}
	some, err := m.Recall(t.Context(), fingerprints...)
	all, allErr := m.RecallAll(t.Context())
	for _, memories := range []map[string]model.KeyMemory{some, all} {
		var got []string
		for name := range strings.FieldsSeq(names) {
			if len(memories[fingerprintOf(name)].Revocations) > 0 {
				got = append(got, name)
			}
		}
		if err != nil || allErr != nil || strings.Join(got, " ") != want {
			t.Errorf("revoked: %q, %v, %v; want %q", got, err, allErr, want)
		}
	}
}

func TestTheIndexFollowsAHistoryThatOthersWriteAndMove(t *testing.T) {
	_, machine, open := start(t)
	const names = "destroyed moved rekeyed later anew"
	log, ctx := machine.KeyDir+"/.saltstrap-history.jsonl", t.Context()
	machine.WriteFile(log, releasedLine("destroy", "delete", "a", fingerprintOf("destroyed"), "")+
		releasedLine("apply", "delete", "b", fingerprintOf("moved"), "")+"damaged\n"+
		releasedLine("apply", "delete", "c", fingerprintOf("rekeyed"), "")+releasedLine("apply", "accept", "c", "",
		fingerprintOf("c")), 0o644)

	m := open()
	wantRevoked(t, m, names, "destroyed rekeyed")
	if !m.Info().IndexStale || machine.Exists(machine.KeyDir+"/.saltstrap-memory") {
		t.Error("a lookup changed the master, or it does not know that its index is stale")
	}
	wantCodes(t, m.Write(ctx, master.Change{ID: "x", To: accepted("destroyed")}, master.Change{ID: "b", To: accepted("moved")}),
		fault.KeyRevoked, "done")
	if open().Info().IndexStale {
		t.Error("a write left the index stale")
	}

	machine.Run(`printf %s "$2" >>"$1"`, log, releasedLine("rekey", "delete", "d", fingerprintOf("later"), ""))
	wantRevoked(t, m, names, "destroyed rekeyed later")
	wantCodes(t, []error{m.Append(ctx)}, "done")

	// The new history is longer than the part of the old one that was indexed.
	machine.WriteFile(log, releasedLine("rekey", "delete", "e", fingerprintOf("anew"), "")+strings.Repeat("\n", 5000), 0o644)
	wantRevoked(t, m, names, "destroyed rekeyed later anew")
	wantCodes(t, m.Write(ctx, master.Change{ID: "e", To: accepted("anew")}), fault.KeyRevoked)
	machine.Run(`rm "$1"`, log)
	wantRevoked(t, open(), names, "destroyed rekeyed later anew")
	wantKeys(t, m, map[string]pki.Entry{"b": accepted("moved")})
}

// spyingTail counts the reads of the history.
const spyingTail = `#!/bin/sh
case $2 in +*) echo "$2" >>/run/reads ;; esac
exec /usr/bin/tail "$@"
`

func TestALookupReadsNoneOfTheIndexedHistory(t *testing.T) {
	_, machine, open := start(t)
	m := open()
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "a", To: accepted("k")}), "done")
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "a", From: accepted("k")}), "done")
	size := len(machine.ReadFile(machine.KeyDir + "/.saltstrap-history.jsonl"))
	machine.WriteFile("/usr/local/bin/tail", spyingTail, 0o755)
	machine.WriteFile("/run/reads", "", 0o644)

	wantRevoked(t, m, "k j", "k")
	wantCodes(t, m.Write(t.Context(), master.Change{ID: "a", To: accepted("j")}), "done")
	if reads := strings.Fields(machine.ReadFile("/run/reads")); len(reads) != 1 || reads[0] != fmt.Sprint("+", size+1) {
		t.Errorf("the history was read from %q, want only its new line after byte %d", reads, size)
	}
}
