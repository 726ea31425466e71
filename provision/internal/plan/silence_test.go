package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltconf"
)

func TestCausesOfSilence(t *testing.T) {
	config := func(text string) saltconf.Config {
		resolved, err := saltconf.Tree{Main: "/minion", Files: map[string]string{"/minion": text}}.Resolve()
		if err != nil {
			t.Fatal(err)
		}
		return resolved
	}
	const sha224 = "encryption_algorithm: OAEP-SHA224\nsigning_algorithm: PKCS1v15-SHA224"
	delayed := config("master: [m1, m2]\nrandom_startup_delay: 900")
	for _, c := range []struct {
		model.Diagnosis
		fips    bool
		code    fault.Code
		says    string
		restart bool
	}{
		{model.Diagnosis{Started: true}, false, fault.MinionCrashed, "as soon as it starts", true},
		{model.Diagnosis{}, false, fault.MinionCrashed, "has exited", true},
		{model.Diagnosis{Running: true}, false, fault.MinionSilent, "--ping-timeout", true},
		{model.Diagnosis{Running: true, Full: []string{"/cache"}, Log: "Invalid master key"}, false, fault.DiskFull, "/cache", false},
		{model.Diagnosis{Running: true, Config: delayed, Age: 20 * time.Minute}, false, fault.MinionSilent, "random_startup_delay", false},
		{model.Diagnosis{Running: true, Config: delayed, Age: time.Hour}, false, fault.MinionSilent, "slow master", true},
		{model.Diagnosis{Running: true}, true, fault.FIPSMismatch, "encryption_algorithm: OAEP-SHA224", true},
		{model.Diagnosis{Running: true, Config: config(sha224)}, true, fault.FIPSMismatch, "publish_signing_algorithm", true},
		{
			model.Diagnosis{Running: true, Log: "Algorithm OAEP-SHA1 uses SHA1 which is not allowed in FIPS mode"},
			false, fault.FIPSMismatch, "SHA224", true,
		},
	} {
		facts := Facts{Host: &model.HostFacts{FIPS: c.fips}, Masters: []Master{{Name: "m1"}}}
		facts.Masters[0].Info.SigningAlgorithm = "PKCS1v15-SHA1"
		silence := Silence{Groups: [][]string{{"m1"}}, Diagnosis: c.Diagnosis}
		got := fault.From(silence.Cause(facts))
		if !fault.Is(got, c.code) || !strings.Contains(got.Cause+got.Hint, c.says) || silence.RestartMayHelp() != c.restart {
			t.Errorf("%+v: got %+v, want %s with %q, and a restart: %v", c.Diagnosis, got.Failure, c.code, c.says, c.restart)
		}
	}
}

func TestAPingNeedsContactSinceTheKeyWasStored(t *testing.T) {
	early, late := time.Unix(100, 0), time.Unix(200, 0)
	accepted, denying := pki.Entry{Accepted: key("K1")}, pki.Entry{Accepted: key("K1"), Denied: key("K2")}
	on := func(entry pki.Entry, placed, heard time.Time) Sighting {
		return Sighting{Master: Master{Name: "m", Entry: entry}, Stored: time.Unix(1, 0), Placed: placed, Heard: heard}
	}
	unread := Sighting{Master: Master{Name: "m", Entry: accepted}, Undated: fault.New(fault.MasterFailed, "no cache")}
	for name, c := range map[string]struct {
		masters []Sighting
		pinged  bool
	}{
		"heard since":               {[]Sighting{on(accepted, early, late)}, true},
		"replaced since":            {[]Sighting{on(accepted, late, early)}, false},
		"copied to a second master": {[]Sighting{on(accepted, late, early), on(accepted, early, late)}, true},
		"dates unread":              {[]Sighting{unread, on(accepted, early, time.Time{})}, false},
		"heard by another master":   {[]Sighting{unread, on(accepted, early, late)}, true},
		"never heard":               {[]Sighting{on(accepted, early, time.Time{})}, false},
		"no dates are kept":         {[]Sighting{on(accepted, time.Time{}, time.Time{})}, true},
		"an old denial":             {[]Sighting{on(denying, early, late)}, true},
		"a denial, and no dates":    {[]Sighting{on(denying, time.Time{}, time.Time{})}, false},
		"another key is pending":    {[]Sighting{on(accepted, early, late), on(pki.Entry{Pending: key("K2")}, early, late)}, false},
	} {
		if got := (Sightings{Masters: c.masters}).ToAsk(); len(got) > 0 != c.pinged {
			t.Errorf("%s: it is pinged from %v", name, got)
		}
	}
	down := Sighting{Master: Master{Name: "first", Down: fault.New(fault.MasterUnreachable, "no route")}}
	if got := (Sightings{Failover: true, Masters: []Sighting{down, on(accepted, early, time.Time{})}}).ToAsk(); len(got) != 1 {
		t.Errorf("a minion that has failed over is pinged from %v", got)
	}
	if got := (Sightings{Masters: []Sighting{unread}}).Problem(); !fault.Is(got, fault.MasterFailed) {
		t.Errorf("dates that cannot be read are reported as %v", got)
	}
}

func TestSameMasters(t *testing.T) {
	resolved := map[string][]string{"salt": {"192.0.2.1"}, "old": {"192.0.2.1"}, "both": {"192.0.2.1", "192.0.2.2"}}
	got := SameMasters([]string{"192.0.2.1", "192.0.2.1:4606", "192.0.2.2", "old", "both", "unknown"}, []string{"salt"}, resolved)
	if want := []string{"192.0.2.1", "old"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
