package plan

import (
	"net/netip"
	"slices"

	"saltstrap/internal/model"
)

// SameMasters returns the former master entries that lead only to where the present ones do.
// resolved holds the addresses that the host finds for their names.
func SameMasters(former, present []string, resolved map[string][]string) []string {
	var kept []netip.AddrPort
	for _, entry := range present {
		kept = append(kept, destinations(entry, resolved)...)
	}
	return slices.DeleteFunc(slices.Clone(former), func(entry string) bool {
		all := destinations(entry, resolved)
		return len(all) == 0 || slices.ContainsFunc(all, func(to netip.AddrPort) bool { return !slices.Contains(kept, to) })
	})
}

func destinations(entry string, resolved map[string][]string) (all []netip.AddrPort) {
	name, port := model.SplitMaster(entry)
	if port == 0 {
		port = 4506
	}
	for _, text := range append([]string{name}, resolved[name]...) {
		if address, err := netip.ParseAddr(text); err == nil {
			all = append(all, netip.AddrPortFrom(address, uint16(port)))
		}
	}
	return all
}
