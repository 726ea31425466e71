package keys

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/keysync"
	"saltstrap/provision/internal/plan"
)

// rollCall is what the masters know of some hosts.
type rollCall struct {
	// Hosts has an element for each host, in the order given.
	Hosts []plan.Sightings
	// NotChecked says what a master could not tell.
	NotChecked []string
	// Failed says, by machine, why its pings could not be sent.
	Failed map[string]error
}

// A roll is one master machine's part of a rollCall.
type roll struct {
	*pool.Machine
	store *keyStore
	// seen points to this machine's element of each host's Masters, by id.
	seen       map[string][]*plan.Sighting
	notChecked []string
	failed     error
}

// callRoll makes the same few requests of each master, however many hosts there are.
func (f Fleet) callRoll(ctx context.Context, stores []*keyStore, records map[string]model.KeyRecord, hosts []*mapfile.Host) rollCall {
	call, rolls := f.listRolls(ctx, stores, hosts)
	for i, host := range call.Hosts {
		if record := records[host.ID]; record.State == model.RecordAccepted {
			call.Hosts[i].Recorded = record.PublicKey
		}
	}
	each := func(work func(*roll)) {
		var wg sync.WaitGroup
		for _, r := range rolls {
			if r.store.err == nil {
				wg.Go(func() { work(r) })
			}
		}
		wg.Wait()
	}
	each(func(r *roll) { r.read(ctx, f.Masters) })
	for range master.SilencesForProof {
		toAsk := map[string][]string{}
		for _, host := range call.Hosts {
			for _, name := range host.ToAsk() {
				toAsk[name] = append(toAsk[name], host.ID)
			}
		}
		each(func(r *roll) { r.ask(ctx, toAsk[r.Name]) })
	}
	unknown := map[string]bool{}
	for _, host := range call.Hosts {
		if !slices.ContainsFunc(host.Masters, func(m plan.Sighting) bool { return m.Version != "" }) {
			unknown[host.ID] = true
		}
	}
	each(func(r *roll) { r.readVersions(ctx, unknown) })
	for _, r := range rolls {
		call.NotChecked = append(call.NotChecked, r.notChecked...)
		call.Failed[r.Name] = r.failed
	}
	return call
}

func (f Fleet) listRolls(ctx context.Context, stores []*keyStore, hosts []*mapfile.Host) (rollCall, []*roll) {
	var rolls []*roll
	behind := map[string][]*roll{}
	rollsBehind := func(address string) []*roll {
		// A master that only hosts on hold have is not contacted.
		read := func(s *keyStore) bool { return slices.Contains(s.Addresses, address) }
		if behind[address] != nil || !slices.ContainsFunc(stores, read) {
			return behind[address]
		}
		for _, m := range f.Masters.Behind(ctx, address) {
			at := slices.IndexFunc(rolls, func(r *roll) bool { return r.Name == m.Name })
			if at < 0 {
				store := stores[slices.IndexFunc(stores, func(s *keyStore) bool { return s.isReachedBy(m) })]
				at, rolls = len(rolls), append(rolls, &roll{Machine: m, store: store, seen: map[string][]*plan.Sighting{}})
			}
			behind[address] = append(behind[address], rolls[at])
		}
		return behind[address]
	}
	call := rollCall{Hosts: make([]plan.Sightings, len(hosts)), Failed: map[string]error{}}
	for i, host := range hosts {
		var machines []*roll
		seen := make([]plan.Sighting, 0, len(host.Masters))
		for _, address := range host.Masters {
			for _, r := range rollsBehind(address) {
				machines = append(machines, r)
				seen = append(seen, plan.Sighting{Master: plan.Master{Address: address, Name: r.Name, Down: r.store.err}})
			}
		}
		for n, r := range machines {
			r.seen[host.ID] = append(r.seen[host.ID], &seen[n])
		}
		call.Hosts[i] = plan.Sightings{ID: host.ID, Failover: host.Failover, Held: host.Hold != "", Masters: seen}
	}
	return call, rolls
}

// read fills in all that needs no ping.
func (r *roll) read(ctx context.Context, masters *pool.Pool) {
	var (
		accepted            []string
		contacts            map[string]master.Contact
		contactsErr, noJobs error
		wg                  sync.WaitGroup
	)
	for id := range r.seen {
		if r.store.Keys[id].Accepted != "" {
			accepted = append(accepted, id)
		}
	}
	log, logs := r.Master.(master.ContactLog)
	wg.Go(func() { noJobs = masters.CheckRunning(ctx, r.Name) })
	if logs && len(accepted) > 0 {
		wg.Go(func() { contacts, contactsErr = log.Contacts(ctx, accepted) })
	}
	twins := twinsIn(r.store.Keys)
	wg.Wait()

	r.lacks("the ages of keys", !logs, contactsErr)
	r.lacks("when minions were last heard from", !logs, contactsErr)
	undated := pool.Blame(r.Name, contactsErr)
	info := r.Info()
	for id, all := range r.seen {
		entry, contact := r.store.Keys[id], contacts[id]
		for _, seen := range all {
			seen.Info, seen.Entry, seen.NoJobs, seen.SharedWith = info, entry, noJobs, twins[id]
			seen.Stored, seen.Placed, seen.Heard = contact.Written, contact.Placed, contact.Heard
			if entry.Accepted != "" {
				seen.Undated = undated
			}
		}
	}
}

// twinsIn gives each id whose key is accepted under another id too, the first such id.
func twinsIn(keys keysync.Keys) map[string]string {
	twins := map[string]string{}
	for _, ids := range pki.Holders(keys) {
		for _, id := range ids[1:] {
			twins[ids[0]], twins[id] = ids[1], ids[0]
		}
	}
	return twins
}

func (r *roll) lacks(what string, impossible bool, err error) {
	if impossible {
		r.notChecked = append(r.notChecked, fmt.Sprintf("%s, on master %s: that needs a login there", what, r.Name))
	} else if err != nil {
		r.notChecked = append(r.notChecked, fmt.Sprintf("%s, on master %s: %v", what, r.Name, err))
	}
}

func (r *roll) ask(ctx context.Context, ids []string) {
	if len(ids) == 0 {
		return
	}
	versions, err := r.RollCall(ctx, ids)
	if err != nil {
		r.failed = pool.Blame(r.Name, err)
	}
	for _, id := range ids {
		version, answered := versions[id]
		for _, seen := range r.seen[id] {
			if answered || err == nil {
				seen.Asked, seen.Answered, seen.Version = true, answered, version
			} else {
				seen.NoJobs = r.failed
			}
		}
	}
	r.lacks("whether minions answer", false, err)
}

// readVersions turns to the master's cache for the minions that have told no version.
func (r *roll) readVersions(ctx context.Context, unknown map[string]bool) {
	var ids []string
	mute := false
	for id := range unknown {
		if all := r.seen[id]; all != nil && all[0].Entry.Accepted != "" {
			ids, mute = append(ids, id), mute || all[0].Answered
		}
	}
	log, logs := r.Master.(master.ContactLog)
	switch {
	case len(ids) == 0:
	case logs:
		versions, err := log.CachedVersions(ctx, ids)
		for _, id := range ids {
			r.seen[id][0].Version = versions[id]
		}
		r.lacks("the versions of silent minions", false, err)
	case mute:
		r.notChecked = append(r.notChecked,
			fmt.Sprintf("the versions of minions, on master %s: that needs a login there, or a salt-api that permits test.version", r.Name))
	default:
		r.lacks("the versions of silent minions", true, nil)
	}
}
