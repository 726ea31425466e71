package ops_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestCausesRestOnPresentEvidence(t *testing.T) {
	s := site.New(t)
	m, web := s.Master("m1"), s.Host("web", site.WithSalt)
	const pki = "/etc/salt/pki/minion/"
	minion := func(master, settings string) {
		s.Map("minion: {master: "+master+", grains_cache: true, acceptance_wait_time: 2, "+settings+"}", web)
	}
	minion(m.Addr, "grains: {rack: r1}")
	s.Run(0, "apply")

	web.Run("touch " + pki + "minion.pem " + pki + "minion.pub")
	s.Run(0, "status")

	// Another pair is restored on both sides, on the master with its old date. The minion still runs with the first.
	restored := testbed.NewKeyPair()
	web.Run("cp -p " + pki + "minion.pem " + pki + "minion.pub /root/")
	web.WriteFile(pki+"minion.pem", restored.Private, 0o400)
	web.WriteFile(pki+"minion.pub", restored.Public, 0o644)
	m.Run(`cp -p "$1/minions/web" /root/`, m.KeyDir)
	m.PutKey(testbed.Accepted, "web", restored.Public)
	m.Run(`touch -d '200 days ago' "$1/minions/web"`, m.KeyDir)
	s.Run(1, "status").Has("web", "failed minion-stale")
	m.Run(`cp -p /root/web "$1/minions/"`, m.KeyDir)
	web.Run("cp -p /root/minion.pem /root/minion.pub " + pki)

	web.Run("cp -p " + pki + "minion.pem /root/ && truncate -s 500 " + pki + "minion.pem")
	s.Run(1, "status").Has("web", "failed key-damaged").Says(pki + "minion.pem")
	web.Run("cp -p /root/minion.pem " + pki)

	// One change moves a grain, and gives the same master by name.
	web.Run(`echo "$1 salt.test" >>/etc/hosts`, m.Addr)
	s.Write("cloud", "saltstrap: {masters: {salt.test: {ssh_host: "+m.Addr+"}}}\n")
	minion("salt.test", "grains: {rack: r2}")
	if report := s.Run(0, "apply"); strings.Contains(report.Output+web.ReadFile(site.Journal), "former") {
		t.Errorf("the master counts as a former one:\n%s\n%s", report.Output, web.ReadFile(site.Journal))
	}
	s.Sees(m, "web", "grains.get rack", `"r2"`)

	web.Run("salt-minion -d --pid-file /run/second.pid </dev/null >/tmp/second.log 2>&1 || { cat /tmp/second.log; false; }")
	s.Eventually("the second minion has run for a while", func() bool {
		return strings.TrimSpace(web.Run(`ps -o etimes=,args= --ppid 1 | awk '/salt-minion/ && $1 > 11' | wc -l`)) == "2"
	})
	s.Run(1, "status").Has("web", "failed minion-doubled")
	s.Run(0, "apply").Has("web", "changed restart ping")
	s.Run(0, "status")

	web.WriteFile("/etc/salt/minion.d/own.conf", "log_level: info\n", 0o644)
	s.Run(0, "apply").Has("web", "unchanged").Says("takes effect at the next start")

	// A package manager that does not restart the minion leaves it so.
	web.Run(`python=$(readlink -f /opt/saltstack/salt/bin/python3) && cp -p "$python" "$python.new" && mv "$python.new" "$python"`)
	s.Run(1, "status").Has("web", "failed minion-stale").Says("Salt was replaced")

	// The same process first meets a wrong master key, and then a full disk.
	web.Run("cp " + pki + "minion_master.pub /root/")
	web.WriteFile(pki+"minion_master.pub", testbed.NewKeyPair().Public, 0o644)
	web.Service("salt-minion", "restart")
	s.Eventually("the minion refuses its master", func() bool { return strings.Contains(web.MinionLog(), "master key") })
	s.Run(1, "status --ping-timeout 2s").Has("web", "failed master-key-stale")
	web.Run("cp /root/minion_master.pub " + pki)
	m.AwaitPing("web")
	web.Run(`mount -t tmpfs -o nr_inodes=1 full /var/cache/salt/minion/proc`)
	report := s.Run(1, "status --ping-timeout 2s").Has("web", "failed disk-full").Says("/var/cache/salt/minion/proc")
	if strings.Contains(report.Output, "master key") {
		t.Errorf("a stale line of the log is quoted:\n%s", report.Output)
	}
	web.Run(`umount -l /var/cache/salt/minion/proc`)

	web.WriteFile("/etc/salt/minion.d/delay.conf", "random_startup_delay: 9000000\n", 0o644)
	web.Service("salt-minion", "restart")
	s.Run(1, "status --ping-timeout 2s").Has("web", "failed minion-silent").Says("random_startup_delay")

	// A member of a cluster takes no job until it has met its peers.
	m.StopService()
	m.WriteFile("/etc/salt/master.d/cluster.conf",
		"cluster_id: east\ncluster_pki_dir: /etc/salt/pki/master\ninterface: "+m.Addr+"\ncluster_peers: [0.peer.test]\n", 0o644)
	m.Service("salt-master", "start")
	s.Eventually("the master listens", func() bool { return strings.Contains(m.Run("ss -Hltn"), ":4505 ") })
	fresh := s.Host("fresh")
	s.Map("minion: {master: salt.test}", fresh)
	if s.Run(1, "apply").Has("fresh", "failed cluster-not-ready").Says("cluster_peers"); fresh.Exists("/etc/salt") {
		t.Error("Salt was installed all the same")
	}
}
