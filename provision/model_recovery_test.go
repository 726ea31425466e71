package provision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

func (s *session) MakeKey(_ context.Context, do op.MakeKey) (key pki.PublicKey, err error) {
	stage := func() {
		if s.noOpenSSL && s.version == "" {
			s.world.violate("%s has nothing to make a key with", s.name)
		}
		key = s.world.newKey()
		s.staged = key
	}
	if do.StageOnly {
		err = s.change("stage key", stage)
		return key, err
	}
	err = s.change("store key", func() { stage(); s.swapPrivate() }, s.swapPublic)
	return key, err
}

func (s *session) swapPrivate() {
	if s.private, s.rootsKey = s.staged, false; s.syndic {
		s.world.violate("the key of %s changes under a running syndic", s.name)
	}
}

func (s *session) swapPublic() { s.public, s.staged = s.staged, "" }

func (s *session) keyOp(do op.OnHost) error {
	switch do := do.(type) {
	case op.StoreKey:
		if do.StageOnly {
			return s.change("stage key", func() { s.staged = do.Pair.Public })
		}
		return s.change("store key", func() { s.staged = do.Pair.Public; s.swapPrivate() }, s.swapPublic)
	case op.SwapKey:
		var verdict error
		ifStaged := func(part func()) func() {
			return func() {
				if s.staged == do.Public {
					part()
				} else if s.public != do.Public {
					verdict = errReadOnly
				}
			}
		}
		if err := s.change("swap key", ifStaged(s.swapPrivate), ifStaged(s.swapPublic)); err != nil {
			return err
		}
		return verdict
	}
	return s.change("drop staged key", func() { s.staged = "" })
}

func (s *session) recoveryOp(do op.OnHost) error {
	switch do := do.(type) {
	case op.Arm:
		dropForward := func() { s.armed = withoutForward(s.armed) }
		return s.change("arm", dropForward, func() { s.armed = withoutForward(&do) }, func() { s.armed = &do })
	case op.DropForward:
		return s.change("drop forward", func() { s.armed = withoutForward(s.armed) })
	case op.KeepTidy:
		return s.change("keep tidy", func() {
			if s.armed != nil && do.OfForward {
				s.armed = onlyTidy(s.armed.Forward)
			} else if s.armed != nil {
				s.armed = onlyTidy(s.armed.Back)
			}
		})
	case op.AwaitConnection:
		connections := 0
		err := s.world.do(s, s.name+" await connection", func() {
			if s.process != nil {
				connections = len(s.process.signedIn)
			}
		})
		if err == nil && connections < do.Connections {
			return model.ErrMinionExited
		}
		return err
	}
	return s.change("disarm", func() { s.armed = nil })
}

// onlyTidy has no note, and so leaves no report.
func onlyTidy(path op.Path) *op.Arm { return &op.Arm{Back: op.Path{Tidy: path.Tidy}} }

func withoutForward(arm *op.Arm) *op.Arm {
	if arm == nil {
		return nil
	}
	rest := *arm
	rest.Forward = op.Path{}
	return &rest
}

// recover is recover.sh, on a session that holds the lock.
func (s *session) recover() {
	s.world.mu.Lock()
	arm, key := s.armed, s.private
	s.recovering = true
	s.world.mu.Unlock()
	if arm == nil {
		return
	}
	back := arm.Back
	if arm.NewKey != "" && key != arm.NewKey {
		back = arm.Unswapped
	}
	follow := func(ops ...op.OnHost) bool {
		return !slices.ContainsFunc(ops, func(do op.OnHost) bool { return s.Do(context.Background(), do) != nil })
	}
	taken := op.Path{Note: "its recovery failed"}
	if len(arm.Forward.Ops) > 0 && follow(arm.Forward.Ops...) {
		taken = arm.Forward
	} else if follow(op.DropForward{}) && follow(back.Ops...) {
		taken = back
	}
	// After a power cut, the next boot tries again.
	if s.change("report", func() { s.recovered = cmp.Or(taken.Note, s.recovered) }, func() { s.armed = onlyTidy(taken) }) == nil {
		follow(taken.Tidy...)
		follow(op.Disarm{})
	}
}

