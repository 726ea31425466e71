package main

import (
	"strings"
	"testing"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/provision"
)

func TestHistoryTable(t *testing.T) {
	at, by := time.Date(2026, 11, 2, 9, 0, 0, 0, time.UTC), model.Actor{Operator: "ann", Machine: "ops1", Verb: "rekey"}
	change := func(line master.HistoryLine) provision.HistoryChange {
		line.Time, line.Actor = at, by
		return provision.HistoryChange{HistoryLine: line, Masters: []string{"m1"}}
	}
	const k1, k2 = "11:11:11:11:11:11:11", "22:22:22:22:22:22:22"
	got := historyTable(false, provision.KeyHistory{
		Changes: []provision.HistoryChange{
			change(master.HistoryLine{Act: master.Accept, ID: "old", State: "accepted", New: k1}),
			change(master.HistoryLine{Act: master.Delete, ID: "old", State: "accepted", Old: k2}),
			change(master.RenameLine(by, "old", "web")),
			change(master.HistoryLine{Act: master.RotateMaster, OldMasterKey: k1, NewMasterKey: k2}),
		},
		Gaps: []provision.HistoryGap{
			{ID: "old", Old: k1, New: k2, Before: at, Masters: []string{"m1"}}, {ID: "db", Old: k1, Masters: []string{"m2"}},
		},
	})
	const want = `TIME ID ACT OLD NEW VERB BY MASTERS
2026-11-02T09:00:00Z old accept - K1 rekey ann@ops1 m1
unknown old replace K1 K2 - other means m1
2026-11-02T09:00:00Z old delete K2 - rekey ann@ops1 m1
2026-11-02T09:00:00Z web rename from old - - rekey ann@ops1 m1
2026-11-02T09:00:00Z - rotate-master K1 K2 rekey ann@ops1 m1
unknown db delete K1 - - other means m2
4 key changes on record, and 2 by other means.`
	spelt := strings.NewReplacer("K1", shortFingerprint(k1), "K2", shortFingerprint(k2)).Replace(want)
	if strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(spelt), " ") {
		t.Errorf("got\n%s", got)
	}
}
