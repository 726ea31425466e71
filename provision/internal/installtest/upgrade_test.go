package installtest

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
	"saltstrap/provision/internal/plan/packages"
)

func (m *machine) do(ops ...op.OnHost) {
	m.t.Helper()
	for _, next := range ops {
		if err := m.host.Do(m.t.Context(), next); err != nil {
			m.t.Fatalf("%T: %v\n%s", next, err, m.said)
		}
	}
}

// fetch3008 plans a change of a minion in use, and fetches it.
func (m *machine) fetch3008(want Want) model.PackageChange {
	m.t.Helper()
	want.Version, want.InUse = "3008", true
	before, change := m.facts().Installed, m.plan(want)
	m.do(op.Fetch{Change: change})
	m.expectOutput("salt-minion --version", before)
	if now := m.facts(); now.Broken || now.Kept != before || change.Way.Back != before || !now.KeptPackages {
		m.t.Fatalf("after fetching %+v: %+v", change.Way, now)
	}
	return change
}

// upgradeAndRevert goes from an installed 3007.1 to 3008.0 and back, with the source down in between if there is one.
func (m *machine) upgradeAndRevert(want Want, source *repos.Server) {
	m.t.Helper()
	const sources = "cat /etc/apt/*/*saltstrap* /etc/*/saltstrap.repo /etc/zypp/*/saltstrap.repo 2>/dev/null || :"
	want.Version = "3007.1"
	before := m.Run(sources)

	change := m.fetch3008(want)
	if source != nil {
		source.Fail(http.StatusServiceUnavailable)
		defer source.Fail(0)
	}
	m.do(op.Install{Change: change})
	m.expectOutput("salt-minion --version", "3008.0")
	m.do(op.Revert{Change: change}, op.Revert{Change: change}, op.Discard{})

	m.expectConverged(want, "3007.1")
	if after := m.Run(sources); after != before {
		m.t.Errorf("the source and pin were\n%s\nand are now\n%s", before, after)
	}
}

func TestAptGoesBackWithoutItsSource(t *testing.T) {
	eachApt(t, func(_ *testing.T, m *machine) {
		source := repos.Serve(m.t, repos.Apt(m.t, m.debs("3007.1", "3008.0")))
		want := Want{Install: options{Mirror: source.URL, Version: "3007.1"}}
		m.install(want, "3007.1")
		m.WriteFile("/etc/salt/minion", "master: mine\n", 0o644)
		m.upgradeAndRevert(want, source)
		m.expectOutput("dpkg --verify salt-common && dpkg --audit && echo whole", "whole")

		// A fetch that no install follows gives its pin back.
		m.fetch3008(want)
		m.install(want, "3007.1")
		m.expectCandidate("3007.1")

		m.do(op.Install{Change: m.fetch3008(Want{Directory: directory(m.t, m.debs("3008.0"))})}, op.Discard{})
		m.expectConverged(Want{}, "3008.0")
		m.expectOutput("cat /etc/salt/minion", "master: mine")
	})
}

// What a fetch has brought is all that the install needs: Salt, its new dependencies and the extra packages.
func TestAnInstallAfterAFetchNeedsNeitherSourceNorCache(t *testing.T) {
	t.Parallel()
	want := Want{Install: options{HostSources: true, Version: "3007.1"}}
	finish := func(m *machine, removeSources, query string) {
		m.install(want, "3007.1")
		withExtra := want
		withExtra.ExtraPackages = []string{repos.Extra}
		change := m.fetch3008(withExtra)
		m.Run(removeSources)
		m.do(op.Install{Change: change}, op.Discard{})
		m.expectConverged(Want{}, "3008.0")
		m.Run(query)
	}
	t.Run("apt", func(t *testing.T) {
		eachApt(t, func(t *testing.T, m *machine) {
			debs := m.withMinion("3008.0", "Depends: salt-common (= 3008.0), tool").With(m.debs("3007.1")).With(repos.Files{
				"tool.deb": repos.Deb(t, nil, "Package: tool", "Version: 1:2.0"), "extra.deb": repos.Deb(t, nil, "Package: extra"),
			})
			for path, content := range repos.Apt(t, debs) {
				m.WriteFile("/srv/"+path, string(content), 0o644)
			}
			m.WriteFile("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/"+repos.DebDir+" stable main\n", 0o644)
			finish(m, "rm -r /srv/*; apt-get clean", "dpkg -s tool extra")
		})
	})
	t.Run("rpm", func(t *testing.T) {
		eachRPMSystem(t, func(t *testing.T, m *machine) {
			for path, content := range repos.RPMs(t).With(repos.Distribution(t)) {
				m.WriteFile("/srv/"+path, string(content), 0o644)
			}
			m.addRPMSource("distribution", "file:///srv/distribution")
			m.addRPMSource("site", "file:///srv/"+repos.RPMDir)
			finish(m, "rm -rf /srv/* /var/cache/dnf /var/cache/libdnf5 /var/cache/zypp", "rpm -q extra")
		})
	})
}

