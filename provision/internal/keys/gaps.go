package keys

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/pki"
)

// Gap is a change of an id's accepted key that no line of the log accounts for, as by salt-key.
type Gap struct {
	ID string `json:"id"`
	// Old is the key that the log leads to, and New the one that was found. Either may be empty.
	Old string `json:"old"`
	New string `json:"new"`
	// After and Before bound its time, where the log has lines around it.
	After  time.Time `json:"after,omitzero"`
	Before time.Time `json:"before,omitzero"`
	// Time is when the key's file was put there, if it is still there.
	Time    time.Time `json:"time,omitzero"`
	Masters []string  `json:"masters"`
}

// readGaps finds the wanted ids' gaps, and dates those whose key is still there.
func (log *masterLog) readGaps(ctx context.Context, store *keyStore, wanted func(id string) bool) {
	log.gaps = slices.DeleteFunc(findGaps(log.lines, store.Keys), func(gap Gap) bool { return !wanted(gap.ID) })
	if err := log.dropLoggedEarlier(ctx, store); err != nil {
		log.Error = fault.Report(pool.Blame(store.Name, err))
		return
	}
	var ids []string
	for _, gap := range log.gaps {
		if gap.New != "" && gap.Before.IsZero() {
			ids = append(ids, gap.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	placed, err := store.master.Placed(ctx, ids...)
	log.Error = fault.Report(pool.Blame(store.Name, err))
	for i, gap := range log.gaps {
		if at := placed[gap.ID].Truncate(time.Second); gap.Before.IsZero() && !at.Before(gap.After) {
			log.gaps[i].Time = at
		}
	}
}

// dropLoggedEarlier drops the keys whose coming is in a log that has been moved away. The index still knows of them.
func (log *masterLog) dropLoggedEarlier(ctx context.Context, store *keyStore) error {
	opens := func(gap Gap) bool { return gap.Old == "" && gap.After.IsZero() }
	var fingerprints []string
	for _, gap := range log.gaps {
		if opens(gap) {
			fingerprints = append(fingerprints, gap.New)
		}
	}
	if len(fingerprints) == 0 {
		return nil
	}
	memories, err := store.master.Recall(ctx, fingerprints...)
	inLog := map[string]bool{}
	for _, line := range log.lines {
		inLog[line.Run] = inLog[line.Run] || line.Inherited == ""
	}
	log.gaps = slices.DeleteFunc(log.gaps, func(gap Gap) bool {
		memory := memories[gap.New]
		return opens(gap) && memory.FirstAs == gap.ID && !inLog[memory.FirstIn]
	})
	return err
}

// findGaps replays one master's log, and compares each line, and at last the keys, with what came before.
func findGaps(lines []master.HistoryLine, keys map[string]pki.Entry) []Gap {
	type state struct {
		accepted string
		since    time.Time
	}
	var gaps []Gap
	known := map[string]state{}
	expect := func(id, found string, at time.Time) {
		if was := known[id]; was.accepted != found {
			gaps = append(gaps, Gap{ID: id, Old: was.accepted, New: found, After: was.since, Before: at})
		}
	}
	for _, line := range lines {
		var before, after string
		switch {
		case line.Inherited != "":
			continue
		case line.Act == master.Accept:
			before, after = line.Old, line.New
		case line.Act == master.Adopt:
			before, after = line.New, line.New
		case line.Act == master.Delete && line.State == pki.Accepted, line.Act == master.Reject && line.Old != "":
			before = line.Old
		default:
			continue
		}
		// An adoption says itself that the key came by other means.
		if line.Act != master.Adopt || known[line.ID].accepted != "" {
			expect(line.ID, before, line.Time)
		}
		known[line.ID] = state{after, line.Time}
	}
	for id := range known {
		if _, held := keys[id]; !held {
			expect(id, "", time.Time{})
		}
	}
	for id, entry := range keys {
		expect(id, entry.Accepted.Fingerprint(), time.Time{})
	}
	return gaps
}

// Latest is the last moment at which the change can have happened. It is zero if that may be now.
func (g Gap) Latest() time.Time {
	if !g.Time.IsZero() {
		return g.Time
	}
	return g.Before
}

// mergeGaps makes one of the same change on several masters. Those without an end come last.
func mergeGaps(logs []masterLog) []Gap {
	type change struct {
		id, from, to string
		nth          int
	}
	merged, places := []Gap{}, map[change]int{}
	for _, log := range logs {
		counts := map[change]int{}
		for _, gap := range log.gaps {
			this := change{id: gap.ID, from: gap.Old, to: gap.New}
			counts[this]++
			this.nth = counts[this]
			if _, seen := places[this]; !seen {
				places[this], merged = len(merged), append(merged, gap)
			}
			merged[places[this]].Masters = append(merged[places[this]].Masters, log.Master)
		}
	}
	slices.SortStableFunc(merged, func(a, b Gap) int {
		if a.Latest().IsZero() != b.Latest().IsZero() {
			return b.Latest().Compare(a.Latest())
		}
		return cmp.Or(a.Latest().Compare(b.Latest()), cmp.Compare(a.ID, b.ID))
	})
	return merged
}
