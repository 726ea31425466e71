package masters_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const pki = "/etc/salt/pki/master"

// followRecipe runs the commands with which docs/multi-master.md shares the key pair.
func followRecipe(s *site.Site, salt1, salt2 *testbed.Master) {
	page, err := os.ReadFile("../../docs/multi-master.md")
	if err != nil {
		s.T.Fatal(err)
	}
	recipe := regexp.MustCompile("(?s)## Share the master key pair.*?```sh\n(.*?)```").FindSubmatch(page)[1]
	s.Write(
		"ssh_config",
		fmt.Sprintf(
			"Host salt1\n HostName %s\nHost salt2\n HostName %s\nHost *\n IdentityFile %s\n UserKnownHostsFile %s/recipe_hosts\n StrictHostKeyChecking accept-new\n",
			salt1.Addr,
			salt2.Addr,
			s.Key,
			s.Home,
		),
	)
	cmd := exec.Command("sh", "-ec", `ssh() { command ssh -F ssh_config "$@"; }; `+string(recipe)+"echo {}")
	cmd.Dir = s.Home
	s.Finish(0, cmd)
	salt2.AwaitService()
}

func TestTwoMastersSetUpAsTheManualSays(t *testing.T) {
	s := site.New(t)
	unusual := "sudo_acl: true\npublisher_acl: {somebody: [test.version]}\nrotate_aes_key: false\npki_index_enabled: true"
	salt1, salt2 := s.Master("salt1"), s.Master("salt2", testbed.OwnKeyPair(), testbed.MasterConfig(unusual))
	masters, web := []*testbed.Master{salt1, salt2}, s.Host("web", site.WithSalt)
	s.Map(site.On(masters...), web)
	login := func(more string) {
		s.Write(
			"cloud",
			fmt.Sprintf("saltstrap: {masters: {%s: {ssh_username: %s, sudo_password: %s, %s}}}\n", salt2.Addr, testbed.User, testbed.Password, more),
		)
	}
	login("")

	// Files in place of the symlinks change nothing about the key that salt2 serves.
	served := salt2.PublicKey()
	salt2.Run(`cd "$1"; mkdir /tmp/links; mv master.pem master.pub /tmp/links; printf '%s' "$2" >master.pub`, pki, salt1.PublicKey())
	s.Run(1, "apply").Has("web", "failed master-keys-differ").Says(site.Fingerprint(served))
	salt2.Run(`mv /tmp/links/* "$1"`, pki)

	followRecipe(s, salt1, salt2)
	s.Run(1, "plan --salt-version 3006.11 "+site.OwnSource).Has("web", "failed version-mismatch").Says("minimum_auth_version")
	s.Run(0, "apply")
	s.Serves(masters, web)
	if listed := salt2.Run("salt-key -l accepted"); !strings.Contains(listed, "web") {
		t.Errorf("salt-key lists %s", listed)
	}

	// A master needs no master.pub, and takes a key that is a symlink for none.
	salt1.Run(`cd "$1"; rm master.pem master.pub; mv minions/web kept; ln -s ../kept minions/web`, pki)
	s.Run(0, "apply --repair").Has("web", "changed register ping")
	salt1.Run(`[ ! -L "$1/minions/web" ]`, pki)

	login("exec: podman exec -i salt-master")
	s.Run(1, "apply").Has("web", "failed master-exec").Says("podman")

	salt2.Run(`mkdir -p /opt/etc; mv /etc/salt/master /etc/salt/master.d /opt/etc; echo '{root_dir: /nowhere}' >/etc/salt/master`)
	login("exec: unshare --pid --fork --mount-proc, config_dir: /opt/etc")
	s.Run(0, "apply").Has("web", "unchanged")

	cached := func() string {
		return salt2.Run(`find /var/cache/salt/master -name 'web*' ! -path '*/jobs/*' ! -path '*/sessions/*'`)
	}
	before := cached()
	s.Run(0, "destroy web")
	s.Holds(masters)
	s.Rotated(1, masters...)
	if after := cached(); before == "" || after != "" {
		t.Errorf("the master's cache held %q, and holds %q", before, after)
	}
}

// Salt signs a minion in through the driver, but checks each later request against minions/ID.
// Once that changes, this test fails and the driver can be supported.
func TestOtherKeyDriversFailInSaltItselfAndAreRefused(t *testing.T) {
	s := site.New(t)
	m, web := s.Master("m", testbed.MasterConfig("keys.cache_driver: mmap_key\nauto_accept: true")), s.Host("web", site.WithSalt)
	web.InstallMinion(m)
	web.StartMinion()
	s.Eventually("the master refuses the accepted minion's requests", func() bool {
		log, _ := m.Try("cat /var/log/salt/master")
		return strings.Contains(log, "claiming to be web attempted to communicate with master, but key could not be read")
	})
	if listed := m.Run("salt-key -l accepted"); !strings.Contains(listed, "web") {
		t.Errorf("salt-key lists %s", listed)
	}
	s.Map(site.On(m), web)
	s.Run(1, "apply").Has("web", "failed key-driver").Says("mmap_key")
}
