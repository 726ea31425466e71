package main

import (
	"fmt"
	"log"
	"strings"
	"time"

	"saltstrap/internal/testbed"
)

// holdConfigure makes the step that follows the install wait until /run/held is removed.
const holdConfigure = `#!/bin/sh
case $* in */saltstrap.conf) if /usr/bin/mv /run/hold /run/held 2>/dev/null; then while [ -e /run/held ]; do sleep 0.1; done; fi ;; esac
exec /usr/bin/mv "$@"
`

// slowestRecovery has a host do all that a recovery can take: it waits for the run's heartbeat to lapse, starts
// an upgraded minion that stays up but never connects, and then puts back its packages and configuration.
func slowestRecovery(l *lab) {
	if !l.RealSalt() {
		log.Print("the row of recovery needs real Salt")
		return
	}
	m := l.pingingMaster()
	var seconds samples
	for repeat := range *repeats {
		h := l.oldMinion(fmt.Sprint("web", repeat), m)
		l.trust(h, m.Host)
		entry := mapEntry(h.Name, h.Addr, 22, []*testbed.Master{m})
		l.write("map.yml", "hosts:\n"+strings.Replace(entry, "minion: {", "minion: {master_port: 4599, ", 1))
		h.WriteFile("/usr/local/bin/mv", holdConfigure, 0o755)
		h.Run("touch /run/hold")
		run := l.saltstrap("apply -y --salt-version " + l.Version())
		must(run.Start())
		l.Eventually("the install has ended", func() bool { return h.Exists("/run/held") })

		h.Cut()
		cut := time.Now()
		must(run.Process.Kill())
		_ = run.Wait() // It reports the kill.
		h.Run("rm /run/held")
		l.Eventually("the host has begun its recovery", func() bool { return h.Exists("/run/saltstrap/step") })
		log.Printf("the recovery began after %.1f s", time.Since(cut).Seconds())
		h.Reconnect()
		l.Eventually("the host has recovered", func() bool { return h.Exists("/var/lib/saltstrap/recovered") })
		l.awaitAnswer(m, h.Name)
		seconds = append(seconds, time.Since(cut).Seconds())
		report := h.ReadFile("/var/lib/saltstrap/recovered")
		if !strings.Contains(report, "went back to "+testbed.Salt3006) {
			log.Fatalf("the host did not go back: %s", report)
		}
		h.Stop()
	}
	row{"From a cut link until a minion answers that has gone back from an upgrade", l.SaltInUse(), "s", seconds}.atMost(90)
}
