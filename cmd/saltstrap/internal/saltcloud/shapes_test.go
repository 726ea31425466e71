package saltcloud

import (
	"encoding/json"
	"strings"
	"testing"

	"saltstrap/mapfile"
	"saltstrap/provision"
)

func TestShapes(t *testing.T) {
	hosts := []mapfile.Host{{ID: "a.lan", Name: "a", Provider: "rack:saltify"}, {ID: "b", Name: "b", Provider: "rack:saltify"}}
	grains := Answers{
		"a.lan": []byte(`{"ipv4": ["127.0.0.1", "10.0.0.1", "192.0.2.1", "8.8.8.8"], "ipv6": ["::1", "fe80::1"],
			"cpu_flags": [], "server_id": 1234567890,
			"salt-cloud": {"driver": "saltify", "profile": "web", "provider": "rack:saltify"}}`),
		"b":       []byte(`"The minion function caused an exception"`),
		"by-hand": []byte(`{"ipv4": []}`),
	}
	outcome := provision.Report{Hosts: []provision.HostReport{
		{ID: "a.lan", Result: provision.Changed},
		{ID: "b", Result: provision.Failed, Error: &provision.Failure{Cause: "no route"}},
		{ID: "c", Result: provision.Unchanged},
		{ID: "d", Result: provision.Skipped, Notes: []string{"on hold"}},
	}}
	rebooted, _ := Acted(Reboot, hosts, Answers{"a.lan": []byte(`""`)})
	const node = `{"id":"a.lan","image":"web","private_ips":["10.0.0.1","192.0.2.1","fe80::1"],` +
		`"public_ips":["8.8.8.8"],"size":"","state":"running"}`
	for _, c := range []struct {
		tree Tree
		want string
	}{
		{
			Deployed(outcome, hosts),
			`{"a":{"deployed":true},"b":{"Error":"no route"},"c":{"Message":"Already running."},"d":{"Message":"Skipped. on hold"}}`,
		},
		{
			Destroyed(outcome, hosts),
			`{"rack":{"saltify":{"a":{"Destroyed":"a was destroyed."},"b":{"Error":"no route"}}},` +
				`"saltify":{"saltify":{"d":{"Message":"Skipped. on hold"}}}}`,
		},
		{Nodes(Query, hosts, grains, nil), `{"rack":{"saltify":{"a":` + node + `,"b":"Absent"}}}`},
		{Nodes(Query, Enrolled(grains), grains, nil), `{"rack":{"saltify":{"a.lan":` + node + `}}}`},
		{
			Nodes(SelectQuery, hosts[:1], grains, []string{"image", "server_id", "cpu_flags"}),
			`{"rack":{"saltify":{"a":{"image":"web","server_id":1234567890}}}}`,
		},
		{rebooted, `{"Not Actioned/Not Running":["b"],"Not Found":["b"],"rack":{"saltify":{"a":{"a":""}}}}`},
	} {
		if got, err := json.Marshal(c.tree); err != nil || string(got) != c.want {
			t.Errorf("%v\n got %s\nwant %s", err, got, c.want)
		}
	}
}

func TestYAMLKeepsTypes(t *testing.T) {
	got, err := YAML(decode([]byte(`{"id": 1234567890, "off": "no", "release": "3006.10", "text": "\u001b\u009b"}`)))
	if want := "id: 1234567890\n'off': 'no'\nrelease: '3006.10'\ntext: \"\\e\\x9B\"\n"; err != nil || got != want {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
}

func TestSecretGrainsAreMasked(t *testing.T) {
	host := mapfile.Host{ID: "a", Name: "a", Grains: map[string]any{"licence": "from-sdb"}, FromSDB: []string{"grains.licence"}}
	grains := Answers{"a": []byte(`{"db": {"password": 1234, "use_password": true, "user": "app"},
		"licence": "older", "motd": "is from-sdb"}`)}
	got, err := json.Marshal(Nodes(SelectQuery, []mapfile.Host{host}, grains, []string{"db", "licence", "motd"}))
	const want = `{"db":{"password":"********","use_password":true,"user":"app"},"licence":"********","motd":"is ***"}`
	if err != nil || !strings.Contains(string(got), want) {
		t.Errorf("%v\n got %s\nwant %s", err, got, want)
	}
}
