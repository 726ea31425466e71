package keys_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/model"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func etcdSettings(address string, files model.TLS) string {
	return fmt.Sprintf("saltstrap:\n  registry:\n    etcd: {endpoints: ['https://%s'], ca: %s, cert: %s, key: %s}\n", address, files.CA,
		files.Cert, files.Key)
}

func mongoSettings(uri string, files model.TLS) string {
	return fmt.Sprintf("saltstrap:\n  registry:\n"+
		"    mongodb: {uri: '%s', database: %s, collection: hosts, id_field: hostname, ca: %s, cert: %s, key: %s}\n",
		uri, registrytest.Database, files.CA, files.Cert, files.Key)
}

// overTheBridge turns a server's address into the one that test hosts reach.
func overTheBridge(address string) string {
	return strings.Replace(address, "127.0.0.1", testbed.BridgeAddr, 1)
}

// watch starts the watcher on a master with the command of the systemd unit.
// settings are an operator's, and name the authority's files.
func (s operator) watch(m *testbed.Master, authority model.TLS, settings string) (stop func()) {
	s.T.Helper()
	for _, file := range []string{authority.CA, authority.Cert, authority.Key} {
		m.Upload(file, file)
	}
	m.WriteFile("/etc/salt/cloud", overTheBridge(settings), 0o600)

	unit, err := os.ReadFile("../../packaging/saltstrap-keys.service")
	if err != nil {
		s.T.Fatal(err)
	}
	_, command, _ := strings.Cut(string(unit), "ExecStart=/usr/bin/saltstrap ")
	command, _, _ = strings.Cut(command, "\n")
	m.Upload(s.Binary(), "/usr/bin/saltstrap")
	m.WriteFile("/tmp/watcher.log", "", 0o600)
	pid := m.Run(`MASTER=$1; saltstrap `+command+` >/tmp/watcher.log 2>&1 & echo $!`, m.Addr)
	stop = sync.OnceFunc(func() {
		m.Run(fmt.Sprintf("kill -%d $1", syscall.SIGTERM), pid)
		s.Eventually("the watcher ends", func() bool { return m.Run(`kill -0 "$1" 2>/dev/null || echo ended`, pid) != "" })
		s.T.Logf("the watcher said:\n%s", m.ReadFile("/tmp/watcher.log"))
	})
	s.T.Cleanup(stop)
	s.Eventually("the watcher is in step", func() bool { return strings.Contains(m.ReadFile("/tmp/watcher.log"), "in step") })
	return stop
}

func TestAFedMasterNeedsNoSSH(t *testing.T) {
	s := operate(site.New(t))
	etcd := registrytest.StartEtcd(t, 1, testbed.BridgeAddr)
	direct, fed := s.Master("direct"), s.Master("fed")
	web, db := s.Host("web", site.WithSalt), s.Host("db", site.WithSalt)
	settings := etcdSettings(etcd.Members[0].Address, etcd.Authority.TLS)
	s.Write("cloud", settings+"  masters:\n    "+fed.Addr+": {fed_by_registry: true}\n")
	s.Map(site.On(direct, fed), web, db)

	stop := s.watch(fed, etcd.Authority.TLS, settings)
	s.Run(0, "apply")
	s.Holds([]*testbed.Master{fed}, db, web)
	s.Run(0, "rekey web")
	s.Holds([]*testbed.Master{fed}, db, web)
	fed.AwaitPing("web")
	fed.Run(`cd "$1" && cp -p "$(readlink -f master.pem)" /root/master.pem && openssl genrsa 2048 >master.pem`, fed.KeyDir)
	s.Run(1, "status --masters-only").Has("web", "unchanged").Says("master-key-damaged", "master "+fed.Addr)
	fed.Run(`cat /root/master.pem >"$1/master.pem"`, fed.KeyDir)

	stop()
	s.Run(0, "destroy db --allow-down-masters").Says(fed.Addr)
	if fed.Key(testbed.Accepted, "db") == "" {
		t.Fatal("the key went while the watcher was off")
	}
	rotations := fed.Rotations()
	stop = s.watch(fed, etcd.Authority.TLS, settings)
	s.Holds([]*testbed.Master{fed, direct}, web)
	table := document[provision.KeyTable](s, 0, "list --check -m map.yml")
	if len(table.Keys) != 1 || len(table.Keys[0].Files) != 2 || table.Keys[0].Record.State != "accepted" {
		t.Errorf("listed %+v", table.Keys)
	}

	s.Eventually("the watcher asks for a rotation", func() bool { return fed.Rotations() > rotations })
	s.says(s.keys(0, "history db -m map.yml --master "+fed.Addr), "delete", "keys sync --watch")

	// A deletion by hand outlasts the watcher's next start, and is not spread.
	stop()
	web.StopMinion()
	fed.Run("salt-key -y -d web")
	stop = s.watch(fed, etcd.Authority.TLS, settings)
	s.Holds([]*testbed.Master{fed})
	s.Holds([]*testbed.Master{direct}, web)
	s.Run(1, "status web").Has("web", "failed revoked").Says("deleted on master " + fed.Addr)
	s.sync(1, "-m map.yml --from registry", "refuse web key-revoked")
	s.sync(0, "-m map.yml --from registry --repair", "add web")

	// A ban reaches it through the record alone.
	stop()
	s.Run(1, "revoke web --reason sold "+site.OwnSource).Has("web", "failed master-unreachable")
	s.watch(fed, etcd.Authority.TLS, settings)
	if keys := fed.Keys(); len(keys.Accepted) > 0 || len(keys.Rejected) != 1 {
		t.Errorf("the fed master holds %+v", keys)
	}
	s.says(s.keys(0, "history web -m map.yml --master "+fed.Addr), "(sold)")
	s.Run(0, "rekey web --force")
	s.Serves([]*testbed.Master{fed, direct}, web)
	if fed.Logins() != 0 {
		t.Errorf("%d logins to the fed master", fed.Logins())
	}
}

