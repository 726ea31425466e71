package provision

import (
	"fmt"
	"testing"
	"testing/synctest"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// journeys are the changes that a run can be cut off in.
var journeys = map[string]func(f *modelFleet) command{
	"enrol": func(f *modelFleet) command {
		f.want("a").Hooks = model.Hooks{Preflight: []string{"before"}, Inline: []string{"after"}}
		return command{goal: Apply}
	},
	"enrol an image's idle minion": func(f *modelFleet) command {
		f.hosts["a"].disk = disk{version: "3007.8", enabled: true}
		f.start(f.hosts["a"])
		return command{goal: Apply}
	},
	"repair": func(f *modelFleet) command {
		f.deploy("a", "a", "m1", "m2")
		f.masters["m1"].entries["a"] = pki.Entry{Accepted: f.newKey()}
		return command{goal: Apply, opts: Options{Repair: true}}
	},
	"move": func(f *modelFleet) command {
		f.run(command{goal: Apply})
		f.assign("a", nil, "m4")
		return command{goal: Apply}
	},
	"upgrade": func(f *modelFleet) command {
		f.run(command{goal: Apply})
		f.want("a").Install.Version = "3007.1"
		return command{goal: Apply}
	},
	"rekey": func(f *modelFleet) command {
		f.run(command{goal: Apply})
		return command{goal: Rekey}
	},
	"rekey a reinstalled host": func(f *modelFleet) command {
		f.run(command{goal: Apply})
		f.hosts["a"].disk, f.hosts["a"].process = disk{}, nil
		return command{goal: Rekey}
	},
	"take over": func(f *modelFleet) command {
		f.deploy("a", "other", "m1", "m3")
		return command{goal: Rekey, opts: Options{Force: true}}
	},
	"destroy": func(f *modelFleet) command {
		f.run(command{goal: Apply})
		return command{goal: Destroy, opts: Options{Purge: true}}
	},
}

// The model checks after each part of each operation that a reboot at that instant
// would be harmless. Here the host then does reboot, and one more run must converge.
// cutStride is the distance between two cuts. -short takes a sample, since it also runs under the race detector.
func cutStride() int {
	if testing.Short() {
		return 7
	}
	return 1
}

// kindsToCut are all kinds of fault, or with -short only the first.
func kindsToCut() []faultKind {
	if testing.Short() {
		return faultKinds[:1]
	}
	return faultKinds
}

func TestEveryCutIsSafeAndOneMoreRunConverges(t *testing.T) {
	for name, prepare := range journeys {
		for _, withRegistry := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, registry %v", name, withRegistry), func(t *testing.T) {
				t.Parallel()
				for _, kind := range kindsToCut() {
					cutEverywhere(t, prepare, withRegistry, kind)
				}
			})
		}
	}
}

func cutEverywhere(t *testing.T, prepare func(*modelFleet) command, withRegistry bool, kind faultKind) {
	for at, reached := 1, true; reached; at += cutStride() {
		for _, reboot := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				f := newModelFleet(t, "a")
				if withRegistry {
					f.useRegistry()
				}
				reached = f.cutAndResume(prepare(f), kind, at, reboot)
			})
		}
	}
}

func (f *modelFleet) useRegistry() {
	f.fleet.Registry, f.records = &model.Registry{}, map[string]model.KeyRecord{}
}

// cutAndResume reports whether the run got as far as the operation to cut.
func (f *modelFleet) cutAndResume(c command, kind faultKind, at int, reboot bool) bool {
	h := f.hosts["a"]
	keyBefore, inUse := h.private, h.setup.MasterKey != ""
	f.excuse()
	cut := c
	cut.fault, cut.faultAt, cut.hostWaits = kind, at, reboot
	_, w := f.run(cut)
	if reboot {
		f.log("reboot")
		f.reboot(h)
	}
	f.run(c)

	if c.goal == Destroy {
		f.wantDestroyed("a")
	} else {
		f.wantConverged("a")
	}
	if inUse && (h.private == keyBefore) != (c.goal == Apply) {
		f.violate("the key is not what %s should leave", c.goal)
	}
	for _, hook := range append(f.want("a").Hooks.Preflight, f.want("a").Hooks.Inline...) {
		// Only a hook that was cut off may run twice.
		if runs := h.hookRuns[hook]; runs != 1 && (runs != 2 || kind == interrupted) {
			f.violate("the hook %q ran %d times", hook, runs)
		}
	}
	if _, held := f.masters["m1"].entries["a"]; held && f.want("a").Masters[0] == "m4" {
		f.violate("the former master keeps the key")
	}
	f.verdict()
	return w.operations >= at
}
