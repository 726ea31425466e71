// Package installtest runs the package planner and the installer together, on real package managers.
package installtest

import (
	"strings"
	"sync"
	"testing"

	"saltstrap/bootstrap"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
	"saltstrap/provision/internal/plan/packages"
)

type (
	Want    = packages.Want
	options = model.Install
)

func TestMain(m *testing.M) { testbed.Main(m) }

// machine is a test host with a root shell over SSH.
type machine struct {
	*testbed.Host
	t     *testing.T
	bed   *testbed.Bed
	shell *posixsh.Shell
	host  *bootstrap.Host
	// manager is set on hosts with rpms.
	manager testbed.Manager
	// said collects what -v would show, and errors.
	said *transcript
}

type transcript struct {
	sync.Mutex
	strings.Builder
}

func (s *transcript) add(_, line string) {
	s.Lock()
	defer s.Unlock()
	s.WriteString(line + "\n")
}

func newMachine(t *testing.T, options ...testbed.Option) *machine {
	t.Helper()
	t.Parallel()
	bed := testbed.NewStandIn(t)
	m := &machine{Host: bed.Host("web1", options...), t: t, bed: bed, said: &transcript{}}
	m.connect()
	return m
}

func (m *machine) connect() {
	m.t.Helper()
	dialer := &sshconn.Dialer{HostKeyPolicy: "off", Log: m.said.add}
	shell, err := posixsh.Dial(m.t.Context(), dialer, sshconn.Target{Login: model.Login{Host: m.Addr, User: "root", KeyFile: m.bed.Key}})
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = shell.Close() })
	m.shell, m.host = shell, bootstrap.New(shell, bootstrap.Options{})
}

func (m *machine) facts() model.PackageFacts {
	m.t.Helper()
	facts, err := m.host.Inspect(m.t.Context())
	if err != nil {
		m.t.Fatal(err)
	}
	return facts.Packages
}

func (m *machine) plan(request Want) model.PackageChange {
	m.t.Helper()
	system := m.facts()
	change, err := packages.Plan(request, system)
	if !change.Needed() {
		m.t.Fatalf("no change for %+v: %v", system, err)
	}
	// No host trusts the certificate of a test mirror, and each signs with a key of its own.
	if change.Source.Repository != "" {
		change.Source.KeyURL = change.Source.Repository.MirrorKey(true)
	}
	return change
}

// install plans and runs, and expects the version, a tidy host and nothing left to do.
func (m *machine) install(request Want, want string) {
	m.t.Helper()
	if err := m.host.Do(m.t.Context(), op.Install{Change: m.plan(request)}); err != nil {
		m.t.Fatalf("installing %s: %v\n%s", want, err, m.said)
	}
	m.expectConverged(request, want)
}

func (m *machine) expectConverged(request Want, want string) {
	m.t.Helper()
	system := m.facts()
	if change, err := packages.Plan(request, system); change.Needed() || err != nil || system.Installed != want {
		m.t.Fatalf("after installing %s the host is %+v, and the plan %+v, %v", want, system, change, err)
	}
	m.expectOutput("salt-minion --version", want)
	m.expectOutput("command -v salt-master || command -v salt-key || echo none", "none")
	m.expectTidy()
}

func (m *machine) expectTidy() {
	m.t.Helper()
	m.expectGone("/var/lib/saltstrap/install /run/saltstrap-install /usr/sbin/policy-rc.d.* /opt/saltstack/.saltstrap-*")
	m.expectOutput("grep -qs saltstrap /usr/sbin/policy-rc.d || echo restored", "restored")
}

func (m *machine) expectGone(patterns string) {
	m.t.Helper()
	if left := m.Run("ls -d " + patterns + " 2>/dev/null || :"); left != "" {
		m.t.Fatalf("left on the host:\n%s", left)
	}
}

func (m *machine) expectOutput(script, want string) {
	m.t.Helper()
	if got, _ := m.Try(script); !strings.Contains(got, want) {
		m.t.Fatalf("%s printed %q, want %q in it", script, got, want)
	}
}

// refuse expects a run to fail, with the installed version as it was.
func (m *machine) refuse(request Want, code string, mentions ...string) {
	m.t.Helper()
	before, change := m.facts(), m.plan(request)
	change.LockWait = 0
	err := m.host.Do(m.t.Context(), op.Install{Change: change})
	expectFault(m.t, err, code, mentions...)
	if after := m.facts(); after != before {
		m.t.Fatalf("a failed install changed the host from %+v to %+v", before, after)
	}
	m.expectTidy()
	m.said.add("", err.Error())
}

func (m *machine) purge() {
	m.t.Helper()
	m.WriteFile("/var/cache/salt/minion/files/base/top.sls", "", 0o600)
	for range 2 {
		m.facts()
		if err := m.host.Do(m.t.Context(), op.Purge{Repository: true}); err != nil {
			m.t.Fatal(err)
		}
	}
	if system := m.facts(); system.Installed != "" || system.Broken {
		m.t.Fatalf("after a purge: %+v", system)
	}
	m.expectGone("/etc/systemd/system/salt-minion.service")
	m.expectGone("/usr/bin/salt-minion /etc/init.d/salt-minion /etc/*/*/*saltstrap* /etc/*/saltstrap*")
	m.expectGone("/var/cache/salt/minion /var/lib/saltstrap")
	m.expectTidy()
}

// expectServiceWorks starts and stops the minion through a unit or script that saltstrap wrote.
func (m *machine) expectServiceWorks(control string) {
	m.t.Helper()
	m.expectOutput("cat /etc/systemd/system/salt-minion.service /etc/init.d/salt-minion", "Written by saltstrap")
	m.WriteFile("/etc/salt/minion.d/test.conf", "id: web1\nmaster: 127.0.0.1\n", 0o644)
	m.Run(control + " start")
	m.bed.Eventually("the service runs", func() bool {
		_, err := m.Try(control + " status")
		return err == nil && m.MinionPIDs() != nil
	})
	m.Run(control + " stop")
	m.bed.Eventually("the minion ends", func() bool { return m.MinionPIDs() == nil })
	m.expectOutput(control+" status || echo status $?", "status 3")
}

func (m *machine) debs(versions ...string) repos.Files {
	m.t.Helper()
	return repos.Load(m.t, m.bed.Packages(versions...))
}

func (m *machine) serve(files repos.Files) string { return repos.Serve(m.t, files).URL }

func directory(t *testing.T, files repos.Files) *model.PackageDirectory {
	t.Helper()
	dir, err := bootstrap.OpenDirectory(files.Save(t, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func expectFault(t *testing.T, err error, code string, mentions ...string) {
	t.Helper()
	failure := fault.From(err)
	if failure == nil || failure.Code != code || failure.Hint == "" {
		t.Fatalf("got %#v, want a %s with a hint", failure, code)
	}
	for _, text := range mentions {
		if !strings.Contains(failure.Cause+" "+failure.Hint, text) {
			t.Fatalf("%q is not in %q, hint %q", text, failure.Cause, failure.Hint)
		}
	}
	t.Logf("%s: %s", code, failure.Cause)
}

// posingAs makes a test host name another system.
func posingAs(id, release string) testbed.Option {
	return testbed.SetupFunc(func(h *testbed.Host) {
		h.Run("rm /etc/os-release")
		h.WriteFile("/etc/os-release", "ID="+id+"\nVERSION_ID=\""+release+"\"\n", 0o644)
	})
}
