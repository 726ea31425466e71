//go:build long

package masters_test

import (
	"fmt"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAClusterOfTwoNodes(t *testing.T) {
	s := site.New(t)
	nodes := s.Cluster("a", "b")
	a, b := nodes[0], nodes[1]
	// The minion reaches only a, as if a balancer had sent it there.
	web := s.Host("web", site.WithSalt, testbed.Setup("echo "+a.Addr+" salt.example.com >>/etc/hosts"))
	s.Map("minion: {master: salt.example.com}", web)
	behind := func(machines string) {
		s.Write("cloud", "saltstrap: {masters: {salt.example.com: "+machines+"}}\n")
	}

	behind("{ssh_host: " + b.Addr + "}")
	s.Run(0, "apply")
	s.Serves(nodes, web)

	behind(fmt.Sprintf("[{ssh_host: %s}, {ssh_host: %s}]", a.Addr, b.Addr))
	old := web.MinionKey()
	s.Run(0, "rekey web").Says("AES rotation")
	s.Eventually("the cluster has rotated its AES key", func() bool { return !a.Exists("/srv/shared/cache/.dfn") })
	if s.Serves(nodes, web); web.MinionKey() == old {
		t.Error("the host kept its key")
	}
	s.Run(0, "destroy web")
	s.Holds(nodes)
}

func TestMinionsBelowASyndic(t *testing.T) {
	s := site.New(t)
	top := s.Master("top", testbed.MasterConfig("order_masters: true\nsyndic_wait: 1"))
	// The syndic reads the minion's key, and would otherwise run as the master's user.
	config := testbed.MasterConfig("syndic_user: root\nsyndic_master: " + top.Addr)
	mid := s.Master("mid", testbed.OwnKeyPair(), testbed.SaltInstalled("salt-syndic", "salt-minion"), config)
	web := s.Host("web", site.WithSalt)
	s.MapOf(site.Entry(mid.Host, site.On(top)), site.Entry(web, site.On(mid)))
	s.Run(0, "apply")
	mid.Run("salt-syndic >/tmp/syndic.log 2>&1 &")
	defer func() { t.Log(mid.Run("tail -n 30 /tmp/syndic.log")) }()
	top.AwaitPing("web")

	s.Run(0, "rekey web")
	top.AwaitPing("web")
	s.Holds([]*testbed.Master{top}, mid.Host)
	s.Holds([]*testbed.Master{mid}, web)
}
