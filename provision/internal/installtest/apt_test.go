package installtest

import (
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"saltstrap/bootstrap"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
	"saltstrap/provision/internal/plan/packages"
)

const aptFiles = "/etc/apt/*/*saltstrap* /etc/apt/saltstrap*"

func TestAptInstallsFromAMirrorWithoutStartingTheMinion(t *testing.T) {
	m := newMachine(t)
	other := repos.Serve(t, nil)
	m.WriteFile("/etc/apt/sources.list.d/other.list", "deb "+other.URL+" stable main\n", 0o644)

	m.install(Want{Install: options{Mirror: m.serve(repos.Apt(t, m.debs()))}, MasterVersion: testbed.Version()}, testbed.Version())

	if pids, asked := m.MinionPIDs(), other.Requests(); pids != nil || asked != nil {
		t.Errorf("minion processes %v; requests to an unrelated source %v", pids, asked)
	}
	m.expectGone("/etc/salt/pki/minion/minion.pem /usr/sbin/policy-rc.d")
	m.Run("rm /etc/apt/sources.list.d/other.list; apt-get update --error-on=any")
	m.purge()
	m.expectGone("/opt/saltstack/salt/salt-minion /var/lib/apt/lists/*salt*")
}

func TestAptFollowsTheMasterAndThenThePin(t *testing.T) {
	m := newMachine(t)
	mirror := m.serve(repos.Apt(t, m.debs(testbed.StandInVersions...)))
	const candidate = "apt-cache policy salt-minion"

	m.refuse(Want{Install: options{Mirror: mirror, Version: "2016.3.1"}},
		"version-unavailable", "3006.9, 3007.1, 3007.8, 3008.0", "--salt-version")
	m.expectGone(aptFiles)

	m.install(Want{Install: options{Mirror: mirror}, MasterVersion: "3007.5"}, "3007.1")
	m.expectOutput(candidate, "Candidate: 3007.8")
	m.expectConverged(Want{Install: options{Mirror: mirror}, MasterVersion: "3008.0"}, "3007.1")

	m.WriteFile("/etc/salt/minion", "master: mine\n", 0o644)
	m.install(Want{Install: options{Mirror: mirror, Version: "3008"}}, "3008.0")
	m.install(Want{Install: options{Mirror: mirror, Version: "3007.1"}}, "3007.1")
	m.expectOutput(candidate, "Candidate: 3007.1")
	m.install(Want{Install: options{Version: "3006"}, Directory: directory(t, m.debs("3006.9"))}, "3006.9")
	m.expectOutput(candidate, "Candidate: 3006.9")
	m.expectOutput("cat /etc/salt/minion", "master: mine")

	m.Run("apt-mark hold salt-minion")
	m.refuse(Want{Install: options{Mirror: mirror, Version: "3008"}}, "package-held")
	m.expectOutput("apt-cache policy salt-common", "Candidate: 3006.9")
}

func TestAptRefusesWhatItCannotVerifyOrReach(t *testing.T) {
	m := newMachine(t)
	good := repos.Apt(t, m.debs())
	unsigned := good.With(repos.Files{repos.DebDir + "dists/stable/InRelease": nil, repos.DebDir + "dists/stable/Release.gpg": nil})

	m.refuse(Want{Install: options{Mirror: m.serve(good.With(repos.WrongKey(t)))}}, "bad-signature")
	m.refuse(Want{Install: options{Mirror: m.serve(unsigned)}}, "bad-signature")
	m.refuse(Want{Install: options{Mirror: m.serve(good.Corrupt("Packages*"))}}, "bad-signature")
	m.refuse(Want{Install: options{Mirror: m.serve(nil)}}, "source-unreachable", "--packages")
	secure := repos.ServeTLS(t, good).URL
	m.refuse(Want{Install: options{Mirror: secure}}, "source-untrusted")
	m.refuse(Want{Install: options{Mirror: m.serve(good.Corrupt("salt-common*"))}}, "bad-signature")
	m.expectGone(aptFiles)

	m.install(Want{Install: options{Mirror: secure, SkipTLSVerify: true}}, testbed.Version())
}

// The proxy answers for every name itself, so nothing leaves the test's network.
func TestOnlyTheBuiltInKeyVouchesForSaltsRepository(t *testing.T) {
	m := newMachine(t)
	impostor := repos.ServeProxy(t, repos.Apt(t, m.debs()), "ops", "secret")

	m.refuse(Want{Install: options{Mirror: "http://packages.broadcom.com/artifactory", Proxy: model.Secret(impostor.URL)}},
		"bad-signature", "NO_PUBKEY")

	if slices.Contains(impostor.Requests(), repos.KeyPath) {
		t.Error("the key was fetched from the network")
	}
}

