// Package pool holds a run's masters: it opens each machine once, and reads, writes
// and pings across them.
package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
)

// Target is a master machine that has yet to be opened.
type Target struct {
	Name string
	Open func(context.Context) (master.Master, error)
}

// Pool is safe for concurrent use.
type Pool struct {
	// By and Final go into each master.Change. Set them before the first Write.
	By    model.Actor
	Final bool

	// targets returns the machines behind a minion.master entry.
	targets func(address string) []Target
	// patience is how long a master gets to show that it works.
	patience time.Duration
	few      bool

	mu       sync.Mutex
	asked    map[string]bool
	machines map[string]func() *Machine
	// lastEvent is closed once the events about an id have been fired.
	lastEvent map[string]chan struct{}
	events    sync.WaitGroup
}

// Machine is one master machine, or why it could not be opened.
type Machine struct {
	Name string
	master.Master
	Err error

	// In a run on many hosts, one read of all keys serves the first look at each.
	lives        lives
	snapshotOnce sync.Once
	keys         map[string]pki.Entry
	holders      map[pki.PublicKey][]string
	memories     map[string]model.KeyMemory
	snapshotErr  error

	// banned holds the ids of its bans.
	banned map[string]bool

	frozenUntil atomic.Pointer[time.Time]

	mu       sync.Mutex
	searched map[pki.PublicKey][]string
	revoked  bool
	// Notes and Failure are for the run's report. Read them once all work has ended.
	Notes   []string
	Failure error
}

// New connects to nothing yet.
func New(targets func(address string) []Target, patience time.Duration) *Pool {
	return &Pool{
		targets: targets, patience: patience,
		asked: map[string]bool{}, machines: map[string]func() *Machine{}, lastEvent: map[string]chan struct{}{},
	}
}

// Behind opens the machines behind a minion.master entry.
func (p *Pool) Behind(ctx context.Context, address string) []*Machine {
	p.mu.Lock()
	p.asked[address] = true
	p.mu.Unlock()
	return parallel.Map(p.targets(address), func(target Target) *Machine {
		p.mu.Lock()
		if p.machines[target.Name] == nil {
			p.machines[target.Name] = sync.OnceValue(func() *Machine { return open(ctx, target) })
		}
		p.mu.Unlock()
		return p.get(target.Name)
	})
}

func open(ctx context.Context, target Target) *Machine {
	opened, err := target.Open(ctx)
	m := &Machine{Name: target.Name, Master: opened, Err: Blame(target.Name, err), searched: map[pki.PublicKey][]string{}}
	if err == nil {
		m.banned = map[string]bool{}
		for _, ban := range opened.Info().Bans {
			m.banned[ban.ID] = true
		}
	}
	return m
}

func (p *Pool) get(name string) *Machine {
	p.mu.Lock()
	machine := p.machines[name]
	p.mu.Unlock()
	return machine()
}

// Asked returns, sorted, the addresses that Behind has been given.
func (p *Pool) Asked() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.asked))
}

// Opened returns every machine that the run has asked for, sorted by name.
func (p *Pool) Opened() []*Machine {
	p.mu.Lock()
	names := slices.SortedFunc(maps.Keys(p.machines), strings.Compare)
	p.mu.Unlock()
	return parallel.Map(names, p.get)
}

// Finish waits for the events, and asks each master that is owed one for an AES
// rotation. Until then, a revoked minion could still read what the master publishes.
func (p *Pool) Finish(ctx context.Context) {
	p.events.Wait()
	for _, m := range p.Opened() {
		if note := master.MissedEvents(m.Master); note != "" {
			m.note(note)
		}
	}
	owed := slices.DeleteFunc(p.Opened(), func(m *Machine) bool { return m.Err != nil || !m.revoked && !m.Info().AESRotationOwed })
	parallel.Map(owed, func(m *Machine) bool {
		asked, err := m.RotateAES(ctx)
		if m.Failure = Blame(m.Name, err); asked {
			m.note("asked for an AES rotation, which follows within a minute")
		} else if m.Info().RotatesAESItself() {
			m.note("Salt rotates its AES key within a minute, unless rotate_aes_key is False there: then restart salt-master")
		}
		return asked
	})
	stale := slices.DeleteFunc(p.Opened(), func(m *Machine) bool { return m.Err != nil || !m.Info().IndexStale })
	parallel.Map(stale, func(m *Machine) error { return m.Append(ctx) }) // A stale index only makes lookups slower.
}

// Close ends every connection.
func (p *Pool) Close() {
	for _, m := range p.Opened() {
		if m.Err == nil {
			_ = m.Close() // Every write has been acknowledged already.
		}
	}
}

// Blame names the master in an error, and keeps its being down apart from a host's.
func Blame(name string, err error) error {
	if err == nil {
		return nil
	}
	switch fault.CodeOf(err) {
	case fault.Unreachable, fault.GatewayUnreachable, fault.ConnectionLost, fault.Timeout:
		err = fault.New(fault.MasterUnreachable, "master %s: %w", name, err).
			WithHint("check that `ssh %s` works, or say how to reach it under saltstrap.masters; "+
				"--allow-down-masters lets apply and destroy go on without it", name)
	case fault.LoginRefused, fault.SudoPasswordNeeded, fault.SudoPasswordWrong, fault.HostKeyChanged:
		err = fault.New(fault.MasterLogin, "master %s: %w", name, err).
			WithHint("a master is reached as `ssh %s` would, and never with a host's password; "+
				"set its login or ssh_host_key under saltstrap.masters", name)
	default:
		err = fmt.Errorf("master %s: %w", name, err)
	}
	return blamed{err}
}

func (m *Machine) note(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.Notes, text) {
		m.Notes = append(m.Notes, text)
	}
}
