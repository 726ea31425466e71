package options_test

import (
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/e2e/site"
)

func TestSaltCloudTakesOurHostForDone(t *testing.T) {
	s := site.NewStandIn(t)
	debs, _ := filepath.Glob(filepath.Join(s.Packages(), "salt-cloud_*.deb"))
	if len(debs) == 0 {
		t.Skip("the test needs real Salt, with a salt-cloud package in SALT")
	}
	masters, web := s.Masters("m1"), s.Host("web")
	m := masters[0]
	m.Upload(debs[0], "/root/salt-cloud.deb")
	m.Run("dpkg -i /root/salt-cloud.deb")
	for name, text := range map[string]string{
		"cloud.providers.d/metal.conf": "metal: {driver: saltify, " + site.On(m) + "}\n",
		"cloud.profiles.d/metal.conf":  "hosts: {provider: metal}\n",
		"map.yml":                      "hosts:\n" + site.Entry(web, ""),
	} {
		s.Write(name, text)
		m.WriteFile("/etc/salt/"+name, text, 0o644)
	}
	s.Run(0, "apply").Has("web", site.Enrolled)
	untouched := s.Untouched(web)

	if said := m.Run("salt-cloud -y -m /etc/salt/map.yml"); !strings.Contains(said, "Already running") {
		t.Errorf("salt-cloud says:\n%s", said)
	}
	untouched()
	s.Serves(masters, web)
}
