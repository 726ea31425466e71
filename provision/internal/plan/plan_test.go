package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltconf"
)

// planCase is one entry of testdata/*.yml: facts about the host "a" in, steps out.
// K7 stands for a key and fp-K7 for its fingerprint. Masters m1 to m3 have the key K1, and m4 has K2.
type planCase struct {
	Name string
	Want Want
	Now  time.Time
	Host model.HostFacts
	// Config and DropIn are the texts of the host's configuration files.
	Config  string
	DropIn  string `json:"drop_in"`
	Silent  bool
	Masters map[string]struct {
		pki.Entry
		Down       bool
		SharedWith string `json:"shared_with"`
		Transport  string
		FIPS       bool
		API        bool
	}
	Record *model.KeyRecord

	Steps    []string
	Recovery []string
	// Journal is the first one that the steps write, if it opens an operation.
	Journal *model.Journal
	Notes   []string
	Refusal fault.Code
}

func key(name string) pki.PublicKey {
	return pki.PublicKey("-----BEGIN PUBLIC KEY-----\n" + name + "\n-----END PUBLIC KEY-----")
}

var keyName = regexp.MustCompile(`\b(fp-)?K\d+\b`)

func readCase(t *testing.T, entry map[string]any) planCase {
	text, err := json.Marshal(entry)
	if err != nil {
		t.Fatal(err)
	}
	spelt := keyName.ReplaceAllStringFunc(string(text), func(name string) string {
		if name, isFingerprint := strings.CutPrefix(name, "fp-"); isFingerprint {
			return key(name).Fingerprint()
		}
		return strings.ReplaceAll(string(key(name)), "\n", `\n`)
	})
	c := planCase{Want: Want{Host: model.Host{ID: "a", Masters: []string{"m1", "m2"}, RemoveConfigOnDestroy: true}}}
	decoder := json.NewDecoder(strings.NewReader(spelt))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c planCase) inputs() (Want, Facts) {
	want, host := c.Want, c.Host
	var masters []any
	for _, address := range want.Host.Masters {
		masters = append(masters, address)
	}
	want.Host.Minion = map[string]any{"id": "a", "master": masters}
	maps.Copy(want.Host.Minion, c.Want.Host.Minion)
	want.Host.Install.HostSources = true

	host.Layout = model.Layout{DropIn: "/etc/salt/minion.d/saltstrap.conf", PKIDir: model.SaltPKIDir, DefaultPKIDir: model.SaltPKIDir}
	host.HasOpenSSL = true
	host.Packages.Manager, host.Packages.Arch, host.Packages.Installed = "apt", "amd64", host.Version
	host.Config = saltconf.Tree{Main: "/etc/salt/minion", Files: map[string]string{"/etc/salt/minion": c.Config}}
	if c.DropIn != "" {
		host.Config.Files[host.Layout.DropIn] = c.DropIn
	}
	facts := Facts{Now: c.Now, Host: &host, Silent: c.Silent, Record: c.Record}
	for _, name := range slices.Sorted(maps.Keys(c.Masters)) {
		given := c.Masters[name]
		m := Master{Address: name, Name: name, Entry: given.Entry, SharedWith: given.SharedWith}
		m.Info = model.MasterFacts{Version: "3007.8", Store: name, PublicKey: key(cmp.Or(map[string]string{"m4": "K2"}[name], "K1"))}
		m.Info.Transport, m.Info.FIPS = given.Transport, given.FIPS
		if given.API {
			m.Info.Way, m.Info.Version = model.SaltAPI, ""
		}
		if given.Down {
			m = Master{Address: name, Name: name, Down: fault.New(fault.MasterUnreachable, "master %s: the connection was lost", name)}
		}
		if slices.Contains(want.Host.Masters, name) {
			facts.Masters = append(facts.Masters, m)
		} else {
			facts.Former = append(facts.Former, m)
		}
	}
	return want, facts
}

func describe(line Line) string {
	if line.Action == Install {
		return Install // Its wording is package packages' to test.
	}
	text := line.Action + ": " + line.Summary
	for _, change := range line.Keys {
		text += fmt.Sprintf(
			"; %s%s %s on %s",
			map[bool]string{true: "-", false: "+"}[change.Removed],
			change.State,
			change.Fingerprint,
			change.Master,
		)
	}
	for i, change := range line.Settings {
		text += map[bool]string{true: "; ", false: " "}[i == 0] + change.Name
	}
	return text
}

// openingOf returns the first journal that the plan writes, if that opens an operation.
func openingOf(p Plan) *model.Journal {
	for _, phase := range p.Phases {
		for _, do := range phase.Ops() {
			switch do := do.(type) {
			case op.Block:
				return &do.Journal
			case op.WriteJournal:
				if do.Journal.Operation != "" {
					return &do.Journal
				}
			}
		}
	}
	return nil
}

// recoveries has a line for each phase whose steps have a recovery: their actions, then the ops that follow a failure.
func recoveries(p Plan) []string {
	var lines []string
	for _, phase := range p.Phases {
		var actions, ops []string
		for _, step := range phase.Steps {
			actions = append(actions, step.Action)
		}
		for _, do := range slices.Concat(phase.Recovery.Ops, phase.Recovery.Then) {
			ops = append(ops, reflect.TypeOf(do).Name())
		}
		if len(actions) > 0 && len(ops) > 0 {
			lines = append(lines, strings.Join(actions, " ")+": "+strings.Join(ops, " "))
		}
	}
	return lines
}

func TestCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.yml")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		var entries []map[string]any
		if err := errors.Join(err, yaml.Unmarshal(text, &entries)); err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			t.Run(fmt.Sprint(filepath.Base(file), "/", entry["name"]), func(t *testing.T) { checkCase(t, readCase(t, entry)) })
		}
	}
}

func checkCase(t *testing.T, c planCase) {
	want, facts := c.inputs()
	before := fmt.Sprintf("%#v %#v %#v", want, facts.Masters, *facts.Host)
	p, err := For(want, facts)
	if (err != nil || c.Refusal != "") && !fault.Is(err, c.Refusal) {
		t.Fatalf("got %v, want the refusal %q", err, c.Refusal)
	}
	var steps []string
	for _, line := range p.Lines() {
		steps = append(steps, describe(line))
	}
	if !slices.Equal(steps, c.Steps) || !slices.Equal(p.Notes, c.Notes) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(append(steps, p.Notes...), "\n"), strings.Join(append(c.Steps, c.Notes...), "\n"))
	}
	if got := recoveries(p); !slices.Equal(got, c.Recovery) {
		t.Errorf("the recovery is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.Recovery, "\n"))
	}
	if got, want := asJSON(openingOf(p)), asJSON(c.Journal); got != want {
		t.Errorf("the journal is\n%s, want\n%s", got, want)
	}
	if again, err := Within(p.Show(), want, facts); c.Refusal == "" && !want.Rekey && (err != nil || !reflect.DeepEqual(again, p)) {
		t.Errorf("the plan does not cover itself: %v", err)
	}
	if fmt.Sprintf("%#v %#v %#v", want, facts.Masters, *facts.Host) != before {
		t.Error("planning changed its inputs")
	}
}

func asJSON(journal *model.Journal) string {
	text, _ := json.Marshal(journal)
	return string(text)
}
