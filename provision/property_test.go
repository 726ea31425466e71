package provision

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

func TestRandomSequencesKeepThePromises(t *testing.T) {
	sequences, perGroup := 10_000, 1000
	if testing.Short() {
		sequences, perGroup = 200, 100
	}
	for first := 0; first < sequences; first += perGroup {
		t.Run(fmt.Sprint("from", first), func(t *testing.T) {
			t.Parallel()
			for seed := first; seed < first+perGroup && !t.Failed(); seed++ {
				synctest.Test(t, func(t *testing.T) { playSequence(t, uint64(seed)) })
			}
		})
	}
}

type sequence struct {
	*modelFleet
	*rand.Rand
	// entriesBefore is what each master held before the latest run.
	entriesBefore map[string]map[string]pki.Entry
}

func pick[T any](s sequence, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s sequence) oneIn(n int) bool { return s.IntN(n) == 0 }

func playSequence(t *testing.T, seed uint64) {
	s := sequence{newModelFleet(t, "a", "b"), rand.New(rand.NewPCG(seed, 0)), map[string]map[string]pki.Entry{}}
	s.log("seed %d", seed)
	s.masters["m2"].noPreseed, s.masters["m4"].noPreseed = seed%4 == 0, seed%4 == 0
	if s.oneIn(4) {
		s.useRegistry()
	}
	for _, id := range []string{"a", "b"} {
		if s.oneIn(2) {
			h := s.deploy(id, id, "m1", "m2")
			h.user, h.syndicEnabled = pick(s, "", "salt"), s.oneIn(3)
			h.syndic = h.syndicEnabled
		}
		if s.oneIn(4) {
			s.want(id).Hooks = model.Hooks{Preflight: []string{"before"}, Inline: []string{"after"}}
		}
	}
	for range 2 + s.IntN(3) {
		for range s.IntN(3) {
			s.mishap(pick(s, "a", "b"))
		}
		if s.excuse(); s.oneIn(6) {
			s.race()
		} else {
			s.runOne(s.anyCommand())
		}
		s.verdict()
	}
	s.recoverByTheHints()
	s.verdict()
}

// mishap is something that the world or the operator does between runs.
func (s sequence) mishap(id string) {
	h, address := s.hosts[id], pick(s, s.want(id).Masters...)
	m, other := s.masters[address], s.hosts[map[string]string{"a": "b", "b": "a"}[id]]
	mishaps := []struct {
		name   string
		happen func()
	}{
		{"stop", func() { h.process = nil }},
		{"reboot", func() { s.reboot(h) }},
		{"unplug", func() { h.off = true }},
		{"reinstall", func() { h.disk, h.process, h.syndic = disk{}, nil, false }},
		{"clone", func() { h.disk, h.journal, h.syndicEnabled = other.disk, other.journal.Clone(), false; s.reboot(h) }},
		{"foreign minion", func() { s.deploy(id, "other-"+id, "m1") }},
		{"swap key files", func() { h.private = s.newKey(); h.public = h.private }},
		{"stop, and give the key to root", func() { h.process, h.rootsKey = nil, h.private != "" }},
		{"lose minion.pub", func() { h.public = "" }},
		{"salt-cloud again", func() { m.entries[id] = pki.Entry{Accepted: s.newKey()} }},
		{"delete key", func() { s.deleteByHand(address, id) }},
		{"reject key", func() { m.entries[id] = pki.Entry{Rejected: s.newKey()} }},
		{"litter", func() { entry := m.entries[id]; entry.Denied = s.newKey(); m.entries[id] = entry }},
		{"master down or up", func() { m.down = !m.down }},
		{"master read-only or not", func() { m.readOnly = !m.readOnly }},
		{"master frozen or not", func() { m.frozen = !m.frozen }},
		{"firewall", func() { m.firewall = !m.firewall }},
		{"move", func() {
			s.assign(id, nil, pick(s, []string{"m1"}, []string{"m2", "m3"}, []string{"m1", "m2", "m3"}, []string{"m4"})...)
		}},
		{"setting", func() {
			s.assign(id, map[string]any{pick(s, "harmless", "deaf", "crash"): true}, s.want(id).Masters...)
		}},
		{"pin", func() { s.want(id).Install.Version = pick(s, "3007.1", "3007.8") }},
	}
	chosen := mishaps[s.IntN(len(mishaps))]
	s.log("%s: %s (%s)", id, chosen.name, address)
	for _, each := range s.hosts {
		each.doomed = true
	}
	chosen.happen()
}

