package keys_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func TestAFailoverMinionAnswersTheSecondMasterOnceTheFirstStops(t *testing.T) {
	s := newSite(t)
	// The map's order is not that of the addresses.
	second, first, web := s.Master("second"), s.Master("first"), s.Host("web")
	s.mapOf(listOf(first, second)+", master_type: failover", web)
	s.fleet(0, "apply")
	first.AwaitPing("web")
	first.StopService()
	second.AwaitPing("web")
	s.holds(first, web)
	s.holds(second, web)
}

func TestEveryMachineBehindAVIPGetsTheKey(t *testing.T) {
	s := newSite(t)
	active, standby := s.Master("active"), s.Master("standby")
	web := s.Host("web", testbed.Setup("echo "+active.Addr+" salt.example.com >>/etc/hosts"))
	s.write("cloud", fmt.Sprintf("saltstrap:\n  masters:\n    salt.example.com: [{ssh_host: %s}, {ssh_host: %s}]\n", standby.Addr, active.Addr))
	s.mapOf("master: salt.example.com", web)
	s.fleet(0, "apply")
	s.holds(standby, web)

	standby.Run(`rm "$1"/minions/web`, standby.KeyDir)
	s.run(2, "keys list --check -m map.yml")
	s.says(s.run(1, "keys sync -y --json -m map.yml --from salt.example.com"), "source-disagrees")
	s.sync(0, "-m map.yml --from "+active.Addr, "add web")
	s.holds(active, web)
	s.holds(standby, web)
}

func TestMastersWithTheirOwnKeysMustSignThem(t *testing.T) {
	s := newSite(t)
	signs := testbed.MasterConfig("master_sign_pubkey: true")
	m1, m2, unsigned := s.Master("m1", signs), s.Master("m2", signs, testbed.OwnKeyPair()), s.Master("unsigned", testbed.OwnKeyPair())
	web := s.Host("web")
	s.mapOf(listOf(m1, unsigned), web)
	s.fleet(1, "apply")
	s.holds(m1)

	s.mapOf(listOf(m1, m2)+", master_type: failover, verify_master_pubkey_sign: true", web)
	s.fleet(0, "apply")
	m1.StopService()
	m2.AwaitPing("web")
	s.holds(m2, web)
}

func TestAClusterOnOtherPortsCountsOnce(t *testing.T) {
	s := newSite(t)
	config := "cluster_id: east\ncluster_pki_dir: /srv/cluster-pki\ncluster_peers: []\nret_port: 14506\npublish_port: 14505"
	m, web := s.Master("m", testbed.MasterConfig(config)), s.Host("web")
	s.mapOf("master: '"+m.Addr+":14506'", web)
	s.fleet(0, "apply")
	s.holds(m, web)
	if strings.TrimSpace(web.ReadFile("/etc/salt/pki/minion/minion_master.pub")) != strings.TrimSpace(m.PublicKey()) || m.Exists("/etc/salt/pki/master/minions/web") {
		t.Error("the master's own pki_dir was used in place of the cluster's")
	}
	peer := s.Master("peer", testbed.MasterConfig(config))
	if table := document[provision.KeyTable](s, 0, "keys list --check"+flagsOf(m, peer)); len(table.Masters) != 1 {
		t.Errorf("listed %+v", table.Masters)
	}
}

func TestAKeyDriverThatWeCannotWriteIsRefusedByName(t *testing.T) {
	s := newSite(t)
	m, web := s.Master("m"), s.Host("web")
	m.WriteFile("/etc/salt/master.d/keys.conf", "keys.cache_driver: mmap_key\n", 0o644)
	s.mapOf(listOf(m), web)
	s.says(s.fleet(1, "apply"), "mmap_key")
	s.says(s.run(1, "keys list -m map.yml"), "mmap_key")
	if s.holds(m); web.Exists("/etc/salt") {
		t.Error("the host was changed")
	}
}
