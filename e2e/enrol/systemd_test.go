package enrol_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// holdAt is a command that stops a script until the test removes /run/held.
const holdAt = "touch /run/held; while [ -e /run/held ]; do sleep 0.1; done"

// killWhileHeld kills a run at holdAt, and lets the script go on once logind has ended the login's processes.
func killWhileHeld(s *site.Site, h *testbed.Host, line string) {
	s.T.Helper()
	run := s.Start(s.Command(line))
	run.Until(h.Name+" is held", func() bool { return h.Exists("/run/held") })
	run.Kill()
	s.Eventually("the session has ended", func() bool { return h.Run("systemctl list-units --all --no-legend 'session-*.scope'") == "" })
	h.Run("rm /run/held")
}

func TestLifeUnderSystemdAndAStrictLogind(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t, testbed.KillUserProcesses())
	masters, web := s.Masters("m1"), s.Host("web", testbed.SaltInSources())
	m := masters[0]
	const sudo = "ssh_username: " + testbed.User + ", password: " + testbed.Password
	s.Write("cloud", fmt.Sprintf("saltstrap: {masters: {%s: {%s}}}\n", m.Addr, sudo))
	s.Map(site.On(m)+", script_args: -r, shutdown_on_destroy: true, "+sudo, web)
	const apply = "apply " + site.OwnSource
	unit := func(property string) string {
		return web.Run(`systemctl show --value --property="$1" salt-minion`, property)
	}

	// salt-common's preinst makes the user, so this holds dpkg half way.
	web.WriteFile("/usr/local/sbin/useradd", "#!/bin/sh\n"+holdAt+"\nexec /usr/sbin/useradd \"$@\"\n", 0o755)
	web.WriteFile("/etc/apt/apt.conf.d/path", `DPkg::Path "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin";`, 0o644)
	killWhileHeld(s, web, apply)
	s.Eventually("dpkg has run to its end", func() bool {
		status, _ := web.Try(`dpkg-query -Wf '${db:Status-Status}' salt-minion`)
		return status == "installed" && !web.Exists("/run/saltstrap-install")
	})
	s.Run(0, apply)
	s.Serves(masters, web)
	if got := unit("Description") + ", " + unit("UnitFileState") + ", " + unit("ActiveState"); got != "The Salt Minion, enabled, active" {
		t.Errorf("the unit is %s", got)
	}
	invocation := unit("InvocationID")
	if s.Run(0, apply).Has("web", "unchanged"); unit("InvocationID") != invocation {
		t.Error("a second apply restarted the minion")
	}

	// The worst moment of a rekey: the master holds another key than the host, so a sign-in would be denied.
	web.Service("salt-minion", "stop")
	web.WriteFile(site.Block, "blocked by saltstrap: [run it again to finish\n", 0o644)
	m.PutKey(testbed.Accepted, "web", testbed.NewKeyPair().Public)
	_, _ = web.Try("systemctl start salt-minion") // Salt reports readiness first, so this may well succeed.
	s.Eventually("the unit has failed", func() bool { return unit("ActiveState") == "failed" })
	m.PutKey(testbed.Accepted, "web", web.MinionKey())
	web.Run(`rm "$1"`, site.Block)

	web.Run("systemctl reboot")
	s.Eventually("the host is back", func() bool { return web.Boots() == 2 })
	s.Serves(masters, web)

	key := web.MinionKey()
	if s.Run(0, "rekey web "+site.OwnSource); web.MinionKey() == key {
		t.Error("rekey kept the old key")
	}
	s.Serves(masters, web)

	// The run is lost between the master's stop and its start.
	m.WriteFile("/etc/systemd/system/salt-master.service.d/hold.conf", "[Service]\nExecStopPost=sh -c '"+holdAt+"'\n", 0o644)
	m.Run("systemctl daemon-reload")
	killWhileHeld(s, m.Host, "keys rotate-master "+site.OwnSource)
	s.Eventually("the master runs again", func() bool {
		state, _ := m.Try("systemctl is-active salt-master")
		return state == "active" && strings.Contains(m.Run("ss -Hltn"), ":4505 ")
	})
	s.Run(0, "keys rotate-master "+site.OwnSource)
	s.Serves(masters, web)

	s.Run(0, "destroy web "+site.OwnSource)
	s.Eventually("the host has powered off", func() bool { return !web.Up() })
	s.Holds(masters)
}
