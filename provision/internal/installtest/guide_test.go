package installtest

import (
	"runtime"
	"strconv"
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

// followGuide adds the source and the pin of Salt's install guide.
func (m *machine) followGuide(mirror string, files repos.Files, line string) {
	m.WriteFile("/etc/apt/keyrings/salt-archive-keyring.asc", string(files[repos.KeyPath]), 0o644)
	m.WriteFile("/etc/apt/sources.list.d/salt.sources",
		"Types: deb\nURIs: "+mirror+"/saltproject-deb\nSigned-By: /etc/apt/keyrings/salt-archive-keyring.asc\n"+
			"Suites: stable\nComponents: main\n", 0o644)
	m.WriteFile("/etc/apt/preferences.d/salt-pin-1001", "Package: salt-*\nPin: version "+line+".*\nPin-Priority: 1001\n", 0o644)
}

func (m *machine) expectCandidate(version string) {
	m.t.Helper()
	m.expectOutput("apt-get update --error-on=any && apt-cache policy salt-minion", "Candidate: "+version+"\n")
}

// eachApt runs a test under apt 2 and apt 3.
func eachApt(t *testing.T, test func(t *testing.T, m *machine)) {
	t.Parallel()
	t.Run("debian12", func(t *testing.T) { test(t, newMachine(t)) })
	t.Run("debian13", func(t *testing.T) { test(t, newMachine(t, testbed.Debian13())) })
}

func TestOurSourceAndPinStandBesideTheGuidesInEitherOrder(t *testing.T) {
	eachApt(t, func(_ *testing.T, m *machine) {
		files := repos.Apt(m.t, m.debs("3007.1", "3007.8"))
		want := Want{Install: options{Mirror: m.serve(files), Version: "3007.1"}}

		m.install(want, "3007.1")
		m.expectCandidate("3007.1")
		m.followGuide(want.Mirror, files, "3007")
		m.expectCandidate("3007.1")

		m.purge()
		m.expectCandidate("3007.8")
		m.install(want, "3007.1")
		m.expectGone("/etc/apt/sources.list.d/saltstrap*")
		m.expectCandidate("3007.1")
	})
}

func TestTheSourceAndPinOfAnEarlierReleaseAreMended(t *testing.T) {
	m := newMachine(t)
	files := repos.Apt(t, m.debs("3006.9", "3007.1", "3007.8"))
	want := Want{Install: options{Mirror: m.serve(files), Version: "3007.1"}}
	m.install(want, "3007.1")
	mend := func(pin string) {
		m.Run("rm -f /etc/apt/saltstrap.mirrors /etc/apt/preferences.d/00-saltstrap")
		m.WriteFile("/etc/apt/sources.list.d/saltstrap.list",
			"# Written by saltstrap.\ndeb [arch="+runtime.GOARCH+" signed-by=/etc/apt/keyrings/saltstrap.asc] "+
				want.Mirror+"/saltproject-deb stable main\n", 0o644)
		m.WriteFile("/etc/apt/preferences.d/saltstrap",
			"# Written by saltstrap.\nPackage: salt-*\nPin: version "+pin+"\nPin-Priority: 1002\n", 0o644)
		if change := m.plan(want); change.TouchesMinion {
			t.Errorf("%q touches the minion", change.Summary)
		}
		m.install(want, "3007.1")
	}

	mend("3007.1")
	m.followGuide(want.Mirror, files, "3007")
	m.expectCandidate("3007.1")

	// Now the two sources are in conflict already, and the minion has moved past the pin.
	mend("3006.9")
	m.expectCandidate("3007.1")
}

func (m *machine) expectOutages() {
	m.t.Helper()
	source := repos.Serve(m.t, nil)
	for _, status := range []int{401, 403, 429, 503} {
		source.Fail(status)
		m.refuse(Want{Install: options{Mirror: source.URL}}, "source-unreachable", "down or refuses", " "+strconv.Itoa(status))
	}
}

func TestARefusingRepositoryIsAnOutage(t *testing.T) {
	t.Parallel()
	t.Run("apt", func(t *testing.T) { eachApt(t, func(_ *testing.T, m *machine) { m.expectOutages() }) })
	t.Run("rpm", func(t *testing.T) { eachRPMSystem(t, func(_ *testing.T, m *machine) { m.expectOutages() }) })
	t.Run("tarball", func(t *testing.T) { newMachine(t, otherLinux, testbed.OpenRC()).expectOutages() })
}
