package provision

import (
	"strings"
	"testing"
	"testing/synctest"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// hostStates put the host "a" into each state of the key table's first column.
var hostStates = map[string]func(f *modelFleet){
	"bare":      func(*modelFleet) {},
	"image":     func(f *modelFleet) { f.hosts["a"].disk = disk{version: "3007.8", enabled: true}; f.start(f.hosts["a"]) },
	"other id":  func(f *modelFleet) { f.deploy("a", "other", "m3") },
	"K":         func(f *modelFleet) { f.deploy("a", "a", "m1", "m2") },
	"K stopped": func(f *modelFleet) { f.deploy("a", "a", "m1", "m2").process = nil },
	"K by us":   func(f *modelFleet) { f.run(command{goal: Apply}) },
	"K cloned": func(f *modelFleet) {
		f.masters["m2"].entries["twin"] = pki.Entry{Accepted: f.deploy("a", "a", "m1", "m2").private}
	},
	"mid-rekey":   func(f *modelFleet) { f.halfway(model.Rekey) },
	"mid-destroy": func(f *modelFleet) { f.halfway(model.Destroy) },
}

func (f *modelFleet) halfway(operation model.Operation) {
	f.run(command{goal: Apply})
	h := f.hosts["a"]
	h.process, h.blocked, h.journal.Operation = nil, true, operation
	h.journal.NewKey, h.journal.OldKey = operation == model.Rekey, h.private.Fingerprint()
}

// tableRow is the key table of docs/keys.md, written out apart from the planner. first
// and second hold the masters' files, such as "accepted=J pending=K". Empty means success.
func tableRow(host, first, second string, repair bool) string {
	files := first + second
	has := func(text string) bool { return strings.Contains(files, text) }
	keyless := host == "bare" || host == "image" && !has("=K")
	switch {
	case host == "other id", host == "image" && has("=K"):
		return "wrong-machine"
	case has("rejected"):
		return "rejected"
	case host == "mid-destroy":
		return "half-destroyed"
	case host == "mid-rekey":
		return ""
	case host == "K cloned":
		return "cloned-key"
	case keyless && has("accepted"):
		return "reinstalled-host"
	case keyless, repair:
		return ""
	case has("accepted=J"):
		return "key-mismatch"
	case host == "K by us" && (!strings.Contains(first, "accepted") || !strings.Contains(second, "accepted")):
		return "revoked"
	}
	return ""
}

// masterStates is every combination of accepted and pending files, with and without
// denied and rejected ones.
func masterStates() []string {
	var states []string
	for _, accepted := range []string{"", "accepted=K ", "accepted=J "} {
		for _, pending := range []string{"", "pending=K ", "pending=J "} {
			for _, rest := range []string{"", "denied=K ", "denied=J ", "rejected=J "} {
				states = append(states, accepted+pending+rest)
			}
		}
	}
	return states
}

func TestEveryCombinationOfKeyStates(t *testing.T) {
	for host, prepare := range hostStates {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			for i, first := range masterStates() {
				// The table treats masters alike, so the order of a pair does not matter.
				for _, second := range masterStates()[i:] {
					if host == "bare" && strings.Contains(first+second, "=K") || testing.Short() && first != second {
						continue
					}
					synctest.Test(t, func(t *testing.T) {
						f := newModelFleet(t, "a")
						prepare(f)
						f.walkRow(host, first, second)
					})
				}
			}
		})
	}
}

func (f *modelFleet) walkRow(host, first, second string) {
	h := f.hosts["a"]
	keys := map[string]pki.PublicKey{"K": h.private, "J": f.newKey()}
	for address, files := range map[string]string{"m1": first, "m2": second} {
		var entry pki.Entry
		slots := map[string]*pki.PublicKey{
			"accepted": &entry.Accepted,
			"pending":  &entry.Pending,
			"denied":   &entry.Denied,
			"rejected": &entry.Rejected,
		}
		for file := range strings.FieldsSeq(files) {
			state, key, _ := strings.Cut(file, "=")
			*slots[state] = keys[key]
		}
		f.masters[address].entries["a"] = entry
	}
	f.log("host %s, m1 %s, m2 %s", host, first, second)

	for _, repair := range []bool{false, true} {
		f.excuse()
		changes, want := f.changes, tableRow(host, first, second, repair)
		report, _ := f.run(command{goal: Apply, opts: Options{Repair: repair}})
		got := outcome(report.Hosts[0])
		switch {
		case want != "" && (got != "failed "+want || f.changes != changes):
			f.violate("%s after %d changes, want a refusal with %s", got, f.changes-changes, want)
		case want == "":
			if keeps := strings.HasPrefix(host, "K"); keeps != (h.private == keys["K"]) {
				f.violate("%s: the host's key should stay: %v", got, keeps)
			}
			f.wantConverged("a")
			f.verdict()
			return
		}
	}
	f.verdict()
}
