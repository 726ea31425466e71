package provision

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/mapfile"
)

// bootPatience is added to wol_boot_wait, which salt-cloud also follows with retries.
const bootPatience = 2 * time.Minute

// wakeUp sends the wake-on-LAN packet and waits for the host's SSH.
func (p *pipeline) wakeUp(ctx context.Context) error {
	wake := p.want.Host.Wake
	p.doing("waking the host")
	var err error
	if wake.Sender == "" {
		err = p.run.world.wake(ctx, wake.MAC)
	} else {
		err = p.wakeThroughSender(ctx, wake)
	}
	if err != nil {
		return fault.New(fault.WakeFailed, "could not send the wake-on-LAN packet: %w", err).WithHint("check wake_on_lan_mac and wol_sender_node, or switch the host on")
	}
	return p.connect(ctx, cmp.Or(p.run.opts.Wait, wake.BootWait+bootPatience))
}

func (p *pipeline) wakeThroughSender(ctx context.Context, wake mapfile.Wake) error {
	route := p.run.undisputed(ctx, p.want.Host.Masters, wake.Sender)
	// With colons, Salt could take the address for a number in base 60.
	answers, err := p.run.callAlong(ctx, map[string][]string{wake.Sender: route}, []string{"network.wol", strings.ReplaceAll(wake.MAC, ":", "-")})
	if err == nil && answers[wake.Sender] == nil {
		return fmt.Errorf("the minion %s does not answer the host's masters", wake.Sender)
	}
	return err
}

// wake broadcasts a wake-on-LAN packet on every attached network.
func (network) wake(ctx context.Context, mac string) error {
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
