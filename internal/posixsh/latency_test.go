package posixsh

import (
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/slowlink"
)

func TestRoundTrips(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.Setup(`echo 'vagrant ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/zz`))
	// A stall of this process can add trips to a count, but never take one away.
	o.Eventually("a run takes three round trips after the login, and an upload one more", func() bool {
		link := &slowlink.Link{OneWay: 100 * time.Millisecond}
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		must(t, err)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				link.Carry(conn, h.Addr+":22")
			}
		}()
		target := byKey(h, "")
		target.Host, target.Port = "127.0.0.1", listener.Addr().(*net.TCPAddr).Port
		conn, err := o.dialer().Dial(t.Context(), target)
		must(t, err)
		defer conn.Close()

		login := link.Trips()
		shell, err := Start(t.Context(), conn)
		must(t, err)
		run(t, shell, Command{Script: "cat", Stdin: []byte("text"), Lock: &Lock{Path: "/run/lock/host"}})
		first := link.Trips() - login
		must(t, shell.Upload(t.Context(), fileOf("/opt/small", noise(1000))))
		t.Logf("round trips: %d, then %d", first, link.Trips()-login)
		return first == 3 && link.Trips()-login == 4
	})
}

func BenchmarkShell(b *testing.B) {
	bed := testbed.New(b)
	target := asRoot(bed.Host("web"))
	target.KeyFile = bed.Key
	d := &sshconn.Dialer{HostKeyPolicy: "off"}
	dial := func(b *testing.B) *Shell {
		shell, err := Dial(b.Context(), d, target)
		must(b, err)
		b.Cleanup(func() { _ = shell.Close() })
		return shell
	}
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	b.Run("dial", func(b *testing.B) {
		before := inUse()
		for b.Loop() {
			dial(b)
		}
		b.ReportMetric((inUse()-before)/float64(b.N)/1000, "kB/open-shell")
	})
	keys := []byte(strings.Repeat(strings.Repeat("k", 64)+"\n", 5000*13))
	for name, cmd := range map[string]Command{"run": {}, "5000-keys-both-ways": {Script: "cat", Stdin: keys}} {
		b.Run(name, func(b *testing.B) {
			shell := dial(b)
			for b.Loop() {
				_, err := shell.Run(b.Context(), cmd)
				must(b, err)
			}
		})
	}
}
