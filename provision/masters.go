package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/follower"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/plan"
)

// machine is one master machine, or why it could not be opened.
type machine struct {
	name string
	master.Master
	err error

	*machineState
}

// machineState is what a run gathers about a machine.
type machineState struct {
	// One read of all keys serves the first look at every host.
	snapshotOnce sync.Once
	keys         map[string]pki.Entry
	holders      map[pki.PublicKey][]string
	snapshotErr  error

	mu      sync.Mutex
	revoked bool
	notes   []string
}

// masterPool opens each master once a run.
type masterPool struct {
	mu        sync.Mutex
	addresses map[string]func() []machine
	byName    map[string]func() machine

	namedOnce sync.Once
	named     map[string]bool
}

// machines returns the machines behind a minion.master entry.
func (r *Run) machines(ctx context.Context, address string) []machine {
	return memoized(&r.masters.mu, &r.masters.addresses, address, func() []machine {
		entry := r.fleet.Masters[address]
		if entry.FedByRegistry {
			return []machine{r.machine(address, func() (master.Master, error) { return r.openFollower(ctx, address) })}
		}
		logins := entry.Machines
		if len(logins) == 0 {
			name, _ := model.SplitMaster(address)
			logins = []mapfile.Login{{Host: name}}
		}
		return inParallel(logins, func(login mapfile.Login) machine {
			name := address
			if len(logins) > 1 {
				name = machineName(login)
			}
			return r.machine(name, func() (master.Master, error) { return r.world.openMaster(ctx, login) })
		})
	})
}

func machineName(login mapfile.Login) string {
	name := login.Host
	if login.Port != 0 && login.Port != 22 {
		name += fmt.Sprintf(" (port %d)", login.Port)
	}
	// Two datacenters may use one private address.
	if login.Gateway != nil {
		name += " via " + machineName(*login.Gateway)
	}
	return name
}

func (r *Run) machine(name string, open func() (master.Master, error)) machine {
	return memoized(&r.masters.mu, &r.masters.byName, name, func() machine {
		opened, err := open()
		return machine{name: name, Master: opened, err: masterError(name, err), machineState: &machineState{}}
	})
}

func memoized[V any](mu *sync.Mutex, cache *map[string]func() V, key string, compute func() V) V {
	mu.Lock()
	if *cache == nil {
		*cache = map[string]func() V{}
	}
	get, ok := (*cache)[key]
	if !ok {
		get = sync.OnceValue(compute)
		(*cache)[key] = get
	}
	mu.Unlock()
	return get()
}

func (r *Run) openFollower(ctx context.Context, address string) (master.Master, error) {
	store, err := r.registry(ctx)
	if err != nil {
		return nil, err
	}
	return follower.Open(ctx, store, address)
}

// masterError names the master, and keeps its being down apart from a host's.
func masterError(name string, err error) error {
	if err == nil {
		return nil
	}
	switch fault.CodeOf(err) {
	case fault.Unreachable, fault.GatewayUnreachable, fault.ConnectionLost, fault.Timeout:
		return fault.New(fault.MasterUnreachable, "master %s: %w", name, err).
			WithHint("check that `ssh %s` works, or say how to reach it under saltstrap.masters; --allow-down-masters lets apply and destroy go on without it", name)
	case fault.LoginRefused, fault.SudoPasswordNeeded, fault.SudoPasswordWrong, fault.HostKeyChanged:
		return fault.New(fault.MasterLogin, "master %s: %w", name, err).
			WithHint("a master is reached as `ssh %s` would, and never with a host's password; set its login or ssh_host_key under saltstrap.masters", name)
	}
	return fmt.Errorf("master %s: %w", name, err)
}

// opened returns every machine that the run has asked for, sorted by name.
func (p *masterPool) opened() []machine {
	p.mu.Lock()
	var getters []func() machine
	for _, get := range p.byName {
		getters = append(getters, get)
	}
	p.mu.Unlock()
	all := inParallel(getters, func(get func() machine) machine { return get() })
	slices.SortFunc(all, func(a, b machine) int { return strings.Compare(a.name, b.name) })
	return all
}

func (p *masterPool) get(name string) machine {
	p.mu.Lock()
	get := p.byName[name]
	p.mu.Unlock()
	return get()
}

func (p *masterPool) close() {
	for _, m := range p.opened() {
		if m.err == nil {
			_ = m.Close() // Every write has been acknowledged already.
		}
	}
}

// isNamed reports whether the operator's files or flags mention a master. One that
// only a host's own configuration mentions is never contacted.
func (r *Run) isNamed(address string) bool {
	r.masters.namedOnce.Do(func() {
		r.masters.named = map[string]bool{}
		for _, host := range r.fleet.Hosts {
			for _, named := range host.Masters {
				r.masters.named[named] = true
			}
		}
	})
	_, configured := r.fleet.Masters[address]
	return configured || r.masters.named[address]
}

func (m machine) snapshot(ctx context.Context) error {
	if m.err != nil {
		return m.err
	}
	m.snapshotOnce.Do(func() {
		keys, err := m.Keys(ctx)
		m.keys, m.snapshotErr, m.holders = keys, masterError(m.name, err), map[pki.PublicKey][]string{}
		for id, entry := range keys {
			if entry.Accepted != "" {
				m.holders[entry.Accepted] = append(m.holders[entry.Accepted], id)
			}
		}
	})
	return m.snapshotErr
}

// view reports what the machines behind the addresses hold for an id and a key. With
// fresh it reads them again; otherwise it answers from the run's snapshot.
func (r *Run) view(ctx context.Context, addresses []string, id string, key pki.PublicKey, fresh bool) []plan.Master {
	return slices.Concat(inParallel(addresses, func(address string) []plan.Master {
		return inParallel(r.machines(ctx, address), func(m machine) plan.Master {
			seen := plan.Master{Address: address, Name: m.name, Down: m.snapshot(ctx)}
			if seen.Down != nil {
				return seen
			}
			seen.Info, seen.Entry = m.Info(), m.keys[id]
			if others := slices.DeleteFunc(slices.Clone(m.holders[key]), func(holder string) bool { return holder == id }); len(others) > 0 {
				seen.SharedWith = slices.Min(others)
			}
			if fresh {
				entry, err := m.Read(ctx, id)
				seen.Entry, seen.Down = entry, masterError(m.name, err)
			}
			return seen
		})
	})...)
}

func (s *machineState) note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}