// letHostsRecover is the time after a run, in which each host that no run holds carries out its recovery.
// The power fails at the operation numbered cutAt, and it reports whether there was one.
func (m *simulation) letHostsRecover(cutAt int) bool {
	w := &modelWorld{simulation: m, fault: powerCut, faultAt: cutAt}
	for _, name := range slices.Sorted(maps.Keys(m.hosts)) {
		s := &session{modelHost: m.hosts[name], world: w}
		m.mu.Lock()
		due := s.armed != nil && s.lockedBy == nil
		if due {
			s.lockedBy = s
			m.log("%s recovers", name)
		}
		m.mu.Unlock()
		if due {
			s.recover()
			_ = s.Close()
		}
	}
	return w.cutAt != ""
}

// ReadMarks is a ping whose answers can be told apart.
func (l masterLink) ReadMarks(ctx context.Context, id string) (marks []string, err error) {
	answered, err := l.Ping(ctx, id)
	l.w.mu.Lock()
	defer l.w.mu.Unlock()
	for _, h := range l.w.hosts {
		if answered && l.w.answers(h, id, l.address) {
			marks = append(marks, h.mark)
		}
	}
	return marks, err
}

var _ master.MarkReader = masterLink{}

// changesInService are the changes to a working minion. Those that are named so do not work.
var changesInService = map[string]func(f *modelFleet) command{
	"rekey":   journeys["rekey"],
	"move":    journeys["move"],
	"upgrade": journeys["upgrade"],
	"rekey beside a salt-call": func(f *modelFleet) command {
		f.run(command{goal: Apply})
		return command{goal: Rekey, saltCall: true}
	},
	"failing setting, with no minion.pub": func(f *modelFleet) command {
		c := f.withSetting("crash")
		f.hosts["a"].public = ""
		return c
	},
	"rename": func(f *modelFleet) command {
		f.deploy("a", "old", "m1", "m2")
		return command{goal: Rekey, opts: Options{Force: true}}
	},
	"setting":                      func(f *modelFleet) command { return f.withSetting("harmless") },
	"failing setting, deaf":        func(f *modelFleet) command { return f.withSetting("deaf") },
	"failing setting, crash":       func(f *modelFleet) command { return f.withSetting("crash") },
	"failing setting, unhealthy":   func(f *modelFleet) command { return f.withSetting("unhealthy") },
	"failing upgrade, deaf":        func(f *modelFleet) command { f.pinned(deafVersion); return command{goal: Apply} },
	"failing upgrade, crash":       func(f *modelFleet) command { f.pinned(crashingVersion); return command{goal: Apply} },
	"failing upgrade, unhealthy":   func(f *modelFleet) command { f.pinned(unhealthyVersion); return command{goal: Apply} },
	"failing move, behind a fence": func(f *modelFleet) command { f.masters["m4"].firewall = true; return journeys["move"](f) },
}

func (f *modelFleet) withSetting(name string) command {
	f.run(command{goal: Apply})
	f.assign("a", map[string]any{name: true}, "m1", "m2")
	f.want("a").Install.HealthCheck = []string{"test.true"}
	return command{goal: Apply}
}

func TestAfterAnyCutTheMinionAnswersWithNoFurtherRun(t *testing.T) {
	for name, prepare := range changesInService {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kinds := []faultKind{killedAfter, dropped, powerCut, suspended}
			if testing.Short() {
				kinds = []faultKind{dropped}
			}
			for _, kind := range kinds {
				for at, reached := 1, true; reached; at += cutStride() {
					// After a kill, the power also fails at each operation of the host's recovery.
					for again, cutAgain := 1, true; cutAgain; again++ {
						synctest.Test(t, func(t *testing.T) {
							f := newModelFleet(t, "a")
							c := prepare(f)
							c.fault, c.faultAt, c.hostWaits = kind, at, true
							reached, cutAgain = f.cutAndRecover(c, again, strings.HasPrefix(name, "failing"))
						})
					}
				}
			}
		})
	}
}

