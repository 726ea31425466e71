package provision

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

// The model's minion exits on one version, never signs in on another, and fails its health check on a third.
const crashingVersion, deafVersion, unhealthyVersion = "3007.2", "3007.3", "3007.4"

// keptPackages is what a fetch leaves on a host's disk.
type keptPackages struct {
	from  string
	ready bool
}

func (s *session) packageFacts() model.PackageFacts {
	facts := model.PackageFacts{Manager: "apt", Arch: "amd64", Installed: s.version, Leftover: s.kept.from != ""}
	if s.kept.ready {
		facts.Kept, facts.KeptPackages = s.kept.from, true
	}
	return facts
}

// replacePackages leaves no whole minion for a moment. A deb then enables and restarts it.
func (s *session) replacePackages(name, version string, fromKept bool) error {
	unpack := func() {
		if s.version = ""; fromKept && !s.kept.ready {
			s.world.violate("%s on %s without the fetched packages", name, s.name)
		}
	}
	return s.change(name, unpack, func() { s.version, s.enabled, s.process = version, true, nil }, func() { s.world.start(s.modelHost) })
}

func (s *session) install(change model.PackageChange) error {
	switch {
	case change.Way.Revert:
		return s.revert()
	case change.Discard && !change.Way.Fetch:
		if err := s.discard(); err != nil || !change.TouchesMinion {
			return err
		}
	}
	return s.replacePackages("install", change.To.Exact(), change.Way.Fetch)
}

func (s *session) revert() error {
	return s.replacePackages("revert", s.kept.from, true)
}

func (s *session) discard() error {
	return s.change("discard", func() { s.kept.ready = false }, func() { s.kept.from = "" })
}

func (s *session) upgradeOp(do op.OnHost) error {
	switch do.(type) {
	case op.Fetch:
		return s.change("fetch", func() { s.kept = keptPackages{from: s.version} }, func() { s.kept.ready = true })
	case op.Revert:
		return s.revert()
	case op.Discard:
		return s.discard()
	}
	var verdict error
	if err := s.world.do(s, s.name+" health", func() {
		if s.version == unhealthyVersion || strings.Contains(s.setup.DropIn, "unhealthy") {
			verdict = fault.New(fault.Unhealthy, "it returned False").WithHint("mend it")
		}
	}); err != nil {
		return err
	}
	return verdict
}

func TestAnUpgradeThatIsCutAnywhereIsFinishedOrUndone(t *testing.T) {
	for version, failure := range map[string]string{
		"3007.1": "", crashingVersion: "minion-crashed", deafVersion: "minion-silent", unhealthyVersion: "unhealthy",
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			for _, kind := range kindsToCut() {
				for at, reached := 1, true; reached; at += cutStride() {
					for _, dropPin := range []bool{false, true} {
						synctest.Test(t, func(t *testing.T) {
							reached = cutUpgrade(t, version, failure, command{goal: Apply, fault: kind, faultAt: at}, dropPin)
						})
					}
				}
			}
		})
	}
}

// cutUpgrade reports whether the run got as far as the operation to cut. With dropPin the
// host reboots, and the next run names no version.
func cutUpgrade(t *testing.T, version, failure string, cut command, dropPin bool) bool {
	f := newModelFleet(t, "a")
	f.run(command{goal: Apply})
	h, install := f.hosts["a"], &f.want("a").Install
	former, key := h.version, h.private
	install.Version, install.HealthCheck = version, []string{"test.true"}
	_, w := f.run(cut)
	want := version
	if dropPin {
		f.reboot(h)
		install.Version = ""
	}
	if failure != "" || dropPin && h.version != version {
		want = former
	}

	report, _ := f.run(command{goal: Apply})
	if got := outcome(report.Hosts[0]); !dropPin && failure != "" && !strings.Contains(got, failure) {
		f.violate("the outcome is %q, want %s", got, failure)
	}
	if h.version != want || h.private != key || h.kept != (keptPackages{}) {
		f.violate("the host has %q and keeps %+v; want %s, and the same key", h.version, h.kept, want)
	}
	install.Version = ""
	f.wantConverged("a")
	f.verdict()
	return w.operations >= cut.faultAt
}

func TestASettingThatFailsTheHealthCheckIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newModelFleet(t, "a")
		f.run(command{goal: Apply})
		before := f.hosts["a"].setup
		f.assign("a", map[string]any{"unhealthy": true}, "m1", "m2")
		f.want("a").Install.HealthCheck = []string{"test.true"}

		report, _ := f.run(command{goal: Apply})

		host := report.Hosts[0]
		if outcome(host) != "failed unhealthy" || !reflect.DeepEqual(f.hosts["a"].setup, before) || !f.serves("a") ||
			!strings.Contains(fmt.Sprint(host.Notes), "and answers") {
			t.Errorf("got %+v", host)
		}
		f.verdict()
	})
}
