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
)

// History is the masters' logs, merged.
type History struct {
	// Masters has one entry for each machine, or for each cluster.
	Masters []model.MasterReport `json:"masters"`
	// Changes is sorted by time.
	Changes []Change `json:"changes"`
}

// Change is one act of one run, with the time of the first master that recorded it.
type Change struct {
	master.HistoryLine
	Masters []string `json:"masters"`
}

type masterLog struct {
	model.MasterReport
	lines []master.HistoryLine
}

// History is provision.Run.KeyHistory.
func (f Fleet) History(ctx context.Context, addresses []string, wanted func(id string) bool) History {
	logs := parallel.Map(f.keyStores(ctx, f.Map.MasterAddresses(addresses)), func(store *keyStore) masterLog {
		log := readLog(ctx, store)
		log.lines = slices.DeleteFunc(log.lines, func(line master.HistoryLine) bool { return !wanted(line.ID) })
		return log
	})
	history := History{Masters: []model.MasterReport{}, Changes: merge(logs)}
	for _, log := range logs {
		history.Masters = append(history.Masters, log.MasterReport)
	}
	return history
}

func readLog(ctx context.Context, store *keyStore) masterLog {
	log := masterLog{MasterReport: model.MasterReport{Master: store.name(), Error: fault.Report(store.err)}}
	historian, keepsLog := store.master.(master.Historian)
	switch {
	case store.err != nil:
	case keepsLog:
		lines, unreadable, err := historian.History(ctx)
		if log.lines, log.Error = lines, fault.Report(pool.Blame(store.name(), err)); unreadable > 0 {
			log.Notes = []string{fmt.Sprintf("lines of its log that are damaged, or of a later release, and are left out: %d", unreadable)}
		}
	case !store.master.Info().KeepsFiles():
		log.Notes = []string{"salt-api can keep no log; each change was fired there as a saltstrap/key event"}
	default:
		log.Notes = []string{"the registry does not carry its log; run keys history --master localhost on that master"}
	}
	return log
}

// An occurrence is a line less its time. A run may do the same thing twice, as when it
// deletes a pending key that comes back.
type occurrence struct {
	line master.HistoryLine
	nth  int
}

func occurrences(lines []master.HistoryLine) []occurrence {
	all, counts := make([]occurrence, len(lines)), map[master.HistoryLine]int{}
	for i, line := range lines {
		line.Time = time.Time{}
		counts[line]++
		all[i] = occurrence{line, counts[line]}
	}
	return all
}

// merge keeps each log's order within a second, so that a rekey never seems to end with its deletion.
func merge(logs []masterLog) []Change {
	order, places := list.New(), map[occurrence]*list.Element{}
	end := order.PushBack(nil)
	for _, log := range logs {
		next := end
		for i, this := range slices.Backward(occurrences(log.lines)) {
			line := log.lines[i]
			if places[this] == nil {
				places[this] = order.InsertBefore(&Change{HistoryLine: line}, next)
			}
			next = places[this]
			change := next.Value.(*Change)
			if change.Masters = append(change.Masters, log.Master); line.Time.Before(change.Time) {
				change.Time = line.Time
			}
		}
	}
	changes := []Change{}
	for place := order.Front(); place != end; place = place.Next() {
		changes = append(changes, *place.Value.(*Change))
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Time.Compare(b.Time) })
	return changes
}
