package mapfile

import "testing"

func TestAnIDWinsOverAnotherHostsName(t *testing.T) {
	fleet := &Fleet{Hosts: []Host{{ID: "web1", Name: "new"}, {ID: "web1-old", Name: "web1"}}}
	if hosts, err := fleet.Select([]string{"web1"}, nil); err != nil || len(hosts) != 1 || hosts[0].Name != "new" {
		t.Errorf("selected %+v, %v", hosts, err)
	}
}
