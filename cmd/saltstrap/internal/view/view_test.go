package view

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/provision"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func newHost(n int) provision.HostReport {
	id := fmt.Sprint("web", n)
	return provision.HostReport{
		ID: id, Host: fmt.Sprint("192.0.2.", n), Result: provision.Changed,
		Notes: []string{fmt.Sprint("recorded the SSH key of 192.0.2.", n)},
		Steps: []provision.Step{
			{Summary: "install salt-minion 3008.6"},
			{Summary: "write the configuration",
				Settings: []provision.SettingChange{{Name: "id", To: id}, {Name: "master", To: "[m1, m2]"}}},
		},
	}
}

func damagedHost(id, fingerprint string) provision.HostReport {
	return provision.HostReport{ID: id, Result: provision.Changed, Wave: 1, Steps: []provision.Step{
		{Summary: "register the key", KeyAgeSeconds: 143 * 24 * 3600, Keys: []provision.KeyChange{
			{Master: "m1", State: "accepted", Fingerprint: "00:" + fingerprint, Removed: true},
			{Master: "m1", State: "accepted", Fingerprint: "11:" + fingerprint},
			{Master: "m2", State: "accepted", Fingerprint: "11:" + fingerprint},
		}},
		{Summary: "write the configuration", Settings: []provision.SettingChange{{Name: "log_level", From: "info", To: "\x1b[2Jdebug"}}},
	}}
}

func failedHost(id, address, code, cause, hint string) provision.HostReport {
	return provision.HostReport{ID: id, Host: address, Result: provision.Failed,
		Error: &provision.Failure{Code: code, Cause: cause, Hint: hint}}
}

func fleet() provision.Report {
	r := provision.Report{
		Hosts: []provision.HostReport{
			damagedHost("db1", "aa"), damagedHost("db2", "bb"),
			{ID: "fine", Result: provision.Unchanged},
			{ID: "held", Result: provision.Skipped, Notes: []string{"on hold: new disks"}},
			failedHost("gone1", "198.51.100.1", "unreachable", "198.51.100.1:22 did not answer", "is gone1 on?"),
			failedHost("gone2", "198.51.100.2", "unreachable", "198.51.100.2:22 did not answer", "is gone2 on?"),
			failedHost("gone3", "198.51.100.3", "unreachable", "198.51.100.3:22 refused the connection", "is gone3 on?"),
			failedHost("sick", "198.51.100.4", "minion-silent", "the minion exited:\r\nline \x1b]0;title\aone\nline \u202etwo",
				"saltstrap apply sick"),
		},
		Masters: []provision.MasterReport{
			{Master: "m1", Notes: []string{"asked for an AES rotation"}},
			{Master: "m2", Error: &provision.Failure{Code: "master-down", Cause: "no route", Hint: "use --allow-down-masters"}},
		},
	}
	for _, n := range []int{1, 10, 11, 14, 2, 3, 4, 5, 6, 7, 8, 9} {
		host := newHost(n)
		host.Wave = 2 + n/10
		if n > 9 {
			host.Steps[1].Settings = append(host.Steps[1].Settings, provision.SettingChange{Name: "grains.rack", To: fmt.Sprint("r", n%2)})
		}
		r.Hosts = append(r.Hosts, host)
	}
	return r
}

