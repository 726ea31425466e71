package pool

import (
	"context"
	"sync"
	"time"

	"saltstrap/internal/master"
)

// Life is what one master's history says of an id's comings and goings.
type Life struct {
	// Generation is the highest for which the id got a key.
	Generation int
	// Destroyed is when a destroy took its last key. It is zero if a key was accepted since.
	Destroyed time.Time
}

// lives holds a Life for the ids that have one to tell, so that a run reads the history only once.
type lives struct {
	once sync.Once
	byID map[string]Life
	err  error
}

// Life reads a machine's history as it was at the first call. known is false if the machine keeps none.
func (p *Pool) Life(ctx context.Context, name, id string) (life Life, known bool, err error) {
	m := p.get(name)
	if !m.Info().KeepsHistory {
		return Life{}, false, nil
	}
	m.lives.once.Do(func() {
		lines, _, err := m.History(ctx)
		m.lives.byID, m.lives.err = livesIn(lines), Blame(name, err)
	})
	return m.lives.byID[id], m.lives.err == nil, m.lives.err
}

func livesIn(lines []master.HistoryLine) map[string]Life {
	byID := map[string]Life{}
	for _, line := range lines {
		life := byID[line.ID]
		switch {
		case line.Act == master.Generation:
			life.Generation = max(life.Generation, line.Generation)
		case line.Act == master.Accept:
			life.Destroyed = time.Time{}
		case line.Verb == "destroy" && (line.Act == master.Delete || line.Act == master.Reject):
			life.Destroyed = line.Time
		}
		if byID[line.ID] = life; life == (Life{}) {
			delete(byID, line.ID)
		}
	}
	return byID
}
