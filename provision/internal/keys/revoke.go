package keys

import (
	"context"
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/keysync"
)

// Revoke bans ids: their keys are given up for stolen, and the ids are left rejected.
type Revoke struct {
	// Hosts need only their ID. With no Masters, all of the fleet are meant.
	Hosts  []mapfile.Host
	Reason string
	By     model.Actor
}

// Revoked is the plan of a Revoke for one id, or its outcome.
type Revoked struct {
	ID string
	// Masters holds the addresses on which the id is to be rejected.
	Masters []string
	// Rejections holds what changes on each master that has a change.
	Rejections []Rejection
	// Recorded is true if the registry changes.
	Recorded bool
	// KeyUnknown means that nothing named the id's key, so that the ban is on a placeholder.
	KeyUnknown bool
	// Missed holds a failure for each master that was not done, and for the registry.
	Missed []error
	Notes  []string
}

// Rejection is one master's part of a Revoked. From equals To if it only learns of the ban.
type Rejection struct {
	Master   string
	From, To pki.Entry
}

// PlanRevoke changes nothing.
func (f Fleet) PlanRevoke(ctx context.Context, job Revoke) []Revoked {
	var past lastKeys
	return parallel.Map(job.Hosts, func(host mapfile.Host) Revoked { return f.planBan(ctx, job, host, &past).report() })
}

// Revoke looks again, and does what is needed by then: a key that has come since the plan is
// banned too. No master waits for another, and the registry comes last.
func (f Fleet) Revoke(ctx context.Context, job Revoke) []Revoked {
	var past lastKeys
	return parallel.Map(job.Hosts, func(host mapfile.Host) Revoked {
		const attempts = 4
		var done []Rejection
		for attempt := 1; ; attempt++ {
			b := f.planBan(ctx, job, host, &past)
			parallel.Map(b.parts, func(p *banPart) error { return p.write(ctx, f.Masters, job.By) })
			raced := slices.ContainsFunc(b.parts, func(p *banPart) bool { return fault.Is(p.err, fault.MasterChanged) })
			if raced && attempt < attempts {
				done = append(done, b.report().Rejections...)
				continue
			}
			if b.record != nil {
				b.registryErr = b.store.Put(ctx, *b.record)
			}
			outcome := b.report()
			outcome.Rejections = append(done, outcome.Rejections...)
			return outcome
		}
	})
}

// ban is the work on one id.
type ban struct {
	id        string
	addresses []string
	mapped    bool
	// keyGone is set when no key is accepted for the id, and keyUnknown when no file or record holds any.
	keyGone, keyUnknown bool
	// deleted holds the fingerprints that the histories last name for an id whose key is gone.
	deleted []string
	parts   []*banPart
	notes   []string

	store registry.Store
	// record is nil unless the registry has to change.
	record      *model.KeyRecord
	registryErr error
}

// banPart is the work on one master.
type banPart struct {
	*keyStore
	entry pki.Entry
	twins []string
	item  keysync.Item
	lines []master.HistoryLine
}

func (f Fleet) planBan(ctx context.Context, job Revoke, host mapfile.Host, past *lastKeys) *ban {
	b := &ban{id: host.ID, addresses: f.Map.MasterAddresses(host.Masters)}
	b.mapped = slices.ContainsFunc(f.Map.Hosts, func(h mapfile.Host) bool { return h.ID == host.ID })
	var record model.KeyRecord
	if b.store, b.registryErr = f.Registry(ctx); b.store != nil && b.registryErr == nil {
		record, b.registryErr = b.store.Get(ctx, b.id)
	}
	if record.State == model.RecordAccepted {
		for _, address := range record.Masters {
			if !model.ListsMaster(b.addresses, address) {
				b.addresses = append(slices.Clip(b.addresses), address)
			}
		}
	}
	b.parts = parallel.Map(f.keyStores(ctx, slices.Concat(b.addresses, f.otherMasters(host))), func(store *keyStore) *banPart {
		// A former master matters only if it still accepts the key.
		store.former = !slices.Contains(b.addresses, store.Addresses[0])
		part := &banPart{keyStore: store}
		if part.err == nil {
			entry, err := part.master.Read(ctx, b.id)
			part.entry, part.err = entry, pool.Blame(part.Name, err)
		}
		return part
	})
	keys, err := b.keys(record)
	if err != nil {
		b.registryErr = err
		return b
	}
	revocation := model.Revocation{Actor: job.By, ID: b.id, Cause: model.Banned, Reason: job.Reason}
	if b.keyGone {
		b.deleted = distinct(parallel.Map(b.parts, func(p *banPart) string { return past.of(ctx, p.keyStore, b.id) }))
	}
	if b.keyUnknown && len(b.deleted) > 0 {
		b.notes = []string{"its key had been deleted already; the masters' histories name it, so it is banned all the same"}
	}
	parallel.Map(b.parts, func(p *banPart) error { return p.plan(ctx, revocation, keys, b.deleted) })
	if b.store != nil && b.registryErr == nil && record.Ban == nil {
		revocation.Time = time.Now().UTC().Truncate(time.Second)
		record.State, record.Ban, record.Cleaned = model.RecordRevoked, &revocation, false
		record.Masters = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Masters, b.addresses))))
		if record.PublicKey == "" && model.OnlyPublicKey(keys[0]) {
			record.PublicKey = keys[0]
		}
		record.Ban.Fingerprint = record.PublicKey.Fingerprint()
		b.record = &record
	}
	return b
}