// rpm installs what was fetched without looking at signatures, so the fetch has to.
func TestAFetchVerifiesRPMs(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.installDependency()
		good := repos.RPMs(t)
		m.install(Want{Directory: directory(t, good.Named("*.rpm")), MasterVersion: "3007.1"}, "3007.1")
		// With no way back to look for, only the new packages are fetched.
		m.WriteFile("/var/lib/saltstrap/unobtainable", "3007.1-0\n", 0o644)

		want := Want{Install: options{Mirror: m.serve(good.With(repos.WrongKey(t))), Version: "3008"}, InUse: true}
		expectFault(t, m.host.Do(t.Context(), op.Fetch{Change: m.plan(want)}), "bad-signature")
	})
}

func TestATarballGoesBackWithoutItsSource(t *testing.T) {
	m := newMachine(t, otherLinux, testbed.OpenRC())
	source := repos.Serve(t, repos.Onedirs(t))
	want := Want{Install: options{Mirror: source.URL, Version: "3007.1"}}
	m.install(want, "3007.1")
	m.upgradeAndRevert(want, source)
}

func TestRPMSystemsGoBackWithoutTheirSource(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.installDependency()
		source := repos.Serve(t, repos.RPMs(t))
		want := Want{Install: options{Mirror: source.URL, Version: "3007.1"}}
		m.addRPMSource("unrelated", m.serve(nil))
		m.install(want, "3007.1")
		m.upgradeAndRevert(want, source)
		m.upgradeAndRevert(Want{Directory: directory(t, repos.RPMs(t).Named("*.rpm"))}, nil)
	})
}

func TestAnRPMThatItsSourceLacksStopsTheUpgradeUntilThePlanHasSaidSo(t *testing.T) {
	eachRPMSystem(t, func(t *testing.T, m *machine) {
		m.installDependency()
		m.install(Want{Directory: directory(t, repos.RPMs(t).Named("*3007.1*.rpm"))}, "3007.1")
		want := Want{Install: options{Mirror: m.serve(repos.RPMsOf(t, "3008.0")), Version: "3008"}, InUse: true}

		expectFault(t, m.host.Do(t.Context(), op.Fetch{Change: m.plan(want)}), "no-way-back", "3007.1")
		m.do(op.Discard{})
		m.expectConverged(Want{}, "3007.1")

		change := m.plan(want)
		if change.Way.Back != "" || !strings.Contains(strings.Join(change.Notes, ""), "no way back") {
			t.Fatalf("got %+v", change)
		}
		m.do(op.Fetch{Change: change}, op.Install{Change: change}, op.Discard{})
		m.expectConverged(want, "3008.0")
	})
}

func TestAPowerCutDuringAnUpgradeIsUndoneWhenNoVersionIsNamed(t *testing.T) {
	m := newMachine(t)
	want := Want{Install: options{Version: "3007.1"}, Directory: directory(t, m.debs("3007.1", "3008.0"))}
	m.install(want, "3007.1")
	change := m.fetch3008(want)
	m.Run("mv /usr/sbin/update-rc.d /root")
	m.WriteFile("/usr/sbin/update-rc.d", "#!/bin/sh\n"+pause+`exec /root/update-rc.d "$@"`, 0o755)
	host := m.host
	go func() { _ = host.Do(t.Context(), op.Install{Change: change}) }()
	m.awaitPause()
	_ = m.shell.Close()
	m.powerCut()

	undo, err := packages.Plan(Want{InUse: true, Unfinished: true}, m.facts())
	if err != nil || !undo.Way.Revert {
		t.Fatalf("got %+v, %v", undo, err)
	}
	m.do(op.Install{Change: undo}, op.Discard{})
	m.expectConverged(want, "3007.1")
}

func TestARevertTidiesUpAfterAPowerCutThatCameBeforeAnyPackageChanged(t *testing.T) {
	m := newMachine(t)
	want := Want{Install: options{Version: "3007.1"}, Directory: directory(t, m.debs("3007.1", "3008.0"))}
	m.install(want, "3007.1")
	change := m.fetch3008(want)
	m.WriteFile("/root/hook", "#!/bin/sh\n"+pause, 0o755)
	m.WriteFile("/etc/apt/apt.conf.d/pause", `DPkg::Pre-Invoke { "/root/hook"; };`, 0o644)
	host := m.host
	go func() { _ = host.Do(t.Context(), op.Install{Change: change}) }()
	m.awaitPause()
	_ = m.shell.Close()
	m.powerCut()

	if now := m.facts(); !now.Broken || now.Installed != "3007.1" {
		t.Fatalf("after the cut the host is %+v", now)
	}
	m.do(op.Revert{Change: change}, op.Discard{})
	m.expectConverged(want, "3007.1")
}

func TestAnInterruptEndsTheWaitForALock(t *testing.T) {
	m := newMachine(t)
	m.slowDeb("postinst")
	run, interrupt := context.WithCancel(t.Context())
	_, err := m.host.Lock(run, "the test")
	if interrupt(); err != nil {
		t.Fatal(err)
	}

	err = m.host.Do(t.Context(), op.Install{Change: m.plan(Want{Directory: directory(t, m.debs())})})

	if !errors.Is(err, context.Canceled) || m.facts().Installed != "" {
		t.Errorf("got %v, and the host is %+v", err, m.facts())
	}
	m.expectTidy()
}
