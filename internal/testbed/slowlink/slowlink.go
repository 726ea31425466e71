// Package slowlink delays a TCP connection and counts its round trips.
package slowlink

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Link counts round trips by cause, not by the clock: a packet belongs to the
// trip after the last answer that its sender had.
type Link struct {
	OneWay time.Duration
	// Arriving, if set, is called just before a packet of that trip reaches the server.
	Arriving func(trip int64)

	// asked and answered are the last trips to have reached the server and the client.
	asked, answered atomic.Int64
}

// Trips counts the round trips that the client has completed.
func (l *Link) Trips() int64 { return l.answered.Load() }

// Carry connects a client to the address, and returns when both have hung up.
func (l *Link) Carry(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() {
		l.pass(server, client, func() int64 { return l.answered.Load() + 1 }, func(trip int64) {
			if l.Arriving != nil {
				l.Arriving(trip)
			}
			l.asked.Store(trip)
		})
	})
	both.Go(func() { l.pass(client, server, l.asked.Load, l.answered.Store) })
	both.Wait()
}

func (l *Link) pass(to, from net.Conn, trip func() int64, arrive func(trip int64)) {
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
			queue <- packet{data[:n], trip(), time.Now().Add(l.OneWay)}
		}
	}()
	for p := range queue {
		time.Sleep(time.Until(p.due))
		arrive(p.trip)
		_, _ = to.Write(p.data)
	}
	_ = to.Close()
}
