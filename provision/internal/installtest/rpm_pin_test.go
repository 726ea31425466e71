package installtest

import (
	"net/http"
	"testing"

	"saltstrap/internal/op"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

func (m *machine) expectAfterUpdate(version string) {
	m.t.Helper()
	said := m.Run(m.either("dnf -y --refresh --best upgrade", "zypper -n update"))
	if got := m.facts().Installed; got != version {
		m.t.Fatalf("the host's own update left %q, want %s:\n%s", got, version, said)
	}
}

func TestAnRPMPinHoldsAgainstOtherRepositoriesAndLeavesTheHostsOwnHolds(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		m.Run(m.either("echo excludepkgs=extra >>/etc/dnf/dnf.conf", "zypper addlock extra"))
		holds := m.either("cat /etc/dnf/dnf.conf", "zypper locks")
		before, mirror := m.Run(holds), repos.Serve(t, repos.RPMs(t))
		m.install(Want{Install: options{Mirror: mirror.URL, Version: "3007.1"}}, "3007.1")
		m.addRPMSource("salt", m.serve(repos.RPMs(t))+"/"+repos.RPMDir)
		mirror.Fail(http.StatusServiceUnavailable)
		m.expectAfterUpdate("3007.1")
		m.expectOutput(m.either("dnf -y install extra", "zypper -n install extra")+" || echo held", "held")

		// This is the file as an earlier release wrote it, when no release was named.
		m.purge()
		mirror.Fail(0)
		m.install(Want{Install: options{Mirror: mirror.URL}, MasterVersion: "3007.1"}, "3007.1")
		m.Run(`sed -i '/^# Pin/d' /etc/*/saltstrap.repo /etc/zypp/*/saltstrap.repo 2>/dev/null || true`)
		m.Run(m.either("sed -i '/salt/d' /etc/dnf/dnf.conf", "rm /etc/zypp/locks; zypper addlock extra"))
		if change := m.plan(Want{}); change.TouchesMinion {
			t.Errorf("%q touches the minion", change.Summary)
		}
		m.install(Want{}, "3007.1")
		mirror.Fail(http.StatusServiceUnavailable)
		m.expectAfterUpdate("3007.8")

		m.purge()
		if after := m.Run(holds); after != before {
			t.Errorf("the host's holds were\n%s\nand are now\n%s", before, after)
		}
	})
}

func TestTheHostsOwnExclusionOfSaltIsNotTakenForOurs(t *testing.T) {
	m := newMachine(t, testbed.WithManager(testbed.DNF5))
	m.addDistribution()
	before := m.Run("echo 'exclude=salt*-3008*' >>/etc/dnf/dnf.conf; cat /etc/dnf/dnf.conf")

	m.install(Want{Install: options{Mirror: m.serve(repos.RPMs(t)), Version: "3007"}}, "3007.8")
	m.purge()

	if after := m.Run("cat /etc/dnf/dnf.conf"); after != before {
		t.Errorf("dnf.conf was\n%s\nand is now\n%s", before, after)
	}
}

func TestAHeldRPMIsNamed(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		mirror := m.serve(repos.RPMs(t))
		m.install(Want{Install: options{Mirror: mirror, Version: "3007.1"}}, "3007.1")
		m.Run(map[testbed.Manager]string{
			testbed.DNF4:   "echo 'exclude=salt*' >>/etc/dnf/dnf.conf",
			testbed.DNF5:   "dnf versionlock add salt salt-minion",
			testbed.Zypper: "zypper addlock salt salt-minion",
		}[m.manager])
		// A file that was patched by hand must not pass for half a transaction.
		m.Run("echo >>/opt/saltstack/salt/VERSION")

		want := Want{Install: options{Mirror: mirror, Version: "3008"}}
		m.refuse(want, "package-held")
		want.InUse = true
		expectFault(t, m.host.Do(t.Context(), op.Fetch{Change: m.plan(want)}), "package-held")
	})
}
