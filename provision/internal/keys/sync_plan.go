package keys

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"saltstrap/internal/actor"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/provision/internal/keysync"
)

// syncPlanner plans each master of one sync.
type syncPlanner struct {
	job Sync
	// source is nil for the registry.
	source  *keyStore
	targets []*keyStore
	// witnesses are only asked for revocations.
	witnesses []*keyStore
	records   map[string]model.KeyRecord
	layout    keysync.Layout
	known     keysync.Knowledge
	by        model.Actor
	// sourceHistory reads it once for all targets.
	sourceHistory func() ([]master.HistoryLine, error)
}

func (f Fleet) newSyncPlanner(
	ctx context.Context, job Sync, source *keyStore, targets []*keyStore, records map[string]model.KeyRecord,
) syncPlanner {
	p := syncPlanner{job: job, source: source, targets: slices.Clip(targets), records: records, layout: f.layout(),
		by: actor.For(master.VerbSync)}
	p.witnesses = f.witnesses(ctx, source, p.parties())
	p.known = p.layout.Knowledge(holdings(slices.Concat(p.parties(), p.witnesses)), records)
	p.sourceHistory = sync.OnceValues(func() ([]master.HistoryLine, error) {
		lines, _, err := source.master.History(ctx)
		return lines, err
	})
	return p
}

func (p syncPlanner) parties() []*keyStore {
	if p.source == nil {
		return p.targets
	}
	return append([]*keyStore{p.source}, p.targets...)
}

func (p syncPlanner) plan(ctx context.Context, store *keyStore) *keysync.Target {
	if store == p.source {
		// Nothing changes the source but a ban that it missed.
		read := slices.DeleteFunc(slices.Concat(p.parties(), p.witnesses), func(s *keyStore) bool { return s.err != nil })
		return planCarry(ctx, store, bansOf(read, p.records), p.layout, p.by)
	}
	target := &keysync.Target{Name: store.Name, Master: store.master, By: p.by, Err: store.err}
	if target.Err != nil {
		return target
	}
	facts := keysync.Sync{
		Target: store.Holding, Records: p.records, Known: p.known, By: p.by, Prune: p.job.Prune, Force: p.job.Force, Repair: p.job.Repair,
	}
	for _, other := range p.targets {
		facts.Others = append(facts.Others, other.Keys)
	}
	if p.source != nil {
		facts.Source, target.SourceDates = p.source.Keys, p.source.master.Written
		facts.Covers = func(id string) bool { return p.layout.Shared(id, p.source.Addresses, store.Addresses) }
		target.Notes = keysync.PairNotes(p.source.Info, store.Info)
	} else {
		facts.Source, target.SourceDates = keysync.FromRecords(p.records, store.Addresses...), keysync.RecordDates(p.records)
		facts.Covers = func(string) bool { return true }
		if len(facts.Source) == 0 && !p.job.Force {
			target.Err = emptySource("no record in the registry names %s", store.Addresses[0])
			return target
		}
	}
	items, err := facts.Plan()
	if target.Err = err; err == nil {
		target.Items = items
		p.inherit(ctx, target, facts)
	}
	for _, witness := range p.witnesses {
		if witness.err != nil && len(items) > 0 {
			target.Notes = append(target.Notes, fmt.Sprintf("another master of the map could not be asked for revocations: %v", witness.err))
		}
	}
	return target
}

// inherit gives the target what it lacks of the source's history and of all masters' revocations.
func (p syncPlanner) inherit(ctx context.Context, target *keysync.Target, facts keysync.Sync) {
	if !facts.Target.Info.KeepsHistory {
		if p.source != nil && len(p.source.Memories) > 0 {
			target.Notes = append(target.Notes, "it can store no history, so it inherits neither the source's log nor its revocations")
		}
		return
	}
	var history []master.HistoryLine
	if p.source != nil {
		theirs, err := p.sourceHistory()
		var own []master.HistoryLine
		if err == nil && len(theirs) > 0 {
			own, _, err = target.Master.History(ctx)
		}
		if err == nil {
			history = keysync.MissingHistory(p.source.Name, theirs, own, facts.Covers)
		} else { // The keys and revocations matter more, and do not depend on it.
			target.Notes = append(target.Notes, "it does not inherit the source's log: "+err.Error())
		}
	}
	revocations, adoptions := facts.Lessons(target.Items)
	if len(history)+len(revocations) > 0 {
		target.Notes = append(target.Notes, fmt.Sprintf("it inherits lines of history: %d; revocations: %d", len(history),
			len(revocations)))
	}
	target.Lines = slices.Concat(revocations, history, adoptions)
}
