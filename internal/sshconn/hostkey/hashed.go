package hostkey

import (
	"sync"

	"golang.org/x/crypto/ssh"
)

// hashedKeys are a file's plain keys under hashed names. Each line has its own salt, so a
// search by name hashes once a line. A known machine is found by its key instead.
// It does not change once read, so it needs no lock.
type hashedKeys struct {
	all    []*entry
	byKey  map[string][]*entry
	byType map[string]int
	// found maps the names that were searched for to their entries.
	found sync.Map
}

func (h *hashedKeys) add(e *entry) {
	key := string(e.key.Marshal())
	h.all, h.byKey[key] = append(h.all, e), append(h.byKey[key], e)
	h.byType[e.key.Type()]++
}

// lookup returns the entries of a name. If one of them has key, it may leave out the others.
func (h *hashedKeys) lookup(name string, key ssh.PublicKey) []*entry {
	if found := matching(h.byKey[string(key.Marshal())], name); found != nil {
		return found
	}
	found, ok := h.found.Load(name)
	if !ok {
		found, _ = h.found.LoadOrStore(name, matching(h.all, name))
	}
	return found.([]*entry)
}

func matching(entries []*entry, name string) (found []*entry) {
	for _, e := range entries {
		if e.matches(name) {
			found = append(found, e)
		}
	}
	return found
}
