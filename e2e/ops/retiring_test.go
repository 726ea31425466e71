package ops_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

// reactor notes each salt/key event as it is rendered, which Salt does in order.
const reactor = `#!py
def run():
    with open("/var/cache/salt/master/reacted", "a") as log:
        print(data["id"], data["act"], data.get("verb"), data["result"], file=log)
    return {}
`

func TestRetiringHostsAndTheirHistory(t *testing.T) {
	testbed.OnlyLong(t)
	s := site.New(t)
	masters := s.Bed.Masters([]string{"m1", "m2"}, testbed.MasterConfig("reactor: [{salt/key: [/srv/key.sls]}]"))
	page := openPage(s, "retiring.md", masters)
	for _, m := range masters {
		m.WriteFile("/srv/key.sls", reactor, 0o644)
	}
	web1, web3 := s.Host("web1", site.WithSalt), s.Host("web3", site.WithSalt)
	s.Enrol(masters, web1, web3)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(masters[0].Try("tail -n 40 /var/log/salt/master /var/cache/salt/master/reacted; " +
				"grep salt/key /var/log/salt/events.jsonl"))
		}
	})
	first := site.Fingerprint(web3.MinionKey())
	s.Run(0, "rekey web3")
	second := site.Fingerprint(web3.MinionKey())
	s.Rotated(1, masters...)

	// web3 still runs, and has only been dropped from the map.
	s.Map(site.On(masters...), web1)
	s.Run(1, "destroy --orphans --dry-run").Has("web3", "failed minion-answers")
	s.Run(1, "destroy --orphans").Has("web3", "failed minion-answers")
	s.Holds(masters, web1, web3)

	s.Map(site.On(masters...), web1, web3)
	page.follow("A host in the map", 0, "Changed: web3")
	s.Map(site.On(masters...), web1)
	for _, id := range []string{"old-db1", "old-db2", "salt1"} {
		key := testbed.NewKeyPair().Public
		for _, m := range masters {
			m.PutKey(testbed.Accepted, id, key)
		}
	}
	page.follow("One id that has left the map", 0, "Changed: old-db1")
	s.Write("cloud.conf.d/unmanaged.conf", "saltstrap: {unmanaged: [salt1, 'k8s-*']}")
	page.follow("Orphans", 0, "Changed: old-db2\n")
	page.follow("Afterwards", 0, "Status: 1 healthy.", "4 key changes on record.", masters[0].Addr+", "+masters[1].Addr)

	story := []string{"apply accept >" + first, "rekey delete " + first + ">", "rekey accept >" + second, "destroy delete " + second + ">"}
	for _, m := range masters {
		if got := history(s, m, "web3"); !slices.Equal(got, story) {
			t.Errorf("%s tells\n%q, want\n%q", m.Name, got, story)
		}
		var reacted string
		s.Eventually(m.Name+"'s reactor has seen the last deletion", func() bool {
			reacted, _ = m.Try("cat /var/cache/salt/master/reacted")
			return strings.Contains(reacted, "old-db2")
		})
		lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(reacted), "\n"), func(line string) bool {
			return line == "web1 accept apply True"
		})
		if want := []string{
			"web3 accept apply True", "web3 delete rekey True", "web3 accept rekey True", "web3 delete destroy True",
			"old-db1 delete destroy True", "old-db2 delete destroy True",
		}; !slices.Equal(lines, want) {
			t.Errorf("%s's reactor saw\n%q, want\n%q", m.Name, lines, want)
		}
	}
	rotatesUnseenWithoutPython(s, masters[0])
}

func history(s *site.Site, m *testbed.Master, id string) (story []string) {
	out, err := s.Saltstrap("keys", "history", id, "--master", m.Addr, "-c", s.Home, "--json").Output()
	var told provision.KeyHistory
	if err != nil || json.Unmarshal(out, &told) != nil {
		s.T.Fatalf("%v\n%s", err, out)
	}
	for _, c := range told.Changes {
		if story = append(story, fmt.Sprintf("%s %s %s>%s", c.Verb, c.Act, c.Old, c.New)); c.Operator == "" || c.Machine == "" ||
			c.Time.IsZero() {
			s.T.Errorf("it does not say who and when: %+v", c)
		}
	}
	return story
}

// rotatesUnseenWithoutPython leaves a rotation to salt-key, which must delete a made-up id for that.
func rotatesUnseenWithoutPython(s *site.Site, m *testbed.Master) {
	s.Eventually("the last rotation is over", func() bool { return !m.Exists("/var/cache/salt/master/.dfn") })
	before := m.Rotations()
	m.WriteFile("/usr/local/bin/salt", "#!/bin/false python\n", 0o755)
	s.Run(0, "destroy --id salt1 --force --master "+m.Addr).Says("asked for an AES rotation", "missed events about keys")
	s.Rotated(before+1, m)

	// An event that comes later shows that none is still on its way.
	m.PutKey(testbed.Pending, "last", testbed.NewKeyPair().Public)
	m.Run("salt-key -y -d last")
	s.Eventually("the reactor has seen salt-key", func() bool {
		return strings.Contains(m.ReadFile("/var/cache/salt/master/reacted"), "last delete None True")
	})
	if all, _ := json.Marshal(m.Events()); strings.Contains(string(all), "saltstrap-rotation-request") {
		s.T.Errorf("the made-up id is on the bus: %s", all)
	}
}
