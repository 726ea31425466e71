package keys

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

func TestGaps(t *testing.T) {
	key := func(name string) pki.PublicKey {
		return pki.PublicKey("-----BEGIN PUBLIC KEY-----\n" + name + "\n-----END PUBLIC KEY-----")
	}
	k1, k2, none := pki.Entry{Accepted: key("K1")}, pki.Entry{Accepted: key("K2")}, pki.Entry{}
	change := func(from, to pki.Entry) []master.HistoryLine {
		return master.Change{ID: "a", From: from, To: to}.HistoryLines()
	}
	adopt := []master.HistoryLine{{Act: master.Adopt, ID: "a", New: k1.Accepted.Fingerprint()}}
	copied := change(none, k1)
	copied[0].Inherited = "m2"
	names := strings.NewReplacer(k1.Accepted.Fingerprint(), "K1", k2.Accepted.Fingerprint(), "K2")
	for name, c := range map[string]struct {
		lines []master.HistoryLine
		now   pki.Entry
		want  string
	}{
		"a rekey":               {slices.Concat(change(none, k1), change(k1, none), change(none, k2)), k2, ""},
		"a repair":              {slices.Concat(change(none, k1), change(k1, k2)), k2, ""},
		"a rejection":           {slices.Concat(change(none, k1), change(k1, pki.Entry{Rejected: k1.Accepted})), none, ""},
		"an adoption":           {adopt, k1, ""},
		"another master's line": {copied, none, ""},
		"accepted by hand":      {nil, k1, ">K1"},
		"deleted by hand":       {change(none, k1), none, "K1>"},
		"replaced by hand":      {adopt, k2, "K1>K2"},
		"deleted in between":    {slices.Concat(change(none, k1), change(none, k2)), k2, "K1>"},
		"replaced in between":   {slices.Concat(change(none, k1), change(k2, none)), none, "K1>K2"},
	} {
		keys := map[string]pki.Entry{}
		if c.now != none {
			keys["a"] = c.now
		}
		var got []string
		for _, gap := range findGaps(c.lines, keys) {
			got = append(got, names.Replace(gap.Old+">"+gap.New))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
