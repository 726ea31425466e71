package provision

import (
	"context"
	"strings"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
)

// session is a connection to a model host. Each method has the parts of its script.
type session struct {
	host
	*modelHost
	world *modelWorld
	lost  bool
}

func (s *session) end() {
	s.lost = true
	if s.lockedBy == s {
		s.lockedBy = nil
	}
}

func (s *session) Close() error {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	s.end()
	return nil
}

func (s *session) Endpoint() (string, int, string) { return s.name, 22, "root" }

func (*session) Notes() []string { return nil }

func (s *session) change(name string, parts ...func()) error {
	first := parts[0]
	parts[0] = func() {
		if s.world.changes++; s.lockedBy != s {
			s.world.violate("%s on %s without the lock", name, s.name)
		}
		first()
	}
	return s.world.do(s, s.name+" "+name, parts...)
}

func (s *session) state() model.HostFacts {
	state := model.HostFacts{
		Journal: s.journal.Clone(), Version: s.version, Enabled: s.enabled, Blocked: s.blocked, Config: s.tree(),
		PKIDir: model.DefaultPKIDir, Key: s.private, PublicKeyWrong: s.private != "" && s.public != s.private,
		KeyDate: s.journal.KeyDate, MasterKey: s.setup.MasterKey,
	}
	if s.private != "" && !strings.Contains(s.mainConfig, "minion_id_caching") {
		state.CachedID = "localhost"
	}
	if s.process != nil {
		state.PID, state.KeyReplaced = s.process.pid, s.private != "" && s.process.key != s.private
	}
	state.Packages = model.PackageFacts{Manager: "apt", Arch: "amd64", Installed: s.version}
	return state
}

func (s *session) Inspect(context.Context) (state model.HostFacts, err error) {
	err = s.world.do(s, s.name+" inspect", func() { state = s.state() })
	return state, err
}

func (s *session) Lock(context.Context, string) (state model.HostFacts, err error) {
	busy := false
	err = s.world.do(s, s.name+" lock", func() {
		if busy = s.lockedBy != nil && s.lockedBy != s; !busy {
			s.lockedBy, state = s, s.state()
		}
	})
	if busy && err == nil {
		time.Sleep(5 * time.Second)
		return state, &posixsh.BusyError{Holder: "the other run"}
	}
	return state, err
}

func (s *session) Record(_ context.Context, journal model.Journal) error {
	return s.change("record", func() { s.journal = journal.Clone() })
}

// Install does what a deb does: it enables and restarts the minion.
func (s *session) Install(_ context.Context, change model.PackageChange) error {
	return s.change("install", func() { s.version, s.enabled, s.process = change.To.Exact(), true, nil }, func() { s.world.start(s.modelHost) })
}

func (s *session) Purge(context.Context, bool) error {
	return s.change("purge", func() { s.version, s.mainConfig = "", "" })
}

func (s *session) StageKey(_ context.Context, pair pki.Pair) error {
	return s.change("stage key", func() { s.staged = pair.Public })
}

func (s *session) StoreKey(_ context.Context, pair pki.Pair) error {
	return s.change("store key", func() { s.private = pair.Public }, func() { s.public, s.staged = pair.Public, "" })
}

func (s *session) MendPublicKey(_ context.Context, key pki.PublicKey) error {
	return s.change("mend", func() { s.public = key })
}

func (s *session) Configure(_ context.Context, setup model.Setup) error {
	return s.change("configure", func() { s.setup.DropIn = setup.DropIn }, func() { s.setup = setup })
}

func (s *session) Clean(context.Context) error {
	return s.change("clean", func() { s.private, s.public, s.staged = "", "", "" }, func() { s.setup = model.Setup{} })
}

func (s *session) Block(_ context.Context, journal model.Journal, stop bool) error {
	return s.change("block", func() { s.journal = journal.Clone() }, func() { s.blocked = true }, func() {
		if stop {
			s.process = nil
		}
	})
}

func (s *session) Unblock(context.Context) error {
	return s.change("unblock", func() { s.blocked, s.staged = false, "" })
}

func (s *session) Enable(context.Context) error {
	return s.change("enable", func() { s.enabled = true })
}

func (s *session) Disable(context.Context) error {
	return s.change("disable", func() { s.enabled = false })
}

func (s *session) Start(_ context.Context, start model.Start) (up bool, err error) {
	err = s.change("start", func() {
		if start.Restart {
			s.process = nil
		}
	}, func() { s.blocked, s.enabled = false, true }, func() {
		s.world.start(s.modelHost)
		up = s.process != nil
	})
	return up, err
}

func (s *session) Diagnose(_ context.Context, masters []model.Endpoint) (d model.Diagnosis, err error) {
	err = s.world.do(s, s.name+" diagnose", func() {
		d.Running = s.process != nil
		for _, endpoint := range masters {
			if s.world.masters[endpoint.Host].firewall {
				d.Closed = append(d.Closed, endpoint.Host)
			}
		}
	})
	return d, err
}

func (s *session) Retire(_ context.Context, journal *model.Journal, _ bool) error {
	return s.change("retire", func() { s.blocked = false }, func() {
		if s.journal = (model.Journal{}); journal != nil {
			s.journal = *journal
		}
	})
}

func (s *session) RunCommand(_ context.Context, _, line string) error {
	return s.change("hook "+line, func() { s.hookRuns[line]++ })
}
