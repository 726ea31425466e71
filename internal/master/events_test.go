package master_test

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/master"
)

func TestEventsShareOneProcessThatEndsWithTheRun(t *testing.T) {
	machine, open := start(t)
	m := open()
	fire := func(tag string) error {
		return m.Fire(t.Context(), master.Event{Tag: "salt/cloud/" + tag, Data: map[string]any{"name": tag}})
	}
	arrives := func(tag string) {
		t.Helper()
		if err := fire(tag); err != nil {
			t.Fatal(err)
		}
		machine.Run(`for _ in $(seq 600); do grep -q "$1" /var/log/salt/events.jsonl && exit; sleep 0.2; done; exit 1`, "salt/cloud/"+tag)
	}
	heralds := func() []string {
		return strings.Fields(machine.Run(`pgrep -f '^[^ ]*python3 -c' || true; find /run -maxdepth 1 -type p`))
	}

	machine.Ping("nobody") // A real master records events only once it has settled.
	arrives("first")
	before := heralds()
	arrives("second")
	if now := heralds(); len(now) != 2 || !slices.Equal(now, before) {
		t.Errorf("process and pipe were %v, and are %v", before, now)
	}

	machine.StopService()
	if fire("lost") == nil {
		t.Error("an event was fired on a stopped master")
	}
	machine.StartService()
	if err := fire("after"); err != nil {
		t.Error(err)
	}
	m.Close()
	if left := heralds(); len(left) > 0 {
		t.Errorf("left on the master: %v", left)
	}
}
