package provision

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/master/saltapi"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry/registrytest"
)

func TestEveryCutIsSafeWithMastersThatCannotPreseed(t *testing.T) {
	for _, name := range []string{"enrol", "repair", "move", "rekey", "take over"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, kind := range kindsToCut() {
				cutEverywhere(t, func(f *modelFleet) command {
					f.masters["m1"].noPreseed, f.masters["m4"].noPreseed = true, true
					return journeys[name](f)
				}, false, kind)
			}
		})
	}
}

func TestAKeyThatTurnsPendingAfterThePlanIsAccepted(t *testing.T) {
	inModel(t, []string{"a"}, func(f *modelFleet) {
		m1 := f.masters["m1"]
		m1.noPreseed, m1.firewall = true, true
		f.deploy("a", "a", "m1", "m2")
		delete(m1.entries, "a")
		r := open(f.fleet, Options{}, &modelWorld{simulation: f.simulation})
		defer r.Close()
		planned, err := r.Plan(context.Background(), Apply, f.fleet.Hosts)
		if err != nil || outcome(planned.Hosts[0]) != "changed clear restart accept ping" {
			f.violate("planned %+v, %v", planned.Hosts, err)
		}
		m1.firewall = false
		f.settle()
		if got := outcome(r.Execute(context.Background()).Hosts[0]); got != "changed register ping" {
			f.violate("did %s", got)
		}
		f.wantConverged("a")
	})
}

func TestMastersOnOneMachineAreKeptApart(t *testing.T) {
	names := map[string]bool{}
	logins := []model.Login{
		{},
		{Exec: "enter a"},
		{Exec: "enter b"},
		{ConfigDir: "/a"},
		{API: &model.API{URL: "https://a"}},
		{API: &model.API{URL: "https://b"}},
	}
	for _, login := range logins {
		login.Host = "m"
		names[machineName(login)] = true
	}
	if len(names) != len(logins) {
		t.Errorf("%d machines have the names %v", len(logins), names)
	}
}

// apiWorld has the model's hosts, and the real adapter for salt-api.
type apiWorld struct {
	*modelWorld
	url string
}

func (w apiWorld) openMaster(ctx context.Context, _ model.Login) (master.Master, error) {
	return saltapi.Open(ctx, model.API{URL: w.url, Username: "ops", Password: "x", AllowHTTP: true})
}

// serveReads answers as salt-api does for a master whose minions all answer.
func serveReads(m *modelMaster, w http.ResponseWriter, r *http.Request) {
	var calls []struct {
		Fun string
		Tgt []string
	}
	_ = json.NewDecoder(r.Body).Decode(&calls) // A login is no list.
	wheel := func(value any) map[string]any {
		return map[string]any{"data": map[string]any{"success": true, "return": value}}
	}
	answer := map[string]any{}
	switch {
	case len(calls) == 0:
		answer["token"] = "t"
	case calls[0].Fun == "key.master_key_str":
		answer = wheel(map[string]any{"local": map[string]any{"master.pub": m.key}})
	case calls[0].Fun == "key.print":
		keys := map[string]pki.PublicKey{}
		for id, entry := range m.entries {
			keys[id] = entry.Accepted
		}
		answer = wheel(map[string]any{"minions": keys})
	default:
		for _, id := range calls[0].Tgt {
			answer[id] = map[string]bool{"ret": true}
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"return": []any{answer}})
}

func TestRequestsToSaltAPIDoNotGrowWithConvergedHosts(t *testing.T) {
	for _, size := range []int{2, 50} {
		var ids []string
		for i := range size {
			ids = append(ids, fmt.Sprint("h", i))
		}
		f := newModelFleet(t, ids...)
		f.masters["m1"].key = registrytest.Key(1)
		for _, id := range ids {
			f.assign(id, nil, "m1")
			f.deploy(id, id, "m1")
		}
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			serveReads(f.masters["m1"], w, r)
		}))
		// The hosts are ready for their pings one after another.
		r := open(f.fleet, Options{Parallel: 1}, apiWorld{&modelWorld{simulation: f.simulation, latency: 30 * time.Millisecond}, server.URL})
		report, err := r.Plan(t.Context(), Apply, f.fleet.Hosts)
		r.Close()
		server.Close()
		for _, h := range report.Hosts {
			if h.Result != Unchanged {
				t.Errorf("%s: %s %+v", h.ID, outcome(h), h.Error)
			}
		}
		// Login, master key, minion keys, ping and logout. A stalled machine may split the ping.
		if n := requests.Load(); err != nil || len(report.Hosts) != size || n < 5 || n > 7 {
			t.Errorf("%d of %d hosts took %d requests: %v", len(report.Hosts), size, n, err)
		}
		t.Logf("%d hosts: %d requests", size, requests.Load())
	}
}
