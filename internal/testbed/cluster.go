package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Cluster starts two masters that are one cluster, with its keys and cache on a file system that they share.
func (b *Bed) Cluster(first, second string, config ...string) []*Master {
	b.t.Helper()
	shared := b.tempDir("cluster")
	b.check(os.Chmod(shared, 0o755))
	// A host sees only what was mounted before it booted.
	mount := SetupFunc(func(h *Host) {
		h.Run("mkdir -p /srv/shared")
		h.Stop()
		b.check(syscall.Mount(shared, filepath.Join(h.root(), "srv/shared"), "", syscall.MS_BIND, ""))
		b.check(h.powerOn())
	})
	member := MasterConfig("cluster_id: east\ncluster_pki_dir: /srv/shared/pki\ncachedir: /srv/shared/cache\n" + strings.Join(config, "\n"))
	nodes := []*Master{b.StoppedMaster(first, mount, member), b.StoppedMaster(second, mount, member)}
	for i, m := range nodes {
		peers := fmt.Sprintf("id: %s\ninterface: %[1]s\ncluster_peers: [%s]\n", m.Addr, nodes[1-i].Addr)
		m.WriteFile("/etc/salt/master.d/peers.conf", peers, 0o644)
		m.launch("salt-master")
	}
	for _, m := range nodes {
		m.AwaitService()
	}
	return nodes
}