func TestGolden(t *testing.T) {
	outcome := fleet()
	for i := range 2 {
		outcome.Hosts[i].Result, outcome.Hosts[i].Left = provision.Skipped, outcome.Hosts[i].Steps
		outcome.Hosts[i].Notes = []string{"interrupted"}
	}
	outcome.Hosts[2].Notes = []string{"cleared a denied key"}
	now := time.Date(2026, 12, 14, 3, 0, 0, 0, time.UTC)
	unseen := func(id, ping string, heard time.Time) provision.HostReport {
		host := failedHost(id, "198.51.100.2", "unreachable", "no route", "is it on?")
		host.Status = &provision.HostStatus{
			Source: provision.FromMasters, Version: "3008.6", Service: "unknown", KeyDate: now.AddDate(0, 0, -143), Ping: ping,
			Masters: []provision.MasterStatus{{Master: "m1", Key: "accepted", Ping: ping, LastHeard: heard}},
		}
		return host
	}
	check := &provision.Check{
		MasterHealth: []provision.MasterHealth{
			{Master: "m1", Up: true, Version: "3008.6", KeyDate: now.Add(-5 * time.Hour)}, {Master: "m2"},
		},
		NotChecked: []string{"the ages of keys, on master m2"},
	}
	status := provision.Report{Check: check, Hosts: []provision.HostReport{
		unseen("db1", provision.Answered, time.Time{}), unseen("db2", provision.Silent, now.Add(-time.Hour)),
		failedHost("gone", "198.51.100.1", "unreachable", "no route", "is it on?"),
		{ID: "web1", Result: provision.Unchanged,
			Status: &provision.HostStatus{Version: "3007.8\t\x1b[m", Service: "running", Masters: []provision.MasterStatus{
				{Master: "m1", Key: "accepted", Ping: "answered"}, {Master: "m2", Key: "accepted", Denied: true, Ping: "answered"},
			}}},
	}}
	for name, render := range map[string]func(console.Style) string{
		"plan":    func(style console.Style) string { return Plan(style, fleet()) },
		"outcome": func(style console.Style) string { return Outcome(style, outcome, fleet()) },
		"status":  func(style console.Style) string { return Status(style, status, now) },
	} {
		path, got := "testdata/"+name+".txt", render(false)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); got:\n%s", path, err, got)
		}
		coloured := render(true)
		if coloured == got || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != got {
			t.Errorf("%s: colour must add colour and nothing else:\n%q", name, coloured)
		}
	}
}

func TestNames(t *testing.T) {
	for ids, want := range map[string]string{
		"b a":                     "a, b",
		"n10 n2 n3 n":             "n, n2, n3, n10",
		"n n1 n2 n3 n4 n5":        "n, n{1..5}",
		"n08 n09 n10 n11 n12 n14": "n{08..12,14}",
		"n1 n2 n03 n4 n5":         "n{1..2,4..5,03}",
		"w1.dc1 w2.dc1 w3.dc1 w4.dc1 w5.dc1 w1.dc2":            "w{1..5}.dc1, w1.dc2",
		"n1 n2 n3 n99999999999999999999 n99999999999999999998": "n{1..3,99999999999999999998,99999999999999999999}",
	} {
		if got := strings.Join(Names(strings.Fields(ids), 0, 0), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", ids, got, want)
		}
	}
}

// A plan that asks to destroy hosts must name each of them, and no other.
func TestNamesExpandToTheSameHosts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var ids []string
		for range 1 + random.IntN(150) {
			ids = append(ids, fmt.Sprintf([]string{"a%d.dc%d", "b%02d-%d", "%d.%03d"}[random.IntN(3)], random.IntN(25), random.IntN(3)))
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
		lines := Names(ids, 0, 0)
		var got []string
		for _, m := range regexp.MustCompile(`([^ ,{]*)\{(.*?)\}([^ ,]*)|[^ ,{]+`).FindAllStringSubmatch(strings.Join(lines, ""), -1) {
			if m[2] == "" {
				got = append(got, m[0])
				continue
			}
			for span := range strings.SplitSeq(m[2], ",") {
				from, to, _ := strings.Cut(span, "..")
				first, _ := strconv.Atoi(from)
				last, _ := strconv.Atoi(cmp.Or(to, from))
				for n := first; n <= last; n++ {
					got = append(got, fmt.Sprintf("%s%0*d%s", m[1], len(from), n, m[3]))
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, ids) || slices.ContainsFunc(lines, func(line string) bool { return len(line) > width }) {
			t.Fatalf("%v became:\n%s", ids, strings.Join(lines, "\n"))
		}
	}
}

func TestReplaceWordTakesWholeNames(t *testing.T) {
	const text, want = "web1: web10, old-web1, web1.example, 'web1', web1.", "NAME: web10, old-web1, web1.example, 'NAME', NAME."
	if got := replaceWord(text, "web1", "NAME"); got != want {
		t.Errorf("got %q", got)
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		var plan provision.Report
		for i := range n {
			plan.Hosts = append(plan.Hosts, newHost(i))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Plan(false, plan)
			}
		})
	}
}
