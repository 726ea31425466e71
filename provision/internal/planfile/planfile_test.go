package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

func sample(t *testing.T) (*File, string) {
	file := &File{Header: Header{Verb: "apply", Made: time.Unix(1, 0).UTC(), Flags: []string{"--repair"}}, Hosts: []Host{
		{ID: "a", Address: "192.0.2.1", Masters: []string{"m"}, Result: model.Changed, Saved: plan.Saved{
			Steps: []*plan.SavedStep{{Line: plan.Line{Action: plan.Restart, Summary: "restart <the> minion"}}},
		}},
		{ID: "b", Result: model.Unchanged},
	}}
	var text strings.Builder
	if err := file.Write(&text); err != nil {
		t.Fatal(err)
	}
	return file, text.String()
}

func store(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "plan.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPlanSurvivesTheWayThatToolsSaveText(t *testing.T) {
	want, text := sample(t)
	var compact bytes.Buffer
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err := errors.Join(err, json.Compact(&compact, []byte(text))); err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string]string{
		"as written": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": wide,
		"one line": compact.String(),
	} {
		if got, err := Read(store(t, variant)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestADamagedOrNewerPlanIsRefused(t *testing.T) {
	_, text := sample(t)
	for variant, says := range map[string]string{
		"":                 "is not a saved plan",
		`{"hosts": []}`:    "is not a saved plan",
		"web:\n  - web1\n": "is not a saved plan",
		text[:len(text)/2]: "plan.json:",
		text + text:        "is damaged",
		strings.Replace(text, "192.0.2.1", "192.0.2.7", 1):                    "checksum",
		strings.Replace(text, "--repair", "--force", 1):                       "checksum",
		strings.Replace(text, `"verb"`, `"extra": 1, "verb"`, 1):              "unknown field",
		strings.Replace(text, `"version": 1`, `"version": 2, "extra": []`, 1): "has format 2",
	} {
		if _, err := Read(store(t, variant)); !fault.Is(err, fault.BadFiles) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q, for:\n%s", err, says, variant)
		}
	}
}

func TestOnlyAPlanIsCleared(t *testing.T) {
	_, text := sample(t)
	for content, cleared := range map[string]bool{text: true, "": true, "web:\n  - web1\n": false} {
		path := store(t, content)
		err := Clear(path)
		if _, statErr := os.Stat(path); (err == nil) != cleared || (statErr != nil) != cleared {
			t.Errorf("got %v and %v for:\n%s", err, statErr, content)
		}
	}
}
