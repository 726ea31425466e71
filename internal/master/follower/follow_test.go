package follower

import (
	"cmp"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

var k, j = key(1), key(2)

type entry = pki.Entry

func record(state registry.State, key pki.PublicKey, former ...pki.PublicKey) registry.Record {
	r := registry.Record{ID: "web", State: state, PublicKey: key, Masters: []string{"m"}}
	for _, old := range former {
		r.FormerKeys = append(r.FormerKeys, old.Fingerprint())
	}
	return r
}

func TestFollow(t *testing.T) {
	moved := registry.Record{State: registry.Accepted, PublicKey: k, Masters: []string{"other"}, FormerMasters: []string{"M:4506"}}
	elsewhere := registry.Record{State: registry.Revoked, PublicKey: k, Masters: []string{"other"}}
	for name, c := range map[string]struct {
		record     registry.Record
		have, want entry
		heldBack   string
	}{
		"new":                 {record(registry.Accepted, k), entry{Pending: k, Denied: j}, entry{Accepted: k}, ""},
		"revoked":             {record(registry.Revoked, k), entry{Accepted: k}, entry{}, ""},
		"revoked, rejected":   {record(registry.Revoked, k), entry{Rejected: k}, entry{Rejected: k}, ""},
		"revoked, another":    {record(registry.Revoked, k), entry{Accepted: j}, entry{Accepted: j}, ""},
		"missed a re-key":     {record(registry.Accepted, k, j), entry{Accepted: j}, entry{Accepted: k}, ""},
		"missed that and end": {record(registry.Revoked, k, j), entry{Accepted: j}, entry{}, ""},
		"unknown key":         {record(registry.Accepted, k), entry{Accepted: j}, entry{Accepted: j}, "key-contested"},
		"unknown key waits":   {record(registry.Accepted, k), entry{Pending: j}, entry{Pending: j}, "other-key-pending"},
		"rejected":            {record(registry.Accepted, k), entry{Rejected: j}, entry{Rejected: j}, "key-rejected"},
		"moved away":          {moved, entry{Accepted: k}, entry{}, ""},
		"moved, another key":  {moved, entry{Accepted: j}, entry{Accepted: j}, ""},
		"never ours":          {elsewhere, entry{Accepted: k}, entry{Accepted: k}, ""},
	} {
		got, why := follow(c.record, "m", c.have)
		if code := cmp.Or(why, &fault.Error{}).Code; got != c.want || code != c.heldBack {
			t.Errorf("%s: %v, held back by %q", name, got.Files(), code)
		}
	}
}
