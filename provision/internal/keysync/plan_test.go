package keysync

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry/registrytest"
)

var k, j = registrytest.Key(1), registrytest.Key(2)

type entry = pki.Entry

func everything(string) bool { return true }

func record(state model.RecordState, key pki.PublicKey, former ...pki.PublicKey) model.KeyRecord {
	r := model.KeyRecord{ID: "web", State: state, PublicKey: key, Masters: []string{"m"}}
	for _, old := range former {
		r.FormerKeys = append(r.FormerKeys, old.Fingerprint())
	}
	return r
}

func describe(item Item) string {
	text := string(item.Action)
	if item.Why != nil {
		text += " " + item.Why.Code
	}
	if item.NeedsAge {
		text += " if older"
	}
	if item.NeedsSilence {
		text += " if silent"
	}
	return text
}

func planOne(t *testing.T, s Sync, source, target entry) Item {
	t.Helper()
	s.Source, s.Target.Keys, s.Covers = Keys{"web": source}, Keys{"web": target}, everything
	s.Target.Name, s.Target.Addresses = "m", []string{"m"}
	masters := []Holding{s.Target}
	for _, other := range s.Known.masters {
		other.Keys = s.Source
		masters = append(masters, other)
	}
	s.Known = NewLayout(nil).Knowledge(masters, s.Records)
	items, err := s.Plan()
	if err != nil {
		t.Fatal(err)
	}
	return append(items, Item{})[0]
}

func TestDecisions(t *testing.T) {
	prune := Sync{Prune: true}
	recorded := func(r model.KeyRecord) Sync {
		return Sync{Prune: true, Records: map[string]model.KeyRecord{"web": r}}
	}
	for name, c := range map[string]struct {
		sync           Sync
		source, target entry
		want, forced   string
	}{
		"in step":                {prune, entry{Accepted: k}, entry{Accepted: k, Denied: j}, "", ""},
		"missing":                {prune, entry{Accepted: k}, entry{}, "add", "add"},
		"pending":                {prune, entry{Accepted: k}, entry{Pending: k}, "add", "add"},
		"another key is pending": {prune, entry{Accepted: k}, entry{Pending: j}, "refuse other-key-pending", "add"},
		"pending hides accepted": {prune, entry{Accepted: k}, entry{Accepted: k, Pending: j}, "tidy", "tidy"},
		"different":              {prune, entry{Accepted: k}, entry{Accepted: j}, "replace if older if silent", "replace"},
		"rejected here": {prune, entry{Accepted: k}, entry{Rejected: pki.Blank}, "keep key-rejected",
			"keep key-rejected"},
		"only pending on the source":  {prune, entry{Pending: k}, entry{}, "", ""},
		"rejected on the source":      {Sync{}, entry{Accepted: k, Rejected: k}, entry{}, "reject", "reject"},
		"rejected there, in use here": {Sync{}, entry{Rejected: k}, entry{Accepted: k}, "reject if silent", "reject"},
		"rejected there, new key here": {Sync{}, entry{Rejected: k}, entry{Accepted: j}, "keep not-on-source",
			"keep not-on-source"},
		"a rejection that a third has outlived": {Sync{Others: []Keys{{"web": {Accepted: j}}}}, entry{Rejected: k}, entry{}, "", ""},
		"only rejected here":                    {prune, entry{}, entry{Rejected: k}, "", ""},
		"extra without prune":                   {Sync{}, entry{}, entry{Accepted: k}, "keep not-on-source", "keep not-on-source"},
		"extra":                                 {prune, entry{}, entry{Accepted: k}, "prune if silent", "prune"},
		"extra, back as pending":                {prune, entry{Pending: k}, entry{Accepted: k}, "prune if silent", "prune"},
		"extra, contested by source":            {prune, entry{Pending: j}, entry{Accepted: k}, "refuse key-contested", "prune"},
		"extra, contested by a third": {
			Sync{Prune: true, Others: []Keys{{"web": {Accepted: j}}}}, entry{}, entry{Accepted: k}, "refuse key-contested", "prune",
		},
		"junk on the source": {prune, entry{Accepted: pki.Blank}, entry{Accepted: k}, "refuse bad-key", "refuse bad-key"},
		"source holds a revoked": {
			recorded(record(model.RecordRevoked, k)), entry{Accepted: k}, entry{}, "refuse key-revoked", "refuse key-revoked",
		},
		"source missed a re-key": {
			recorded(record(model.RecordAccepted, j, k)), entry{Accepted: k}, entry{Accepted: j}, "refuse key-revoked",
			"refuse key-revoked",
		},
		"target missed a re-key": {
			recorded(record(model.RecordAccepted, k, j)), entry{Accepted: k}, entry{Accepted: j}, "replace", "replace",
		},
		"source missed an enrolment": {
			recorded(record(model.RecordAccepted, k)), entry{}, entry{Accepted: k}, "refuse key-recorded", "prune",
		},
		"recorded, then rejected": {
			recorded(record(model.RecordAccepted, k)), entry{Rejected: k}, entry{Accepted: k}, "reject if silent", "reject",
		},
		"target missed a destroy": {
			recorded(record(model.RecordRevoked, k)), entry{}, entry{Accepted: k}, "prune", "prune",
		},
		"contested by the registry": {
			recorded(record(model.RecordAccepted, j)), entry{}, entry{Accepted: k}, "refuse key-contested", "prune",
		},
	} {
		for force, want := range map[bool]string{false: c.want, true: c.forced} {
			c.sync.Force = force
			if got := describe(planOne(t, c.sync, c.source, c.target)); got != want {
				t.Errorf("%s, force %t: %q, want %q", name, force, got, want)
			}
		}
	}
}

