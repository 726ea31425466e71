package fed

import (
	"cmp"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

var k, j = key(1), key(2)

type entry = pki.Entry

func record(state model.RecordState, key pki.PublicKey, former ...pki.PublicKey) model.KeyRecord {
	r := model.KeyRecord{ID: "web", State: state, PublicKey: key, Masters: []string{"m"}}
	for _, old := range former {
		r.FormerKeys = append(r.FormerKeys, old.Fingerprint())
	}
	return r
}

func TestWantedEntry(t *testing.T) {
	moved := model.KeyRecord{State: model.RecordAccepted, PublicKey: k, Masters: []string{"other"}, FormerMasters: []string{"M:4506"}}
	elsewhere := model.KeyRecord{State: model.RecordRevoked, PublicKey: k, Masters: []string{"other"}}
	banned := record(model.RecordRevoked, k)
	banned.Ban = &model.Revocation{}
	for name, c := range map[string]struct {
		record     model.KeyRecord
		have, want entry
		heldBack   string
	}{
		"new":                     {record(model.RecordAccepted, k), entry{Pending: k, Denied: j}, entry{Accepted: k}, ""},
		"revoked":                 {record(model.RecordRevoked, k), entry{Accepted: k}, entry{}, ""},
		"banned":                  {banned, entry{Accepted: k}, entry{Rejected: k}, ""},
		"banned, back as pending": {banned, entry{Pending: j}, entry{Rejected: k}, ""},
		"revoked, rejected":       {record(model.RecordRevoked, k), entry{Rejected: k}, entry{Rejected: k}, ""},
		"revoked, another":        {record(model.RecordRevoked, k), entry{Accepted: j}, entry{Accepted: j}, ""},
		"missed a re-key":         {record(model.RecordAccepted, k, j), entry{Accepted: j}, entry{Accepted: k}, ""},
		"missed that and end":     {record(model.RecordRevoked, k, j), entry{Accepted: j}, entry{}, ""},
		"unknown key":             {record(model.RecordAccepted, k), entry{Accepted: j}, entry{Accepted: j}, "key-contested"},
		"unknown key waits":       {record(model.RecordAccepted, k), entry{Pending: j}, entry{Pending: j}, "other-key-pending"},
		"rejected":                {record(model.RecordAccepted, k), entry{Rejected: j}, entry{Rejected: j}, "key-rejected"},
		"moved away":              {moved, entry{Accepted: k}, entry{}, ""},
		"moved, another key":      {moved, entry{Accepted: j}, entry{Accepted: j}, ""},
		"never ours":              {elsewhere, entry{Accepted: k}, entry{Accepted: k}, ""},
	} {
		got, why := wantedEntry(c.record, "m", c.have)
		if code := cmp.Or(why, &fault.Error{}).Code; got != c.want || code != c.heldBack {
			t.Errorf("%s: %v, held back by %q", name, got.Files(), code)
		}
	}
}

func TestTheWatcherReleasesAKeyThatAnotherIDKeeps(t *testing.T) {
	have := map[string]entry{"clone": {Accepted: k}, "original": {Accepted: k}, "alone": {Accepted: j}, "x": {}, "y": {}}
	changes := []master.Change{{ID: "clone", From: have["clone"]}, {ID: "alone", From: have["alone"]}}
	if new(Watcher).releaseShared(t.Context(), changes, have); changes[0].Cause != model.Released || changes[1].Cause != "" {
		t.Errorf("the causes are %q and %q", changes[0].Cause, changes[1].Cause)
	}
}
