package enrol_test

import (
	"reflect"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

const reconfigured = "changed configure restart ping"

func TestDrift(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	m := masters[0]
	web.Enrol(m)
	web.Run(`echo 'grains: {owner: ops}' >>/etc/salt/minion`)
	want := func(settings, rest string) { s.Map("minion: {"+site.Masters(m)+", "+settings+"}, "+rest, web) }

	want("auth_tries: 3, custom_a: one", "grains: {rack: r1, row: 2}")
	s.Run(0, "apply").Has("web", reconfigured)
	want("auth_tries: 4, custom_b: two", "grains: {rack: r2, roles: [db]}")
	got := s.Run(0, "apply").Has("web", reconfigured).Host("web").Steps[0].Settings
	if changes := []provision.SettingChange{
		{Name: "auth_tries", From: "3", To: "4"}, {Name: "custom_a", From: "one"}, {Name: "custom_b", To: "two"},
		{Name: "grains.rack", From: "r1", To: "r2"}, {Name: "grains.roles", To: "[db]"}, {Name: "grains.row", From: "2"},
	}; !reflect.DeepEqual(got, changes) {
		t.Errorf("the changes are %v, want %v", got, changes)
	}
	for name, value := range map[string]string{"auth_tries": "4", "custom_a": `""`, "rack": `"r2"`, "row": `""`, "owner": `"ops"`} {
		s.Sees(m, "web", "config.get "+name, value)
	}

	// Each of these would override or extend what the map says.
	web.Run(`echo 'include: /srv/site/*.conf' >>/etc/salt/minion`)
	for file, text := range map[string]string{
		"/etc/salt/minion.d/aa.conf": "master: [192.0.2.1]", "/etc/salt/minion.d/zz.conf": "grains: {rack: r9}", "/srv/site/auth.conf": "auth_tries: 9",
	} {
		web.WriteFile(file, text+"\n", 0o644)
		untouched := s.Untouched(web)
		s.Run(1, "apply").Has("web", "failed config-conflict").Says(file)
		untouched()
		web.Run(`rm "$1"`, file)
	}
	web.WriteFile("/srv/site/auth.conf", "auth_tries: 4\nunrelated: true\n", 0o644)
	s.Run(0, "apply").Has("web", "unchanged")

	// The minion keeps its own copy of the schedule, with Salt's defaults filled in.
	web.WriteFile("/etc/salt/minion.d/_schedule.conf", "schedule: {beat: {function: test.ping, hours: 1, enabled: true}}\n", 0o644)
	want("auth_tries: 4, schedule: {beat: {function: test.ping, hours: 2}}", "grains: {rack: r2}")
	s.Run(0, "apply").Has("web", reconfigured)
	s.Run(0, "apply").Has("web", "unchanged")

	web.Run(`sed -i s/r2/edited/ "$1"`, site.DropIn)
	untouched := s.Untouched(web)
	want("auth_tries: 4, custom_b: two", "grains: {rack: r2, roles: [db]}, saltstrap: {config: enrol-only}")
	s.Run(0, "apply").Has("web", "unchanged")
	untouched()
	want("auth_tries: 4, custom_b: two", "grains: {rack: r2, roles: [db]}, saltstrap: {config: enrol-only}, force_minion_config: true")
	s.Run(0, "apply").Has("web", reconfigured)
	if strings.Contains(web.ReadFile(site.DropIn), "edited") {
		t.Error("an edit by hand was not undone")
	}
	s.Serves(masters, web)
}

func TestAnotherPKIDir(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	m := masters[0]
	wantKeyInPlace := func() {
		t.Helper()
		m.AwaitPing("web")
		if m.Key(testbed.Accepted, "web") != web.ReadFile("/srv/salt keys/minion.pub") || web.Exists(testbed.MinionKeyPath+".pem") ||
			m.EverDenied() != nil {
			t.Error("the accepted key is not the one in pki_dir alone")
		}
	}
	s.Map("minion: {pki_dir: /srv/salt keys, "+site.Masters(m)+"}", web)
	s.Run(0, "apply").Has("web", site.Enrolled)
	wantKeyInPlace()
	s.Run(0, "apply").Has("web", "unchanged")
	s.Run(0, "rekey web")
	wantKeyInPlace()

	s.Map(site.On(m), web)
	s.Run(1, "apply").Has("web", "failed config-conflict").Says("pki_dir would change")
	s.Run(0, "destroy web")
	if left := web.Run(`ls "/srv/salt keys"`); left != "" {
		t.Errorf("destroy left %s", left)
	}
}