func TestABadRegistryStopsARunBeforeAnyChange(t *testing.T) {
	s := newOperator(t)
	etcd := registrytest.StartEtcd(t, 1)
	m1, m2, web := s.Master("m1"), s.Master("m2"), s.Host("web")
	s.Map(site.On(m1, m2), web)
	fill(t, m1, 0, 1)
	stranger := etcd.Authority.TLS
	stranger.CA = registrytest.NewAuthority(t).CA
	for code, settings := range map[string]string{
		"registry-unreachable": etcdSettings(registrytest.FreeAddresses(t, 1)[0], etcd.Authority.TLS),
		"registry-certificate": etcdSettings(etcd.Members[0].Address, stranger),
	} {
		s.Write("cloud", settings)
		s.Run(1, "apply").Says(code)
		s.says(s.keys(1, "sync -y --json -m map.yml --from "+m1.Addr), code)
	}
	s.Holds([]*testbed.Master{m2})
	if web.Exists("/etc/salt") {
		t.Error("the host was changed")
	}
}

func TestAMasterThatIsFedByMongoDB(t *testing.T) {
	s := operate(site.New(t))
	mongo := registrytest.StartMongoDB(t, testbed.BridgeAddr)
	m, web := s.Master("m"), s.Host("web", site.WithSalt)
	// The replica set knows its member by an address on loopback.
	settings := mongoSettings(mongo.URI("root", registrytest.Password)+"&directConnection=true", mongo.Authority.TLS)
	s.Write("cloud", settings+"  masters:\n    "+m.Addr+": {fed_by_registry: true}\n")
	s.Map(site.On(m), web)

	stop := s.watch(m, mongo.Authority.TLS, settings)
	s.Run(0, "apply")
	s.Serves([]*testbed.Master{m}, web)
	s.Run(0, "rekey web")
	s.Serves([]*testbed.Master{m}, web)
	if m.Logins() != 0 {
		t.Errorf("%d logins to the master", m.Logins())
	}

	stop()
	s.Write("cloud", settings)
	web.StopMinion()
	m.Run(`rm -r "$1"/minions/web "$1"/.saltstrap-*`, m.KeyDir) // It is rebuilt.
	s.keys(2, "list --check -m map.yml")
	s.sync(0, "-m map.yml --from registry", "add web")
	s.Holds([]*testbed.Master{m}, web)
	s.sync(0, "-m map.yml --from registry")

	// The record keeps the ban when the master is rebuilt again.
	s.Run(0, "revoke web --reason sold "+site.OwnSource).Has("web", "changed revoke record")
	rebuild := func() { m.Run(`rm -r "$1"/minions_rejected/web "$1"/.saltstrap-*`, m.KeyDir) }
	rebuild()
	s.Run(1, "apply --repair").Has("web", "failed rejected").Says("sold", "has now rejected: web")
	rebuild()
	s.sync(0, "-m map.yml --from registry", "reject web")
}
