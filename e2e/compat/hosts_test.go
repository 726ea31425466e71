package compat_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
)

func TestHostsAreTakenOverFromTheLatestRelease(t *testing.T) {
	latest.tree(t)
	takeOverHosts(site.New(t), latest)
}

// The same journal format is the subject here, so the stand-in will do for Salt.
func TestHostsAreTakenOverFromTheFirstRelease(t *testing.T) {
	first.tree(t)
	takeOverHosts(site.NewStandIn(t), first)
}

// holdKeys makes the release stop at its next write on the master.
func holdKeys(s *site.Site, m *testbed.Master, old release) (letGo func()) {
	if old != first {
		return site.HoldKeys(m) // It takes the master's lock for a check before it changes anything.
	}
	m.Run(`mkfifo /run/release; flock "$1/.saltstrap-lock" sh -c 'touch /run/held; cat /run/release' >/dev/null 2>&1 &`, m.KeyDir)
	s.Eventually("the master's keys are locked", func() bool { return m.Exists("/run/held") })
	return func() { m.Run(": >/run/release") }
}

// wantOnlyRemembered runs the first apply, which only notes in the journal that the masters have logged the key.
func wantOnlyRemembered(s *site.Site, h *testbed.Host) {
	s.T.Helper()
	journal := func() (j model.Journal) {
		if err := json.Unmarshal([]byte(h.ReadFile(site.Journal)), &j); err != nil {
			s.T.Fatal(err)
		}
		return j
	}
	salt, want := site.SnapshotOfSalt(h), journal()
	want.Remembered = true
	s.Run(0, "apply "+h.Name).Has(h.Name, "unchanged")
	if got := journal(); !reflect.DeepEqual(got, want) || site.SnapshotOfSalt(h) != salt {
		s.T.Errorf("the minion was touched, or the journal is %+v; want %+v", got, want)
	}
}

// The release enrols a fleet, and is then killed in the middle of a different operation on each host but one.
func takeOverHosts(s *site.Site, old release) {
	t := s.T
	masters := s.Masters("m1")
	m, done := masters[0], s.Host("done")
	hosts := map[model.Operation]*testbed.Host{}
	for _, operation := range []model.Operation{model.Enrol, model.Rekey, model.Repair, model.Configure, model.Destroy} {
		hosts[operation] = s.Host(string(operation), testbed.SaltInstalled("salt-minion"))
	}
	mapWithRack := func(rack string) {
		entries := []string{site.Entry(done, site.On(m))}
		for operation, h := range hosts {
			settings := site.On(m)
			if operation == model.Configure {
				settings += ", grains: {rack: " + rack + "}"
			}
			entries = append(entries, site.Entry(h, settings))
		}
		s.MapOf(entries...)
	}
	s.Write("cloud", "preflight_cmds: ['echo before >>/root/hooks']\ninline_script: ['echo after >>/root/hooks']\n")
	mapWithRack("old")
	s.Finish(0, old.command(s, "apply --exclude enrol --ping-timeout 5m"))

	untouched := s.Untouched(done)
	s.Run(0, "status done")
	s.Run(0, "plan done --detailed-exitcode")
	untouched()
	wantOnlyRemembered(s, done)
	untouched = s.Untouched(done)

	// With the master's writes held and a port closed, no operation can get past its middle.
	oldKey, keptKey := hosts[model.Rekey].MinionKey(), hosts[model.Repair].MinionKey()
	m.PutKey(testbed.Accepted, "repair", testbed.NewKeyPair().Public)
	mapWithRack("new")
	letGo := holdKeys(s, m, old)
	open := site.BlockPort(hosts[model.Configure], m, 4506)
	for _, cut := range []struct {
		operation  model.Operation
		verb, step string
	}{
		{model.Enrol, "apply", "register"},
		{model.Rekey, "rekey", "revoke"},
		{model.Repair, "apply --repair", "register"},
		{model.Destroy, "destroy", "delete"},
		{model.Configure, "apply", "restart"},
	} {
		run := s.Start(old.command(s, cut.verb+" "+string(cut.operation)))
		run.Await(string(cut.operation) + ": " + cut.step)
		run.Kill()
		if journal := hosts[cut.operation].ReadFile(site.Journal); !strings.Contains(journal, `"`+string(cut.operation)+`"`) ||
			!strings.Contains(journal, `"operation"`) {
			t.Fatalf("the release was not cut in the middle of %s: %s", cut.operation, journal)
		}
	}
	letGo()
	open()

	s.Run(1, "apply destroy").Has("destroy", "failed half-destroyed")
	s.Run(0, "destroy destroy")
	s.Run(0, "apply --exclude destroy --ping-timeout 5m").Has("done", "unchanged")
	s.Run(0, "plan --exclude destroy --detailed-exitcode")

	remaining := []*testbed.Host{done, hosts[model.Enrol], hosts[model.Rekey], hosts[model.Repair], hosts[model.Configure]}
	s.Holds(masters, remaining...)
	s.Run(0, "status --exclude destroy")
	s.Sees(m, "configure", "grains.get rack", `"new"`)
	untouched()
	if hosts[model.Rekey].MinionKey() == oldKey || hosts[model.Repair].MinionKey() != keptKey {
		t.Error("the re-key did not change the key, or the repair did")
	}
	if gone := hosts[model.Destroy]; len(gone.MinionPIDs()) > 0 || gone.Exists("/etc/salt/pki/minion/minion.pem") {
		t.Error("the destroyed host still has a minion or a key")
	}
	for _, h := range remaining {
		if hooks := h.ReadFile("/root/hooks"); hooks != "before\nafter\n" || h.Exists(site.Block) {
			t.Errorf("%s is blocked, or its hooks did not run once each: %q", h.Name, hooks)
		}
	}
}
