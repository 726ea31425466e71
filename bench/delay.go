package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/slowlink"
)

const oneWay = 50 * time.Millisecond

func slowNetwork(l *lab) {
	masters := []*testbed.Master{l.Master("master1"), l.Master("master2")}
	var fresh, converged, logins, uploads, sftp samples
	for i := range *repeats {
		h := l.Host(fmt.Sprint("web", i), testbed.SaltInSources())
		fresh = append(fresh, l.tripsAfterLogin("a new host", h, masters))
		logins = append(logins, float64(h.Logins()))
		converged = append(converged, l.tripsAfterLogin("a converged host", h, masters))
		ours, theirs := l.uploadRates(h)
		uploads, sftp = append(uploads, ours), append(sftp, theirs)
	}
	row{"100 ms away: logins on a new host", l.SaltInUse(), "", logins}.atMost(1)
	row{"100 ms away: round trips after the login, converged host", l.SaltInUse(), "", converged}.atMost(3)
	row{"100 ms away: round trips after the login, new host", l.SaltInUse(), "", fresh}.atMost(10)
	share := uploads.median() / sftp.median()
	row{"100 ms away: a 40 MB file", "no Salt", "MB/s", uploads}.
		print("`sftp`: "+sftp.in("MB/s"), fmt.Sprintf("%.0f%%", 100*share), "≥ 80%", share >= 0.8)
}

// listen hands each connection to a loopback port to carry.
func (l *lab) listen(carry func(net.Conn)) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	l.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// tripsAfterLogin applies to one host. The login is over when sshd has logged it.
func (l *lab) tripsAfterLogin(what string, h *testbed.Host, masters []*testbed.Master) float64 {
	before, trips := h.Logins(), make(chan int64, 1)
	port := l.listen(func(conn net.Conn) {
		var login, checked int64
		link := &slowlink.Link{OneWay: oneWay, Arriving: func(trip int64) {
			if login == 0 && trip > checked && h.Logins() > before {
				login = trip - 1
			}
			checked = trip
		}}
		client := &hangUp{Conn: conn, link: link}
		link.Carry(client, h.Addr+":22")
		trips <- client.trips - login
	})
	l.write("map.yml", "hosts:\n"+mapEntry(h.Name, "127.0.0.1", port, masters))
	timed(what+", 100 ms away", l.saltstrap("apply -y"))
	return float64(<-trips)
}

// hangUp notes the round trips that the client had waited for when it left.
type hangUp struct {
	net.Conn
	link  *slowlink.Link
	trips int64
}

func (c *hangUp) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.trips = c.link.Trips()
	}
	return n, err
}

// uploadRates are in MB/s, logins included. Ours includes sudo and the move into a directory of root's.
func (l *lab) uploadRates(h *testbed.Host) (ours, sftp float64) {
	const megabytes = 40
	content := make([]byte, megabytes*1e6)
	_, _ = rand.Read(content) // It never fails.
	l.write("package", string(content))
	port := l.listen(func(conn net.Conn) { (&slowlink.Link{OneWay: oneWay}).Carry(conn, h.Addr+":22") })

	put := l.command("sftp", "-F", "none", "-b", "-", "-i", l.Key, "-P", strconv.Itoa(port),
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", testbed.User+"@127.0.0.1")
	put.Stdin = strings.NewReader("put package\n")
	sftp = megabytes / timed("sftp", put)

	ctx, start := context.Background(), time.Now()
	login := model.Login{Host: "127.0.0.1", Port: port, User: testbed.User, KeyFile: l.Key, SudoPassword: testbed.Password}
	shell, err := posixsh.Dial(ctx, &sshconn.Dialer{HostKeyPolicy: "off"}, sshconn.Target{Login: login})
	must(err)
	must(shell.Upload(ctx, posixsh.File{Path: "/opt/package", Mode: 0o644, Size: int64(len(content)), Content: bytes.NewReader(content)}))
	must(shell.Close())
	return megabytes / time.Since(start).Seconds(), sftp
}
