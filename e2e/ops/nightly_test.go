package ops_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func TestTheNightlyPipeline(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t)
	masters := s.Masters("m1", "m2")
	m1, m2, page := masters[0], masters[1], openPage(s, "pipelines.md", masters)
	drifted, stopped := s.Host("drifted", site.WithSalt), s.Host("stopped", site.WithSalt)
	on := site.On(masters...)
	failover := "minion: {master_type: failover, " + site.Masters(m2, m1) + "}"
	s.MapOf(site.Entry(drifted, on), site.Entry(stopped, failover))
	s.Run(0, "apply")

	s.MapOf(site.Entry(drifted, on+", grains: {rack: r7}"), site.Entry(stopped, failover))
	s.Write("cloud", "saltstrap: {unmanaged: ['k8s-*']}")
	orphan := testbed.NewKeyPair().Public
	m1.PutKey(testbed.Accepted, "old", orphan)
	m2.PutKey(testbed.Accepted, "old", orphan)
	m1.PutKey(testbed.Accepted, "k8s-1", testbed.NewKeyPair().Public)
	stopped.StopMinion()
	m2.StopService()

	page.follow("Check", 1, "Drifted: drifted", "+ grains.rack: r7", "Orphans: old", "Failed (minion-stopped): stopped",
		"Failed (master-stopped): master "+m2.Addr,
		"Status: 1 healthy, 1 unhealthy, 1 drifted, 1 orphan, 1 master down.")
	contains(t, "the metrics", read(s, "saltstrap.prom"),
		`saltstrap_host_drifted{verb="status",id="drifted"} 1`, `saltstrap_host_drifted{verb="status",id="stopped"} 0`,
		`saltstrap_host_failed{verb="status",id="stopped",code="minion-stopped"} 1`, `saltstrap_orphan_info{verb="status",id="old"} 1`,
		`saltstrap_master_up{verb="status",master="`+m2.Addr+`"} 0`, `saltstrap_master_up{verb="status",master="`+m1.Addr+`"} 1`,
		`saltstrap_host_info{verb="status",id="drifted",version="`+s.Version()+`"} 1`,
		`saltstrap_host_key_age_seconds{verb="status",id="drifted"} `,
		`saltstrap_run_exit_code{verb="status"} 1`)
	status := s.Run(1, "status --detailed-exitcode").Has("drifted", "unchanged").Has("stopped", "failed minion-stopped").
		Says(`"masters_down": 1`, `"started": "2`, `"duration_seconds": `)
	got, _ := json.Marshal([]any{status.Host("drifted").Status.Drift[0].Settings, status.Orphans, status.Masters[0].Master,
		status.Masters[0].Error.Code})
	if want := fmt.Sprintf(`[[{"name":"grains.rack","to":"r7"}],[{"id":"old","masters":[%q,%q]}],%[2]q,"master-stopped"]`, m1.Addr,
		m2.Addr); string(got) != want {
		t.Errorf("the JSON has %s, want %s", got, want)
	}
	s.Run(1, "destroy --orphans").Has("old", "failed master-stopped")

	// The failover minion does without its first master, but that is still reported.
	s.Run(0, "apply stopped")
	if status := s.Run(1, "status stopped").Has("stopped",
		"unchanged"); status.Totals() != (provision.Totals{Hosts: 1, Unchanged: 1, Orphans: 1, MastersDown: 1}) {
		t.Errorf("with its first master stopped: %+v", status.Totals())
	}
	s.Run(0, "status stopped --allow-down-masters").Says("salt-master is not running")

	m2.StartService()
	m2.AwaitPing("drifted")
	page.follow("Check", 2, "Status: 2 healthy, 1 drifted, 1 orphan.")
	page.follow("Mend", 0, "Changed: drifted", "Changed: old")
	page.follow("Check", 0, "Status: 2 healthy.")
	if m1.Key(testbed.Accepted, "old")+m2.Key(testbed.Accepted, "old") != "" || m1.Key(testbed.Accepted, "k8s-1") == "" {
		t.Errorf("the masters hold %+v and %+v", m1.Keys(), m2.Keys())
	}

	page.do("A big fleet", 0, []string{"CI_NODE_INDEX=1", "CI_NODE_TOTAL=1"}, nil)
	contains(t, "the log", read(s, "salt.log"), "saltstrap apply --map map.yml --plan plan.json --shard 1/1")
	if denied := append(m1.EverDenied(), m2.EverDenied()...); len(denied) > 0 {
		t.Errorf("denied: %v", denied)
	}
}