func (s sequence) anyCommand() command {
	c := command{
		goal: pick(s, Apply, Apply, Apply, Rekey, Rekey, Destroy, Status), planOnly: s.oneIn(8),
		ids:     pick(s, nil, []string{"a"}, []string{"b"}),
		opts:    Options{Repair: s.oneIn(3), Force: s.oneIn(4), Purge: s.oneIn(3), AllowDownMasters: s.oneIn(2)},
		latency: time.Duration(1+s.IntN(900)) * time.Millisecond,
	}
	if s.oneIn(2) {
		c.fault, c.faultAt = pick(s, faultKinds...), 1+s.IntN(40)
	}
	if c.fault == suspended {
		c.meanwhile = &command{goal: pick(s, Apply, Rekey, Destroy), ids: c.ids}
	}
	return c
}

// healthy returns the key of each minion that answers all its masters.
func (s sequence) healthy() map[string]pki.PublicKey {
	keys := map[string]pki.PublicKey{}
	for id, h := range s.hosts {
		atRest := h.journal.Operation == "" && h.process != nil && h.process.key == h.private
		if atRest && !slices.ContainsFunc(s.want(id).Masters, func(address string) bool { return !s.answers(h, id, address) }) {
			keys[id] = h.private
		}
	}
	return keys
}

// excuseStrays leaves out what no tool could know: a machine that is not answering
// under an id that the map gives to another machine.
func (s sequence) excuseStrays() {
	for name, h := range s.hosts {
		for _, p := range []*process{h.process, h.wouldRun()} {
			if p != nil && p.id != name && s.hosts[p.id] != nil {
				h.doomed = true
			}
		}
	}
}

func (s sequence) runOne(c command) {
	s.excuseStrays()
	healthy, changes := s.healthy(), s.changes
	working := s.working()
	for address, m := range s.masters {
		s.entriesBefore[address] = maps.Clone(m.entries)
	}
	report, w := s.run(c)
	if c.fault == suspended {
		return // What changed may be the other run's work.
	}
	if (c.planOnly || c.goal == Status) && s.changes != changes {
		s.violate("looking changed something")
	}
	for id, key := range healthy {
		if c.goal != Apply && c.goal != Status && !c.planOnly && (c.ids == nil || c.ids[0] == id) {
			continue
		}
		if s.hosts[id].private != key ||
			slices.ContainsFunc(s.want(id).Masters, func(address string) bool { return s.masters[address].entries[id].Accepted != key }) {
			s.violate("the healthy minion %s lost its key", id)
		}
	}
	for _, h := range report.Hosts {
		if before, worked := working[h.ID]; worked && c.goal != Destroy && h.Result != Changed {
			s.wantStillWorking(s.hosts[h.ID], before, c, w.cutAt)
		}
		succeeded := h.Result == Unchanged || h.Result == Changed && !c.planOnly
		if succeeded && c.goal != Destroy && c.fault == "" && !s.hosts[h.ID].doomed && !s.servesAfter(c.goal, h.ID) && !s.hasRunningClone(h.ID) {
			s.violate("%s succeeded, but %s does not answer", c.goal, h.ID)
		}
	}
}

// servesAfter is serves, but a rekey adds no master to the minion's configuration.
func (s sequence) servesAfter(goal Goal, id string) bool {
	h := s.hosts[id]
	if goal != Rekey || h.process == nil {
		return s.serves(id)
	}
	return !slices.ContainsFunc(h.process.masters, func(address string) bool { return !s.answers(h, id, address) })
}

// hasRunningClone reports a second machine with the host's id and key, whose answers no master can tell apart.
func (s sequence) hasRunningClone(id string) bool {
	for name, h := range s.hosts {
		if name != id && h.process != nil && h.process.id == id && h.process.key == s.hosts[id].private {
			return true
		}
	}
	return false
}

