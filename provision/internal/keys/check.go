package keys

import (
	"context"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/parallel"
	"saltstrap/mapfile"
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
	// RegistryError is why the masters could be compared only with each other.
	RegistryError *fault.Failure `json:"registry_error,omitempty"`
}

// MasterHealth is one master machine.
type MasterHealth struct {
	Master string `json:"master"`
	// Up means that its keys could be read, and that salt-master takes jobs.
	Up      bool   `json:"up"`
	Version string `json:"version,omitempty"`
	// Err is why it is not up.
	Err error `json:"-"`
	// Standby marks a stopped machine that shares its address with one that is up, outside a cluster.
	Standby bool `json:"standby,omitempty"`
	// Rotating means that a rotation of its key pair is open, so it still holds the former private key.
	Rotating bool `json:"rotating,omitempty"`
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

// Check looks at the masters behind the addresses. It asks nothing of any minion.
func (f Fleet) Check(ctx context.Context, addresses []string) *Check {
	records, err := f.records(ctx)
	stores := recall(ctx, f.readKeyStores(ctx, addresses))
	check := &Check{
		MasterHealth: f.masterHealth(ctx, addresses, stores), Disagreements: []string{}, RevokedKeys: []RevokedKey{},
		RegistryError: fault.Report(err),
	}
	judged, revived := make(map[string]bool, len(f.Map.Hosts)), map[string]bool{}
	for _, host := range f.Map.Hosts {
		judged[host.ID] = host.Hold == "" && !host.LoginOnly
	}
	for _, found := range f.layout().Compare(holdings(stores), records) {
		if found.Disagree && judged[found.ID] {
			check.Disagreements = append(check.Disagreements, found.ID)
		}
		revoked := revokedKeys(found)
		if check.RevokedKeys = append(check.RevokedKeys, revoked...); slices.ContainsFunc(revoked, RevokedKey.Accepted) {
			revived[found.ID] = true
		}
	}
	check.Orphans = slices.DeleteFunc(f.orphans(stores), func(orphan Orphan) bool { return revived[orphan.ID] })
	return check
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
		return MasterHealth{Master: m.Name, Up: err == nil, Version: m.Info().Version, Err: err, Standby: standby, Rotating: m.Info().Rotating}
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
