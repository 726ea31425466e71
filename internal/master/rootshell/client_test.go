package rootshell_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/testbed"
)

const python = "/opt/saltstack/salt/bin/python3"

// rig is a master with one minion, "web", and a salt command that counts its runs.
type rig struct {
	*testing.T
	master.Master
	bed     *testbed.Bed
	machine *testbed.Master
	web     *testbed.Host
}

func newRig(t *testing.T) rig {
	bed, machine, open := start(t)
	web := bed.Host("web")
	web.Enrol(machine)
	machine.WriteFile("/usr/local/bin/salt", "#!/bin/sh\necho >>/run/salt-runs\nexec /usr/bin/salt \"$@\"\n", 0o755)
	machine.WriteFile("/run/salt-runs", "", 0o644)
	return rig{t, open(), bed, machine, web}
}

func (r rig) saltRuns() int { return len(r.machine.ReadFile("/run/salt-runs")) }

// anyProgram also matches the resource tracker that Python 3.14 starts beside a client.
const anyProgram = `^[^ ]*python3[^ ]* (-[A-Z]+ )?-c`

// clients returns their process ids and pipes.
func (r rig) clients() []string {
	return strings.Fields(r.machine.Run(`pgrep -f "$1 #" || true; find /run -maxdepth 1 -type p -name 'saltstrap*'`, anyProgram))
}

func (r rig) fire(name, text string) error {
	return r.Fire(r.Context(), master.Event{Tag: "salt/cloud/" + name, Data: map[string]any{"text": text}})
}

func (r rig) awaitEvent(name string) {
	r.bed.Eventually("the event "+name, func() bool {
		return slices.ContainsFunc(r.machine.Events(), func(e testbed.Event) bool { return e.Tag == "salt/cloud/"+name })
	})
}

// awaitAnswer allows for a ping that is lost on a busy machine, but for no error.
func (r rig) awaitAnswer() {
	r.bed.Eventually("web answers", func() bool {
		answered, err := r.Ping(r.Context(), "web")
		if err != nil {
			r.Fatal(err)
		}
		return answered
	})
}

func (r rig) wantSilence(id string) {
	r.Helper()
	if answered, err := r.Ping(r.Context(), id); answered || err != nil {
		r.Errorf("a ping of %s gave %v, %v; want silence", id, answered, err)
	}
}

func TestPingsAndEventsShareOneProcessThatEndsWithTheRun(t *testing.T) {
	r := newRig(t)
	r.awaitAnswer()
	before := r.clients()

	// Each is longer than a pipe takes in one piece, and pings go down the same pipe.
	var requests sync.WaitGroup
	for i := range 5 {
		requests.Go(func() {
			if err := r.fire(fmt.Sprint("long", i), strings.Repeat("é \n", 20000)); err != nil {
				t.Error(err)
			}
		})
	}
	r.wantSilence("nobody")
	r.awaitAnswer()
	requests.Wait()
	r.awaitEvent("long4")
	r.web.StopMinion()
	r.wantSilence("web")

	if now := r.clients(); len(now) != 2 || !slices.Equal(now, before) || r.saltRuns() > 0 {
		t.Errorf("process and pipe were %v, and are %v; salt ran %d times", before, now, r.saltRuns())
	}
	r.Close()
	if left := r.clients(); len(left) > 0 {
		t.Errorf("left on the master: %v", left)
	}
	r.bed.Eventually("the client's helpers have ended", func() bool { return r.machine.Run(`pgrep -f "$1" || true`, anyProgram) == "" })
}

func TestPingsAndEventsGoOnAfterTheMasterRestarts(t *testing.T) {
	r := newRig(t)
	r.awaitAnswer()

	r.machine.StopService()
	if _, err := r.Ping(t.Context(), "web"); !errors.Is(err, master.ErrStopped) {
		t.Errorf("a ping from a stopped master gave %v", err)
	}
	if err := r.fire("lost", ""); !errors.Is(err, master.ErrStopped) {
		t.Errorf("an event on a stopped master gave %v", err)
	}
	r.machine.StartService()
	r.awaitAnswer()

	// This time no request notices the stop.
	r.machine.StopService()
	r.machine.StartService()
	r.machine.AwaitPing("web") // A real master records events only once it has settled.
	if err := r.fire("after", ""); err != nil {
		t.Error(err)
	}
	r.awaitEvent("after")
	r.awaitAnswer()
}

