package keys

import (
	"fmt"
	"testing"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

func TestMerge(t *testing.T) {
	at := func(second int64, act master.Act) master.HistoryLine {
		return master.HistoryLine{Time: time.Unix(second, 0), Act: act, ID: "web1"}
	}
	for _, c := range []struct {
		name   string
		m1, m2 []master.HistoryLine
		want   string
	}{
		{"the earliest time", []master.HistoryLine{at(2, master.Accept)}, []master.HistoryLine{at(1, master.Accept)}, "1 accept [m1 m2]; "},
		{"by time", []master.HistoryLine{at(2, master.Delete)}, []master.HistoryLine{at(1, master.Accept)},
			"1 accept [m2]; 2 delete [m1]; "},
		{"twice in a run", []master.HistoryLine{at(1, master.Delete), at(5, master.Delete)}, []master.HistoryLine{at(1, master.Delete)},
			"1 delete [m1 m2]; 5 delete [m1]; "},
		{"only m2 had the former key", []master.HistoryLine{at(1, master.Accept)},
			[]master.HistoryLine{at(1, master.Delete), at(1, master.Accept)}, "1 delete [m2]; 1 accept [m1 m2]; "},
	} {
		got := ""
		logs := []masterLog{{MasterReport: model.MasterReport{Master: "m1"}, lines: c.m1},
			{MasterReport: model.MasterReport{Master: "m2"}, lines: c.m2}}
		for _, change := range merge(logs) {
			got += fmt.Sprintf("%d %s %v; ", change.Time.Unix(), change.Act, change.Masters)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