// working returns the disk of each minion that answers a master, and would after a reboot.
func (s sequence) working() map[string]disk {
	disks := map[string]disk{}
	for id, h := range s.hosts {
		if !h.doomed && h.journal.Operation == "" && s.answersSome(h) && s.answersAfterReboot(h) {
			disks[id] = h.disk
		}
	}
	return disks
}

// wantStillWorking wants a minion that answered before a failed run to answer after it and
// the host's own recovery, and after a reboot. The exceptions are those that docs/keys.md lists.
func (s sequence) wantStillWorking(h *modelHost, before disk, c command, cutAt string) {
	swapping := h.journal.Operation == model.Rekey || h.journal.Operation == model.Repair
	switch {
	case swapping && !reflect.DeepEqual(h.setup, before.setup) && h.journal.Previous == nil:
	case swapping && cutAt != "" && (s.awaitsAcceptance(h) || h.blocked && s.meetsStranger(h, before)):
	case h.blocked:
		s.violate("a failed %s left %s blocked", c.goal, h.name)
	case !s.answersAfterReboot(h):
		s.violate("a failed %s left %s unable to answer after a reboot", c.goal, h.name)
	case !s.answersSome(h):
		s.violate("a failed %s silenced %s", c.goal, h.name)
	}
}

// awaitsAcceptance reports whether the minion runs, and waits for a master to accept its key.
func (s sequence) awaitsAcceptance(h *modelHost) bool {
	return h.process != nil && slices.ContainsFunc(h.process.masters, func(address string) bool {
		return s.masters[address].entries[h.process.id].Pending == h.private
	})
}

// meetsStranger reports whether a master held another machine's key, or a rejection, when the run began.
func (s sequence) meetsStranger(h *modelHost, before disk) bool {
	return slices.ContainsFunc(s.want(h.name).Masters, func(address string) bool {
		entry := s.entriesBefore[address][h.name]
		own := []pki.PublicKey{"", before.private}
		return entry.Rejected != "" || !slices.Contains(own, entry.Accepted) || !slices.Contains(own, entry.Pending)
	})
}

func (s sequence) race() {
	s.excuseStrays()
	var wg sync.WaitGroup
	for _, c := range []command{s.anyCommand(), s.anyCommand()} {
		wg.Go(func() { s.run(c) })
	}
	wg.Wait()
}

// recoverByTheHints mends the world, then does what each refusal's hint says.
func (s sequence) recoverByTheHints() {
	s.log("recover")
	for _, m := range s.masters {
		m.down, m.firewall, m.readOnly, m.frozen = false, false, false, false
	}
	for id, h := range s.hosts {
		h.off = false
		s.assign(id, nil, s.want(id).Masters...)
	}
	next := map[string]command{"a": {goal: Apply}, "b": {goal: Apply}}
	for round := 0; len(next) > 0; round++ {
		if round == 6 {
			s.violate("the hints lead nowhere")
			return
		}
		for _, id := range []string{"a", "b"} {
			c, pending := next[id]
			if !pending {
				continue
			}
			c.ids = []string{id}
			s.excuse()
			s.excuseStrays()
			report, _ := s.run(c)
			if next[id] = follow(report.Hosts[0].Error); report.Hosts[0].Error == nil && c.goal != Destroy {
				delete(next, id)
			}
		}
	}
	// A stray may have left a denied file since.
	s.excuse()
	s.run(command{goal: Apply})
	s.wantConverged("a")
	s.wantConverged("b")
}

func follow(failure *Failure) command {
	switch {
	case failure == nil:
		return command{goal: Apply}
	case strings.Contains(failure.Hint, "saltstrap apply --repair"):
		return command{goal: Apply, opts: Options{Repair: true}}
	case strings.Contains(failure.Hint, "saltstrap rekey"):
		return command{goal: Rekey, opts: Options{Force: strings.Contains(failure.Hint, "--force")}}
	case strings.Contains(failure.Hint, "saltstrap destroy"):
		return command{goal: Destroy}
	}
	return command{goal: Apply}
}
