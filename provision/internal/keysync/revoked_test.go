package keysync

import (
	"fmt"
	"slices"
	"testing"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

type memories = map[string]model.KeyMemory

func revokedK(verb string, cause model.Cause) memories {
	revocation := model.Revocation{Actor: model.Actor{Verb: verb, Run: "r1"}, ID: "web", Fingerprint: k.Fingerprint(), Cause: cause}
	return memories{k.Fingerprint(): {Revocations: []model.Revocation{revocation}}}
}

func TestDecisionsOnRevokedKeys(t *testing.T) {
	destroyed, banned := revokedK("destroy", model.Revoked), revokedK("revoke", model.Banned)
	pruned, had := revokedK(master.VerbSync, model.Revoked), memories{k.Fingerprint(): {AcceptedAs: "web"}}
	lifted := memories{k.Fingerprint(): {Lifted: []string{"r1"}, AcceptedAs: "web"}}
	has, rejects := entry{Accepted: k}, entry{Rejected: k}
	const refused, kept = "refuse key-revoked", "keep not-on-source"
	for name, c := range map[string]struct {
		source, target              entry
		sourceKnows, targetKnows    memories
		want, withForce, withRepair string
	}{
		"the source missed a destroy":   {has, entry{}, nil, destroyed, refused, refused, "add and restore"},
		"the source missed a ban":       {has, entry{}, nil, banned, refused, refused, refused},
		"the target missed a destroy":   {entry{}, has, destroyed, had, "prune", "prune", "prune"},
		"the target missed a rekey":     {entry{Accepted: j}, has, destroyed, had, "replace", "replace", "replace"},
		"the target missed a ban":       {rejects, has, banned, had, "reject", "reject", "reject"},
		"both accept a banned key":      {has, has, banned, had, "reject", "reject", "reject"},
		"the target missed a repair":    {has, entry{}, lifted, destroyed, "add and restore", "add and restore", "add and restore"},
		"deleted by hand on the target": {has, entry{}, had, had, refused, refused, "add and restore"},
		"deleted by hand on the source": {entry{}, has, had, had, kept, kept, kept},
		"pruned on the source":          {entry{}, has, pruned, had, kept, kept, kept},
		"the target is new":             {has, entry{}, had, nil, "add", "add", "add"},
	} {
		for s, want := range map[*Sync]string{{}: c.want, {Force: true}: c.withForce, {Repair: true}: c.withRepair} {
			s.Target.Memories, s.Known.masters = c.targetKnows, []Holding{{Name: "source", Addresses: []string{"s"},
				Memories: c.sourceKnows}}
			item := planOne(t, *s, c.source, c.target)
			got := describe(item)
			if item.Restore != nil {
				got += " and restore"
			}
			if got != want {
				t.Errorf("%s, force %t, repair %t: %q, want %q", name, s.Force, s.Repair, got, want)
			}
		}
	}
}

func TestADeletionByHandIsInheritedOnlyOnceNobodyAcceptsTheKey(t *testing.T) {
	source := Holding{Name: "source", Addresses: []string{"s"}, Memories: memories{k.Fingerprint(): {AcceptedAs: "web"}}}
	target := Holding{Name: "new", Addresses: []string{"n"}}
	third := Holding{Name: "third", Addresses: []string{"t"}, Keys: Keys{"web": {Accepted: k}}}
	if lines := NewLayout(nil).Knowledge([]Holding{source, target, third}, nil).missingRevocations(target); len(lines) > 0 {
		t.Errorf("while a master accepts the key: %+v", lines)
	}
	lines := NewLayout(nil).Knowledge([]Holding{source, target}, nil).missingRevocations(target)
	if len(lines) != 1 || lines[0].Cause != model.ByHand || lines[0].Old != k.Fingerprint() || lines[0].Inherited != "source" {
		t.Errorf("once none does: %+v", lines)
	}
}

func TestHistoryIsInheritedOnceAndKeepsItsOrigin(t *testing.T) {
	line := func(id string, act master.Act, from string) master.HistoryLine {
		return master.HistoryLine{ID: id, Act: act, Inherited: from}
	}
	source := []master.HistoryLine{
		line("a", master.Accept, "m0"), line("b", master.Delete, ""), line("b", master.Delete, ""), line("c", master.Revoke, ""),
		line("elsewhere", master.Accept, ""),
	}
	target, covers := source[1:2], func(id string) bool { return id != "elsewhere" }
	missing := MissingHistory("m1", source, target, covers)
	var got []string
	for _, line := range missing {
		got = append(got, fmt.Sprint(line.ID, " from ", line.Inherited))
	}
	if !slices.Equal(got, []string{"a from m0", "b from m1"}) {
		t.Errorf("inherits %q", got)
	}
	target = slices.Concat(target, missing)
	if again := append(MissingHistory("m1", source, target, covers), MissingHistory("m2", target, source, covers)...); len(again) > 0 {
		t.Errorf("and then %+v", again)
	}
}
