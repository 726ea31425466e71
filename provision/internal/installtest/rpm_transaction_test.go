package installtest

import (
	"context"
	"errors"
	"testing"

	"saltstrap/internal/op"
	"saltstrap/internal/testbed/repos"
)

// hook makes the stand-in rpm of that name run a script once it is in the database.
func (m *machine) hook(name, script string) {
	m.Run("rm -f /root/paused /root/go-on")
	m.WriteFile("/root/rpm-hook", "#!/bin/sh\n[ \"$1\" = "+name+" ] || exit 0\n"+script, 0o755)
}

// killTheCaller is a hook that ends the program that runs the package's script, as a lack of memory may.
const killTheCaller = "kill -KILL $(ps -o ppid= -p $PPID)"

// inBackground starts the host's own install of packages.
func (m *machine) inBackground(packages string) {
	m.Run(m.either("dnf -y install ", "zypper -n install --oldpackage ") + packages + " >/dev/null 2>&1 &")
	m.awaitPause()
}

func TestAnRPMTransactionThatWasCutOffIsMendedByOneRun(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		m.addRPMSource("site", m.serve(repos.RPMs(t))+"/"+repos.RPMDir)
		want := Want{Install: options{HostSources: true}, MasterVersion: "3008.0"}
		at := func(version string) Want { return Want{Install: options{HostSources: true, Version: version}} }
		mend := func(want Want, version string) {
			t.Helper()
			_ = m.shell.Close()
			m.powerCut()
			if facts := m.facts(); facts.Installed != "" || !facts.Broken {
				t.Fatalf("the cut went unnoticed: %+v", facts)
			}
			m.install(want, version)
			if listed := m.Run("rpm -q --qf '%{VERSION} ' salt salt-minion"); listed != version+" "+version {
				t.Fatalf("rpm lists %s, want one entry of %s each", listed, version)
			}
		}

		// Ours, when the database already looks whole.
		m.hook("salt-minion", pause)
		m.background(at("3007.1"))
		m.awaitPause()
		mend(want, "3007.1")
		m.WriteFile("/etc/salt/minion", "master: mine\n", 0o644)

		// Somebody else's, back to the former version and on to the new one.
		m.hook("salt", pause)
		m.inBackground("salt-minion-3007.8")
		mend(at("3007.1"), "3007.1")
		m.hook("salt-minion", pause)
		m.inBackground("salt-minion-3007.8")
		mend(want, "3007.8")
		m.expectOutput("cat /etc/salt/minion", "master: mine")
	})
}

func TestRPMsThatArriveInSpiteOfAFailureKeepTheirRepositoryAndPin(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		mirror := m.serve(repos.RPMs(t))
		const pin = "cat /etc/*/saltstrap.repo /etc/zypp/*/saltstrap.repo"

		m.hook("salt-minion", "exit 1")
		m.install(Want{Install: options{Mirror: mirror, Version: "3007.1"}}, "3007.1")
		m.expectOutput(pin, "Pin: 3007.1")

		m.hook("salt", killTheCaller)
		want := Want{Install: options{Mirror: mirror, Version: "3008"}}
		expectFault(t, m.host.Do(t.Context(), op.Install{Change: m.plan(want)}), "install-failed")
		m.expectOutput(pin, "Pin: 3008")
		m.Run("rm /root/rpm-hook")
		m.install(want, "3008.0")
	})
}

func TestRPMSystemsWaitForALockUntilTheLimitOrAnInterrupt(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		m.installDependency()
		wants := []Want{{Install: options{Mirror: m.serve(repos.RPMs(t))}}, {Directory: directory(t, repos.RPMs(t).Named("*.rpm"))}}
		m.hook(repos.Extra, pause)
		m.inBackground(repos.Extra)
		for _, want := range wants {
			m.refuse(want, "package-lock")
		}

		run, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		if _, err := m.host.Lock(run, "the test"); err != nil {
			t.Fatal(err)
		}
		done := m.background(wants[0])
		m.awaitLock()
		interrupt()
		if err := <-done; !errors.Is(err, context.Canceled) || m.facts().Installed != "" || m.facts().Broken {
			t.Fatalf("got %v, and the host is %+v", err, m.facts())
		}

		_ = m.shell.Close()
		m.connect()
		done = m.background(wants[0])
		m.awaitLock()
		m.Run("touch /root/go-on")
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		m.expectConverged(wants[0], "3008.0")
	})
}
