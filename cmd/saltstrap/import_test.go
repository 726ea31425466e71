package main

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/mapfile"
	"saltstrap/provision"
)

func TestAnImportedMapKeepsTextAsText(t *testing.T) {
	const odd = "{{ 1 / 0 }} {% x %} {# \n- y: \"\x1b[2J"
	found := provision.Imported{Notes: []string{odd}, Aliases: map[string][]string{"salt": {"192.0.2.10:4507"}}}
	ids := []string{"007", "1e3", "a:b", "minion", "null", "yes"}
	for _, id := range ids {
		found.Minions = append(found.Minions, provision.ImportedMinion{ID: id, Address: "2001:db8::" + string(rune('1'+len(found.Minions))),
			Masters: []string{"salt"}, Notes: []string{odd}})
	}
	text := importStyle{profile: "{{ rack }}", user: "ops", keyFile: "/keys/{{ a }} #b", port: 2222}.render(found)

	fleet, err := mapfile.Load(mapfile.Options{ConfigDir: t.TempDir(), Map: "-", Stdin: strings.NewReader(text), Lenient: true})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	login := fleet.Hosts[0].Login
	if !slices.Equal(idsOf(fleet.Hosts), ids) || login.User != "ops" || login.Port != 2222 || login.KeyFile != "/keys/{{ a }} #b" ||
		strings.Contains(text, "\x1b") {
		t.Errorf("the map gives %v and %+v:\n%s", idsOf(fleet.Hosts), login, text)
	}
	if machines := fleet.Masters["salt"].Machines; len(machines) != 1 || machines[0].Host != "192.0.2.10" {
		t.Errorf("salt leads to %+v", machines)
	}
}
