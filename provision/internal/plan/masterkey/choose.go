package masterkey

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Master is one master machine.
type Master struct {
	// Address is the minion.master entry. Name differs from it only behind a VIP.
	Address, Name string
	// Down is why the machine could not be read. The rest is then unset.
	Down error
	Info model.MasterFacts
	// Pair is nil when the way to the master gives no shell.
	Pair *model.PairFacts
	// Accepted holds the ids whose keys it accepts.
	Accepted []string
}

// Choose returns the masters that share the key pair of the one at pairOf, and the hosts that
// use any of them. pairOf may be empty if all share one.
func Choose(masters []Master, hosts []model.Host, pairOf string) ([]Master, []model.Host, error) {
	if len(masters) == 0 {
		return nil, nil, fault.New(fault.BadUsage, "the map has no minion, so it names no master").
			WithHint("give the map that holds the masters' minions")
	}
	at := slices.IndexFunc(masters, func(m Master) bool { return pairOf == "" || m.Address == pairOf || m.Name == pairOf })
	if at < 0 {
		return nil, nil, fault.New(fault.BadUsage, "no host of the map uses the master %s", pairOf).
			WithHint("give --pair-of an address as minion.master has it")
	}
	pairs := byPair(masters)
	for _, m := range masters {
		if m.Down != nil && (pairOf == "" || m.Name == masters[at].Name) {
			return nil, nil, needed(m.Down)
		}
	}
	if pairOf == "" && len(pairs) > 1 {
		return nil, nil, severalPairs(pairs)
	}
	chosen := pairs[lineage(masters[at], masters)]
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h model.Host) bool {
		return !slices.ContainsFunc(chosen, func(m Master) bool { return slices.Contains(h.Masters, m.Address) })
	})
	for _, m := range masters {
		if m.Down != nil && slices.ContainsFunc(hosts, func(h model.Host) bool { return slices.Contains(h.Masters, m.Address) }) {
			return nil, nil, needed(m.Down)
		}
	}
	return chosen, hosts, nil
}

// needed drops the hint that a run can go on without the master.
func needed(down error) error {
	if !fault.Is(down, fault.MasterUnreachable) {
		return down
	}
	return fault.From(down).
		WithHint("a rotation needs every master that shares the key: check that ssh reaches it, or set its login under saltstrap.masters")
}

// lineage is the key that a master had before the rotation that is under way, if there is one.
func lineage(m Master, all []Master) pki.PublicKey {
	if m.staged() {
		return m.Pair.Staged.From
	}
	for _, other := range all {
		if other.staged() && other.Pair.Staged.To == m.Info.PublicKey {
			return other.Pair.Staged.From
		}
	}
	return m.Info.PublicKey
}

func byPair(masters []Master) map[pki.PublicKey][]Master {
	pairs := map[pki.PublicKey][]Master{}
	for _, m := range masters {
		if key := lineage(m, masters); m.Down == nil {
			pairs[key] = append(pairs[key], m)
		}
	}
	return pairs
}

func severalPairs(pairs map[pki.PublicKey][]Master) error {
	var groups []string
	for _, masters := range pairs {
		groups = append(groups, strings.Join(names(masters), " and "))
	}
	slices.Sort(groups)
	list := strings.Join(groups, ", and that of ")
	return fault.New(fault.SeveralPairs, "the map's masters have %d key pairs: that of %s", len(pairs), list).
		WithHint("rotate one at a time, with --pair-of ADDRESS")
}

// Stranded is a minion that a rotation would leave trusting the former key.
type Stranded struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Accepted lists, sorted, the ids that any of the masters accepts.
func Accepted(masters []Master) []string {
	ids := map[string]bool{}
	for _, m := range masters {
		for _, id := range m.Accepted {
			ids[id] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// FindStranded is given, for each host that was looked at, why it cannot take the new key or else nothing.
func FindStranded(masters []Master, troubles map[string]string) (stranded []Stranded) {
	for _, id := range Accepted(masters) {
		if trouble, looked := troubles[id]; trouble != "" || !looked {
			stranded = append(stranded, Stranded{id, cmp.Or(trouble, "accepted, but not among these masters' hosts in the map")})
		}
	}
	return stranded
}

// RefuseStranding is nil when nobody is stranded, or stopping would be worse.
func (p Plan) RefuseStranding(stranded []Stranded, force bool) error {
	const named = 20
	if len(stranded) == 0 || force || p.Begun {
		return nil
	}
	var ids []string
	for _, minion := range stranded[:min(len(stranded), named)] {
		ids = append(ids, minion.ID)
	}
	if more := len(stranded) - named; more > 0 {
		ids = append(ids, fmt.Sprintf("and %d more", more))
	}
	list := strings.Join(ids, ", ")
	return fault.New(fault.WouldStrand, "these minions would go on trusting the former key, and fall silent: %s; nothing was changed", list).
		WithHint("mend them, add them to the map or destroy them; or go on with --force, and a later apply catches them up")
}
