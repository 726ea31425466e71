package enrol_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

func TestSalt3006UnderMastersOfBothReleases(t *testing.T) {
	s := site.New(t, testbed.SaltVersion(testbed.Salt3006))
	old, young := s.Master("old"), s.Master("young", testbed.SaltVersion(testbed.Salt3008))
	alike, mixed := s.Host("alike"), s.Host("mixed", site.WithSalt)
	s.MapOf(site.Entry(alike, site.On(old)), site.Entry(mixed, site.On(young)))
	served := func() {
		t.Helper()
		s.Serves([]*testbed.Master{old}, alike)
		s.Serves([]*testbed.Master{young}, mixed)
	}

	s.Run(0, "apply").Has("alike", site.Enrolled)
	served()
	s.Sees(young, "mixed", "test.version", `"`+testbed.Salt3006+`"`)
	untouched, keyAlike, keyMixed := s.Untouched(alike, mixed), alike.MinionKey(), mixed.MinionKey()
	s.Run(0, "apply").Has("alike", "unchanged").Has("mixed", "unchanged")
	untouched()

	s.Run(0, "rekey --all")
	s.Rotated(1, old, young)
	served()
	if alike.MinionKey() == keyAlike || mixed.MinionKey() == keyMixed {
		t.Error("a host kept its key")
	}

	// On 3006 this writes the minion's cache file anew, which is no contact with a key file that has changed.
	old.Run(`touch "$1/minions/alike"; sleep 1; salt-run cache.clear_pillar alike`, old.KeyDir)
	s.Run(1, "status --masters-only alike").Has("alike", "failed key-contested")
}

func TestDebian13ThroughSudoRS(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t)
	masters := s.Masters("m1")
	web := s.Host("web", testbed.Debian13(), testbed.With("sudo-rs"), testbed.Setup("ln -sf sudo-rs /usr/bin/sudo"))
	versions := web.Run("sudo --version; apt-get --version; /usr/sbin/sshd -V")
	for _, want := range []string{"sudo-rs", "apt 3.", "OpenSSH_10."} {
		if !strings.Contains(versions, want) {
			t.Fatalf("the host lacks %s:\n%s", want, versions)
		}
	}
	authority := registrytest.NewAuthority(t, testbed.BridgeAddr)
	mirror := repos.ServeCertified(t, repos.Apt(t, repos.Load(t, s.Packages())), authority.Bundle)
	web.Upload(authority.CA, "/usr/local/share/ca-certificates/mirror.crt")
	web.Run("update-ca-certificates")
	settings := site.On(
		masters...) + ", script_args: -R " + strings.TrimPrefix(
		mirror.URL,
		"https://",
	) + ", ssh_username: vagrant, password: vagrant"

	s.Map(settings+", sudo_password: wrong", web)
	s.Run(1, "apply "+site.OwnSource).Says("sudo_password")
	s.Map(settings, web)
	s.Run(0, "apply "+site.OwnSource).Has("web", site.Enrolled)
	s.Serves(masters, web)
	web.Run("apt-get -qq update --error-on=any")
	s.Run(0, "apply "+site.OwnSource).Has("web", "unchanged")
	s.Run(0, "destroy --all --purge "+site.OwnSource)
	s.Holds(masters)
	if web.Exists("/usr/bin/salt-minion") || web.MinionPIDs() != nil {
		t.Error("the purge left the minion")
	}
}