func everyEntry() []entry {
	keys := []pki.PublicKey{"", k, j}
	var entries []entry
	for n := range 81 {
		entries = append(entries, entry{Accepted: keys[n%3], Pending: keys[n/3%3], Rejected: keys[n/9%3], Denied: keys[n/27]})
	}
	return entries
}

func TestNoCombinationOfStatesDoesHarm(t *testing.T) {
	for _, s := range []Sync{{}, {Prune: true}} {
		for _, source := range everyEntry() {
			for _, target := range everyEntry() {
				wantNoHarm(t, s, source, target)
			}
		}
	}
}

func wantNoHarm(t *testing.T, s Sync, source, target entry) {
	t.Helper()
	item := planOne(t, s, source, target)
	if item.Action == "" || !item.Writes() {
		return
	}
	removes := target.Accepted != "" && item.To.Accepted != target.Accepted
	for harm, done := range map[string]bool{
		"accepts what the source does not": item.To.Accepted != source.Trusted(),
		"rejects what the source does not": item.To.Rejected != "" && source.Rejected == "",
		"undoes a rejection":               target.Rejected != "",
		"writes a denied file":             item.To.Denied != "" && item.To.Denied != target.Denied,
		"deletes without --prune":          !s.Prune && removes && item.To == entry{},
		"removes a key without a ping":     removes && !item.NeedsSilence,
		"pings against another key":        item.NeedsSilence && !item.NeedsAge && source.Trusted() != "",
		"denies a waiting minion": item.Action != Tidy && item.To.Accepted != "" &&
			cmp.Or(target.Pending, item.To.Accepted) != item.To.Accepted,
		"is not finished in one go": planOne(t, s, source, item.To).Action != "",
	} {
		if done {
			t.Fatalf("%s: source %v, target %v", harm, source.Files(), target.Files())
		}
	}
}

func fleet(count int) Keys {
	keys := Keys{}
	for i := range count {
		keys[fmt.Sprint("web", i)] = entry{Accepted: registrytest.Key(i)}
	}
	return keys
}

