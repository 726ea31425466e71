package master_test

import (
	"crypto/rand"
	"slices"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

// audit wants one salt/key event for a deletion, and one event that says who made it. They may be the same.
func (s suite) audit() {
	change := master.Change{ID: "id" + rand.Text(), From: pki.Entry{Accepted: key(1)}, By: model.Actor{Operator: "ann", Verb: "destroy"}}
	s.put(change.ID, change.From)
	s.must(s.Write(s.Context(), change)...)
	count := func(wanted func(testbed.Event) bool) int {
		return len(slices.DeleteFunc(s.machine.Events(), func(e testbed.Event) bool {
			return e.Data["id"] != change.ID || e.Data["act"] != "delete" || !wanted(e)
		}))
	}
	s.bed.Eventually("an event names the operator", func() bool {
		return count(func(e testbed.Event) bool {
			return e.Data["operator"] == "ann" && e.Data["old"] == key(1).Fingerprint()
		}) == 1
	})
	if n := count(func(e testbed.Event) bool { return e.Tag == "salt/key" }); n != 1 {
		s.Errorf("salt/key was fired %d times", n)
	}
}
