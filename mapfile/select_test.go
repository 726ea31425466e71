package mapfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	fleet := files{"map": "g: [web1, web2, db.example.com, old: {name: new}]"}.load(t, Options{})
	for _, c := range []struct{ names, exclude, want string }{
		{"", "", "db.example.com new web1 web2"},
		{"web2 web* web1", "", "web1 web2"},
		{"web[!1] old", "", "new web2"},
		{"", "w* new", "db.example.com"},
		{"web1", "web1", ""},
		{"wbe1", "", `no host matches "wbe1" (did you mean "web1"?)`},
		{"", "db", `no host matches "db" (did you mean "db.example.com"?)`},
		{"web1,web2", "", `no host matches "web1,web2" (give each name as an argument of its own)`},
		{"[", "", `no host matches "[" (list the hosts: saltstrap validate)`},
	} {
		hosts, err := fleet.Select(strings.Fields(c.names), strings.Fields(c.exclude))
		got := ids(hosts)
		if err != nil {
			got = strings.TrimSpace(describe(problemsOf(t, err), ""))
		}
		same(t, got, c.want)
	}
	if hosts, err := fleet.Select([]string{""}, nil); err == nil {
		t.Errorf("an empty name selected %s", ids(hosts))
	}
}

func TestShard(t *testing.T) {
	const count = 4
	hosts := make([]Host, 400)
	for i := range hosts {
		hosts[i].ID = fmt.Sprintf("h%03d", i)
		if i%20 > 16 {
			hosts[i].Requires = []string{hosts[i-1].ID}
		}
	}
	parts := func(hosts []Host) map[string]int {
		part := map[string]int{}
		for index := 1; index <= count; index++ {
			shard := Shard(hosts, index, count)
			if len(shard) < len(hosts)/count/2 {
				t.Errorf("part %d has only %d hosts", index, len(shard))
			}
			for _, h := range shard {
				same(t, part[h.ID], 0)
				part[h.ID] = index
			}
		}
		same(t, len(part), len(hosts))
		return part
	}
	before := parts(hosts)
	for _, h := range hosts {
		for _, need := range h.Requires {
			same(t, before[need], before[h.ID])
		}
	}
	fewer := slices.Clone(hosts[100:])
	slices.Reverse(fewer)
	for id, part := range parts(fewer) {
		same(t, part, before[id])
	}
}
