//go:build long

package adopt_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// debianBuild sets what `setup.py --salt-lib-state-dir=/var/lib/salt` does.
const debianBuild = `for dir in /opt/saltstack/salt/lib/python*/site-packages/salt; do
	echo "LIB_STATE_DIR = '/var/lib/salt'" >>"$dir/_syspaths.py"
done`

func TestKeysInOtherPlaces(t *testing.T) {
	s := site.New(t, testbed.SaltInstalled("salt-minion"))
	m := s.Master("m1", testbed.MasterConfig("master_sign_pubkey: true"))
	rooted, debian, named := s.Host("rooted"), s.Host("debian", testbed.Setup(debianBuild)), s.Host("named")
	minion := func(settings string) string {
		return "minion: {verify_master_pubkey_sign: true, " + settings + site.Masters(m) + "}"
	}
	s.MapOf(site.Entry(rooted, minion("root_dir: /srv/x, ")), site.Entry(debian, minion("")),
		site.Entry(named, minion("master_sign_key_name: corp, ")))
	dirs := map[*testbed.Host]string{rooted: "/srv/x/etc/salt/pki/minion", debian: "/var/lib/salt/pki/minion",
		named: "/etc/salt/pki/minion"}

	for _, line := range []string{"apply", "rekey rooted debian"} {
		s.Run(0, line)
		for h, dir := range dirs {
			if strings.TrimSpace(m.Key(testbed.Accepted, h.Name)) != strings.TrimSpace(h.ReadFile(dir+"/minion.pub")) {
				t.Errorf("after %s, the master does not accept the key in %s on %s", line, dir, h.Name)
			}
		}
	}
	s.Run(0, "apply").Has("rooted", "unchanged").Has("debian", "unchanged").Has("named", "unchanged")
	if !named.Exists(dirs[named]+"/corp.pub") || named.Exists(dirs[named]+"/master_sign.pub") {
		t.Error("the signing key is not under its name")
	}

	// Each of these would leave a minion without its key.
	s.MapOf(site.Entry(rooted, minion("")), site.Entry(debian, minion("")+", saltstrap: {version: '"+testbed.Salt3006+"'}"),
		site.Entry(named, minion("master_sign_key_name: corp, ")))
	named.Run(`mv "$1" /etc/salt/real.pem; ln -s /etc/salt/real.pem "$1"`, privateKey)
	untouched := s.Untouched(rooted, debian, named)
	s.Run(1, "apply --packages "+s.Packages(testbed.Salt3006)).
		Has("rooted", "failed config-conflict").Has("debian", "failed config-conflict").Has("named", "failed minion-config").
		Says("leaving the minion's key behind", "where another build would not look", "minion.pem is a symbolic link")
	untouched()

	s.Run(0, "rekey named").Says("is replaced by a file")
	s.Run(0, "destroy rooted")
	if denied := m.EverDenied(); len(denied) > 0 || rooted.Exists(dirs[rooted]+"/minion.pem") {
		t.Errorf("%v were denied, or a destroyed key is left", denied)
	}

	// The minion is given a signing key that is not the one that the master signs with.
	m.Run(`printf %s "$1" >"$2/master_sign.pub"`, testbed.NewKeyPair().Public, m.KeyDir)
	s.Map(minion("always_verify_signature: true, "), rooted)
	s.Run(1, "apply").Has("rooted", "failed master-signature").Says("signature verification failed")
}

func TestDestroyOnAReadOnlyHostAndWithRotationOff(t *testing.T) {
	s := site.New(t)
	masters := []*testbed.Master{s.Master("m1", testbed.MasterConfig("rotate_aes_key: False"))}
	web := s.Minion("web", masters)
	s.Map(site.On(masters...), web)
	s.Run(0, "apply")

	for _, dir := range []string{"/etc/salt", "/etc/salt/pki/minion"} {
		web.Run(`mount --bind -o ro "$1" "$1"`, dir)
		untouched := s.Untouched(web)
		s.Run(1, "destroy web").Has("web", "failed host-failed").Says("Read-only file system")
		untouched()
		daemon := web.MinionPIDs()[0]
		s.Run(1, "rekey web").Has("web", "failed host-failed").Says("Read-only file system")
		s.Run(0, "apply").Has("web", "unchanged")
		if web.MinionPIDs()[0] != daemon {
			t.Error("the minion was restarted")
		}
		web.Run(`umount "$1"`, dir)
	}
	s.Serves(masters, web)

	// Without a rotation the revoked minion could go on reading jobs, and salt-key would ask for none here.
	s.Run(0, "destroy web").Says("AES rotation")
	s.Rotated(1, masters...)
}
