package discover

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
)

// findings are the raw facts about one id.
type findings struct {
	id         string
	acceptedBy []string
	// disputed means that the masters show more than one key for it.
	disputed, answered bool
	grains             struct {
		IPv4, IPv6 []string
		Kernel     string
	}
	// masters is nil unless the minion listed them.
	masters []string
	// masterType is set if the minion uses only one of its masters at a time.
	masterType string
	// dropIn holds the names of the settings and grains in saltstrap's drop-in.
	dropIn []string
}

// maxListed bounds the addresses in a note, since a container host has hundreds.
const maxListed = 5

var masterAddress = regexp.MustCompile(`^[A-Za-z0-9_.:\[\]-]{1,260}$`)

// parseConfig reads the answer to readConfig. It returns nothing unless all masters are plain addresses.
func parseConfig(answer json.RawMessage) (masters []string, masterType string, dropIn []string) {
	var output string
	var parts [3]any
	if json.Unmarshal(answer, &output) != nil || json.Unmarshal([]byte(output), &parts) != nil || parts[0] == "func" {
		return nil, "", nil
	}
	masters = saltconf.Strings(parts[1])
	if slices.ContainsFunc(masters, func(address string) bool { return !masterAddress.MatchString(address) || address[0] == '-' }) {
		return nil, "", nil
	}
	if kind, _ := parts[0].(string); len(masters) > 1 && (kind == "failover" || kind == "distributed") {
		masterType = kind
	}
	return masters, masterType, saltconf.Strings(parts[2])
}

// keptNote names what saltstrap's drop-in holds beyond what every one does, or is empty.
func (f *findings) keptNote() string {
	const maxNames, maxName = 20, 60
	var names []string
	for _, name := range slices.Sorted(slices.Values(f.dropIn)) {
		if name != "id" && name != "master" && name != "grains.salt-cloud" {
			names = append(names, name[:min(len(name), maxName)])
		}
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > maxNames {
		names = append(names[:maxNames], "and more")
	}
	return "it keeps what saltstrap has written to it: " + strings.Join(names, ", ")
}

// addresses returns those that another machine could reach, IPv4 first.
func (f *findings) addresses() []netip.Addr {
	var usable []netip.Addr
	for _, text := range slices.Concat(f.grains.IPv4, f.grains.IPv6) {
		if address, err := netip.ParseAddr(text); err == nil && address.IsGlobalUnicast() && address.Zone() == "" {
			usable = append(usable, address)
		}
	}
	return usable
}

func (fleet *Fleet) describe(all map[string]*findings, given []string) {
	holders := map[netip.Addr]int{}
	for _, found := range all {
		for _, address := range found.addresses() {
			holders[address]++
		}
	}
	fleet.Minions = []Minion{}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		fleet.Minions = append(fleet.Minions, all[id].minion(holders))
	}
	fleet.findAliases(all, given)
}

func (f *findings) minion(holders map[netip.Addr]int) Minion {
	m := Minion{ID: f.id, Masters: f.masters, MasterType: f.masterType, Additive: f.masters == nil || len(f.dropIn) > 0}
	switch {
	case f.disputed:
		m.Hold = "the masters show two keys for it, so it was not asked"
	case f.grains.Kernel != "" && f.grains.Kernel != "Linux":
		m.Hold = "it does not run Linux"
	case !f.answered:
		m.Hold = "it did not answer"
	case f.masters == nil:
		m.Hold = "it did not list its masters"
	}
	if f.masters == nil {
		m.Masters = f.acceptedBy
		m.Notes = append(m.Notes, "its masters are unknown; these are the ones that accept its key")
	}
	if note := f.keptNote(); note != "" {
		m.Notes = append(m.Notes, note)
	}

	addresses := f.addresses()
	if len(addresses) == 0 {
		m.Notes = append(m.Notes, "its address is unknown; its id stands in for it")
		return m
	}
	// An address that several minions have is a bridge's or a VIP.
	near, _ := model.SplitMaster(f.acceptedBy[0])
	masterIP, _ := netip.ParseAddr(near)
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int {
		return cmp.Or(cmp.Compare(holders[a], holders[b]), cmp.Compare(sharedBits(b, masterIP), sharedBits(a, masterIP)))
	})
	m.Address = addresses[0].String()
	if !f.answered {
		m.Notes = append(m.Notes, "its address is from the master's cache, and may be old")
	}
	var others []string
	for _, address := range addresses[1:] {
		if address.Is4() == addresses[0].Is4() && len(others) < maxListed {
			others = append(others, address.String())
		}
	}
	if len(others) > 0 {
		m.Notes = append(m.Notes, "its address is a guess; it also has "+strings.Join(others, ", "))
	}
	return m
}

// sharedBits is the length of the longest network that holds both, or -1.
func sharedBits(a, b netip.Addr) int {
	bits := a.BitLen()
	for bits >= 0 && !netip.PrefixFrom(a, bits).Contains(b) {
		bits--
	}
	return bits
}

// findAliases works out where names such as salt or localhost lead: a minion that answered
// and has one master must mean a master that accepts its key.
func (fleet *Fleet) findAliases(all map[string]*findings, given []string) {
	meanings := map[string]map[string][]string{}
	for _, found := range all {
		for _, name := range found.masters {
			if meanings[name] == nil {
				meanings[name] = map[string][]string{}
			}
			if len(found.masters) == 1 {
				meanings[name][fmt.Sprint(found.acceptedBy)] = found.acceptedBy
			}
		}
	}
	fleet.Aliases = map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(meanings)) {
		switch leadsTo := slices.Collect(maps.Values(meanings[name])); {
		case slices.Contains(given, name):
		case len(leadsTo) == 1:
			fleet.Aliases[name] = leadsTo[0]
		default:
			fleet.Notes = append(fleet.Notes,
				"minions also name the master "+name+", which plan will log in to; check that the name leads to it from here")
		}
	}
}
