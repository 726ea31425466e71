// Package wol sends wake-on-LAN packets.
package wol

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
)

// Wake broadcasts a wake-on-LAN packet on every attached network.
func Wake(ctx context.Context, mac string) error {
	address, err := net.ParseMAC(mac)
	if err != nil {
		return err
	}
	socket, err := new(net.ListenConfig).ListenPacket(ctx, "udp4", ":0")
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	attached, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	packet := append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(address, 16)...)
	sent := false
	for _, each := range attached {
		if subnet, ok := each.(*net.IPNet); ok && subnet.IP.To4() != nil && !subnet.IP.IsLoopback() {
			_, err = socket.WriteTo(packet, &net.UDPAddr{IP: broadcastAddress(subnet), Port: 9})
			sent = sent || err == nil
		}
	}
	if !sent {
		return fmt.Errorf("no IPv4 network takes the packet for %s", mac)
	}
	return nil
}

func broadcastAddress(subnet *net.IPNet) net.IP {
	ip := slices.Clone(subnet.IP.To4())
	for i, mask := range subnet.Mask[len(subnet.Mask)-net.IPv4len:] {
		ip[i] |= ^mask
	}
	return ip
}
