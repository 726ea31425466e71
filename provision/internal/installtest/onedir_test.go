package installtest

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
	"saltstrap/provision/internal/plan/packages"
)

var otherLinux = posingAs("gentoo", "2.17")

func TestAHostDownloadsTheTarballItself(t *testing.T) {
	t.Parallel()
	for name, hidden := range map[string]string{"curl": "", "wget": "/usr/bin/curl"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, otherLinux, testbed.OpenRC(), testbed.Setup("rm -f "+hidden))
			files := repos.Onedirs(t)
			m.refuse(Want{Install: options{Mirror: m.serve(files), Version: "3006"}}, "version-unavailable", "3007.1, 3007.8, 3008.0")
			m.refuse(Want{Install: options{Mirror: m.serve(files.Corrupt("*.tar.xz"))}}, "bad-signature")
			m.installThroughProxy(files, "3007.8")

			m.WriteFile("/opt/saltstack/salt/extras-3.10/module.py", "mine", 0o644)
			m.install(Want{Install: options{Mirror: m.serve(withoutStorageAPI(files)), Version: "3007.1"}}, "3007.1")
			m.expectOutput("cat /opt/saltstack/salt/extras-3.10/module.py", "mine")
			m.purge()
			m.expectGone("/opt/saltstack")
		})
	}
}

// withoutStorageAPI is a mirror on a plain web server.
func withoutStorageAPI(files repos.Files) repos.Files {
	plain := repos.Files{}
	for name, content := range files.Named("*.tar.xz") {
		plain[name], plain[name+".sha256"] = content, fmt.Appendf(nil, "%x  name\n", sha256.Sum256(content))
	}
	return plain
}

func TestThisMachineFetchesTheTarballForAHostWithoutTools(t *testing.T) {
	m := newMachine(t, otherLinux, testbed.Setup("rm /usr/bin/xz"))
	files := repos.Onedirs(t)
	m.refuse(Want{Install: options{Mirror: m.serve(files.Corrupt("*.tar.xz"))}}, "bad-signature")
	m.install(Want{Install: options{Mirror: m.serve(files)}, MasterVersion: "3007.9"}, "3007.8")
	m.expectServiceWorks("service salt-minion")
}

func TestThisMachineFetchesTheTarballForAHostWithoutARoute(t *testing.T) {
	m := newMachine(t, otherLinux, testbed.OpenRC())
	m.Run("mkdir -p /run/openrc; touch /run/openrc/softlevel; rc-update --update")
	// Nothing listens on that port of the host.
	m.install(Want{Install: options{Mirror: m.serve(repos.Onedirs(t)), Proxy: "127.0.0.1:9"}}, "3008.0")
	m.expectOutput("head -n 1 /etc/init.d/salt-minion", "openrc-run")
	m.expectServiceWorks("rc-service --nodeps salt-minion")
}

func TestATarballThatDoesNotRunLeavesTheOldOne(t *testing.T) {
	m := newMachine(t, otherLinux)
	tarballs := repos.Onedirs(t).Named("*.tar.xz")
	m.install(Want{Install: options{Version: "3007"}, Directory: directory(t, tarballs)}, "3007.8")

	m.refuse(Want{Install: options{Version: "3008"}, Directory: directory(t, tarballs.Corrupt("*"))}, "install-failed")
	m.Run("mount -t tmpfs -o size=64k tmpfs /var/tmp")
	m.refuse(Want{Install: options{Version: "3008", TmpDir: "/var/tmp/x"}, Directory: directory(t, tarballs)}, "disk-full")
	m.expectOutput("salt-minion --version", "3007.8")
}

func TestADirectoryOfAllFormatsServesAHostWithNoRouteOut(t *testing.T) {
	m := newMachine(t)
	debs := m.withMinion("3007.8", "Depends: salt-common (= 3007.8), some-tools")
	files := debs.With(repos.RPMs(t).Named("*.rpm")).With(repos.Onedirs(t).Named("*.tar.xz"))
	request := Want{Directory: directory(t, files), MasterVersion: "3007.8"}

	m.install(request, "3007.8")
	if system := m.facts(); system.Origin != model.FromOnedir {
		t.Errorf("without some-tools the host should have got the tarball: %+v", system)
	}
	m.purge()

	m.WriteFile("/root/needed.deb", string(repos.Deb(t, nil, "Package: some-tools")), 0o644)
	m.Run("dpkg -i /root/needed.deb")
	m.install(request, "3007.8")
	m.expectOutput("dpkg -s salt-minion", "install ok installed")
}

func TestATreeThatIsNotOursIsNeverReplacedOrDeleted(t *testing.T) {
	m := newMachine(t, testbed.WithManager(testbed.DNF4), posingAs("photon", "5.0"))
	want := Want{Install: options{Mirror: m.serve(repos.Onedirs(t)), Version: "3007.8"}}
	refused := func(want Want, code, mention string) {
		t.Helper()
		_, err := packages.Plan(want, m.facts())
		expectFault(t, err, code, mention)
	}
	addRPM := func(name string) {
		for _, rpm := range repos.RPMs(t).Named(name + "-3007.1-*.rpm") {
			m.WriteFile("/root/package.rpm", string(rpm), 0o644)
		}
		m.Run("rpm -i --nodeps /root/package.rpm")
	}

	m.WriteFile("/opt/saltstack/salt/salt-master", "unpacked by hand", 0o755)
	refused(want, "unmanaged-minion", "/opt/saltstack/salt")
	m.purge()
	m.expectOutput("cat /opt/saltstack/salt/salt-master", "unpacked by hand")
	m.Run("rm -r /opt/saltstack")

	// A package arrives after our tarball.
	m.install(want, "3007.8")
	addRPM("salt")
	refused(Want{Install: options{Mirror: want.Mirror, Version: "3008"}}, "unsupported-system", "3007.1")
	m.purge()
	m.expectOutput("rpm -V --nodeps salt && echo whole", "whole")
	refused(want, "unsupported-system", "3007.1")

	addRPM("salt-minion")
	refused(want, "unmanaged-minion", "3007.1")
}
