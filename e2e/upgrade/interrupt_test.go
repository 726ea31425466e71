package upgrade_test

import (
	"strings"
	"syscall"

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

// cancelWhileDpkgIsLocked ends one upgrade with TERM and another with KILL, as a cancelled job is ended.
func cancelWhileDpkgIsLocked(s *site.Site, h *testbed.Host, upgrade string) {
	waiting := func() *site.Background {
		run := s.Start(s.Command(upgrade))
		run.Until("it waits for dpkg", func() bool {
			log, _ := h.Try("cat /run/saltstrap-install/private/log")
			return strings.Contains(log, " lock")
		})
		return run
	}
	minion, release := h.MinionPIDs()[0], holdDpkg(s, h)

	run := waiting()
	if err := syscall.Kill(run.PID(), syscall.SIGTERM); err != nil {
		s.T.Fatal(err)
	}
	run.Finish(130)
	left := h.Run("ls -d /var/lib/saltstrap/upgrade /usr/sbin/policy-rc.d.* 2>/dev/null || :; grep -s saltstrap /usr/sbin/policy-rc.d || :")
	if left != "" {
		s.T.Errorf("TERM left %q", left)
	}

	waiting().Kill()
	s.Eventually("the wait has ended", func() bool { return !h.Exists("/run/saltstrap-install") })
	release()
	if h.MinionPIDs()[0] != minion || h.Exists(site.Block) {
		s.T.Error("the minion was restarted or blocked")
	}
}
