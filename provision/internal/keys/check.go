package keys

import (
	"context"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/keysync"
)

// Check is how the masters, and the keys that they hold, compare with the whole map.
type Check struct {
	// MasterHealth has one entry for each machine.
	MasterHealth []MasterHealth `json:"master_health"`
	// Orphans is sorted by ID.
	Orphans []Orphan `json:"orphans"`
	// Disagreements holds the ids of the map for which the masters, or they and the registry, do not trust the same key.
	Disagreements []string `json:"disagreements"`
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
	stores := f.readKeyStores(ctx, addresses)
	return &Check{f.masterHealth(ctx, addresses, stores), f.orphans(stores), f.disagreements(stores, records), fault.Report(err)}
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
	all := []MasterHealth{}
	for _, behind := range parallel.Map(addresses, func(address string) []MasterHealth { return parallel.Map(f.Masters.Behind(ctx, address), judge) }) {
		served := slices.ContainsFunc(behind, func(m MasterHealth) bool { return m.Up })
		for _, m := range behind {
			if m.Standby = m.Standby && served; !slices.ContainsFunc(all, func(known MasterHealth) bool { return known.Master == m.Master }) {
				all = append(all, m)
			}
		}
	}
	return all
}

func (f Fleet) disagreements(stores []*keyStore, records map[string]model.KeyRecord) []string {
	var holdings []keysync.Holding
	for _, store := range stores {
		if store.err == nil {
			holdings = append(holdings, store.Holding)
		}
	}
	judged := make(map[string]bool, len(f.Map.Hosts))
	for _, host := range f.Map.Hosts {
		judged[host.ID] = host.Hold == "" && !host.LoginOnly
	}
	ids := []string{}
	for _, found := range f.layout().Compare(holdings, records) {
		if found.Disagree && judged[found.ID] {
			ids = append(ids, found.ID)
		}
	}
	return ids
}
