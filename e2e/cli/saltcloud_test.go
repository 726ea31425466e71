package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// TestSaltCloudScript runs on the master, from /etc/salt, as such scripts do.
func TestSaltCloudScript(t *testing.T) {
	s := site.NewStandIn(t)
	master := s.Master("m1")
	web1, db1 := s.Host("web1", testbed.SaltInSources()), s.Host("db1", testbed.SaltInSources())
	master.WriteFile("/etc/salt/cloud", "query.selection: [id, state]\n", 0o600)
	master.WriteFile("/etc/salt/cloud.providers",
		fmt.Sprintf("rack: {driver: saltify, keysize: 2048, minion: {master: %s}}\n", master.Addr), 0o600)
	master.WriteFile("/etc/salt/cloud.profiles", fmt.Sprintf("web: {provider: rack}\ndb: {provider: rack, ssh_host: %s}\n", db1.Addr),
		0o600)
	master.WriteFile("/root/map", fmt.Sprintf("web:\n  - web1: {ssh_host: %s}\n  - dead: {ssh_host: %[1]s, ssh_port: 1}\n", web1.Addr),
		0o600)

	// run compares the value at each path of the result, given as "a/b/c=value".
	run := func(code int, line string, wants ...string) {
		t.Helper()
		stdout := exits(t, code, master.Saltstrap(strings.Fields(line+" --out json")...))
		var result any
		if err := json.Unmarshal([]byte(stdout), &result); err != nil {
			t.Fatalf("%s: %v in:\n%s", line, err, stdout)
		}
		for _, want := range wants {
			path, value, _ := strings.Cut(want, "=")
			node := result
			for key := range strings.SplitSeq(path, "/") {
				branch, _ := node.(map[string]any)
				node = branch[key]
			}
			if fmt.Sprint(node) != value {
				t.Errorf("%s: %s is %v, want %s, in:\n%s", line, path, node, value, stdout)
			}
		}
	}

	run(1, "-Py -m /root/map --script-args -r", "web1/deployed=true", "dead/deployed=<nil>")
	run(0, "-y -m /root/map web1 --script-args -r", "web1/Message=Already running.")
	run(0, "-p db db1 --script-args -r", "db1/deployed=true")

	run(0, "-Q", "rack/saltify/web1/image=web", "rack/saltify/db1/state=running")
	run(0, "-F -m /root/map", "rack/saltify/web1/salt-cloud/driver=saltify", "rack/saltify/dead=Absent", "rack/saltify/db1=<nil>")
	run(0, "-S", "rack/saltify/db1=map[id:db1 state:running]")
	run(0, "-a show_instance db1 -y", "rack/saltify/db1/db1/image=db")

	// Salt answers for five more seconds when it is stopped. The stand-in does not, so its host must stay up.
	web1.WriteFile("/usr/local/sbin/shutdown", "#!/bin/sh\necho \"$*\" >/run/shutdown-asked\n", 0o755)
	run(0, "-y -a reboot -m /root/map web1", "Not Found=<nil>")
	if asked := web1.ReadFile("/run/shutdown-asked"); asked != "-r now\n" {
		t.Errorf("shutdown was run with %q", asked)
	}

	run(0, "-y -d -m /root/map", "rack/saltify/web1/Destroyed=web1 was destroyed.")
	if accepted := master.Keys().Accepted; !slices.Equal(accepted, []string{"db1"}) {
		t.Errorf("accepted after -d -m: %v", accepted)
	}
	run(0, "-y -d db1", "saltify/saltify/db1/Destroyed=db1 was destroyed.")
	if accepted := master.Keys().Accepted; len(accepted) > 0 || len(master.EverDenied()) > 0 {
		t.Errorf("accepted after -d db1: %v; ever denied: %v", accepted, master.EverDenied())
	}
}
