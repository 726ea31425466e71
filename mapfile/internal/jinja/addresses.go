package jinja

import (
	"net/netip"
	"strings"
)

// addressFilters are Salt's filters for IP addresses. They take no options such as "private", whose
// meaning changes between Python's releases.
var addressFilters = map[string]builtin{
	"is_ip":              {"", func(c *call) any { return c.network(c.value).IsValid() }},
	"is_ipv4":            {"", func(c *call) any { return c.network(c.value).Addr().Is4() }},
	"is_ipv6":            {"", func(c *call) any { return c.network(c.value).Addr().Is6() }},
	"ipv4":               eachAddress(asWritten, netip.Addr.Is4),
	"ipv6":               eachAddress(asWritten, netip.Addr.Is6),
	"ipaddr":             eachAddress(asWritten, netip.Addr.Is4, netip.Addr.Is6),
	"ip_host":            eachNetwork(func(_ *renderer, n netip.Prefix, _ any) any { return n.String() }),
	"network_size":       eachNetwork(func(r *renderer, n netip.Prefix, _ any) any { return r.networkSize(n) }),
	"network_hosts":      eachNetwork(networkHosts),
	"filter_by_networks": {"networks", filterByNetworks},
	"ipwrap": {"", func(c *call) any {
		wrap := func(item any) any {
			if n := c.network(item); n.Addr().Is6() {
				return "[" + c.address(item).String() + "]"
			}
			return item
		}
		if _, isList := elements(c.value); isList {
			return &list{collect(transform(c.iterate(c.value), wrap))}
		}
		return wrap(c.value)
	}},
}

// network reads an address with or without /BITS. The result is not valid for any other text.
func (r *renderer) network(value any) netip.Prefix {
	if value == nil {
		return netip.Prefix{}
	}
	host, bits, hasBits := strings.Cut(r.text(value), "/")
	address, err := netip.ParseAddr(host)
	if err != nil {
		return netip.Prefix{}
	}
	if address.Zone() != "" || address.Is4In6() || strings.Contains(bits, ".") || len(bits) > 1 && bits[0] == '0' {
		r.refuse("zones, netmasks and IPv4 inside IPv6 are not supported; write networks like 192.0.2.0/24")
	}
	if !hasBits {
		return netip.PrefixFrom(address, address.BitLen())
	}
	network, _ := netip.ParsePrefix(host + "/" + bits)
	return network
}

func (r *renderer) address(value any) netip.Addr {
	n := r.network(value)
	if !n.IsValid() || strings.Contains(r.text(value), "/") {
		r.fail("this is not an IP address")
	}
	return n.Addr()
}

type addressFunction func(r *renderer, network netip.Prefix, written any) any

func asWritten(r *renderer, network netip.Prefix, written any) any {
	if strings.Contains(r.text(written), "/") {
		return network.String()
	}
	return network.Addr().String()
}

// eachAddress makes a filter for one address or a list. It leaves out what is of none of the
// families, and lists one family after the other.
func eachAddress(convert addressFunction, families ...func(netip.Addr) bool) builtin {
	return builtin{"", func(c *call) any {
		items, isList := elements(c.value)
		if !isList {
			items = []any{c.value}
		}
		var results []any
		for _, wanted := range families {
			for _, item := range items {
				if n := c.network(item); wanted(n.Addr()) {
					results = append(results, convert(c.renderer, n, item))
				}
			}
		}
		if isList {
			return &list{results}
		}
		return append(results, nil)[0]
	}}
}

// eachNetwork is eachAddress for the filters that give none in place of an empty list.
func eachNetwork(convert addressFunction) builtin {
	all := eachAddress(convert, netip.Addr.Is4, netip.Addr.Is6)
	return builtin{"", func(c *call) any {
		if result := all.run(c); c.truth(result) {
			return result
		}
		return nil
	}}
}

func (r *renderer) networkSize(n netip.Prefix) int { return r.power(2, n.Addr().BitLen()-n.Bits()) }

func networkHosts(r *renderer, n netip.Prefix, _ any) any {
	count, address := min(r.networkSize(n), maxSteps), n.Masked().Addr()
	if count > 2 { // Neither the network's own address nor IPv4's broadcast is a host.
		if count, address = count-1, address.Next(); address.Is4() {
			count--
		}
	}
	r.spend(count * objectSteps)
	hosts := make([]any, count)
	for i := range hosts {
		hosts[i], address = address.String(), address.Next()
	}
	return &list{hosts}
}

// filterByNetworks lists an address once for each network that holds it.
func filterByNetworks(c *call) any {
	if c.arg(0, nil) == nil {
		return c.value
	}
	filter := func(addresses any) any {
		kept := &list{}
		for _, item := range c.items(addresses) {
			for _, written := range c.items(c.list(c.arg(0, nil))) {
				if n := c.network(written); !n.IsValid() || n != n.Masked() {
					c.fail("one of the networks is not written like 192.0.2.0/24")
				} else if n.Contains(c.address(item)) {
					kept.items = append(kept.items, item)
				}
			}
		}
		return kept
	}
	d, isDict := c.value.(*dict)
	if !isDict {
		return filter(c.value)
	}
	filtered := c.newDict()
	for _, e := range d.entries {
		c.put(filtered, e.key, filter(e.value))
	}
	return filtered
}
