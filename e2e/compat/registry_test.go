package compat_test

import (
	"fmt"
	"slices"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
)

// The records are the subject here, so the stand-in will do for Salt.
func TestRegistryRecordsAreTakenOver(t *testing.T) {
	first.tree(t)
	latest.tree(t)
	for name, start := range map[string]func(*testing.T) (string, registrytest.Authority){
		"etcd": func(t *testing.T) (string, registrytest.Authority) {
			etcd := registrytest.StartEtcd(t, 1, testbed.BridgeAddr)
			return "endpoints: ['https://" + etcd.Members[0].Address + "']", etcd.Authority
		},
		"mongodb": func(t *testing.T) (string, registrytest.Authority) {
			mongo := registrytest.StartMongoDB(t)
			return fmt.Sprintf("uri: '%s', database: %s, collection: hosts", mongo.URI("root", registrytest.Password),
				registrytest.Database), mongo.Authority
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := site.NewStandIn(t)
			where, tls := start(t)
			s.Write("cloud", fmt.Sprintf("saltstrap: {registry: {%s: {%s, ca: %s, cert: %s, key: %s}}}\n", name, where, tls.CA, tls.Cert,
				tls.Key))
			takeOverRecords(s)
		})
	}
}

// Each release writes a record for a key that stays, and one for a key that it revokes.
func takeOverRecords(s *site.Site) {
	masters := s.Masters("m1")
	m := masters[0]
	var kept, gone []*testbed.Host
	for _, old := range releases {
		kept, gone = append(kept, s.Host("kept-"+string(old))), append(gone, s.Host("gone-"+string(old)))
	}
	s.Map(site.On(m), slices.Concat(kept, gone)...)
	var revoked []string
	for i, old := range releases {
		s.Finish(0, old.command(s, "apply *-"+string(old)))
		revoked = append(revoked, gone[i].MinionKey())
		s.Finish(0, old.command(s, "destroy "+gone[i].Name))
		s.Run(0, "apply "+kept[i].Name).Has(kept[i].Name, "unchanged")
	}

	// The master comes back from a backup that has the revoked keys and lacks the accepted ones.
	for i := range releases {
		m.PutKey(testbed.Accepted, gone[i].Name, revoked[i])
		m.Run(`rm -rf "$1/minions/$2" "$1"/.saltstrap-*`, m.KeyDir, kept[i].Name)
	}
	s.Run(0, "keys sync --from registry --prune --force "+site.OwnSource)
	s.Holds(masters, kept...)

	s.Run(0, "rekey kept-*")
	s.Run(0, "keys list --check "+site.OwnSource)
	s.Serves(masters, kept...)
}
