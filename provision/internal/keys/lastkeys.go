package keys

import (
	"context"
	"sync"

	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

// lastKeys tells which key each id had last. It reads a master's history once, however many ids are asked about.
type lastKeys struct {
	mu       sync.Mutex
	byMaster map[string]func() map[string]string
}

// of returns a fingerprint, or nothing if the master is not the host's, or its history does not name one.
func (l *lastKeys) of(ctx context.Context, store *keyStore, id string) string {
	if store.err != nil || store.former {
		return ""
	}
	l.mu.Lock()
	if l.byMaster == nil {
		l.byMaster = map[string]func() map[string]string{}
	}
	if l.byMaster[store.Name] == nil {
		l.byMaster[store.Name] = sync.OnceValue(func() map[string]string { return readLastKeys(ctx, store.master) })
	}
	read := l.byMaster[store.Name]
	l.mu.Unlock()
	return read()[id]
}

func readLastKeys(ctx context.Context, m master.Historian) map[string]string {
	lines, _, _ := m.History(ctx) // One that cannot be read must not hold a ban up.
	last := map[string]string{}
	for _, line := range lines {
		switch {
		case line.Act == master.Accept, line.Act == master.Adopt:
			last[line.ID] = line.New
		case line.Act == master.Delete && line.State == pki.Accepted:
			last[line.ID] = line.Old
		}
	}
	return last
}
