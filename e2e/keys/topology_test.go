package keys_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func TestEveryMachineBehindAVIPGetsTheKey(t *testing.T) {
	s := newOperator(t)
	active, standby := s.Master("active"), s.Master("standby")
	web := s.Host("web", testbed.Setup("echo "+active.Addr+" salt.example.com >>/etc/hosts"))
	s.Write("cloud", fmt.Sprintf("saltstrap:\n  masters:\n    salt.example.com: [{ssh_host: %s}, {ssh_host: %s}]\n", standby.Addr,
		active.Addr))
	s.Map("minion: {master: salt.example.com}", web)
	s.Run(0, "apply")
	s.Holds([]*testbed.Master{standby}, web)

	standby.Run(`rm -r "$1"/minions/web "$1"/.saltstrap-*`, standby.KeyDir)
	s.keys(2, "list --check -m map.yml")
	s.says(s.keys(1, "sync -y --json -m map.yml --from salt.example.com"), "source-disagrees")
	s.sync(0, "-m map.yml --from "+active.Addr, "add web")
	s.Holds([]*testbed.Master{active, standby}, web)
}

func TestAClusterOnOtherPortsCountsOnce(t *testing.T) {
	s := newOperator(t)
	nodes := s.Cluster("m", "peer", "ret_port: 14506", "publish_port: 14505")
	m, peer, web := nodes[0], nodes[1], s.Host("web")
	s.Map("minion: {master: '"+m.Addr+":14506'}", web)
	s.Run(0, "apply")
	s.Holds(nodes, web)
	if strings.TrimSpace(web.ReadFile("/etc/salt/pki/minion/minion_master.pub")) != strings.TrimSpace(m.PublicKey()) ||
		m.Exists("/etc/salt/pki/master/minions/web") {
		t.Error("the master's own pki_dir was used in place of the cluster's")
	}
	if table := document[provision.KeyTable](s, 0, "list --check"+flagsOf(m, peer)); len(table.Masters) != 1 {
		t.Errorf("listed %+v", table.Masters)
	}
}
