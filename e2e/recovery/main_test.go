// Package recovery_test cuts runs off, runs nothing more, and sees what the hosts do by themselves.
package recovery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const report = "/var/lib/saltstrap/recovered"

// fleet is one host that works, on its masters.
type fleet struct {
	*site.Site
	masters []*testbed.Master
	host    *testbed.Host
}

// holdAt starts a command, and returns once it is about to run a program on the host with arguments that
// match a pattern. The program waits until the release, or a reboot.
func (f fleet) holdAt(line, program, pattern string) (run *site.Background, release func()) {
	f.T.Helper()
	original := strings.TrimSpace(f.host.Run(`PATH=/usr/bin:/usr/sbin:/sbin command -v "$1"`, program))
	f.host.Run("rm -f /usr/local/bin/systemctl /usr/local/bin/mv")
	f.host.WriteFile("/usr/local/bin/"+program, fmt.Sprintf(`#!/bin/sh
case $* in %s) if /usr/bin/mv /run/hold /run/held 2>/dev/null; then while [ -e /run/held ]; do sleep 0.1; done; fi ;; esac
exec %s "$@"
`, pattern, original), 0o755)
	f.host.Run("touch /run/hold; rm -f " + report)
	run = f.Start(f.Command(line))
	run.Until("it reaches "+program+" "+pattern, func() bool { return f.host.Exists("/run/held") })
	return run, func() { f.host.Run("rm /run/held") }
}

// killAt kills a command at a place as holdAt names it.
func (f fleet) killAt(line, program, pattern string) {
	f.T.Helper()
	run, release := f.holdAt(line, program, pattern)
	run.Kill()
	release()
}

// recovers waits until the host has done its work, and wants nothing of ours to be left running or installed.
func (f fleet) recovers() {
	f.T.Helper()
	began, left := time.Now(), ""
	defer func() {
		if f.T.Failed() {
			log, _ := f.host.Try("cat /run/saltstrap/recovery.log")
			f.T.Logf("left on the host: %s\n%s", left, log)
		}
	}()
	f.Eventually("the host has recovered", func() bool {
		// find fails if a directory goes while it is at work.
		left = f.host.Run(`find /etc /var/lib/saltstrap \
			-name 'saltstrap-recovery*' -o -name '[SK]??saltstrap*' -o -path '*/saltstrap/recovery' 2>/dev/null || :
			grep -ls 'saltstrap/recovery/ru[n]' /proc/[0-9]*/cmdline || :`)
		return left == "" && f.host.Exists(report)
	})
	f.T.Logf("after %s: %s", time.Since(began).Round(time.Second), f.host.ReadFile(report))
	if f.host.Exists(site.Block) {
		f.T.Fatal("the minion is still blocked")
	}
}

// answers is recovers, after which the minion answers, and status says what the host did.
func (f fleet) answers(did string) {
	f.T.Helper()
	f.recovers()
	f.Serves(f.masters, f.host)
	f.Run(0, "status").Says("the host went on by itself", did)
}

func (f fleet) wantKey(same bool, key string) {
	f.T.Helper()
	if (f.host.MinionKey() == key) != same {
		f.T.Errorf("the host has the key that it had: %v, want %v", !same, same)
	}
}