func (f *modelFleet) cutAndRecover(c command, cutRecoveryAt int, fails bool) (reached, cutAgain bool) {
	h := f.hosts["a"]
	h.syndic, h.syndicEnabled = true, true
	before := h.disk
	if before.public == "" && c.fault == powerCut {
		return false, false // Without minion.pub, it would not survive a reboot with no run either.
	}
	f.excuse()
	_, w := f.run(c)
	wasArmed := h.armed != nil && h.armed.Back.Note != ""
	if c.saltCall && h.public == h.private {
		// It ignores the block, and offers the key that the host has by then.
		for _, address := range []string{"m1", "m2"} {
			if m := f.masters[address]; m.entries["a"] == (pki.Entry{}) {
				m.entries["a"] = pki.Entry{Pending: h.public}
			}
		}
	}
	if c.fault == killedAfter {
		cutAgain = f.letHostsRecover(cutRecoveryAt)
	}
	f.letHostsRecover(0)

	if h.armed != nil || h.blocked || !h.syndic || h.process == nil {
		f.violate("the host is not at rest")
	}
	f.wantNothingStaged(h)
	f.verdict()
	for _, address := range h.process.masters {
		// The one exception: between the revocation and the register, a master has no key to accept.
		entry := f.masters[address].entries[h.process.id]
		inWindow := c.goal == Rekey && h.journal.Operation == model.Rekey && entry == pki.Entry{Pending: h.private} && !f.registeredEverywhere()
		if !f.answers(h, h.process.id, address) && !inWindow {
			f.violate("the minion does not answer %s", address)
		}
	}
	if fails && (h.version != before.version || !reflect.DeepEqual(h.setup, before.setup)) {
		f.violate("a change that does not work has stayed")
	}
	if wasArmed {
		report, _ := f.run(command{goal: Status})
		f.wantNote(report.Hosts[0], "the host went on by itself: "+h.recovered)
	}
	f.verdict()
	return w.operations >= c.faultAt, cutAgain
}

// wantNothingStaged allows for the key of a rekey that is left open.
func (f *modelFleet) wantNothingStaged(h *modelHost) {
	if h.kept != (keptPackages{}) || h.staged != "" && h.journal.Operation != model.Rekey {
		f.violate("what was staged is still there")
	}
}

// registeredEverywhere reports whether the last run got as far as the arming that follows the register.
func (f *modelFleet) registeredEverywhere() bool {
	_, afterSwap, _ := strings.Cut(strings.Join(f.trace, "\n"), " swap key")
	afterSwap, _, _ = strings.Cut(afterSwap, " recovers")
	return strings.Contains(afterSwap, "a arm ")
}

func TestAHostThatLostItsRunFinishesAChangeThatWorks(t *testing.T) {
	for name, lastOperation := range map[string]string{"setting": "a configure", "upgrade": "a install", "move": "a configure"} {
		for at, cutAt := 1, ""; cutAt != lastOperation; at++ {
			synctest.Test(t, func(t *testing.T) {
				f := newModelFleet(t, "a")
				c := changesInService[name](f)
				c.fault, c.faultAt = killedAfter, at
				_, w := f.run(c)
				if cutAt = w.cutAt; cutAt == "" {
					t.Fatalf("a %s has no operation %q", name, lastOperation)
				}
				if cutAt != lastOperation {
					return
				}
				report, _ := f.run(command{goal: Apply, planOnly: true})
				// Only a run can take the key off former masters.
				if left := outcome(report.Hosts[0]); left != "unchanged" && left != "changed ping leave" || !f.serves("a") {
					f.violate("after the host's recovery, apply would do: %s", left)
				}
				f.verdict()
			})
		}
	}
}

func TestACloneIsFoundBeforeTheMinionStops(t *testing.T) {
	inModel(t, []string{"a", "b"}, func(f *modelFleet) {
		h, clone := f.deploy("a", "a", "m1", "m2"), f.hosts["b"]
		clone.disk = h.disk
		f.reboot(clone)
		running := h.process
		if f.expect(command{goal: Rekey}, "failed id-in-use"); h.process != running || h.staged != "" || h.mark != "" {
			f.violate("the minion was stopped, or something was left on the host")
		}
		clone.disk, clone.process = disk{}, nil
		f.trace = nil
		f.expect(command{goal: Rekey}, "changed stage-key check-id stop revoke new-key register start ping")
		_, stopped, _ := strings.Cut(strings.Join(f.trace, "\n"), "a block")
		if stopped, _, _ = strings.Cut(stopped, "a start"); strings.Contains(stopped, " ping ") {
			f.violate("the stopped minion had to wait for a ping")
		}
	})
}

func TestAHostWithoutOpenSSLMakesItsKeyOnceItHasSalt(t *testing.T) {
	for _, goal := range []Goal{Apply, Rekey} {
		t.Run(fmt.Sprint(goal), func(t *testing.T) {
			inModel(t, []string{"a"}, func(f *modelFleet) {
				h := f.hosts["a"]
				h.noOpenSSL, h.installTakes = true, time.Second
				if goal == Rekey {
					f.masters["m1"].entries["a"] = pki.Entry{Accepted: f.newKey()}
				}
				f.run(command{goal: goal})
				f.wantConverged("a")
			})
		})
	}
}
