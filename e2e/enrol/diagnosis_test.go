package enrol_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestWhyAMinionIsSilent(t *testing.T) {
	s := site.NewStandIn(t)
	masters, nameless, deaf, mute := s.Masters("m1"), s.Host("nameless"), s.Host("deaf"), s.Host("mute")
	m := masters[0]
	s.Write("cloud", "saltstrap: {masters: {salt.test: {ssh_host: "+m.Addr+"}}}\n")
	s.MapOf(site.Entry(nameless, "minion: {master: salt.test}"), site.Entry(deaf, site.On(m)), site.Entry(mute, site.On(m)))
	nameless.Run(`echo 'hosts: files' >/etc/nsswitch.conf`)
	openPublish, openRequest := site.BlockPort(deaf, m, 4505), site.BlockPort(mute, m, 4506)

	report := s.Run(1, "apply --ping-timeout 2s").
		Has("nameless", "failed master-unresolved").Has("deaf", "failed port-blocked").Has("mute", "failed port-blocked")
	for id, cause := range map[string]string{
		"nameless": "salt.test: the host cannot resolve the name salt.test",
		"deaf":     m.Addr + ": the host cannot connect to " + m.Addr + " port 4505",
		"mute":     m.Addr + ": the host cannot connect to " + m.Addr + " port 4506",
	} {
		if got := report.Host(id).Error.Cause; got != "the minion does not answer "+cause {
			t.Errorf("%s: %s", id, got)
		}
	}

	nameless.Run(`echo "$1 salt.test" >>/etc/hosts`, m.Addr)
	openPublish()
	openRequest()
	s.Run(0, "apply")
	s.Serves(masters, nameless, deaf, mute)
}

func TestVersionsThatDoNotFit(t *testing.T) {
	s := site.NewStandIn(t)
	packages := s.Packages("3006.9", "3008.0")
	modern, ancient := s.Master("modern", testbed.SaltVersion("3008.0")), s.Master("ancient", testbed.SaltVersion("3006.9"))
	old, young := s.Host("old"), s.Host("young")
	s.MapOf(
		site.Entry(old, site.On(modern)+", script_args: stable 3006.9"),
		site.Entry(young, site.On(ancient)+", script_args: stable 3008.0"),
	)

	s.Run(1, "plan --packages "+packages).Says("3006.9 is too old for master "+modern.Addr, "3008.0 is newer than master "+ancient.Addr)
	s.Run(1, "apply old --packages "+packages).Has("old", "failed version-mismatch").Says("--salt-version")
	if old.Exists("/etc/salt") {
		t.Error("a minion that its master would shut out was installed")
	}
	s.Run(0, "apply old --salt-version 3008 --packages "+packages)
	s.Serves([]*testbed.Master{modern}, old)
}
