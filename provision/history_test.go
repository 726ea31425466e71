package provision

import (
	"strings"
	"testing"
	"time"
)

func TestTheHistoryLinksARenameAndShowsGaps(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		wantHistory := func(name string, since time.Time, want string) {
			r := open(f.fleet, Options{}, &modelWorld{simulation: f.simulation})
			defer r.Close()
			history, err := r.KeyHistory(f.t.Context(), nil, []string{name}, since)
			var got []string
			for _, c := range history.Changes {
				got = append(got, strings.TrimSpace(string(c.Act)+" "+c.ID+" "+c.FormerID))
			}
			for _, gap := range history.Gaps {
				got = append(got, "gap "+gap.ID+" on "+strings.Join(gap.Masters, " "))
			}
			if err != nil || strings.Join(got, ", ") != want {
				f.violate("%s: got %q, %v; want %q", name, got, err, want)
			}
		}
		f.deploy("a", "old", "m1", "m2")
		f.run(command{goal: Rekey, opts: Options{Force: true}})
		wantHistory("a", time.Time{}, "accept a, rename a old")
		wantHistory("old", time.Time{}, "delete old, rename a old, gap old on m1 m2")

		delete(f.masters["m2"].entries, "a")
		// Nothing dates a deletion, so it may be of any time.
		wantHistory("a", time.Now(), "gap a on m2")
	})
}
