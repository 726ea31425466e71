package compat_test

import (
	"fmt"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
)

// The records are the subject here, so the stand-in will do for Salt.
func TestRegistryRecordsAreTakenOver(t *testing.T) {
	releasedTree(t)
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

func takeOverRecords(s *site.Site) {
	masters, kept, gone := s.Masters("m1"), s.Host("kept"), s.Host("gone")
	m := masters[0]
	s.Map(site.On(m), kept, gone)
	s.Finish(0, old(s, "apply"))
	revoked := gone.MinionKey()
	s.Finish(0, old(s, "destroy gone"))
	s.Run(0, "apply kept").Has("kept", "unchanged")

	// The master comes back from a backup that has the revoked key and lacks the accepted one.
	m.PutKey(testbed.Accepted, "gone", revoked)
	m.Run(`rm "$1/minions/kept"`, m.KeyDir)
	s.Run(0, "keys sync --from registry --prune "+site.OwnSource)
	s.Holds(masters, kept)

	s.Run(0, "rekey kept")
	s.Run(0, "keys list --check "+site.OwnSource)
	s.Serves(masters, kept)
}
