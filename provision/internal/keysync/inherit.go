package keysync

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// An Occurrence is a line of the history as all masters have it. A run may do the same thing
// twice, as when it deletes a pending key that comes back.
type Occurrence struct {
	line master.HistoryLine
	nth  int
}

// Occurrences has one element for each line.
func Occurrences(lines []master.HistoryLine) []Occurrence {
	all, counts := make([]Occurrence, len(lines)), make(map[master.HistoryLine]int, len(lines))
	for i, line := range lines {
		line.Time, line.Inherited = time.Time{}, ""
		counts[line]++
		all[i] = Occurrence{line, counts[line]}
	}
	return all
}

// MissingHistory returns the source's lines that the target lacks, marked as inherited. It leaves
// out the Revoke lines, which would count there even if they have been lifted since.
func MissingHistory(from string, source, target []master.HistoryLine, covers func(id string) bool) []master.HistoryLine {
	has := make(map[Occurrence]bool, len(target))
	for _, occurrence := range Occurrences(target) {
		has[occurrence] = true
	}
	var missing []master.HistoryLine
	for i, occurrence := range Occurrences(source) {
		if line := source[i]; !has[occurrence] && line.Act != master.Revoke && covers(line.ID) {
			line.Inherited = cmp.Or(line.Inherited, from)
			missing = append(missing, line)
		}
	}
	return missing
}

// missingRevocations returns a line for each standing revocation that another master, or a ban
// in the registry, has and the target lacks. A deletion by hand is passed on only once
// no master accepts the key, so that it cuts nobody off.
func (k Knowledge) missingRevocations(target Holding) []master.HistoryLine {
	ids := map[string]string{}
	for _, m := range k.masters {
		for fingerprint, memory := range m.Memories {
			if against := memory.Against(fingerprint, false); m.Name != target.Name && len(against) > 0 {
				ids[fingerprint] = against[0].ID
			}
		}
	}
	var missing []model.Testimony
	for _, fingerprint := range slices.Sorted(maps.Keys(ids)) {
		known := slices.Clone(target.Memories[fingerprint].Revocations)
		for _, found := range k.standing(ids[fingerprint], fingerprint, target) {
			same := func(r model.Revocation) bool { return r.Run == found.Run && r.Cause == found.Cause }
			premature := found.Cause == model.ByHand && k.acceptedAnywhere(fingerprint)
			if found.Master != target.Name && !slices.ContainsFunc(known, same) && !premature {
				missing, known = append(missing, found), append(known, found.Revocation)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(k.records)) {
		if ban := k.records[id].Ban; ban != nil && ids[ban.Fingerprint] == "" && !target.Memories[ban.Fingerprint].Banned() {
			missing = append(missing, model.Testimony{Revocation: *ban, Master: model.TheRegistry})
		}
	}
	lines := make([]master.HistoryLine, len(missing))
	for i, found := range missing {
		lines[i] = master.RevokeLine(found.Revocation, found.Master)
	}
	return lines
}

// Lessons returns the lines that the target's memory lacks after the items: the revocations that
// others have, and the keys that it accepts as the source does but has never logged.
func (s Sync) Lessons(items []Item) (revocations, adoptions []master.HistoryLine) {
	restored := map[string]bool{}
	for _, item := range items {
		if item.Restore != nil {
			restored[item.Restore.New] = true
		}
	}
	holders := pki.Holders(s.Target.Keys)
	for _, id := range ids(s.Target.Keys) {
		key := s.Target.Keys[id].Trusted()
		if key == "" || key != s.Source[id].Trusted() || !s.Covers(id) {
			continue
		}
		against := s.Known.Against(id, key, s.Target)
		if s.Repair && len(against) > 0 && against[0].Cause != model.Banned {
			restored[key.Fingerprint()], adoptions = true, append(adoptions, master.RestoreLine(s.By, id, key, model.Runs(against)))
		}
		logged := slices.Contains(holders[key], s.Target.Memories[key.Fingerprint()].AcceptedAs)
		if restored[key.Fingerprint()] || !logged && len(against) == 0 {
			adoptions = append(adoptions, master.AdoptLine(s.By, id, key))
		}
	}
	revocations = s.Known.missingRevocations(s.Target)
	return slices.DeleteFunc(revocations, func(line master.HistoryLine) bool { return restored[line.Old] }), adoptions
}
