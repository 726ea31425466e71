// Package options_test checks the effect of saltify's options on light hosts.
package options_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestGrainsAndEvents(t *testing.T) {
	s := site.New(t)
	masters, web := s.Masters("m1", "m2"), s.Host("web", testbed.Setup("echo vagrant:l0gin-secret | chpasswd"))
	s.Write("cloud.providers.d/metal.conf", "metal: {driver: saltify, grains: {site: north}, "+site.On(masters...)+"}\n")
	s.Write("cloud.profiles.d/metal.conf", "hosts: {provider: metal, ssh_username: vagrant, password: l0gin-secret}\n")
	s.Map(`grains: {roles: [web, db], release: 3006.10, mac: 52:54:00:12:34:56, live: yes, note: "a: $b #c"}`, web)
	s.Run(0, "apply").Has("web", site.Enrolled)
	for name, value := range map[string]string{
		"site": `"north"`, "roles": `["web","db"]`, "release": `"3006.10"`, "mac": `"52:54:00:12:34:56"`, "live": "true", "note": `"a: $b #c"`,
		"salt-cloud:provider": `"metal:saltify"`,
	} {
		s.Sees(masters[0], "web", "grains.get "+name, value)
	}
	s.Run(0, "apply").Has("web", "unchanged")
	s.Run(0, "destroy web")

	for _, m := range masters {
		var kinds []string
		s.Eventually(m.Name+" has the last event", func() bool {
			kinds = nil
			for _, event := range m.Events() {
				if kind, ok := strings.CutPrefix(event.Tag, "salt/cloud/web/"); ok && event.Data["name"] == "web" {
					kinds = append(kinds, kind)
				}
			}
			return slices.Contains(kinds, "destroyed")
		})
		if want := []string{"deploying", "deploy_script", "destroying", "destroyed"}; !slices.Equal(kinds, want) {
			t.Errorf("%s saw %v, want %v", m.Name, kinds, want)
		}
		if all, _ := json.Marshal(m.Events()); strings.Contains(string(all), "l0gin-secret") || strings.Contains(string(all), "PRIVATE") {
			t.Errorf("the events hold a secret: %s", all)
		}
	}
}

func TestKeyOptions(t *testing.T) {
	s := site.NewStandIn(t)
	masters, big, given, pinned := s.Masters("m1"), s.Host("big"), s.Host("given"), s.Host("pinned")
	on, pair, finger := site.On(masters...), testbed.NewKeyPair(), site.Fingerprint(masters[0].PublicKey())
	withFinger := func(finger string) {
		s.MapOf(strings.Replace(site.Entry(big, on), "2048", "3072", 1),
			site.Entry(given, fmt.Sprintf("%s, priv_key: %q, pub_key: %q", on, pair.Private, pair.Public)),
			site.Entry(pinned, fmt.Sprintf("%s, master_finger: %q", on, finger)))
	}

	withFinger(site.Fingerprint(pair.Public))
	s.Run(1, "apply").Has("big", site.Enrolled).Has("given", site.Enrolled).Has("pinned", "failed master-finger").Says(finger)
	if pinned.Exists("/etc/salt") {
		t.Error("a host was given a master with the wrong fingerprint")
	}
	withFinger(finger)
	s.Run(0, "apply").Has("big", "unchanged").Has("given", "unchanged").Has("pinned", site.Enrolled)
	s.Serves(masters, big, given, pinned)
	s.Sees(masters[0], "pinned", "config.get master_finger", `"`+finger+`"`)
	s.Run(1, "rekey given").Has("given", "failed same-key")
	if pki.Clean(given.MinionKey()) != pki.Clean(pair.Public) {
		t.Error("the host does not have the given key")
	}
	// The public half of a 3072-bit key takes 422 bytes.
	if got := big.Run(`grep -v -e ----- "$1.pub" | base64 -d | wc -c`, testbed.MinionKeyPath); got != "422" {
		t.Errorf("the key takes %s bytes", got)
	}
}

func TestOptionsThatHoldBack(t *testing.T) {
	s := site.NewStandIn(t)
	masters, undeployed, unstarted := s.Masters("m1"), s.Host("undeployed"), s.Host("unstarted")
	on := site.On(masters...)
	s.MapOf(site.Entry(undeployed, on+", deploy: false"), site.Entry(unstarted, on+", script_args: -X"))

	s.Run(0, "apply").Has("undeployed", "unchanged").Has("unstarted", "changed block install new-key register configure unblock")
	s.Run(0, "apply").Has("unstarted", "unchanged")
	s.Holds(masters, unstarted)
	if undeployed.Logins() != 2 || undeployed.Exists("/etc/salt") || undeployed.Exists("/var/lib/saltstrap") {
		t.Error("deploy: false must log in, and change nothing")
	}
	if pids := unstarted.MinionPIDs(); pids != nil {
		t.Errorf("-X left a minion running: %v", pids)
	}
	unstarted.Reboot()
	s.Serves(masters, unstarted)
}

func TestRequires(t *testing.T) {
	s := site.NewStandIn(t)
	masters, app, db := s.Masters("m1"), s.Host("app"), s.Host("db")
	on := site.On(masters...)
	s.MapOf(site.Entry(app, on+", requires: [db]"), site.Entry(db, on+", inline_script: [test -e /run/ready]"))

	s.Run(1, "apply app").Has("app", "failed requires")
	s.Run(1, "apply").Has("db", "failed hook-failed").Has("app", "skipped").Says("it requires db, which failed")
	if app.Exists("/etc/salt") {
		t.Error("a host was changed before the one that it requires was done")
	}
	db.Run("touch /run/ready")
	s.Run(0, "apply").Has("db", "changed ping inline-script").Has("app", site.Enrolled).Says("app: waiting for db")
	s.Serves(masters, app, db)
}
