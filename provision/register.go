package provision

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/provision/internal/plan"
)

var rivalSearch = effort{patience: 3 * time.Second, silences: master.SilencesForProof}

// checkID pings the id while this host's minion is stopped, so any answer is another machine's.
func (p *pipeline) checkID(ctx context.Context, step plan.Step) error {
	outcomes := inParallel(step.Masters, func(name string) witnessed { return p.run.awaitGroup(ctx, p.id(), []string{name}, rivalSearch) })
	var err error
	for _, outcome := range outcomes {
		switch {
		case outcome.by != "" && p.want.Destroy:
			p.reject = p.entries[outcome.by].Accepted
			p.notes = append(p.notes, "a minion that we cannot stop still answers under this id, so its key is left as rejected; destroy --force deletes it")
			return nil
		case outcome.by != "":
			return fault.New(fault.IDInUse, "another machine answers master %s under this id", outcome.by).
				WithHint("check the host's address; if that other machine is a clone or is retired, stop its minion first")
		}
		err = cmp.Or(err, outcome.err)
	}
	return err
}

func (p *pipeline) revoke(ctx context.Context, step plan.Step) error {
	p.keysMoved = true
	if record := p.seen.Record; record != nil && record.State != registry.Revoked {
		key := record.PublicKey
		for _, name := range step.Masters {
			key = cmp.Or(key, p.entries[name].Accepted)
		}
		if !registry.OnlyPublicKey(key) {
			key = ""
		}
		masters := slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Masters, p.want.Host.Masters))))
		if err := p.record(ctx, registry.Revoked, key, masters); err != nil {
			return err
		}
	}
	if err := p.write(ctx, step.Masters, pki.Entry{Rejected: cmp.Or(step.Reject, p.reject)}); err != nil {
		return err
	}
	if p.want.Destroy {
		p.fire(ctx, "destroyed", "destroyed instance", nil)
	}
	return nil
}

func (p *pipeline) register(ctx context.Context, step plan.Step) error {
	p.keysMoved = p.keysMoved || p.journal.Operation != model.Configure
	if step.Action == plan.Record {
		// After the ping this takes former masters away, as leave does.
		if err := p.save(ctx); err != nil {
			return err
		}
		return p.record(ctx, registry.Accepted, p.plan.Key, step.Masters)
	}
	return p.write(ctx, step.Masters, pki.Entry{Accepted: p.plan.Key})
}

func (p *pipeline) record(ctx context.Context, state registry.State, key pki.PublicKey, masters []string) error {
	record := *p.seen.Record
	record.State, record.PublicKey, record.Masters = state, key, masters
	if err := p.run.store.Put(ctx, record); err != nil {
		return err
	}
	record, err := p.run.store.Get(ctx, p.id())
	p.seen.Record = &record
	return err
}

// leave removes the key from former masters. The host is well by now, so one that
// fails is left for a later run.
func (p *pipeline) leave(ctx context.Context, step plan.Step) error {
	// From here on, no run may fall back to them.
	if err := p.save(ctx); err != nil {
		return err
	}
	for _, name := range step.Masters {
		if err := p.write(ctx, []string{name}, pki.Entry{}); err != nil {
			p.notes = append(p.notes, "the key could not be removed from a former master: "+err.Error())
			p.seen.Former[slices.IndexFunc(p.seen.Former, func(m plan.Master) bool { return m.Name == name })].Down = err
		}
	}
	if p.want.Destroy {
		return nil
	}
	// A former master may share its key directory with a present one in a way that we cannot see.
	var emptied []string
	for _, m := range p.run.view(ctx, p.plan.Masters, p.id(), "", true) {
		if m.Down == nil && m.Entry.Accepted == "" && m.Entry.Rejected == "" {
			p.entries[m.Name], emptied = m.Entry, append(emptied, m.Name)
		}
	}
	return p.write(ctx, emptied, pki.Entry{Accepted: p.plan.Key})
}

// forgetFormerMasters drops from the journal those that were reached and hold nothing of ours now.
func (p *pipeline) forgetFormerMasters() {
	if len(p.plan.Witnesses) == 0 {
		return
	}
	before := len(p.journal.Former)
	maps.DeleteFunc(p.journal.Former, func(address, _ string) bool {
		machines := slices.DeleteFunc(slices.Clone(p.seen.Former), func(m plan.Master) bool { return m.Address != address })
		return len(machines) > 0 && !slices.ContainsFunc(machines, func(m plan.Master) bool { return m.Down != nil })
	})
	p.unsaved = p.unsaved || len(p.journal.Former) != before
}

// write makes the id's files on the named machines as given.
func (p *pipeline) write(ctx context.Context, names []string, to pki.Entry) error {
	errs := inParallel(names, func(name string) error {
		return masterError(name, p.run.masters.get(name).swap(ctx, master.Change{ID: p.id(), From: p.entries[name], To: to}))
	})
	for i, name := range names {
		if errs[i] == nil {
			p.entries[name] = to
		}
	}
	return cmp.Or(errs...)
}

// swap applies one change. Pending and denied files come and go as minions knock, so
// only a change to the files that stand for a decision makes it fail.
func (m machine) swap(ctx context.Context, change master.Change) error {
	if change.From.Accepted != "" && change.From.Accepted != change.To.Accepted {
		m.mu.Lock()
		m.revoked = true
		m.mu.Unlock()
	}
	for attempt := 1; ; attempt++ {
		err := m.Write(ctx, change)[0]
		if !fault.Is(err, fault.MasterChanged) || attempt == 4 {
			return err
		}
		now, readErr := m.Read(ctx, change.ID)
		expected := func(found, from, to pki.PublicKey) bool { return found == from || found == to }
		if readErr != nil || !expected(now.Accepted, change.From.Accepted, change.To.Accepted) || !expected(now.Rejected, change.From.Rejected, change.To.Rejected) {
			return cmp.Or(readErr, err)
		}
		change.From = now
	}
}
