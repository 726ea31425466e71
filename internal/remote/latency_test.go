package remote

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"saltstrap/internal/testbed"
)

// slowLink delays traffic and counts round trips by cause, not by the clock: a
// packet belongs to the trip after the last answer that its sender had.
type slowLink struct {
	oneWay time.Duration
	// asked and answered are the last trips to have reached the server and the client.
	asked, answered atomic.Int64
}

func (l *slowLink) carry(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { l.pass(server, client, func() int64 { return l.answered.Load() + 1 }, &l.asked) })
	both.Go(func() { l.pass(client, server, l.asked.Load, &l.answered) })
	both.Wait()
}

func (l *slowLink) pass(to, from net.Conn, trip func() int64, arrived *atomic.Int64) {
	type packet struct {
		data []byte
		trip int64
		due  time.Time
	}
	queue := make(chan packet, 10000)
	go func() {
		defer close(queue)
		for {
			data := make([]byte, 64<<10)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			queue <- packet{data[:n], trip(), time.Now().Add(l.oneWay)}
		}
	}()
	for p := range queue {
		time.Sleep(time.Until(p.due))
		arrived.Store(p.trip)
		_, _ = to.Write(p.data)
	}
	_ = to.Close()
}

func TestRoundTrips(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.Setup(`echo 'Defaults timestamp_timeout=0' >/etc/sudoers.d/ticket`))
	// A stall of this process can add trips to a count, but never take one away.
	o.Eventually("a run takes three round trips after the login, and an upload one more", func() bool {
		link := &slowLink{oneWay: 100 * time.Millisecond}
		target := serve(t, func(conn net.Conn) { link.carry(conn, h.Addr+":22") })
		target.User = testbed.User
		d := o.dialer()
		shell := d.newShell(target)
		way, err := d.route(t.Context(), target, 0)
		must(t, err)
		shell.conn, err = d.connect(t.Context(), way, shell.note)
		must(t, err)
		defer shell.Close()

		login := link.answered.Load()
		must(t, shell.start(t.Context(), shell.conn.launch, privilege{password: testbed.Password}, time.Minute))
		run(t, shell, Command{Script: "cat", Stdin: []byte("text"), Lock: &Lock{Path: "/run/lock/host"}})
		first := link.answered.Load() - login
		must(t, shell.Upload(t.Context(), fileOf("/opt/small", noise(1000))))
		t.Logf("round trips: %d, then %d", first, link.answered.Load()-login)
		return first == 3 && link.answered.Load()-login == 4
	})
}

// BenchmarkUpload sends 40 MB at 100 ms a round trip. Both sides' times include their login.
func BenchmarkUpload(b *testing.B) {
	bed := testbed.New(b)
	h := bed.Host("web")
	target := serve(b, func(conn net.Conn) { (&slowLink{oneWay: 50 * time.Millisecond}).carry(conn, h.Addr+":22") })
	target.User, target.KeyFile, target.SudoPassword = testbed.User, bed.Key, testbed.Password
	content := noise(40 << 20)
	local := filepath.Join(bed.Home, "package")
	must(b, os.WriteFile(local, content, 0o600))

	b.Run("saltstrap", func(b *testing.B) {
		b.SetBytes(int64(len(content)))
		for b.Loop() {
			shell, err := (&Dialer{HostKeyPolicy: "off"}).Dial(b.Context(), target)
			must(b, err)
			must(b, shell.Upload(b.Context(), fileOf("/opt/package", content)))
			must(b, shell.Close())
		}
	})
	b.Run("sftp", func(b *testing.B) {
		b.SetBytes(int64(len(content)))
		for b.Loop() {
			sftp := exec.Command("sftp", "-F", "none", "-b", "-", "-i", bed.Key, "-P", fmt.Sprint(target.Port),
				"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "vagrant@127.0.0.1")
			sftp.Stdin = strings.NewReader("put " + local + "\n")
			must(b, sftp.Run())
		}
	})
}

func BenchmarkShell(b *testing.B) {
	bed := testbed.New(b)
	target := asRoot(bed.Host("web"))
	target.KeyFile = bed.Key
	d := &Dialer{HostKeyPolicy: "off"}
	dial := func(b *testing.B) *Shell {
		shell, err := d.Dial(b.Context(), target)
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
