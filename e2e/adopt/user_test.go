//go:build long

package adopt_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const giveToSalt = `
	mkdir -p /var/cache/salt/minion /var/log/salt /run/salt/minion
	chown -R salt: /etc/salt/pki/minion /etc/salt/minion.d /var/cache/salt/minion /var/log/salt /run/salt/minion
`

func TestAMinionThatIsNotRoot(t *testing.T) {
	s := site.New(t, testbed.SaltInstalled("salt-minion"))
	masters := s.Masters("m1")
	m := masters[0]
	configured, mapped := s.Host("configured", testbed.MinionConfig("user: salt")), s.Host("mapped")
	flagged := s.Host("flagged", testbed.InitScripts())
	// Its unit never lets this one be root.
	unprivileged := s.Host("unprivileged", testbed.MinionConfig("pidfile: /run/salt/minion/pid"))
	handMade(masters, map[*testbed.Host]string{
		configured:   "chown root:salt " + privateKey + "; chmod 440 " + privateKey,
		flagged:      giveToSalt + `echo 'DAEMON_ARGS="-d --user salt"' >/etc/default/salt-minion`,
		unprivileged: giveToSalt + `sed -i '/^ExecStart/i User=salt' /lib/systemd/system/salt-minion.service; systemctl daemon-reload`,
	})
	all := []*testbed.Host{configured, flagged, mapped, unprivileged}
	// A secret makes the drop-in private.
	secret := site.On(m) + ", grains: {password: hunter2}"
	s.MapOf(site.Entry(configured, secret), site.Entry(flagged, secret), site.Entry(unprivileged, secret),
		site.Entry(mapped, "minion: {user: salt, "+site.Masters(m)+"}, grains: {password: hunter2}"))
	mapped.Run(`mkdir -p /var/log/salt; chown -R salt: /var/log/salt`)
	// Stopped, it has only its init script's settings to show its user.
	flagged.StopMinion()

	s.Run(0, "apply")
	s.Run(0, "rekey configured unprivileged").Has("configured", rekeyed).Has("unprivileged", rekeyed)
	s.Serves(masters, all...)
	wantOwner(t, configured, privateKey, "root:salt 440")
	wantOwner(t, mapped, privateKey, "salt:root 400")
	for _, h := range all {
		wantOwner(t, h, site.DropIn, "salt:root 600")
	}

	// What an earlier release left after a rekey.
	configured.StopMinion()
	configured.Run(`chown root: "$1"; chmod 400 "$1"`, privateKey)
	// A salt-call by root would take the key directory away from this one.
	unprivileged.Run(`sed -i 's/"version": 1,/& "hooks_owed": true,/' "$1"`, site.Journal)
	s.MapOf(site.Entry(configured, secret), site.Entry(unprivileged, secret+", start_action: test.ping"))
	s.Run(0, "apply").Has("configured", "changed start ping").Has("unprivileged", "changed ping start-action")
	if owner := unprivileged.Run(`stat -c %U /etc/salt/pki/minion`); strings.TrimSpace(owner) != "salt" {
		t.Errorf("the key directory went to %s", owner)
	}
}
