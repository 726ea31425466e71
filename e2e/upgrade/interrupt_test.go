package upgrade_test

import (
	"strings"
	"syscall"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// holdDpkg keeps dpkg in the middle of another package's install, as an unattended upgrade may.
func holdDpkg(s *site.Site, h *testbed.Host) (release func()) {
	h.WriteFile("/root/slow/DEBIAN/control", "Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: slow\n", 0o644)
	h.WriteFile("/root/slow/DEBIAN/postinst", "#!/bin/sh\ntouch /run/held; while [ -e /run/held ]; do sleep 0.1; done\n", 0o755)
	h.Run("chmod 755 /root/slow/DEBIAN; dpkg-deb -b /root/slow; (dpkg -i /root/slow.deb; touch /run/released) >/dev/null 2>&1 &")
	s.Eventually("dpkg holds its lock", func() bool { return h.Exists("/run/held") })
	return func() {
		h.Run("rm /run/held")
		s.Eventually("dpkg has ended", func() bool { return h.Exists("/run/released") })
	}
}

func TestAnUpgradeThatIsCancelledWhileDpkgIsLockedStartsNothing(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	packages := " --packages " + s.Packages(testbed.Salt3006, testbed.Salt3008)
	s.Map(site.On(masters...), web)
	s.Run(0, "apply --salt-version 3006"+packages)
	upgrade, minion := "apply --salt-version 3008"+packages, web.MinionPIDs()[0]
	waiting := func() *site.Background {
		run := s.Start(s.Command(upgrade))
		run.Until("it waits for dpkg", func() bool {
			log, _ := web.Try("cat /run/saltstrap-install/private/log")
			return strings.Contains(log, "lock")
		})
		return run
	}
	release := holdDpkg(s, web)

	run := waiting()
	if err := syscall.Kill(run.PID(), syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	run.Finish(130)
	if left := web.Run("ls -d /var/lib/saltstrap/upgrade /usr/sbin/policy-rc.d.* 2>/dev/null; grep -s saltstrap /usr/sbin/policy-rc.d || :"); left != "" || web.MinionPIDs()[0] != minion {
		t.Errorf("TERM restarted the minion, or left %q", left)
	}

	waiting().Kill()
	s.Eventually("the wait has ended", func() bool { return !web.Exists("/run/saltstrap-install") })
	release()
	web.Reboot()
	s.Sees(masters[0], "web", "test.version", `"`+testbed.Salt3006+`"`)

	s.Run(0, upgrade).Has("web", "changed fetch install restart ping")
	s.Sees(masters[0], "web", "test.version", `"`+testbed.Salt3008+`"`)
}
