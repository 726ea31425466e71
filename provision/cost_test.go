package provision

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

func TestOnlyARunOnManyHostsReadsAllKeys(t *testing.T) {
	var ids []string
	for i := range 101 {
		ids = append(ids, fmt.Sprintf("h%03d", i))
	}
	inModel(t, ids, func(f *modelFleet) {
		f.hosts["h000"].disk = f.deploy("h001", "h001", "m1", "m2").disk
		f.hosts["h000"].mainConfig = "id: h000\nmaster: [m1, m2]\n"
		f.excuse()
		for hosts, reads := range map[int]int{1: 0, 101: 1} {
			f.trace = nil
			report, _ := f.run(command{goal: Apply, planOnly: true, ids: ids[:hosts]})
			if got := strings.Count(strings.Join(f.trace, "\n"), "m1 keys"); got != reads || outcome(report.Hosts[0]) != "failed cloned-key" {
				f.violate("%d hosts: %d reads of all keys, and the clone has %s", hosts, got, outcome(report.Hosts[0]))
			}
		}
	})
}

func TestTheRequestsOfMastersOnlyDoNotGrowWithTheFleet(t *testing.T) {
	t.Parallel()
	requests := func(hosts int) (count int) {
		var ids []string
		for i := range hosts {
			ids = append(ids, fmt.Sprint("h", i))
		}
		synctest.Test(t, func(t *testing.T) {
			f := newModelFleet(t, ids...)
			f.run(command{goal: Apply})
			f.trace = nil
			f.run(command{goal: Status, planOnly: true, opts: Options{MastersOnly: true}})
			for _, line := range f.trace {
				// The model delivers a roll call as one ping for each minion.
				if strings.HasPrefix(line, "    m") && !strings.Contains(line, " ping ") {
					count++
				}
			}
		})
		return count
	}
	if few, many := requests(1), requests(20); few == 0 || many != few {
		t.Errorf("%d requests for one host, and %d for twenty", few, many)
	}
}
