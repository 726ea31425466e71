package systems_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

const (
	grainsDir = "/etc/salt/grains.d"
	kept      = "/var/lib/saltstrap/upgrade"
)

// updates are what a host's own nightly job runs. A repository that is down may make the refresh fail.
var updates = map[testbed.Manager]string{
	testbed.Apt:    "apt-get update || true; apt-get -y dist-upgrade",
	testbed.DNF4:   "dnf -y --refresh --best upgrade",
	testbed.DNF5:   "dnf -y --refresh --best upgrade",
	testbed.Zypper: "zypper -n update",
}

// host is the one host of a site, with its master and two repositories that both have 3006 and 3008.
type host struct {
	*testbed.Host
	t       *testing.T
	site    *site.Site
	manager testbed.Manager
	master  *testbed.Master
	// saltstrap is told to use mirror. rival stands for the repository of Salt's install guide.
	mirror, rival *repos.Server
}

func newHost(t *testing.T, manager testbed.Manager) *host {
	s := site.New(t, testbed.SaltVersion(testbed.Salt3008))
	files := repository(t, manager, repos.Load(t, s.PackagesFor(manager, testbed.Salt3006, testbed.Salt3008)))
	authority := registrytest.NewAuthority(t, testbed.BridgeAddr)
	h := &host{
		Host: s.Host("web", testbed.WithManager(manager)), t: t, site: s, manager: manager, master: s.Master("m1"),
		mirror: repos.ServeCertified(t, files, authority.Bundle), rival: repos.Serve(t, files),
	}
	h.Upload(authority.CA, "/usr/local/share/ca-certificates/mirror.crt")
	h.Run("update-ca-certificates")

	// Salt's package scripts would take either of these for the minion's user.
	h.Run("useradd deploy; useradd operator1")
	h.WriteFile("/etc/salt/minion.d/site.conf", "database:\n  user: deploy\n", 0o644)
	h.mapWith("grains_dirs: [" + grainsDir + "]")
	return h
}

func (h *host) mapWith(minionSettings string) {
	h.site.Map(fmt.Sprintf("script_args: -R %s, grains: {user: operator1}, minion: {%s, %s}",
		strings.TrimPrefix(h.mirror.URL, "https://"), site.Masters(h.master), minionSettings), h.Host)
}

// repository makes the debs start the minion behind the back of policy-rc.d, as those of 3006.9, 3006.10
// and 3007.2 do. The rpms start it by themselves.
func repository(t *testing.T, manager testbed.Manager, packages repos.Files) repos.Files {
	if manager != testbed.Apt {
		return repos.Yum(t, packages)
	}
	for name, deb := range packages.Named("salt-minion_*") {
		packages[name] = repos.DebThatRuns(t, deb, "systemctl daemon-reload; systemctl restart salt-minion || true")
	}
	return repos.Apt(t, packages)
}

func (h *host) addRepository(name, url string) {
	entry := fmt.Sprintf("[%s]\nname=%[1]s\nbaseurl=%s/%s\nenabled=1\ngpgcheck=0\n", name, url, repos.RPMDir)
	switch h.manager {
	case testbed.Apt:
		h.WriteFile("/etc/apt/sources.list.d/"+name+".list", "deb [trusted=yes] "+url+"/"+repos.DebDir+" stable main\n", 0o644)
	case testbed.Zypper:
		h.WriteFile("/etc/zypp/repos.d/"+name+".repo", entry+"autorefresh=1\n", 0o644)
	case testbed.DNF4, testbed.DNF5:
		h.WriteFile("/etc/yum.repos.d/"+name+".repo", entry+"skip_if_unavailable=0\nmetadata_expire=0\n", 0o644)
	}
}

// packages lists the version of each entry for the minion or its base in the package database.
func (h *host) packages() string {
	query := `rpm -qa --qf '%{VERSION}\n' salt salt-minion`
	if h.manager == testbed.Apt {
		query = `dpkg --audit; dpkg-query -W -f '${Version}\n' salt-common salt-minion 2>/dev/null || true`
	}
	return strings.Join(strings.Fields(h.Run(query)), " ")
}

// sources is all that saltstrap has told the package manager.
func (h *host) sources() string {
	return h.Run(`find /etc/apt /etc/yum.repos.d /etc/zypp /etc/pki -name '*saltstrap*' 2>/dev/null | sort | xargs -r tail -v -n +1
		grep -s salt /etc/dnf/dnf.conf || true
		grep -s version /etc/zypp/locks || true`)
}

func (h *host) owners() string {
	return h.Run(`stat -c '%U:%G %n' /etc/salt /etc/salt/minion.d /etc/salt/pki /etc/salt/pki/minion /etc/salt/pki/minion/minion.pem \
			"$1" /var/cache/salt/minion /var/log/salt /var/log/salt/minion /opt/saltstack/salt /opt/saltstack/salt/salt-minion
		find /etc /opt /var /run -user deploy -o -user operator1 | head`, site.DropIn)
}

func (h *host) stillOwnedAs(owners string) {
	h.t.Helper()
	if now := h.owners(); now != owners {
		h.t.Errorf("the owners were\n%s\nand are now\n%s", owners, now)
	}
}

func (h *host) isPinnedTo(line string) {
	h.t.Helper()
	if sources := h.sources(); !strings.Contains(sources, "Pin: "+line) && !strings.Contains(sources, "Pin: version "+line) {
		h.t.Errorf("the pin is not %s:\n%s", line, sources)
	}
}

// runs wants one whole version of Salt to answer under systemd, and the master never to have seen another key.
func (h *host) runs(version string) {
	h.t.Helper()
	h.site.Serves([]*testbed.Master{h.master}, h.Host)
	h.site.Sees(h.master, h.Name, "test.version", `"`+version+`"`)
	got := strings.Fields(h.Run(`systemctl is-enabled salt-minion; systemctl is-active salt-minion
		ls -d /var/lib/saltstrap/install /var/lib/saltstrap/torn "$1" 2>/dev/null || true
		find /opt/saltstack -name '*;*' -o -name '*.dpkg-*' | head`, kept))
	if got, want := strings.Join(got, " ")+" "+h.packages(), "enabled active "+version+" "+version; got != want {
		h.t.Fatalf("the host has %q, want %q", got, want)
	}
}
