package master_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// history reads lines such as "apply/r1 accept new=K": a verb and its run, an act, and fields.
func history(texts ...string) (lines []master.HistoryLine) {
	for _, text := range texts {
		words := strings.Fields(text)
		verb, run, _ := strings.Cut(words[0], "/")
		line := master.HistoryLine{
			Actor: model.Actor{Verb: strings.ReplaceAll(verb, "_", " "), Run: run}, Act: master.Act(words[1]), ID: "web",
			State: pki.Accepted,
		}
		fields := map[string]*string{
			"old": &line.Old, "new": &line.New, "id": &line.ID, "lifts": &line.Lifts, "inherited": &line.Inherited,
			"cause": (*string)(&line.Cause), "state": (*string)(&line.State),
		}
		for _, word := range words[2:] {
			name, value, _ := strings.Cut(word, "=")
			*fields[name] = value
		}
		lines = append(lines, line)
	}
	return lines
}

// verdict says what stands against K on masters that do not accept it now.
func verdict(histories ...[]master.HistoryLine) string {
	var witnesses []model.Witness
	for _, lines := range histories {
		witnesses = append(witnesses, model.Witness{Memory: master.Remember("K", lines)})
	}
	var found []string
	for _, standing := range model.Standing("K", witnesses...) {
		found = append(found, fmt.Sprint(standing.Cause, " ", standing.Run))
	}
	return strings.Join(found, ", ")
}

const enrolled = "apply/r1 accept new=K"

func TestWhatAHistorySaysOfAKey(t *testing.T) {
	for name, c := range map[string]struct {
		lines []master.HistoryLine
		want  string
	}{
		"a new master":           {nil, ""},
		"deleted by hand":        {history(enrolled), "by-hand after-r1"},
		"adopted, then deleted":  {history("apply/r1 adopt new=K"), "by-hand after-r1"},
		"rekeyed":                {history(enrolled, "rekey/r2 delete old=K cause=revoked"), "revoked r2"},
		"replaced":               {history(enrolled, "apply/r2 accept old=K new=J cause=revoked"), "revoked r2"},
		"moved away":             {history(enrolled, "apply/r2 delete old=K cause=released"), ""},
		"only its pending file":  {history("destroy/r2 delete old=K state=pending"), ""},
		"restored":               {history(enrolled, "rekey/r2 delete old=K cause=revoked", "apply/r3 restore new=K"), ""},
		"restored after by hand": {history(enrolled, "apply/r3 restore new=K"), ""},
		"a ban is not restored":  {history("revoke/r2 revoke old=K cause=banned", "apply/r3 restore new=K lifts=r2"), "banned r2"},
		"an inherited accept":    {history(enrolled + " inherited=m1"), ""},
		"an inherited deletion":  {history("rekey/r2 delete old=K cause=revoked inherited=m1"), ""},
		"a carried revocation":   {history("rekey/r2 revoke old=K cause=revoked inherited=m1"), "revoked r2"},

		"earlier release: destroy":          {history(enrolled, "destroy/r2 delete old=K"), "revoked r2"},
		"earlier release: left as rejected": {history(enrolled, "destroy/r2 reject old=K new=K state=rejected"), "revoked r2"},
		"earlier release: rekey":            {history(enrolled, "rekey/r2 delete old=K"), "revoked r2"},
		"earlier release: prune":            {history(enrolled, "keys_sync/r2 delete old=K"), "revoked r2"},
		"earlier release: move":             {history(enrolled, "apply/r2 delete old=K"), ""},
		"earlier release: watcher":          {history(enrolled, "keys_sync_--watch/r2 delete old=K"), ""},
		"earlier release: finished rekey":   {history(enrolled, "apply/r2 delete old=K", "apply/r2 accept new=J"), "revoked r2"},
		"earlier release: repair, then a move": {
			history("destroy/r2 delete old=K", "apply/r3 accept new=K", "apply/r4 delete old=K"), "",
		},
		"earlier release: revived by a sync": {history("destroy/r2 delete old=K", "keys_sync/r3 accept new=K"),
			"revoked r2, by-hand after-r3"},
	} {
		if got := verdict(c.lines); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestARepairCountsOnAMasterThatMissedIt(t *testing.T) {
	const revoked = "destroy/r2 delete old=K cause=revoked"
	repaired := history(revoked, "apply/r3 restore new=K")
	if got := verdict(history(revoked), repaired); got != "" {
		t.Errorf("after the repair: %q", got)
	}
	if got := verdict(history(revoked, "rekey/r4 revoke old=K cause=revoked"), repaired); got != "revoked r4" {
		t.Errorf("after a later revocation: %q", got)
	}
	if got := verdict(history(enrolled), history(enrolled, "apply/r3 restore new=K lifts=after-r1")); got != "by-hand after-r1" {
		t.Errorf("after a deletion by hand on the other master: %q", got)
	}
}
