package rootshell_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// start returns a test master, and a way to open it as one more run would.
func start(t *testing.T) (*testbed.Bed, *testbed.Master, func() master.Master) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	machine := bed.Master("m1")
	return bed, machine, opener(t, bed, machine)
}

func opener(t *testing.T, bed *testbed.Bed, machine *testbed.Master) func() master.Master {
	dialer := &sshconn.Dialer{HostKeyPolicy: "off"}
	t.Cleanup(func() { dialer.Close() })
	return func() master.Master {
		opened, err := rootshell.Open(t.Context(), func(ctx context.Context) (rootshell.Shell, error) {
			return posixsh.Dial(ctx, dialer, sshconn.Target{Login: model.Login{Host: machine.Addr, User: "root", KeyFile: bed.Key,
				KnownHostsFile: bed.Home + "/known_hosts"}})
		}, "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { opened.Close() })
		return opened
	}
}

// accepted stands for a key: a write never parses one.
func accepted(name string) pki.Entry {
	return pki.Entry{Accepted: pki.PublicKey("-----BEGIN PUBLIC KEY-----\n" + name + "\n-----END PUBLIC KEY-----")}
}

func wantCodes(t *testing.T, errs []error, want ...fault.Code) {
	t.Helper()
	got := make([]fault.Code, len(errs))
	for i, err := range errs {
		if got[i] = "done"; err != nil {
			got[i] = fault.CodeOf(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v: %v", got, want, errs)
	}
}

func wantKeys(t *testing.T, m master.Master, want map[string]pki.Entry) {
	t.Helper()
	if got, err := m.Keys(t.Context()); err != nil || !maps.Equal(got, want) {
		t.Errorf("the master holds %q, %v; want %q", got, err, want)
	}
}

func TestAWriteComparesBeforeItSwaps(t *testing.T) {
	_, machine, open := start(t)
	m, ctx, k, j := open(), t.Context(), accepted("key+"), accepted("key/")

	wantCodes(t, m.Write(ctx, master.Change{ID: "a", To: k}, master.Change{ID: "b", To: k}, master.Change{ID: "../c", To: j}), "done",
		fault.ClonedKey, "unsafe-id")
	wantCodes(t, m.Write(ctx, master.Change{ID: "a", To: j}, master.Change{ID: "b", To: k}), fault.MasterChanged, fault.ClonedKey)
	// A write whose answer was lost is sent again.
	wantCodes(t, m.Write(ctx, master.Change{ID: "a", To: k}), "done")
	wantKeys(t, m, map[string]pki.Entry{"a": k})
	if asked, err := m.RotateAES(ctx); asked || err != nil {
		t.Errorf("with nothing revoked, RotateAES gives %t, %v", asked, err)
	}

	wantCodes(t, m.Write(ctx, master.Change{ID: "a", From: k, Cause: model.Released}, master.Change{ID: "b", To: k}), "done", "done")
	later := open()
	if asked, err := later.RotateAES(ctx); !later.Info().AESRotationOwed || !asked || err != nil || machine.Rotations() != 1 ||
		open().Info().AESRotationOwed {
		t.Errorf("the revoked key did not lead to one rotation: %t, %v", asked, err)
	}
	wantKeys(t, m, map[string]pki.Entry{"b": k})
}

func TestAnyPendingTextCanBeReplaced(t *testing.T) {
	_, machine, open := start(t)
	texts := []string{
		"", "\n \n", string(pki.Blank), "\xff\xfe \u00e9\u00a0", "a\r\nb\rc", "a\x00b\nc", "|x\nfile minions/b\nchange b - -\n$(id) %s \\n",
		strings.Repeat("long line ", 20000),
	}
	for i, text := range texts {
		machine.WriteFile(fmt.Sprint(machine.KeyDir, "/minions_pre/id", i), text, 0o644)
	}
	// Salt takes this for an id. It must not pass for lines of a request.
	machine.WriteFile(machine.KeyDir+"/minions/x\nchange intruder -,-,-,- k,-,-,-\nput minions\n|", "key", 0o644)

	m, want := open(), map[string]pki.Entry{}
	for i, text := range texts {
		id := fmt.Sprint("id", i)
		found, err := m.Read(t.Context(), id)
		if err != nil || found.Pending == "" {
			t.Errorf("%.40q reads as %q, %v", text, found, err)
		}
		want[id] = accepted(id)
		wantCodes(t, m.Write(t.Context(), master.Change{ID: id, From: found, To: want[id]}), "done")
	}
	wantKeys(t, m, want)
}

func TestOneOfManyWritersWins(t *testing.T) {
	_, _, open := start(t)
	runs, ids := []master.Master{open(), open(), open()}, 20
	var mu sync.Mutex
	var wg sync.WaitGroup
	winners := map[string]pki.Entry{}
	for i := range ids * len(runs) {
		wg.Go(func() {
			change := master.Change{ID: fmt.Sprint("id", i/len(runs)), To: accepted(fmt.Sprint(i))}
			err := runs[i%len(runs)].Write(t.Context(), change)[0]
			mu.Lock()
			defer mu.Unlock()
			if _, taken := winners[change.ID]; err == nil && !taken {
				winners[change.ID] = change.To
			} else if !fault.Is(err, fault.MasterChanged) {
				t.Errorf("a second write of %s gives %v", change.ID, err)
			}
		})
	}
	wg.Wait()
	if len(winners) != ids {
		t.Errorf("%d ids were written, want %d", len(winners), ids)
	}
	wantKeys(t, runs[0], winners)
}
