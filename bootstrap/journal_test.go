package bootstrap

import (
	_ "embed"
	"reflect"
	"testing"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

// Hosts hold journals of this format, so the file must never change.
//
//go:embed testdata/journal-1.json
var firstFormat string

func TestTheFirstJournalFormatOpensWhole(t *testing.T) {
	want := model.Journal{
		Version: 1, ID: "web1", Operation: model.Rekey, Retired: true,
		NewKey: true, OldKey: "aa:01", Key: "aa:02", KeyDate: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Masters: []string{"192.0.2.1"}, Behind: []string{"192.0.2.2"}, Former: map[string]string{"192.0.2.3": "aa:03"},
		Previous:  &model.Setup{DropIn: "master: 192.0.2.3\n", MasterKey: "master", SignKey: "sign"},
		HooksOwed: true, HooksDone: []string{"script"}, RepositoryAdded: true,
	}
	for _, text := range []string{firstFormat, encodeJournal(want)} {
		if got, err := decodeJournal(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v from %s", got, err, text)
		}
	}
}

func TestOtherJournalsAreRefused(t *testing.T) {
	for text, code := range map[string]fault.Code{
		`{"id": {"now": "an object"}, "version": 2}`: "journal-newer",
		`{"id": "web1"}`:  "journal-damaged",
		firstFormat[:100]: "journal-damaged",
		"":                "journal-damaged",
	} {
		if _, err := decodeJournal(text); !fault.Is(err, code) {
			t.Errorf("%q gives %v, want %s", text, err, code)
		}
	}
}
