//go:build long

package options_test

import (
	"bytes"
	"net"
	"testing"
	"time"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestWakeOnLAN(t *testing.T) {
	s := site.New(t)
	masters, near, far := s.Masters("m1"), s.Host("near"), s.Host("far")
	// Only the test network reaches this socket, which stands for the hosts' network cards.
	cards, err := net.ListenUDP("udp4", &net.UDPAddr{Port: 9})
	if err != nil {
		t.Fatal(err)
	}
	defer cards.Close()
	on := site.On(masters...)
	s.MapOf(
		site.Entry(near, on+", wake_on_lan_mac: 52:54:00:12:34:56"),
		site.Entry(far, on+", wake_on_lan_mac: 52:54:00:12:34:57, wol_sender_node: near"),
	)
	near.Stop()
	far.Stop()
	wake := func(h *testbed.Host, lastByte byte, sender string) {
		t.Helper()
		run := s.Start(s.Command("apply " + h.Name))
		packet := make([]byte, 200)
		_ = cards.SetReadDeadline(time.Now().Add(2 * time.Minute))
		n, from, err := cards.ReadFromUDP(packet)
		if err != nil {
			t.Fatalf("%v\n%s", err, run.Progress())
		}
		want := append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat([]byte{0x52, 0x54, 0, 0x12, 0x34, lastByte}, 16)...)
		if !bytes.Equal(packet[:n], want) || from.IP.String() != sender {
			t.Errorf("%s sent % x, want %s to send % x", from.IP, packet[:n], sender, want)
		}
		h.Reboot()
		run.Finish(0).Has(h.Name, "changed wake block install new-key register configure start ping")
	}

	s.Run(1, "apply far").Has("far", "failed wake-failed")
	wake(near, 0x56, testbed.BridgeAddr)
	// A broadcast to all networks needs a default route.
	near.Run("ip route add default dev eth0")
	wake(far, 0x57, near.Addr)
	s.Serves(masters, near, far)
	s.Run(0, "apply").Has("near", "unchanged").Has("far", "unchanged")
}
