package keysync

import (
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Layout is what a map says about which minion belongs to which masters, so that
// the masters of one datacenter are not measured against those of another.
type Layout struct {
	masters map[string][]string
	// replaced holds the masters of the files, where --master has taken their place.
	replaced map[string][]string
	// together holds each pair of masters that share a host, and each master with itself.
	together map[[2]string]bool
}

// NewLayout takes each id's master addresses. Without any, every id belongs everywhere.
func NewLayout(masters map[string][]string) Layout {
	l := Layout{masters: masters, together: map[[2]string]bool{}}
	for _, addresses := range masters {
		for _, a := range addresses {
			for _, b := range addresses {
				l.together[pair(a, b)] = true
			}
		}
	}
	return l
}

// Replacing adds the masters that the files give each id, and that --master has replaced. They keep their say on revocations.
func (l Layout) Replacing(replaced map[string][]string) Layout {
	l.replaced = replaced
	return l
}

func pair(a, b string) [2]string {
	return [2]string{model.CanonicalMaster(a), model.CanonicalMaster(b)}
}

// Shared reports whether two masters, each known by one or more addresses, should
// hold the same key for an id. A master that the map does not name shares everything.
func (l Layout) Shared(id string, a, b []string) bool {
	if listed, mapped := l.masters[id]; mapped {
		serves := func(address string) bool {
			return model.ListsMaster(listed, address) || !l.together[pair(address, address)]
		}
		return slices.ContainsFunc(a, serves) && slices.ContainsFunc(b, serves)
	}
	for _, x := range a {
		for _, y := range b {
			if l.together[pair(x, y)] || !l.together[pair(x, x)] || !l.together[pair(y, y)] {
				return true
			}
		}
	}
	return false
}

// gives reports whether the map gives a master to the host with that id.
func (l Layout) gives(id string, addresses []string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool {
		return model.ListsMaster(l.masters[id], address) || model.ListsMaster(l.replaced[id], address)
	})
}

// Holding is one master's keys.
type Holding struct {
	Name string
	// Addresses are those under which minions know it.
	Addresses []string
	Info      model.MasterFacts
	Keys      Keys
	// Memories is by fingerprint.
	Memories map[string]model.KeyMemory
}

// Finding is how one id looks across the masters.
type Finding struct {
	ID string
	// Disagree means that the masters, or they and the registry, do not trust the same key.
	Disagree bool
	// Unmapped is set only when there is a map.
	Unmapped bool
	// Twin is another id under which one of its keys is accepted.
	Twin string
	// Revoked holds the revoked keys that lie under the id.
	Revoked []Sighting
}

// Compare returns a finding, sorted, for each id on a master or accepted in the registry for one.
func (l Layout) Compare(masters []Holding, records map[string]model.KeyRecord) []Finding {
	var all []Keys
	recorded := Keys{}
	for _, m := range masters {
		all = append(all, m.Keys)
		for id, record := range records {
			if record.KeyFor(m.Addresses...) != "" {
				recorded[id] = pki.Entry{}
			}
		}
	}
	holders, known := acceptedUnder(all...), l.Knowledge(masters, records)
	var findings []Finding
	for _, id := range ids(append(all, recorded)...) {
		_, mapped := l.masters[id]
		finding := Finding{ID: id, Unmapped: !mapped && len(l.masters) > 0, Revoked: known.Sightings(id)}
		for _, m := range masters {
			finding.Disagree = finding.Disagree || l.dissents(id, m, masters, records[id])
			if under := holders[m.Keys[id].Accepted]; len(under) > 1 {
				finding.Twin = another(under, id)
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

func (l Layout) dissents(id string, m Holding, masters []Holding, record model.KeyRecord) bool {
	key, want := m.Keys[id].Trusted(), record.KeyFor(m.Addresses...)
	if record.Revokes(key) || want != "" && want != key {
		return true
	}
	return slices.ContainsFunc(masters, func(other Holding) bool {
		theirs := other.Keys[id].Trusted()
		if key != "" {
			return theirs != "" && theirs != key
		}
		// salt-key -A would admit the id here, unless the master has no way to reject it.
		if other.Keys[id].Rejected != "" && m.Keys[id].Rejected == "" && (!m.Info.AcceptsOnlyPending() || m.Keys[id].Pending != "") {
			return l.Shared(id, m.Addresses, other.Addresses)
		}
		// A record says better than the map where its key belongs.
		return theirs != "" && record.KeyFor(other.Addresses...) == "" && l.Shared(id, m.Addresses, other.Addresses)
	})
}
