package master_test

import (
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// memory wants a revoked key refused under any id, until it is restored.
func (s suite) memory() {
	ctx, by := s.Context(), model.Actor{Operator: "ann", Verb: "rekey", Run: "R1"}
	revoked, moved, lost, banned := key(1), key(2), key(3), key(4)
	s.must(s.Write(ctx, s.accept("id1", revoked), s.accept("id2", moved), s.accept("id3", lost))...)
	s.must(s.Write(ctx,
		master.Change{ID: "id1", From: pki.Entry{Accepted: revoked}, By: by},
		master.Change{ID: "id2", From: pki.Entry{Accepted: moved}, By: by, Cause: model.Released})...)
	s.machine.Run(`rm "$1/minions/id3"`, s.machine.KeyDir)
	ban := model.Revocation{Actor: by, ID: "id4", Fingerprint: banned.Fingerprint(), Cause: model.Banned,
		Reason: "it's \"gone\"\n& $(id) é"}
	s.must(s.Append(ctx, master.RevokeLine(ban, "")))

	memories, err := s.Recall(ctx, revoked.Fingerprint(), key(5).Fingerprint())
	s.must(err)
	if !s.Info().KeepsHistory {
		if len(memories) > 0 {
			s.Errorf("a master without a history remembers %v", memories)
		}
		return
	}
	if got := memories[revoked.Fingerprint()].Revocations; len(memories) != 1 || len(got) != 1 || got[0].Actor != by ||
		got[0].Time.IsZero() {
		s.Errorf("it remembers %+v", memories)
	}
	if recaller, able := s.Master.(master.LossRecaller); able {
		got, err := recaller.RecallLost(ctx, []string{revoked.Fingerprint(), lost.Fingerprint(), banned.Fingerprint()})
		if err != nil || len(got) != 2 || len(got[revoked.Fingerprint()].Revocations) != 1 || !got[banned.Fingerprint()].Banned() {
			s.Errorf("of the keys that it logged as lost, it remembers %+v: %v", got, err)
		}
	}
	if bans := s.open().Info().Bans; len(bans) != 1 || bans[0].Reason != ban.Reason || bans[0].Time.IsZero() {
		s.Errorf("its bans are %+v", bans)
	}
	again := []master.Change{s.accept("id5", revoked), s.accept("id2", moved), s.accept("id3", lost), s.accept("id4", banned)}
	errs := s.Write(ctx, again...)
	if s.gives(errs, fault.KeyRevoked, "done", fault.KeyRevoked, fault.KeyRevoked); !strings.Contains(errs[0].Error(), "revoked by ann") {
		s.Errorf("the refusal is %q", errs[0])
	}
	s.holds("id5", pki.Entry{})

	for _, change := range again {
		s.must(s.Append(ctx, master.RestoreLine(by, change.ID, change.To.Accepted, nil)))
	}
	s.gives(s.Write(ctx, again...), "done", "done", "done", fault.KeyRevoked)
	lines, _, err := s.History(ctx)
	s.must(err)
	if !slices.ContainsFunc(lines, func(line master.HistoryLine) bool { return line.Act == master.Restore && line.ID == "id5" }) {
		s.Errorf("the history is %+v", lines)
	}
}
