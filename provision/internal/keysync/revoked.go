package keysync

import (
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Knowledge is what some masters and the registry know about revoked keys.
type Knowledge struct {
	layout  Layout
	masters []Holding
	records map[string]model.KeyRecord
	// accepted holds, for each master, the fingerprints of the keys that it accepts.
	accepted []map[string]bool
	// fingerprints has those of the accepted keys, each of which is asked about for every master.
	fingerprints map[pki.PublicKey]string
}

// Knowledge takes masters whose Memories cover the keys that will be asked about. records may be nil.
func (l Layout) Knowledge(masters []Holding, records map[string]model.KeyRecord) Knowledge {
	k := Knowledge{layout: l, masters: masters, records: records, fingerprints: map[pki.PublicKey]string{}}
	for _, m := range masters {
		accepted := make(map[string]bool, len(m.Keys))
		for _, entry := range m.Keys {
			fingerprint := k.fingerprint(entry.Accepted)
			k.fingerprints[entry.Accepted], accepted[fingerprint] = fingerprint, true
		}
		k.accepted = append(k.accepted, accepted)
	}
	return k
}

func (k Knowledge) fingerprint(key pki.PublicKey) string {
	if known, found := k.fingerprints[key]; found {
		return known
	}
	return key.Fingerprint()
}

// Against returns the standing revocations of a key, as that of an id on one master. A ban counts
// everywhere. Other revocations count among the masters that should agree on the id.
func (k Knowledge) Against(id string, key pki.PublicKey, on Holding) []model.Testimony {
	if key == "" {
		return nil
	}
	standing := k.standing(id, k.fingerprint(key), on)
	if record := k.records[id]; record.Revokes(key) {
		standing = append(standing, record.Testimony(key))
	}
	model.SortTestimony(standing)
	return standing
}

func (k Knowledge) standing(id, fingerprint string, on Holding) []model.Testimony {
	var witnesses []model.Witness
	// A master that the host has left has no say on the key that it uses on its present ones.
	inUse := false
	for i, m := range k.masters {
		inUse = inUse || k.accepted[i][fingerprint] && k.layout.gives(id, m.Addresses)
	}
	for i, m := range k.masters {
		memory, known := m.Memories[fingerprint]
		hasSay := known && k.layout.Shared(id, m.Addresses, on.Addresses) && (!inUse || k.layout.gives(id, m.Addresses))
		if hasSay || known && (m.Name == on.Name || memory.Banned()) {
			witnesses = append(witnesses, model.Witness{Name: m.Name, Memory: memory, Accepts: k.accepted[i][fingerprint]})
		}
	}
	return model.Standing(fingerprint, witnesses...)
}

func (k Knowledge) acceptedAnywhere(fingerprint string) bool {
	return slices.ContainsFunc(k.accepted, func(accepted map[string]bool) bool { return accepted[fingerprint] })
}

// Sighting is a revoked key that a master accepts, or holds as pending.
type Sighting struct {
	Master     string
	State      pki.State
	Revocation model.Testimony
	// Superseded means that some master accepts another, sound key for the id.
	Superseded bool
}

// reported is Against, but for a master that the host has left, it also has what the host's own masters have revoked.
// That is enough to tell the operator, though not to remove the key unasked: the map may be out of date.
func (k Knowledge) reported(id string, key pki.PublicKey, on Holding) []model.Testimony {
	against := k.Against(id, key, on)
	if len(against) > 0 || key == "" || k.layout.gives(id, on.Addresses) {
		return against
	}
	own := slices.IndexFunc(k.masters, func(m Holding) bool { return k.layout.gives(id, m.Addresses) })
	if own < 0 {
		return nil
	}
	// A deletion by hand there is also how a host is moved by hand.
	return slices.DeleteFunc(k.Against(id, key, k.masters[own]), func(t model.Testimony) bool { return t.Cause == model.ByHand })
}

// Sightings returns the revoked keys that lie under an id, the accepted ones first.
func (k Knowledge) Sightings(id string) []Sighting {
	var accepted, pending []Sighting
	var sound []pki.PublicKey
	for _, m := range k.masters {
		entry := m.Keys[id]
		if against := k.reported(id, entry.Trusted(), m); len(against) > 0 {
			accepted = append(accepted, Sighting{Master: m.Name, State: pki.Accepted, Revocation: against[0]})
		} else if entry.Trusted() != "" {
			sound = append(sound, entry.Trusted())
		}
		if against := k.reported(id, entry.Pending, m); len(against) > 0 {
			pending = append(pending, Sighting{Master: m.Name, State: pki.Pending, Revocation: against[0]})
		}
	}
	all := slices.Concat(accepted, pending)
	for i, seen := range all {
		all[i].Superseded = slices.ContainsFunc(sound, func(key pki.PublicKey) bool { return k.fingerprint(key) != seen.Revocation.Fingerprint })
	}
	return all
}

// Fingerprints has those of the keys that any of the masters accepts, or holds as pending.
func Fingerprints(masters ...Keys) map[pki.PublicKey]string {
	all := map[pki.PublicKey]string{}
	for _, keys := range masters {
		for _, entry := range keys {
			for _, key := range []pki.PublicKey{entry.Accepted, entry.Pending} {
				if key != "" && all[key] == "" {
					all[key] = key.Fingerprint()
				}
			}
		}
	}
	return all
}
