package installtest

import (
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

// Debian's rpm keeps a database for each user, and its dnf cannot tell the release.
// On the real systems sh is bash.
const rpmSetup = `ln -sf bash /bin/sh
mkdir -p /etc/rpm /etc/dnf/vars /etc/yum.repos.d
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
echo 9 >/etc/dnf/vars/releasever
rpm --initdb`

// eachRPMSystem runs a test under the real dnf and the real zypper.
func eachRPMSystem(t *testing.T, test func(t *testing.T, m *machine)) {
	t.Parallel()
	for name, system := range map[string]testbed.Option{
		"dnf":    posingAs("rocky", "rhel centos fedora", "9.4"),
		"zypper": posingAs("opensuse-leap", "suse opensuse", "15.6"),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, testbed.With("dnf", "zypper", "rpm", "gpg", "gpg-agent"), system, testbed.Setup(rpmSetup))
			// zypper cannot read a database that holds keys but no package.
			m.installRPM(repos.BasePackage)
			test(t, m)
		})
	}
}

func (m *machine) addRPMSource(name string, files repos.Files, path string) {
	m.t.Helper()
	dir := map[string]string{"dnf": "/etc/yum.repos.d/", "zypper": "/etc/zypp/repos.d/"}[m.facts().Manager]
	m.WriteFile(dir+name+".repo", "["+name+"]\nname="+name+"\nbaseurl="+m.serve(files)+"/"+path+"\nenabled=1\ngpgcheck=0\n", 0o644)
}

func (m *machine) installRPM(name string) {
	for _, rpm := range repos.Distribution(m.t).Named(name + "-*.rpm") {
		m.WriteFile("/root/package.rpm", string(rpm), 0o644)
	}
	m.Run("rpm -i /root/package.rpm")
}

func (m *machine) addDistribution() {
	m.addRPMSource("distribution", repos.Distribution(m.t), "distribution")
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
		m.Run(map[string]string{"dnf": "dnf -y upgrade", "zypper": "zypper -n update"}[m.facts().Manager])
		m.expectOutput("salt-minion --version", "3007.1")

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
		m.installRPM(repos.Dependency)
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

		m.addRPMSource("site", repos.RPMs(t), repos.RPMDir)
		m.install(Want{Install: options{HostSources: true, Version: "3007", UpgradeSystem: true}}, "3007.8")
	})
}

func TestRPMSystemsNameAHeldLock(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.addDistribution()
		m.Run("sleep 600 >/dev/null 2>&1 & mkdir -p /var/lib/dnf; printf $! | tee /run/zypp.pid >/var/lib/dnf/rpmdb_lock.pid")
		m.refuse(Want{Install: options{Mirror: m.serve(repos.RPMs(t))}}, "package-lock")
	})
}
