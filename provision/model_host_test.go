package provision

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
)

// session is a connection to a model host. Each method has the parts of its script.
type session struct {
	*modelHost
	world *modelWorld
	lost  bool
	// recovering marks the host's own process, which no run is behind.
	recovering bool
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

func (s *session) CheckLock(context.Context) error {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	if s.lockedBy != s {
		return fault.New(fault.LockLost, "the lock is lost").WithHint("run again")
	}
	return nil
}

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
		Journal: s.journal.Clone(),
		Version: s.version,
		Enabled: s.enabled,
		Blocked: s.blocked,
		Config:  s.tree(),
		Layout: model.Layout{
			DropIn:        dropInFile,
			PKIDir:        model.SaltPKIDir,
			DefaultPKIDir: model.SaltPKIDir,
		},
		Key:            s.private,
		PublicKeyWrong: s.private != "" && s.public != s.private,
		KeyDate:        s.journal.KeyDate,
		MasterKey:      s.setup.MasterKey,
	}
	state.Layout.User, state.Syndic = s.user, model.Syndic{InUse: s.syndicEnabled || s.syndic, Running: s.syndic}
	if s.private != "" && !strings.Contains(s.mainConfig, "minion_id_caching") {
		state.CachedID = "localhost"
	}
	if s.process != nil {
		state.PID, state.KeyReplaced = s.process.pid, s.private != "" && s.process.key != s.private
	}
	state.Packages, state.SealKey = s.packageFacts(), model.Secret(s.name)
	state.Recovering = s.armed != nil && (s.lockedBy == nil || s.lockedBy.recovering)
	state.HasOpenSSL, state.Recovered.Note = !s.noOpenSSL, s.recovered
	s.addTo(&state)
	return state
}

func (s *session) Inspect(context.Context) (state model.HostFacts, err error) {
	err = s.world.do(s, s.name+" inspect", func() { state = s.state() })
	return state, err
}

func (s *session) Lock(ctx context.Context, holder string) (state model.HostFacts, err error) {
	busy, armed := false, false
	err = s.world.do(s, s.name+" lock", func() {
		if busy = s.lockedBy != nil && s.lockedBy != s; !busy {
			s.lockedBy, state, armed = s, s.state(), s.armed != nil
		}
	})
	if busy && err == nil {
		time.Sleep(5 * time.Second)
		return state, &posixsh.BusyError{Holder: "the other run"}
	}
	if armed && err == nil {
		// Its scripts run on, whatever happens to this run.
		s.world.mu.Lock()
		alone := &session{modelHost: s.modelHost, world: &modelWorld{simulation: s.world.simulation}}
		s.lockedBy = alone
		s.world.mu.Unlock()
		alone.recover()
		_ = alone.Close()
		return s.Lock(ctx, holder)
	}
	return state, err
}

func (s *session) Do(_ context.Context, do op.OnHost) error {
	switch do := do.(type) {
	case op.WriteJournal:
		return s.change("record", func() { s.journal, s.recovered = do.Journal.Clone(), "" })
	case op.Install:
		time.Sleep(s.installTakes)
		return s.install(do.Change)
	case op.Fetch, op.Revert, op.Discard, op.CheckHealth:
		return s.upgradeOp(do)
	case op.Purge:
		return s.change("purge", func() { s.version, s.mainConfig, s.kept = "", "", keptPackages{} })
	case op.StoreKey, op.SwapKey, op.DropStagedKey:
		return s.keyOp(do)
	case op.Arm, op.DropForward, op.KeepTidy, op.Disarm, op.AwaitConnection:
		return s.recoveryOp(do)
	case op.Mark:
		return s.world.do(s, s.name+" mark", func() { s.mark = do.Text })
	case op.MendPublicKey:
		return s.change("mend", func() { s.public, s.rootsKey = do.Key, false })
	case op.Configure:
		return s.change("configure", func() { s.setup.DropIn = do.Setup.DropIn }, func() { s.setup, s.rootsKey = do.Setup, false })
	case op.StageTrust, op.UnstageTrust, op.TrustKey, op.ReplaceFinger:
		return s.trustOp(do)
	case op.Clean:
		return s.change("clean", func() { s.private, s.public, s.staged = "", "", "" }, func() { s.setup = model.Setup{} })
	case op.Block:
		return s.block(do)
	case op.Unblock:
		return s.change("unblock", func() { s.blocked, s.staged, s.rootsKey = false, "", false })
	case op.Enable:
		return s.change("enable", func() {
			if s.enabled = true; s.version == "" {
				s.world.violate("%s enables a minion that is not installed", s.name)
			}
		})
	case op.Disable:
		return s.change("disable", func() { s.enabled, s.syndicEnabled = false, false })
	case op.StartSyndic:
		return s.change("start syndic", func() { s.syndic = !s.blocked })
	case op.Start:
		return s.start(do)
	case op.Retire:
		return s.change("retire", func() { s.blocked = false }, func() { s.journal = *cmp.Or(do.Journal, &model.Journal{}) })
	case op.RunCommand:
		return s.change("hook "+string(do.Line), func() { s.hookRuns[string(do.Line)]++ })
	}
	panic(fmt.Sprintf("the model lacks %T", do))
}

func (s *session) JobNotes() []string { return nil }

func (s *session) block(do op.Block) error {
	return s.change(
		"block",
		func() { s.journal, s.recovered = do.Journal.Clone(), "" },
		func() { s.blocked, s.syndicBlocked = true, do.Stop || s.blocked && s.syndicBlocked },
		func() {
			if do.Stop {
				s.process, s.syndic = nil, false
			}
		},
	)
}

func (s *session) start(do op.Start) error {
	var exited error
	err := s.change("start", func() {
		if do.Restart {
			s.process = nil
		}
	}, func() { s.blocked, s.enabled, s.rootsKey = false, true, false }, func() {
		if s.world.start(s.modelHost); s.process == nil {
			exited = model.ErrMinionExited
		}
	})
	if err != nil {
		return err
	}
	return exited
}

func (s *session) Diagnose(_ context.Context, masters []model.Endpoint) (d model.Diagnosis, err error) {
	err = s.world.do(s, s.name+" diagnose", func() {
		if d.Running = s.process != nil; d.Running {
			d.Age, d.Config = time.Since(s.process.started), s.process.config
		}
		for _, endpoint := range masters {
			if s.world.masters[endpoint.Host].firewall {
				d.Closed = append(d.Closed, endpoint.Host)
			}
		}
	})
	return d, err
}