func TestEventsAndPingsGoOnAfterTheConnectionBreaks(t *testing.T) {
	r := newRig(t)
	r.awaitAnswer()
	hangUp := func() { r.machine.Run(`pkill -f '^sshd: root@'`) }

	hangUp()
	// An event that meets the break is not sent again, since it may have arrived.
	rootshell.AwaitClientEnd(r.Master)
	if err := r.fire("after", ""); err != nil {
		t.Fatal(err)
	}
	r.awaitEvent("after")
	hangUp()
	r.awaitAnswer()
}

func TestPingUsesTheSaltCommandWhereItsPythonDoesNotServe(t *testing.T) {
	r := newRig(t)
	// Real Salt's commands run on this Python too, so only saltstrap's use of it fails.
	r.machine.Run(`mv "$1" "$1-real"`, python)
	r.machine.WriteFile(python, `#!/bin/sh
[ "$1" = -c ] || exec "$0-real" "$@"
echo >>/run/attempts
echo "No module named 'salt'" >&2
exit 1
`, 0o755)

	r.awaitAnswer()
	r.wantSilence("nobody")
	r.web.StopMinion()
	r.wantSilence("web")
	if tries := len(r.machine.ReadFile("/run/attempts")); tries != 1 || r.saltRuns() < 2 {
		t.Errorf("Python was tried %d times, want 1; salt ran %d times", tries, r.saltRuns())
	}
	if err := r.fire("lost", ""); !fault.Is(err, fault.MasterFailed) || !strings.Contains(err.Error(), "No module named") {
		t.Errorf("an event gave %v", err)
	}
}

// slowJobCache makes real Salt obey the stand-in's option.
const slowJobCache = `import time

def prep_jid(nocache=False, passed_jid=None): return passed_jid
def save_load(jid, load, minions=None): time.sleep(__opts__["job_cache_seconds"] if minions else 0)
def get_load(jid): return {"jid": jid}
def returner(load): pass
`

func TestMasterThatIsSlowToSendAPingStillHearsTheAnswer(t *testing.T) {
	r := newRig(t)
	r.machine.StopService()
	r.machine.WriteFile("/srv/returners/slow.py", slowJobCache, 0o644)
	r.machine.WriteFile("/etc/salt/master.d/slow.conf", "{returner_dirs: [/srv/returners], master_job_cache: slow, job_cache_seconds: 3}",
		0o644)
	r.machine.StartService()
	r.awaitAnswer()

	if answered, err := r.Ping(t.Context(), "web"); !answered || err != nil {
		t.Errorf("the ping gave %v, %v", answered, err)
	}
}

func TestClientThatHasWorkedIsReplacedAfterAFailure(t *testing.T) {
	r := newRig(t)
	r.awaitAnswer()
	r.machine.Run(`rm /run/saltstrap-client-*`)
	r.awaitAnswer()

	before := r.saltRuns()
	r.awaitAnswer()
	if runs := r.saltRuns() - before; runs > 0 {
		t.Errorf("salt ran %d more times", runs)
	}
}

func TestAnIdleClientIsReplacedBeforeItEnds(t *testing.T) {
	r := newRig(t)
	r.awaitAnswer()
	before := r.clients()
	rootshell.IdleClient(r.Master)
	r.awaitAnswer()
	if now := r.clients(); len(now) != 2 || slices.Equal(now, before) || r.saltRuns() > 0 {
		t.Errorf("process and pipe were %v, and are %v; salt ran %d times", before, now, r.saltRuns())
	}
}

// Silence lets a key be replaced, so nothing else may look like it.
func TestClientThatDiesDuringAPingIsNotSilence(t *testing.T) {
	r := newRig(t)
	r.machine.Run(`mv "$1" "$1-real"`, python)
	// Its end becomes known only after the ping's window.
	r.machine.WriteFile(python, "#!/bin/sh\necho ready\nread -r number _\necho \"$number published\"\nread -r _\nexit 1\n", 0o755)

	if answered, err := r.Ping(t.Context(), "web"); answered || !fault.Is(err, fault.MasterFailed) {
		t.Errorf("the ping gave %v, %v", answered, err)
	}
}

// Some clients end at once when the event bus is gone, before the request has been looked at.
func TestClientThatEndsForAStoppedMasterSaysSo(t *testing.T) {
	r := newRig(t)
	r.machine.StopService()
	r.machine.Run(`mv "$1" "$1-real"`, python)
	r.machine.WriteFile(python, "#!/bin/sh\necho 'Connection refused' >&2\nexit 1\n", 0o755)

	for range 20 {
		if err := r.fire("lost", ""); !errors.Is(err, master.ErrStopped) {
			t.Fatalf("an event gave %v", err)
		}
		if _, err := r.RollCall(t.Context(), []string{"web"}); !errors.Is(err, master.ErrStopped) {
			t.Fatalf("a roll call gave %v", err)
		}
	}
}
