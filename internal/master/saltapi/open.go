// Package saltapi reaches a master through salt-api (rest_cherrypy), with nothing installed on it.
package saltapi

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/internal/announce"
	"saltstrap/internal/master/internal/batch"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// machine is a master behind salt-api.
type machine struct {
	*session
	info model.MasterFacts

	reads  batch.Queue[string, pki.Entry]
	writes batch.Queue[master.Change, error]
	pings  batch.Queue[string, bool]
	events batch.Queue[master.Event, error]
	master.HolderCache
	announce.Queue
	// noEvents is why salt-api refused an event. Only fireAll uses it.
	noEvents error
	// unverified holds the ids that salt-api was told to accept, until we have seen which key it took. Only writeAll uses it.
	unverified map[string]bool
	// mayWrite is set once CheckWrite has passed.
	mayWrite atomic.Bool
}

// Open logs in and reads the master's public key. The master's version and settings stay
// unknown: the functions that would tell them also give away its secrets.
func Open(ctx context.Context, api model.API) (master.Master, error) {
	s, err := newSession(api)
	if err != nil {
		return nil, err
	}
	if err := s.firstLogin(ctx); err != nil {
		return nil, err
	}
	m := &machine{session: s, info: model.MasterFacts{PublishPort: 4505, Way: model.SaltAPI}}
	m.reads.Run, m.pings.Run, m.events.Run, m.ReadAll = m.readAll, m.pingAll, m.fireAll, m.Keys
	m.Send = m.sendKeyEvents
	m.writes.Run, m.writes.Writes = m.writeAll, true
	m.pings.Gather = 100 * time.Millisecond

	var files struct{ Local map[string]string }
	if err := s.wheel(ctx, lowstate{Function: "key.master_key_str"}, true, &files); err != nil {
		return nil, err
	}
	for _, text := range files.Local {
		m.info.PublicKey = pki.Clean(text)
	}
	if !m.info.PublicKey.Valid() {
		return nil, fault.New(fault.NotAMaster, "salt-api at %s shows no master key", s.URL).WithHint("check api.url")
	}
	return m, nil
}

func (m *machine) Info() model.MasterFacts { return m.info }

// Close logs out, so that the token does not outlive the run.
func (m *machine) Close() error {
	m.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	m.mu.Lock()
	token := m.token
	m.mu.Unlock()
	_ = m.post(ctx, "/logout", token, []lowstate{}, new(json.RawMessage)) // It expires by itself anyway.
	return nil
}