const proxyPassword = `p@ss "wo'rd;$x/%`

func (m *machine) installThroughProxy(files repos.Files, release string) {
	m.t.Helper()
	proxy := repos.ServeProxy(m.t, files, "ops", proxyPassword)
	request := Want{Install: options{Mirror: "http://mirror.invalid/artifactory", Version: release}}
	request.Proxy = model.Secret(strings.Replace(proxy.URL, "ops:", "ops:wrong", 1))
	m.refuse(request, "proxy-refused")
	request.Proxy = model.Secret(proxy.URL)
	m.install(request, release)

	found := m.Run(`grep -rlsF -e "$1" -e p%40ss /etc /var/log /var/lib /var/cache /run /tmp /root || :`, proxyPassword)
	said := m.said.String()
	if found != "" || strings.Contains(said, proxyPassword) || strings.Contains(said, url.QueryEscape("p@ss")) {
		m.t.Errorf("the password is in the files %q or in the output:\n%s", found, said)
	}
}

func TestAptUsesAProxyAndKeepsItsPassword(t *testing.T) {
	m := newMachine(t)
	m.installThroughProxy(repos.Apt(t, m.debs()), testbed.Version())
}

func TestAptUsesTheHostsSourcesAndRefreshesOnlyAtNeed(t *testing.T) {
	m := newMachine(t)
	files := repos.Apt(t, m.debs().With(repos.Files{
		"extra.deb": repos.Deb(t, nil, "Package: extra", "Recommends: frill"),
		"frill.deb": repos.Deb(t, nil, "Package: frill"),
		"tool.deb":  repos.Deb(t, nil, "Package: tool", "Version: 2.0"),
	}))
	source := repos.Serve(t, files)
	m.WriteFile("/etc/apt/trusted.gpg.d/site.asc", string(files[repos.KeyPath]), 0o644)
	m.WriteFile("/etc/apt/sources.list", "deb "+source.URL+"/saltproject-deb stable main\n", 0o644)
	request := Want{Install: options{HostSources: true, ExtraPackages: []string{"extra"}}, MasterVersion: testbed.Version()}

	for range 2 {
		m.install(request, testbed.Version())
		m.expectGone(aptFiles)
		m.purge()
	}
	if updates := strings.Count(strings.Join(source.Requests(), " "), "InRelease"); updates != 1 {
		t.Errorf("%d updates for two installs, want 1", updates)
	}
	m.expectOutput("dpkg -s extra >/dev/null && ! dpkg -s frill && echo as asked", "as asked")

	m.refuse(Want{Install: options{HostSources: true, ExtraPackages: []string{"nonesuch"}}}, "missing-dependency", "nonesuch")
	m.WriteFile("/root/tool.deb", string(repos.Deb(t, nil, "Package: tool")), 0o644)
	m.Run("dpkg -i /root/tool.deb")
	m.install(Want{Install: options{HostSources: true, UpgradeSystem: true}}, testbed.Version())
	m.expectOutput("dpkg-query -W tool", "2.0")
}

func TestOnePackageOfTheBestReleaseIsInstalledInOneStep(t *testing.T) {
	m := newMachine(t)
	files := m.debs("3007.1", "3007.8")
	// A revised 3007.1 leaves a choice, and 3007.80 only begins like 3007.8.
	for _, name := range []string{"salt-common", "salt-minion"} {
		original := files[fmt.Sprintf("%s_3007.1_%s.deb", name, runtime.GOARCH)]
		files[name+"-revised.deb"] = repos.Deb(t, original, "Version: 3007.1-2", "Depends: sed")
		files[name+"-later.deb"] = repos.Deb(t, original, "Version: 3007.80", "Depends: sed")
	}
	mirror := m.serve(repos.Apt(t, files))

	for _, c := range []struct {
		request Want
		want    string
		steps   int
	}{
		{Want{MasterVersion: "3007.8"}, "3007.8", 1},
		{Want{Install: options{Version: "3007.1"}}, "3007.1-2", 2},
		{Want{Install: options{Version: "3007.8"}}, "3007.8", 1},
		{Want{Install: options{Version: "3007.1-2"}}, "3007.1-2", 2},
	} {
		c.request.Mirror = mirror
		change := m.plan(c.request)
		m.said.Reset()
		err := m.host.Do(t.Context(), op.Install{Change: change})
		got, steps := m.facts().Installed, strings.Count(m.said.String(), "running install: ")
		if err != nil || got != c.want || steps != c.steps {
			t.Errorf("%+v: installed %s in %d steps, %v; want %s in %d", c.request, got, steps, err, c.want, c.steps)
		}
	}
}

