package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/model"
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
	text := importStyle{profile: "{{ rack }}", user: "ops", keyFile: "/keys/{{ a }} #b", port: 2222}.render(found, nil)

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

func TestAnImportedMapTakesOnlyLoginsFromSaltCloudsFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"cloud": "ssh_username: ops\nscript_args: stable 3006\ngrains: {dc: eu}\nminion: {master: other, append_domain: lan}\n" +
			"saltstrap: {version: '3008', masters: {192.0.2.10: {ssh_username: admin}}}",
		"cloud.providers": "s: {driver: saltify}",
		"cloud.profiles":  "imported: {provider: s, grains: {from: profile}}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var style importStyle
	style.nameGroup(map[string]mapfile.Provider{"imported": {}})
	text := style.render(provision.Imported{
		Aliases: map[string][]string{"salt": {"192.0.2.10", "192.0.2.20"}},
		Minions: []provision.ImportedMinion{
			{ID: "web", Masters: []string{"salt"}, Additive: true},
			{ID: "www", Masters: []string{"salt", "spare"}, MasterType: "failover"},
		},
	}, map[string]mapfile.Master{"192.0.2.20": {Machines: []model.Login{{Host: "192.0.2.20", Port: 23, User: "me", Password: "hunter2"}}}})

	fleet, err := mapfile.Load(mapfile.Options{ConfigDir: dir, Map: "-", Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	h := fleet.Hosts[0]
	if h.ID != "web" || h.Login.User != "ops" || len(h.Minion) != 2 || len(h.Grains) > 0 || h.Install.Version != "" || h.CloudGrain ||
		!h.Additive || h.Failover || !fleet.Hosts[1].Failover {
		t.Errorf("the map gives %+v:\n%s", h, text)
	}
	want := []model.Login{{Host: "192.0.2.10", User: "admin"}, {Host: "192.0.2.20", Port: 23, User: "me"}}
	if got := fleet.Masters["salt"].Machines; !reflect.DeepEqual(got, want) {
		t.Errorf("salt leads to %+v", got)
	}
	if strings.Contains(text, "hunter2") || !strings.Contains(text, "# its login has more settings") {
		t.Errorf("the master's password is written, or its lack is not noted:\n%s", text)
	}
}
