package provision

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"testing"
	"time"

	"saltstrap/bootstrap"
	"saltstrap/internal/master"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/hostrun"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// cutter is the real network, cut for good at one of the operations that change something.
type cutter struct {
	network
	at int

	mu   sync.Mutex
	seen int
	cut  string
}

// pass runs an operation unless the run is dead, and has the run die just after the chosen one.
func (c *cutter) pass(name string, changes bool, operation func() error) error {
	c.mu.Lock()
	dead := c.cut != ""
	if changes && !dead {
		if c.seen++; c.seen == c.at {
			c.cut = name
		}
	}
	fatal := c.cut != ""
	c.mu.Unlock()
	if !fatal {
		return operation()
	}
	if !dead {
		_ = operation()
	}
	return errLost
}

// changesNothing matches the commands that only look, probe or tell.
var changesNothing = regexp.MustCompile(`^(inspect|read|search|write in|diagnose|mark|run [Ss]alt('s)?|pass on) `)

type cutShell struct {
	*posixsh.Shell
	*cutter
}

func (s cutShell) Run(ctx context.Context, cmd posixsh.Command) (result posixsh.Result, err error) {
	// Looking changes nothing, so a cut there is one before the next change.
	looks := changesNothing.MatchString(cmd.Name)
	err = s.pass(cmd.Name, !looks, func() error { result, err = s.Shell.Run(ctx, cmd); return err })
	return result, err
}

func (s cutShell) Upload(ctx context.Context, file posixsh.File) error {
	return s.pass("upload", true, func() error { return s.Shell.Upload(ctx, file) })
}

func (c *cutter) Dial(ctx context.Context, want mapfile.Host, wait time.Duration) (hostrun.Machine, error) {
	shell, err := posixsh.Dial(ctx, c.dialer, c.hostTarget(want, wait))
	if err != nil {
		return nil, err
	}
	return connectedHost{bootstrap.New(cutShell{shell, c}, bootstrap.Options{}), shell}, nil
}

func (c *cutter) openMaster(ctx context.Context, login model.Login) (master.Master, error) {
	return rootshell.Open(ctx, func(ctx context.Context) (rootshell.Shell, error) {
		shell, err := posixsh.Dial(ctx, c.dialer, sshconn.Target{Login: login})
		return cutShell{shell, c}, err
	}, "")
}

// One host goes through enrolment, re-key and destroy for each place to cut.
func TestEveryCutOnLightHosts(t *testing.T) {
	testbed.OnlyLong(t)
	t.Parallel()
	bed := testbed.NewStandIn(t)
	masters, packages := []*testbed.Master{bed.Master("m1"), bed.Master("m2")}, bed.Packages()
	login := func(h *testbed.Host) model.Login {
		return model.Login{Host: h.Addr, User: "root", KeyFile: bed.Key}
	}
	// More than any verb has, with a rotation that another host's run owes. The last place must go unreached.
	const places = 26
	var wg sync.WaitGroup
	atOnce := make(chan struct{}, 8)
	for at := 1; at <= places; at++ {
		h := bed.Host(fmt.Sprint("cut-", at))
		fleet := &mapfile.Fleet{Masters: map[string]mapfile.Master{}, Hosts: []mapfile.Host{{
			ID: h.Name, Login: login(h), Masters: []string{masters[0].Addr, masters[1].Addr}, KeySize: 2048, RemoveConfigOnDestroy: true,
			Minion: map[string]any{"id": h.Name, "master": []any{masters[0].Addr, masters[1].Addr}},
		}}}
		for _, m := range masters {
			fleet.Masters[m.Addr] = mapfile.Master{Machines: []model.Login{login(m.Host)}}
		}
		wg.Go(func() {
			atOnce <- struct{}{}
			defer func() { <-atOnce }()
			for _, goal := range []Goal{Apply, Rekey, Destroy} {
				cut := runCut(t, fleet, packages, goal, at)
				if cut != "" && at == places {
					t.Errorf("%s has more operations than are cut", goal)
				}
				if cut != "" {
					h.Reboot()
					t.Logf("%s: %s was cut at %q", h.Name, goal, cut)
					runCut(t, fleet, packages, goal, 0)
				}
				wantAtRest(t, h, masters, goal)
			}
		})
	}
	wg.Wait()
	for _, m := range masters {
		if denied := m.EverDenied(); len(denied) > 0 {
			t.Errorf("%s denied %v", m.Name, denied)
		}
	}
}

// runCut returns the operation that was cut, or nothing if the run had fewer.
func runCut(t *testing.T, fleet *mapfile.Fleet, packages string, goal Goal, at int) string {
	opts := Options{Packages: packages, HostKeyPolicy: "off", PingTimeout: 3 * time.Minute}
	c := &cutter{network: newNetwork(fleet, opts), at: at}
	r := open(fleet, opts, c)
	defer r.Close()
	if _, err := r.Plan(t.Context(), goal, fleet.Hosts); err != nil {
		t.Error(err)
	}
	report := r.Execute(t.Context()).Hosts[0]
	if c.cut == "" && report.Error != nil {
		t.Errorf("%s: %s: %+v", report.ID, goal, report.Error)
	}
	return c.cut
}

func wantAtRest(t *testing.T, h *testbed.Host, masters []*testbed.Master, goal Goal) {
	want := pki.Blank
	if goal != Destroy {
		want = pki.Clean(h.MinionKey())
	}
	if running := len(h.MinionPIDs()) > 0; running == (goal == Destroy) || h.Exists("/etc/salt/minion.d/saltstrap-block.conf") {
		t.Errorf("%s is not at rest after %s", h.Name, goal)
	}
	for _, m := range masters {
		if pki.Clean(m.Key(testbed.Accepted, h.Name)) != want || m.Key(testbed.Pending, h.Name)+m.Key(testbed.Rejected, h.Name) != "" {
			t.Errorf("%s has the wrong files for %s after %s", m.Name, h.Name, goal)
		}
	}
}