func TestAptInstallsFromADirectory(t *testing.T) {
	m := newMachine(t, testbed.InitScripts())
	m.install(Want{Install: options{TmpDir: "/var/tmp/.saltcloud"}, Directory: directory(t, m.debs())}, testbed.Version())
	if pids := m.MinionPIDs(); pids != nil {
		t.Errorf("the minion was started: %v", pids)
	}
	m.expectGone(aptFiles + " /var/tmp/.saltcloud*")

	m.Run("rm /etc/init.d/salt-minion")
	m.install(Want{}, testbed.Version())
	m.expectServiceWorks("/etc/init.d/salt-minion")
}

// withMinion returns the stand-in's debs with other control fields in salt-minion.
func (m *machine) withMinion(release string, fields ...string) repos.Files {
	files := m.debs(release)
	name := fmt.Sprintf("salt-minion_%s_%s.deb", release, runtime.GOARCH)
	return files.With(repos.Files{name: repos.Deb(m.t, files[name], fields...)})
}

func TestADirectorySuppliesOnlyTheDependenciesThatAreLacking(t *testing.T) {
	m := newMachine(t)
	dir := m.withMinion("3007.8", "Depends: salt-common (= 3007.8), some-tools, sudo").Save(t, t.TempDir())
	open := func() Want {
		files, err := bootstrap.OpenDirectory(dir)
		if err != nil {
			t.Fatal(err)
		}
		return Want{Directory: files}
	}
	repos.Files{"other.deb": repos.Deb(t, nil, "Package: some-tools")}.Save(t, filepath.Join(dir, "ubuntu-24.04"))
	m.refuse(open(), "missing-dependency", "some-tools", dir+"/debian-12")

	repos.Files{
		"a.deb": repos.Deb(t, nil, "Package: some-tools", "Depends: absent | virtual"),
		"b.deb": repos.Deb(t, nil, "Package: provider", "Provides: virtual"),
		"c.deb": repos.Deb(t, nil, "Package: sudo"),
		"d.deb": repos.Deb(t, nil, "Package: unrelated"),
	}.Save(t, filepath.Join(dir, "debian-12"))
	m.install(open(), "3007.8")
	m.expectOutput("dpkg -s provider >/dev/null && ! dpkg -s unrelated && sudo echo as needed", "as needed")
}

func TestADependencyThatIsTooOldLeavesNothingHalfInstalled(t *testing.T) {
	m := newMachine(t)
	debs := m.withMinion("3007.8", "Depends: salt-common (= 3007.8), sudo (>= 99)")
	m.refuse(Want{Directory: directory(t, debs)}, "missing-dependency", "sudo (>= 99)")
}

func TestAMinionFromPipGetsAServiceAndIsOtherwiseLeftAlone(t *testing.T) {
	m := newMachine(t)
	m.WriteFile("/usr/local/bin/salt-minion", "#!/bin/sh\necho salt-minion 2016.3.1\n", 0o755)
	m.WriteFile("/usr/local/lib/python2.7/dist-packages/salt-2016.3.1-py2.7.egg-info", "", 0o644)

	m.install(Want{Install: options{Version: "2016.3.1"}}, "2016.3.1")

	m.expectOutput("systemctl cat salt-minion", "ExecStart=/usr/local/bin/salt-minion")
	_, err := packages.Plan(Want{Install: options{Version: "3007"}}, m.facts())
	expectFault(t, err, "unmanaged-minion", "2016.3.1")
	expectFault(t, m.host.Do(t.Context(), op.Purge{Repository: true}), "unmanaged-minion")
}

func TestAMasterOnTheHostKeepsItsPackages(t *testing.T) {
	m := newMachine(t)
	dir := m.bed.Packages("3007.1", "3007.8")
	m.Upload(dir, "/root/debs")
	m.Run("dpkg -i /root/debs/salt-common_3007.1* /root/debs/salt-master_3007.1*")
	files := directory(t, repos.Load(t, dir))

	_, err := packages.Plan(Want{Install: options{Version: "3007.8"}, Directory: files}, m.facts())
	expectFault(t, err, "version-conflict", "--salt-version 3007.1")
	if err := m.host.Do(t.Context(), op.Install{Change: m.plan(Want{Directory: files, MasterVersion: "3007.8"})}); err != nil {
		t.Fatal(err)
	}
	m.expectOutput("salt-minion --version", "3007.1")
	m.purge()
	m.expectOutput("salt-master --version", "3007.1")
}

