package rootshell_test

import (
	"fmt"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
)

// spyingGrep counts the searches of all accepted keys.
const spyingGrep = `#!/bin/sh
case $* in *' minions/') echo >>/run/searches ;; esac
exec /usr/bin/grep "$@"
`

// meddlingChown accepts a key in the middle of a write, as salt-key may.
const meddlingChown = `#!/bin/sh
[ ! -e minions_pre/meddler ] || mv minions_pre/meddler minions/
exec /usr/bin/chown "$@"
`

func TestALongRunRefusesClonesWithoutSearchingForEachBatch(t *testing.T) {
	_, machine, open := start(t)
	machine.WriteFile("/usr/local/bin/grep", spyingGrep, 0o755)
	machine.WriteFile("/usr/local/bin/chown", meddlingChown, 0o755)
	machine.WriteFile("/run/searches", "", 0o644)
	put := func(state testbed.KeyState, id string) {
		machine.PutKey(state, id, string(accepted(id).Accepted.File()))
	}
	put(testbed.Accepted, "before")
	searches := func() int { return len(machine.ReadFile("/run/searches")) }

	for name, others := range map[string]func(m master.Master){
		"before":  func(master.Master) {},
		"saltkey": func(master.Master) { put(testbed.Accepted, "saltkey") },
		"swapped": func(master.Master) {
			machine.Run(`rm "$1/minions/swapped0"`, machine.KeyDir)
			put(testbed.Accepted, "swapped")
		},
		"rival": func(master.Master) {
			wantCodes(t, open().Write(t.Context(), master.Change{ID: "rival", To: accepted("rival")}), "done")
		},
		"meddler": func(m master.Master) {
			put(testbed.Pending, "meddler")
			wantCodes(t, m.Write(t.Context(), master.Change{ID: "meanwhile", To: accepted("meanwhile")}), "done")
		},
	} {
		m, start := open(), searches()
		register := func(id, key string, want fault.Code) {
			t.Helper()
			wantCodes(t, m.Write(t.Context(), master.Change{ID: id, To: accepted(key)}), want)
		}
		for i := range 10 {
			if err := m.CheckWrite(t.Context()); err != nil {
				t.Fatal(err)
			}
			register(fmt.Sprint(name, i), fmt.Sprint(name, i), "done")
		}
		register("clone", name+"0", fault.ClonedKey)
		register("clone", name+"9", fault.ClonedKey)
		wantCodes(t, m.Write(t.Context(), master.Change{ID: name + "9", From: accepted(name + "9"), Cause: model.Released}), "done")
		register(name+"-heir", name+"9", "done")
		if got := searches() - start; got != 7 {
			t.Errorf("%s: %d searches, want only the first 7", name, got)
		}
		others(m)
		register("clone", name, fault.ClonedKey)
	}
}