func TestMassDeletion(t *testing.T) {
	for _, c := range []struct {
		held, lost int
		refused    bool
	}{{3, 3, false}, {5, 4, true}, {16, 4, false}, {16, 5, true}, {1000, 100, false}, {1000, 101, true}} {
		s := Sync{Source: fleet(c.held - c.lost), Target: Holding{Keys: fleet(c.held)}, Covers: everything, Prune: true}
		if _, err := s.Plan(); fault.Is(err, fault.MassDeletion) != c.refused {
			t.Errorf("%d of %d: %v", c.lost, c.held, err)
		}
		s.Force = true
		if items, err := s.Plan(); err != nil || len(items) != c.lost {
			t.Errorf("%d of %d, forced: %d items, %v", c.lost, c.held, len(items), err)
		}
	}
}

func TestOneKeyIsNeverAcceptedUnderTwoIDs(t *testing.T) {
	for name, c := range map[string]struct {
		sync Sync
		want []string
	}{
		"twins on the source": {
			Sync{Source: Keys{"a": {Accepted: k}, "b": {Accepted: k}}},
			[]string{"refuse cloned-key", "refuse cloned-key"},
		},
		"renamed": {
			Sync{Source: Keys{"a": {Accepted: k}}, Target: Holding{Keys: Keys{"b": {Accepted: k}}}},
			[]string{"refuse cloned-key", "keep not-on-source"},
		},
		"renamed and pruned": {
			Sync{Source: Keys{"a": {Accepted: k}}, Target: Holding{Keys: Keys{"b": {Accepted: k}}}, Prune: true},
			[]string{"add", "prune if silent"},
		},
		"a glob for an id": {Sync{Target: Holding{Keys: Keys{"a,*": {Accepted: k}}}, Prune: true}, []string{"refuse unsafe-id"}},
	} {
		c.sync.Covers = everything
		items, err := c.sync.Plan()
		var got []string
		for _, item := range items {
			got = append(got, describe(item))
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestCompareKeepsDatacentersApart(t *testing.T) {
	key := registrytest.Key
	layout := NewLayout(map[string][]string{"east": {"e1", "e2"}, "late": {"e1", "e2"}, "split": {"e1", "e2"}, "west": {"w1"}})
	masters := []Holding{
		{Name: "e1", Addresses: []string{"e1"}, Keys: Keys{
			"east": {Accepted: key(1)}, "late": {Accepted: key(2)}, "split": {Accepted: key(3)}, "old": {Accepted: key(1)},
			"gone": {Accepted: key(7)}, "unwanted": {Rejected: key(10)},
		}},
		{Name: "e2", Addresses: []string{"e2"}, Keys: Keys{
			"east": {Accepted: key(1)}, "split": {Accepted: key(4)}, "old": {Accepted: key(1)}, "gone": {Accepted: key(7)},
			"knocks": {Pending: key(5)},
		}},
		{Name: "w1", Addresses: []string{"w1"}, Keys: Keys{
			"west": {Accepted: key(6), Denied: key(5)},
		}},
	}
	records := map[string]model.KeyRecord{
		"gone":  {State: model.RecordRevoked, PublicKey: key(7)},
		"owed":  {State: model.RecordAccepted, PublicKey: key(8), Masters: []string{"w1"}},
		"south": {State: model.RecordAccepted, PublicKey: key(9), Masters: []string{"s1"}},
	}
	gone := records["gone"].Testimony(key(7))
	want := []Finding{
		{ID: "east", Twin: "old"},
		{ID: "gone", Disagree: true, Unmapped: true, Revoked: []Sighting{
			{Master: "e1", State: pki.Accepted, Revocation: gone}, {Master: "e2", State: pki.Accepted, Revocation: gone},
		}},
		{ID: "knocks", Unmapped: true},
		{ID: "late", Disagree: true},
		{ID: "old", Unmapped: true, Twin: "east"},
		{ID: "owed", Disagree: true, Unmapped: true},
		{ID: "split", Disagree: true},
		{ID: "unwanted", Disagree: true, Unmapped: true},
		{ID: "west"},
	}
	if got := layout.Compare(masters, records); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if layout.Shared("west", []string{"e1"}, []string{"w1"}) || layout.Shared("west", []string{"e1"}, []string{"new"}) ||
		!layout.Shared("east", []string{"e1"}, []string{"new"}) {
		t.Error("a source has a say about its own minions only, also on a master that the map does not name")
	}
}
