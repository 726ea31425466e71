package keys

import (
	"context"
	"errors"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/parallel"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/plan"
)

// Check is how the masters, and the keys that they hold, compare with the whole map.
type Check struct {
	// MasterHealth has one entry for each machine.
	MasterHealth []MasterHealth `json:"master_health"`
	// Orphans is sorted by ID.
	Orphans []Orphan `json:"orphans"`
	// Disagreements holds the ids of the map for which the masters, or they and the registry, do not trust the same key.
	Disagreements []string `json:"disagreements"`
	// RevokedKeys is sorted by ID. An id with an accepted one is not among the orphans.
	RevokedKeys []RevokedKey `json:"revoked_keys"`
	// MastersOnly means that no host was logged in to. NotChecked says what the status could not look at.
	MastersOnly bool     `json:"masters_only,omitempty"`
	NotChecked  []string `json:"not_checked,omitempty"`
	// RegistryError is why the masters could be compared only with each other.
	RegistryError *fault.Failure `json:"registry_error,omitempty"`
}

// MasterHealth is one master machine.
type MasterHealth struct {
	Master string `json:"master"`
	// Up means that its keys could be read, and that salt-master takes jobs.
	Up      bool   `json:"up"`
	Version string `json:"version,omitempty"`
	// KeyDate is that of the file with its private key.
	KeyDate time.Time `json:"key_date,omitzero"`
	// Err is why it is not up, or what else is wrong with it.
	Err error `json:"-"`
	// Standby marks a stopped machine that shares its address with one that is up, outside a cluster.
	Standby bool `json:"standby,omitempty"`
	// Rotating means that a rotation of its key pair is open, so it still holds the former private key.
	Rotating bool `json:"rotating,omitempty"`

	pairUnchecked bool
}

// Orphan is an id that is in no map, is not somebody else's, and is accepted.
type Orphan struct {
	ID string `json:"id"`
	// Masters holds the machines that accept it.
	Masters []string `json:"masters"`
}

// MastersOf returns the masters that a run on these hosts contacts.
func MastersOf(hosts []mapfile.Host) []string {
	var addresses []string
	for i := range hosts {
		if host := &hosts[i]; host.Hold == "" && !host.LoginOnly {
			addresses = append(addresses, host.Masters...)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Check looks at the masters behind the addresses, and returns what they know of each unseen host. It pings no other minion.
func (f Fleet) Check(ctx context.Context, addresses []string, unseen []*mapfile.Host) (*Check, []plan.Sightings) {
	records, err := f.records(ctx)
	read := f.readKeyStores(ctx, addresses)
	called := make(chan rollCall, 1)
	go func() { called <- f.callRoll(ctx, read, records, unseen) }()
	// The roll call needs no history, so that is read meanwhile, into copies.
	stores := recall(ctx, parallel.Map(read, func(store *keyStore) *keyStore { return new(*store) }))
	check := &Check{
		MasterHealth: f.masterHealth(ctx, addresses, stores), Disagreements: []string{}, RevokedKeys: []RevokedKey{},
		RegistryError: fault.Report(err),
	}
	// revived holds, by id, the revoked keys that are accepted.
	judged, revived := make(map[string]bool, len(f.Map.Hosts)), map[string][]RevokedKey{}
	for _, host := range f.Map.Hosts {
		judged[host.ID] = host.Hold == "" && !host.LoginOnly
	}
	for _, found := range f.layout().Compare(holdings(stores), records) {
		if found.Disagree && judged[found.ID] {
			check.Disagreements = append(check.Disagreements, found.ID)
		}
		revoked := revokedKeys(found)
		check.RevokedKeys = append(check.RevokedKeys, revoked...)
		if accepted := slices.DeleteFunc(revoked, func(key RevokedKey) bool { return !key.Accepted() }); len(accepted) > 0 {
			revived[found.ID] = accepted
		}
	}
	check.Orphans = slices.DeleteFunc(f.orphans(stores), func(orphan Orphan) bool { return revived[orphan.ID] != nil })
	call := <-called
	for i, host := range call.Hosts {
		// A master that the host has left may accept a key that it no longer has.
		for _, key := range revived[host.ID] {
			if slices.ContainsFunc(host.Masters, func(m plan.Sighting) bool { return m.Entry.Accepted.Fingerprint() == key.Fingerprint }) {
				call.Hosts[i].Revoked = key.Why
			}
		}
	}
	check.NotChecked = call.NotChecked
	for i := range check.MasterHealth {
		m := &check.MasterHealth[i]
		if m.pairUnchecked {
			check.NotChecked = append(check.NotChecked, "the key pair of master "+m.Master+": that needs a login there")
		}
		if call.Failed[m.Master] != nil {
			if m.Up = false; m.Err == nil {
				m.Err = call.Failed[m.Master]
			}
		}
	}
	return check, call.Hosts
}

func (f Fleet) masterHealth(ctx context.Context, addresses []string, stores []*keyStore) []MasterHealth {
	judge := func(m *pool.Machine) MasterHealth {
		if m.Err != nil {
			return MasterHealth{Master: m.Name, Err: m.Err}
		}
		err := stores[slices.IndexFunc(stores, func(s *keyStore) bool { return s.isReachedBy(m) })].err
		if err == nil {
			err = f.Masters.CheckRunning(ctx, m.Name)
		}
		standby := fault.Is(err, fault.MasterStopped) && m.Info().Cluster == ""
		health := MasterHealth{
			Master: m.Name, Up: err == nil, Version: m.Info().Version, Err: err, Standby: standby, Rotating: m.Info().Rotating,
		}
		return withOwnKey(ctx, m, health)
	}
	judgeAll := func(address string) []MasterHealth { return parallel.Map(f.Masters.Behind(ctx, address), judge) }
	all := []MasterHealth{}
	for _, behind := range parallel.Map(addresses, judgeAll) {
		served := slices.ContainsFunc(behind, func(m MasterHealth) bool { return m.Up })
		for _, m := range behind {
			m.Standby = m.Standby && served
			if !slices.ContainsFunc(all, func(known MasterHealth) bool { return known.Master == m.Master }) {
				all = append(all, m)
			}
		}
	}
	return all
}

// withOwnKey adds what the master's key files show.
// A master goes on working with damaged ones, until it restarts or a new minion comes.
func withOwnKey(ctx context.Context, m *pool.Machine, health MasterHealth) MasterHealth {
	own, err := m.CheckOwnKey(ctx)
	if health.pairUnchecked = errors.Is(err, errors.ErrUnsupported); health.pairUnchecked {
		return health
	}
	health.KeyDate = own.Written.Truncate(time.Second)
	if own.Damage != "" {
		health.Standby = false
		health.Err = fault.New(fault.MasterKeyDamaged, "master %s: %s", m.Name, own.Damage).
			WithHint("restore the pair from a backup or from another master, before salt-master restarts")
	} else if health.Err == nil {
		health.Err = pool.Blame(m.Name, err)
	}
	return health
}
