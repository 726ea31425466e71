package enrol_test

import (
	"reflect"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestBesideTheRealSaltCloud(t *testing.T) {
	s := site.New(t)
	m := s.Master("m1", testbed.SaltInstalled("salt-cloud"), testbed.MasterConfig("timeout: 15"))
	masters, ours, victim := []*testbed.Master{m}, s.Host("ours", site.WithSalt), s.Host("victim", site.WithSalt)
	for name, text := range map[string]string{
		"cloud.providers.d/metal.conf": "metal: {driver: saltify, " + site.On(m) + "}\n",
		"cloud.profiles.d/metal.conf":  "hosts: {provider: metal}\n",
		"map.yml":                      "hosts:\n" + site.Entry(ours, "") + site.Entry(victim, ""),
	} {
		s.Write(name, text)
		m.WriteFile("/etc/salt/"+name, text, 0o644)
	}
	s.Run(0, "apply")
	m.Upload(s.Key, "/etc/salt/key")
	m.Run("chown salt /etc/salt/key")
	// Salt's own bootstrap script runs, with options that keep it off the network.
	m.WriteFile(
		"/etc/salt/cloud.profiles.d/metal.conf",
		"hosts: {provider: metal, key_filename: /etc/salt/key, script_args: -b -r -X -d}\n",
		0o644,
	)
	untouched, key := s.Untouched(ours), victim.MinionKey()

	if said := m.Run("salt-cloud -y -m /etc/salt/map.yml"); strings.Count(said, "Already running") != 2 {
		t.Fatalf("salt-cloud must pass over both hosts:\n%.8000s", said)
	}

	// While one minion is silent, salt-cloud 3008 takes every host of its map for new, and accepts new keys.
	victim.StopMinion()
	m.WriteFile("/etc/salt/map.yml", "hosts:\n"+site.Entry(victim, ""), 0o644)
	if said := m.Run("salt-cloud -y -m /etc/salt/map.yml"); m.Key(testbed.Accepted, "victim") == key {
		t.Fatalf("salt-cloud must replace the key:\n%.8000s", said)
	}
	victim.StartMinion()
	s.Eventually(
		"the minion is denied and has exited",
		func() bool { return m.Key(testbed.Denied, "victim") != "" && victim.MinionPIDs() == nil },
	)
	m.ForgetDenied()

	damage := m.Keys()
	s.Run(1, "apply").Has("ours", "unchanged").Has("victim", "failed key-mismatch").Says("salt-cloud", "--repair")
	if !reflect.DeepEqual(m.Keys(), damage) {
		t.Errorf("without --repair the keys became %+v", m.Keys())
	}
	s.Run(0, "apply --repair").Has("ours", "unchanged")
	s.Serves(masters, ours, victim)
	untouched()
	if victim.MinionKey() != key {
		t.Error("the host lost its key")
	}
}
