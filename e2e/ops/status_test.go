package ops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

// monitorUser may do no more than docs/audit.md asks for.
var monitorUser = testbed.SetupFunc(func(h *testbed.Host) {
	h.Run("mkdir -p /etc/salt/master.d")
	h.WriteFile("/etc/salt/master.d/monitor.conf",
		"external_auth: {file: {monitor: [test.ping, {'@wheel': [key.print, key.master_key_str]}]}}\n", 0o644)
})

func TestWhatTheMastersKnow(t *testing.T) {
	s := site.New(t)
	m, up, gone := s.Master("m1", testbed.SaltAPI(), monitorUser), s.Host("up", site.WithSalt), s.Host("gone", site.WithSalt)
	masters, began := []*testbed.Master{m}, time.Now().Truncate(time.Second)
	s.Enrol(masters, up, gone)
	version := strings.Fields(m.Run("salt-master --version"))[1]
	m.Run(`touch -d '200 days ago' "$1/minions/up"`, m.KeyDir)
	m.AwaitPing("up") // A key file that was touched is trusted again after the next contact.
	// The return of a job is a later contact than the minion's start.
	asked := time.Now().Truncate(time.Second)
	m.AwaitPing("gone")
	gone.Stop()
	stopped := time.Now()
	// The job cache gets a return from it all the same.
	m.WriteFile("/etc/salt/roster", "gone: {host: 127.0.0.1, port: 1}\n", 0o644)
	m.Run(`/opt/saltstack/salt/bin/python3 -c 'import salt.scripts; salt.scripts.salt_ssh()' --raw gone true || :
		grep -rlq --include=return.p 'Connection refused' /var/cache/salt/master/jobs`)
	wants := func(report site.Report, id, ping, version string, heard bool) {
		t.Helper()
		got := report.Host(id).Status
		if got == nil || got.Source != provision.FromMasters || got.Ping != ping || got.Version != version ||
			got.Masters[0].Key != "accepted" || heard == got.LastHeard.IsZero() ||
			heard && (got.LastHeard.Before(asked) || got.LastHeard.After(stopped)) {
			t.Errorf("%s: %+v; want %s, %q, and a contact (%v) between %s and %s", id, got, ping, version, heard, asked, stopped)
		}
	}

	up.Service("ssh", "stop")
	report := s.Run(1, "status").Has("up", "failed unreachable").Has("gone", "failed unreachable").Says("minion answers", "silent too")
	wants(report, "up", provision.Answered, version, false)
	wants(report, "gone", provision.Silent, version, true)
	if got := report.MasterHealth[0]; got.Version != version || got.KeyDate.IsZero() {
		t.Errorf("the master: %+v", got)
	}
	up.RestartSSHD()

	// A monitor has the map, but not the key that it names.
	s.Map(site.On(m)+", key_filename: /no/such/key", up, gone)
	logins := up.Logins()
	report = s.Run(1, "status --masters-only --metrics m.prom").Has("up", "unchanged").Has("gone", "failed minion-silent").Says("drift")
	wants(report, "up", provision.Answered, version, false)
	wants(report, "gone", provision.Silent, version, true)
	if date := report.Host("gone").Status.KeyDate; date.Before(began) || date.After(stopped) {
		t.Errorf("the key dates from %s", date)
	}
	metrics, _ := os.ReadFile(filepath.Join(s.Home, "m.prom"))
	const labels = `{verb="status",masters_only="true",id=`
	contains(t, "metrics", string(metrics), "host_healthy"+labels+`"up"} 1`, "host_answers"+labels+`"gone"} 0`,
		"host_key_age_seconds"+labels+`"up"} 1728`, "host_last_heard_timestamp_seconds"+labels+`"gone"}`, "master_key_age_seconds{")

	// An upgrade of salt-master does this, and makes no key look replaced.
	m.Run(`chown -R salt: "$1" /var/cache/salt/master`, m.KeyDir)
	s.Run(0, "status --masters-only up")

	audit := openPage(s, "audit.md", []*testbed.Master{m, m})
	audit.follow("Which keys are old", 0, "up 200")
	audit.follow("Which versions run", 0, version+" 2")
	audit.follow("Which hosts are gone", 0, "gone silent 20")

	// A second run of salt-cloud does this, and a ping would then get the minion denied.
	m.Run(`mv "$1/minions/up" /root/up.pub`, m.KeyDir)
	m.PutKey(testbed.Accepted, "up", testbed.NewKeyPair().Public)
	if got := s.Run(1, "status --masters-only up").Has("up", "failed key-contested").Host("up").Status; got.Ping != provision.NotSent {
		t.Errorf("a minion that holds another key: %+v", got)
	}
	// salt-key also forgets the minion's contacts when it deletes a key.
	m.Run(`cd /var/cache/salt/master && mkdir /root/cache && mv grains jobs /root/cache`)
	if got := s.Run(1, "status --masters-only up").Has("up", "failed key-contested").Host("up").Status; got.Ping != provision.NotSent {
		t.Errorf("a minion that holds another key, and was never heard from: %+v", got)
	}
	m.Run(`cp -a /root/cache/* /var/cache/salt/master`)
	m.Run(`touch -d '200 days ago' "$1/minions/up"`, m.KeyDir)
	recent, err := s.Saltstrap("keys", "history", "-m", "map.yml", "-c", s.Home, "--since", "1d").CombinedOutput()
	if err != nil || !strings.Contains(string(recent), "other means") {
		t.Errorf("--since hides an old file that was put in place today: %v\n%s", err, recent)
	}
	audit.follow("Who changed which key", 0, "apply", "replace", "other means")
	out, err := s.Saltstrap("keys", "history", "-m", "map.yml", "-c", s.Home, "--since", "2999-01-01").CombinedOutput()
	if err != nil || string(out) != "0 key changes on record.\n" {
		t.Errorf("--since: %v\n%s", err, out)
	}
	m.Run(`mv /root/up.pub "$1/minions/up"`, m.KeyDir)
	m.AwaitPing("up")
	m.Run(`mv "$1/.saltstrap-history.jsonl" /root/`, m.KeyDir)
	if out, err := s.Saltstrap("keys", "history", "-m", "map.yml", "-c", s.Home).CombinedOutput(); err != nil ||
		string(out) != "0 key changes on record.\n" {
		t.Errorf("once the log is moved away: %v\n%s", err, out)
	}

	m.Run(`cd "$1" && cp -p "$(readlink -f master.pem)" /root/master.pem && openssl genrsa 2048 >master.pem`, m.KeyDir)
	s.Run(1, "status --masters-only up --metrics m.prom").Says("master-key-damaged", "is not the private half of")
	contains(t, "metrics", read(s, "m.prom"), `master="`+m.Addr+`",code="master-key-damaged"} 1`)
	m.Run(`cat /root/master.pem >"$1/master.pem"`, m.KeyDir)

	authority := registrytest.NewAuthority(t, m.Addr)
	url, masterLogins := m.StartAPI(authority.Bundle), m.Logins()
	m.Run(`echo "monitor:$1" >>/etc/salt/api-users`, testbed.Password)
	for user, version := range map[string]string{testbed.APIUser: version, "monitor": ""} {
		s.Write("cloud", fmt.Sprintf("saltstrap: {masters: {%s: {api: {url: %q, eauth: file, ca: %s, username: %s, password: %q}}}}\n",
			m.Addr, url, authority.CA, user, testbed.Password))
		report = s.Run(1, "status --masters-only").Has("up", "unchanged").Has("gone", "failed minion-silent").
			Says("last heard from", "the key pair of master")
		wants(report, "up", provision.Answered, version, false)
		wants(report, "gone", provision.Silent, "", false)
		if strings.Contains(report.Output, "permits test.version") != (version == "") {
			t.Errorf("%s is told: %q", user, report.NotChecked)
		}
	}
	if up.Logins() != logins || m.Logins() != masterLogins {
		t.Errorf("there were %d logins to the host, and %d to the master", up.Logins()-logins, m.Logins()-masterLogins)
	}
	if m.AwaitPing("up"); len(m.EverDenied()) > 0 {
		t.Errorf("denied: %v", m.EverDenied())
	}
}