// slowDeb is a package whose script waits at the given point until /root/go-on exists.
func (m *machine) slowDeb(point string) {
	m.WriteFile("/root/slow/DEBIAN/control", "Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: slow\n", 0o644)
	m.WriteFile("/root/slow/DEBIAN/"+point, "#!/bin/sh\n"+pause, 0o755)
	m.Run("chmod 755 /root/slow/DEBIAN; dpkg-deb -b /root/slow; dpkg -i /root/slow.deb >/dev/null 2>&1 &")
	m.awaitPause()
}

const pause = "touch /root/paused; until [ -e /root/go-on ]; do sleep 0.1; done\n"

func (m *machine) awaitPause() {
	m.bed.Eventually("a package script pauses", func() bool { return m.Exists("/root/paused") })
}

func (m *machine) awaitLock() {
	m.bed.Eventually("the install meets the lock", func() bool {
		_, err := m.Try("grep -q lock /run/saltstrap-install/private/log")
		return err == nil
	})
}

func (m *machine) background(request Want) <-chan error {
	change, done := m.plan(request), make(chan error, 1)
	host := m.host
	go func() { done <- host.Do(m.t.Context(), op.Install{Change: change}) }()
	return done
}

func TestAHeldLockIsAwaitedUpToALimit(t *testing.T) {
	m := newMachine(t)
	request := Want{Directory: directory(t, m.debs())}
	m.slowDeb("postinst")

	m.refuse(request, "package-lock")
	m.refuse(Want{Install: options{Mirror: m.serve(repos.Apt(t, m.debs()))}}, "package-lock")

	done := m.background(request)
	m.awaitLock()
	m.Run("touch /root/go-on")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	m.expectConverged(request, testbed.Version())
}

func (m *machine) powerCut() {
	m.Reboot()
	m.Run("touch /root/go-on")
	m.connect()
}

func TestAnotherPackagesInterruptedInstallIsFinished(t *testing.T) {
	m := newMachine(t)
	m.slowDeb("postinst")
	m.powerCut()

	m.install(Want{Install: options{Mirror: m.serve(repos.Apt(t, m.debs()))}}, testbed.Version())
	m.expectOutput("dpkg -s slow", "install ok installed")
}

func TestAPowerCutDuringTheInstallIsMended(t *testing.T) {
	// Each of these is called by a script of Salt's packages, in this order.
	for _, program := range []string{"useradd", "update-rc.d"} {
		t.Run(program, func(t *testing.T) {
			m := newMachine(t)
			request := Want{Install: options{TmpDir: "/var/tmp/.saltcloud"}, Directory: directory(t, m.debs())}
			m.Run(`mv "/usr/sbin/$1" /root`, program)
			m.WriteFile("/usr/sbin/"+program, "#!/bin/sh\n"+pause+"exec /root/"+program+` "$@"`, 0o755)
			m.WriteFile("/usr/sbin/site-policy", "#!/bin/sh\n[ \"$1\" != cron ] || exit 101\n", 0o755)
			m.Run("ln -s site-policy /usr/sbin/policy-rc.d")

			done := m.background(request)
			m.awaitPause()
			_ = m.shell.Close()
			m.powerCut()
			if err := <-done; err == nil || !m.facts().Broken {
				t.Fatalf("the cut went unnoticed: %v, %+v", err, m.facts())
			}
			m.expectOutput("for name in salt-minion cron; do policy-rc.d $name start && printf 0, || printf $?,; done", "0,101,")

			m.install(request, testbed.Version())
			m.expectOutput("readlink /usr/sbin/policy-rc.d", "site-policy")
			m.expectGone("/var/tmp/.saltcloud*")
		})
	}
}

func TestAUsersScriptCannotStartTheMinion(t *testing.T) {
	m := newMachine(t)
	m.Upload(m.bed.Packages(), "/root/debs")
	script := "#!/bin/sh\necho \"$word $1\" >/root/said\n" +
		"dpkg -i /root/debs/salt-common* /root/debs/salt-minion* >/dev/null 2>&1 && exit 7 # no newline"

	env := map[string]model.Secret{"word": "variable"}
	err := m.host.Do(t.Context(), op.RunScript{Script: model.Script{Text: model.Secret(script), Args: "argument", Env: env}})

	if !fault.Is(err, fault.HookFailed) || m.MinionPIDs() != nil {
		t.Fatalf("%v, minion processes %v", err, m.MinionPIDs())
	}
	m.expectOutput("cat /root/said", "variable argument")
	m.expectConverged(Want{}, testbed.Version())
}
