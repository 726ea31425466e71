//go:build long

package ops_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

// The host only pretends: it has the kernel's flag, and its Salt is told that OpenSSL is in FIPS mode.
func TestAHostInFIPSModeIsNamedAndWorksWithTheRemedy(t *testing.T) {
	s := site.New(t)
	m, web := s.Master("m1"), s.Host("web", site.WithSalt)
	s.Enrol([]*testbed.Master{m}, web)
	web.Run(`mkdir -p /run/sys/crypto /run/sys/kernel && echo 1 >/run/sys/crypto/fips_enabled
		mount --bind /proc/sys/kernel /run/sys/kernel && mount --rbind /run/sys /proc/sys
		sed -i 's/^def fips_enabled():$/&\n    return True/' /opt/saltstack/salt/lib/python3*/site-packages/salt/crypt.py`)
	web.Service("salt-minion", "restart")
	s.Run(1, "status --ping-timeout 5s").Has("web", "failed fips-mismatch").Says("OAEP-SHA224")

	m.StopService()
	m.WriteFile("/etc/salt/master.d/fips.conf", "publish_signing_algorithm: PKCS1v15-SHA224\n", 0o644)
	m.StartService()
	s.Map("minion: {master: "+m.Addr+", encryption_algorithm: OAEP-SHA224, signing_algorithm: PKCS1v15-SHA224}", web)
	s.Run(0, "apply")
	s.Run(0, "status")
}
