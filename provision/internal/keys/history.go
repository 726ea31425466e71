package keys

import (
	"container/list"
	"context"
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/provision/internal/keysync"
)

// History is the masters' logs, merged.
type History struct {
	// Masters has one entry for each machine, or for each cluster.
	Masters []model.MasterReport `json:"masters"`
	// Changes is sorted by time.
	Changes []Change `json:"changes"`
	// Gaps holds the changes that were made by other means.
	Gaps []Gap `json:"gaps"`
}

// Change is one act of one run, with the time of the first master that logged it.
type Change struct {
	master.HistoryLine
	Masters []string `json:"masters"`
}

type masterLog struct {
	model.MasterReport
	lines []master.HistoryLine
	gaps  []Gap
}

// History is provision.Run.KeyHistory.
func (f Fleet) History(ctx context.Context, addresses []string, wanted func(id string) bool, since time.Time) History {
	logs := parallel.Map(f.readKeyStores(ctx, f.Map.MasterAddresses(addresses)), func(store *keyStore) masterLog {
		log := readLog(ctx, store)
		if log.Error == nil && store.Info.KeepsHistory {
			log.readGaps(ctx, store, wanted)
			// The same change may be old on one master, and recent on another.
			log.gaps = slices.DeleteFunc(log.gaps, func(g Gap) bool { return !g.Latest().IsZero() && g.Latest().Before(since) })
		}
		log.lines = slices.DeleteFunc(log.lines, func(line master.HistoryLine) bool {
			return !wanted(line.ID) && (line.FormerID == "" || !wanted(line.FormerID))
		})
		return log
	})
	history := History{
		Masters: []model.MasterReport{},
		Changes: slices.DeleteFunc(merge(logs), func(c Change) bool { return c.Time.Before(since) }),
		Gaps:    mergeGaps(logs),
	}
	for _, log := range logs {
		history.Masters = append(history.Masters, log.MasterReport)
	}
	return history
}

func readLog(ctx context.Context, store *keyStore) masterLog {
	log := masterLog{MasterReport: model.MasterReport{Master: store.Name, Error: fault.Report(store.err)}}
	switch {
	case store.err != nil:
	case store.Info.KeepsHistory:
		lines, unreadable, err := store.master.History(ctx)
		if log.lines, log.Error = lines, fault.Report(pool.Blame(store.Name, err)); unreadable > 0 {
			log.Notes = []string{fmt.Sprintf("lines of its log that are damaged, or of a later release, and are left out: %d", unreadable)}
		}
	case store.Info.Way == model.SaltAPI:
		log.Notes = []string{"salt-api can keep no log; each change was fired there as a saltstrap/key event"}
	default:
		log.Notes = []string{"its watcher is too old to pass the log on; upgrade it, or run keys history --master localhost on that master"}
	}
	return log
}

// merge keeps each log's order within a second, so that a rekey never seems to end with its deletion.
func merge(logs []masterLog) []Change {
	order, places := list.New(), map[keysync.Occurrence]*list.Element{}
	end := order.PushBack(nil)
	for _, log := range logs {
		next := end
		for i, this := range slices.Backward(keysync.Occurrences(log.lines)) {
			line := log.lines[i]
			if places[this] == nil {
				places[this] = order.InsertBefore(&Change{HistoryLine: line}, next)
			}
			next = places[this]
			change := next.Value.(*Change)
			change.add(log.Master, line)
		}
	}
	changes := []Change{}
	for place := order.Front(); place != end; place = place.Next() {
		changes = append(changes, *place.Value.(*Change))
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Time.Compare(b.Time) })
	return withoutEchoes(changes)
}

// add counts one master's line. An inherited one tells of the master that it came from.
func (c *Change) add(from string, line master.HistoryLine) {
	if line.Inherited == "" {
		c.Inherited = ""
	} else {
		from = line.Inherited
	}
	if !slices.Contains(c.Masters, from) {
		c.Masters = append(c.Masters, from)
	}
	if line.Time.Before(c.Time) {
		c.Time = line.Time
	}
}

// withoutEchoes drops the lines that only pass on a revocation whose own line is shown.
func withoutEchoes(changes []Change) []Change {
	shown := map[[2]string]bool{}
	for _, c := range changes {
		if c.Act != master.Revoke && c.Old != "" {
			shown[[2]string{c.Run, c.Old}] = true
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return c.Act == master.Revoke && c.Cause != model.Banned && shown[[2]string{c.Run, c.Old}]
	})
}
