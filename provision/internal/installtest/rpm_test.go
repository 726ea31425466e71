package installtest

import (
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

// eachRPMSystem runs a test under dnf 4, dnf5 and zypper, with stand-in rpms. e2e/systems has Salt's.
func eachRPMSystem(t *testing.T, test func(t *testing.T, m *machine)) {
	t.Parallel()
	for _, manager := range []testbed.Manager{testbed.DNF4, testbed.DNF5, testbed.Zypper} {
		t.Run(string(manager), func(t *testing.T) {
			if manager != testbed.DNF5 {
				testbed.OnlyLong(t)
			}
			m := newMachine(t, testbed.WithManager(manager))
			m.manager = manager
			test(t, m)
		})
	}
}

// either chooses between what is right for dnf and for zypper.
func (m *machine) either(dnf, zypper string) string {
	if m.manager == testbed.Zypper {
		return zypper
	}
	return dnf
}

func (m *machine) addRPMSource(name, url string) {
	m.t.Helper()
	entry := "[" + name + "]\nname=" + name + "\nbaseurl=" + url + "\nenabled=1\ngpgcheck=0\n"
	m.WriteFile(m.either("/etc/yum.repos.d/", "/etc/zypp/repos.d/")+name+".repo",
		entry+m.either("skip_if_unavailable=0\nmetadata_expire=0\n", "autorefresh=1\n"), 0o644)
}

func (m *machine) installDependency() {
	for _, rpm := range repos.Distribution(m.t).Named(repos.Dependency + "-*.rpm") {
		m.WriteFile("/root/package.rpm", string(rpm), 0o644)
	}
	m.Run("rpm -i --nosignature /root/package.rpm")
}

func (m *machine) addDistribution() {
	m.addRPMSource("distribution", m.serve(repos.Distribution(m.t))+"/distribution")
}

func TestRPMSystemsFollowTheMasterAndThenThePin(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		mirror := m.serve(repos.RPMs(t))
		m.refuse(Want{Install: options{Mirror: mirror, Version: "3006"}}, "version-unavailable", "3007.1, 3007.8, 3008.0")
		m.expectGone("/etc/*/*/saltstrap* /etc/*/saltstrap*")
		m.refuse(Want{Install: options{Mirror: mirror}}, "missing-dependency", repos.Dependency)

		m.addDistribution()
		m.install(Want{Install: options{Mirror: mirror}, MasterVersion: "3007.9"}, "3007.8")
		m.expectServiceWorks("service salt-minion")
		m.install(Want{Install: options{Mirror: mirror, Version: "3008"}}, "3008.0")
		m.install(Want{Install: options{Mirror: mirror, Version: "3007.1"}}, "3007.1")
		m.expectAfterUpdate("3007.1")

		m.purge()
		m.expectOutput("rpm -q gpg-pubkey", "not installed")
	})
}

func TestRPMSystemsRefuseWhatTheyCannotVerifyOrReach(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		good := repos.RPMs(t)
		secure := repos.ServeTLS(t, good).URL
		m.refuse(Want{Install: options{Mirror: m.serve(nil)}}, "source-unreachable")
		m.refuse(Want{Install: options{Mirror: secure}}, "source-untrusted")
		m.refuse(Want{Install: options{Mirror: m.serve(good.With(repos.WrongKey(t)))}}, "bad-signature")
		m.refuse(Want{Install: options{Mirror: m.serve(good.Corrupt("salt-3008*"))}}, "bad-signature")
		m.expectOutput("rpm -q gpg-pubkey", "not installed")
		m.install(Want{Install: options{Mirror: secure, SkipTLSVerify: true}}, "3008.0")
	})
}

func TestRPMSystemsUseAProxyAndKeepItsPassword(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.installDependency()
		m.installThroughProxy(repos.RPMs(t), "3007.8")
	})
}

func TestRPMSystemsUseADirectoryAndTheirOwnSources(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		salt := repos.RPMs(t).Named("*.rpm")
		m.refuse(Want{Directory: directory(t, salt)}, "missing-dependency", repos.Dependency)
		// As rpm 6 does by default.
		m.Run("echo '%_pkgverify_level all' >/etc/rpm/macros.verify")
		whole := directory(t, salt.With(repos.Distribution(t).Named("*.rpm")))
		m.install(Want{Directory: whole, MasterVersion: "3007.8"}, "3007.8")
		m.install(Want{Install: options{Version: "3007.1"}, Directory: whole}, "3007.1")
		m.purge()

		m.Run(`rm /etc/rpm/macros.verify; rpm -e "$1"`, repos.Dependency)
		m.addDistribution()
		m.install(Want{Directory: directory(t, salt)}, "3008.0")

		m.addRPMSource("site", m.serve(repos.RPMs(t))+"/"+repos.RPMDir)
		m.install(Want{Install: options{HostSources: true, Version: "3007", UpgradeSystem: true}}, "3007.8")
	})
}