// otherMasters returns the rest of the masters that the files name. The host may have had any of them.
func (f Fleet) otherMasters(host mapfile.Host) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Map.MasterAddresses(nil), f.named()))))
	return slices.DeleteFunc(all, func(address string) bool {
		return slices.Contains(host.Masters, address) || slices.Contains(host.GoneMasters, address)
	})
}

// keys returns the keys to ban, of which the first is for masters that have none to reject.
func (b *ban) keys(record model.KeyRecord) ([]pki.PublicKey, error) {
	var keys, elsewhere, pending []pki.PublicKey
	accepted := record.State == model.RecordAccepted
	for _, p := range b.parts {
		if p.former {
			elsewhere = append(elsewhere, p.entry.Accepted)
		} else {
			accepted = accepted || p.entry.Accepted != ""
			keys, pending = append(keys, p.entry.Accepted, p.entry.Rejected), append(pending, p.entry.Pending)
		}
	}
	b.keyGone = !accepted
	// A host whose move is in the map, but not yet applied, has its key only on other masters.
	if keys = append(keys, record.PublicKey); b.mapped && !accepted {
		keys = append(keys, elsewhere...)
	}
	// Anybody can offer a key, so a pending one counts only if the id has no other.
	if keys = distinct(keys); len(keys) == 0 {
		keys = distinct(pending)
	}
	if len(keys) > 0 {
		return keys, nil
	}
	b.notes = append(b.notes, "no master that was reached has a key for this id, so a key that nobody holds is rejected in its name")
	b.keyUnknown = true
	placeholder, err := pki.Generate(2048)
	return []pki.PublicKey{placeholder.Public}, err
}

func distinct[Key ~string](keys []Key) (kept []Key) {
	for _, key := range keys {
		if key != "" && !slices.Contains(kept, key) {
			kept = append(kept, key)
		}
	}
	return kept
}

// plan takes the fingerprints of deleted keys too, which can only be logged.
func (p *banPart) plan(ctx context.Context, revocation model.Revocation, keys []pki.PublicKey, deleted []string) error {
	if p.err != nil || p.former && !slices.Contains(keys, p.entry.Accepted) {
		return p.err
	}
	p.item = keysync.Rejection(revocation.ID, p.entry, keys[0], p.Info)
	fingerprints := slices.Clone(deleted)
	for _, key := range keys {
		// This search only serves a warning, and must not hold the ban up.
		holders, _ := p.master.Holders(ctx, key)
		p.twins, fingerprints = append(p.twins, holders...), append(fingerprints, key.Fingerprint())
	}
	// A ban that is logged twice does no harm, so a history that cannot be read holds nothing up either.
	memories, _ := p.master.Recall(ctx, fingerprints...)
	for _, fingerprint := range deleted {
		if holder := memories[fingerprint].AcceptedAs; holder != "" {
			p.twins = append(p.twins, holder)
		}
	}
	for _, revocation.Fingerprint = range distinct(fingerprints) {
		known := func(r model.Revocation) bool { return r.Cause == model.Banned && r.ID == revocation.ID }
		if p.Info.KeepsHistory && !slices.ContainsFunc(memories[revocation.Fingerprint].Revocations, known) {
			p.lines = append(p.lines, master.RevokeLine(revocation, ""))
		}
	}
	return nil
}

func (p *banPart) write(ctx context.Context, masters *pool.Pool, by model.Actor) error {
	if p.item.Action == keysync.Reject {
		p.err = masters.Change(ctx, p.reachedBy, master.Change{ID: p.item.ID, From: p.item.From, To: p.item.To, By: by})
	}
	if p.err == nil && len(p.lines) > 0 {
		p.err = pool.Blame(p.Name, p.master.Append(ctx, p.lines...))
	}
	return p.err
}

func (b *ban) report() Revoked {
	r := Revoked{ID: b.id, Masters: b.addresses, Notes: b.notes, Recorded: b.record != nil && b.registryErr == nil}
	r.KeyUnknown = b.keyUnknown && len(b.deleted) == 0
	var twins []string
	for _, p := range b.parts {
		twins = append(twins, p.twins...)
		switch {
		case p.err != nil && p.former && b.mapped && b.keyUnknown:
			r.Missed = append(r.Missed, p.err)
		case p.err != nil && p.former && p.item.Action == "":
			r.Notes = append(r.Notes, fmt.Sprintf("a master that the map does not give it may still accept the key: %v", p.err))
		case p.err != nil:
			r.Missed = append(r.Missed, p.err)
		case p.former && p.entry.Accepted != "" && p.item.Action == "":
			r.Notes = append(r.Notes, fmt.Sprintf("master %s accepts another key under this id", p.Name))
		case p.item.Action == keysync.Keep:
			r.Notes = append(r.Notes, fmt.Sprintf("master %s: %s; %s", p.Name, p.item.Why.Cause, p.item.Why.Hint))
		case p.item.Action != "" || len(p.lines) > 0:
			r.Rejections = append(r.Rejections, Rejection{p.Name, p.item.From, p.item.To})
		}
	}
	for _, twin := range slices.Compact(slices.Sorted(slices.Values(twins))) {
		if twin != b.id {
			r.Notes = append(r.Notes, fmt.Sprintf("the same key is accepted for %s, which needs a new one: saltstrap rekey --force %[1]s",
				twin))
		}
	}
	if b.registryErr != nil {
		r.Missed = append(r.Missed, b.registryErr)
	}
	return r
}
