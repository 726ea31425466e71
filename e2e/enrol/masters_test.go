package enrol_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestRunOnOneMasterAndReachAnotherThroughSudo(t *testing.T) {
	s := site.NewStandIn(t)
	here := s.Master("here", testbed.MasterConfig("pki_dir: /srv/pki"))
	there := s.Master("there", testbed.SSHD("PermitRootLogin no"))
	masters, web := []*testbed.Master{here, there}, s.Host("web", testbed.SaltInSources())
	s.Map(site.On(masters...)+", script_args: -r", web)
	here.Upload(filepath.Join(s.Home, "map.yml"), "/root/map.yml")
	run := func(exit int, verb string) site.Report {
		t.Helper()
		return s.Finish(exit, here.Saltstrap(verb, "web", "-y", "--json", "-m", "/root/map.yml"))
	}

	run(1, "apply").Has("web", "failed master-login").Says(there.Addr, "saltstrap.masters")
	if web.Exists("/etc/salt") || here.Keys().Accepted != nil {
		t.Error("a master that refused the login did not keep the run from changing things")
	}

	login := fmt.Sprintf("{ssh_username: %s, sudo_password: %s}", testbed.User, testbed.Password)
	here.WriteFile("/etc/salt/cloud", "saltstrap: {masters: {"+there.Addr+": "+login+"}}\n", 0o600)
	run(0, "apply").Has("web", site.Enrolled)
	s.Serves(masters, web)
	run(0, "destroy")
	s.Holds(masters)
	s.Rotated(1, masters...)
	if here.Logins() != 0 || there.Logins() != 2 {
		t.Errorf("%d logins to this machine and %d to the other master, want none and one a run", here.Logins(), there.Logins())
	}
	if got := web.Run(`ls /etc/apt/sources.list.d`); strings.Contains(got, "salt") {
		t.Errorf("-r added a source: %s", got)
	}
}
