// Package systems_test takes a host through its whole life on real Salt under systemd, once for each package manager.
package systems_test

import (
	"net/http"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	apply     = "apply " + site.OwnSource
	apply3006 = apply + " --salt-version 3006"
	apply3008 = apply + " --salt-version 3008"
)

func TestTheLifeOfAHost(t *testing.T) {
	t.Parallel()
	for _, manager := range testbed.Managers {
		t.Run(string(manager), func(t *testing.T) {
			if manager != testbed.Apt && manager != testbed.DNF5 {
				testbed.OnlyLong(t)
			}
			h := newHost(t, manager)
			h.enrol()
			h.rekeyAndReboot()
			h.updateWithoutMovingSalt()
			h.installModules()
			h.refuseToUpgradeWithoutRoom()
			h.refuseToLoseACompiledModule()
			h.failToUpgradeAndGoBack()
			h.upgrade()
			h.losePowerWhileDowngrading()
			h.destroy()
		})
	}
}

func (h *host) enrol() {
	h.site.Run(0, apply3006).Has(h.Name, site.Enrolled)
	h.runs(testbed.Salt3006)

	untouched, requests := h.site.Untouched(h.Host), len(h.mirror.Requests())
	h.site.Run(0, apply).Has(h.Name, "unchanged")
	untouched()
	if asked := h.mirror.Requests()[requests:]; len(asked) > 0 {
		h.t.Errorf("a second apply asked the mirror for %v", asked)
	}
}

func (h *host) rekeyAndReboot() {
	former := h.MinionKey()
	h.site.Run(0, "rekey --all "+site.OwnSource)
	if h.MinionKey() == former {
		h.t.Error("the host kept its key")
	}
	h.Reboot()
	h.runs(testbed.Salt3006)
}

// Another repository has 3008, and ours is down.
func (h *host) updateWithoutMovingSalt() {
	h.addRepository("salt", h.rival.URL)
	h.mirror.Fail(http.StatusServiceUnavailable)
	defer h.mirror.Fail(0)
	said := h.Run(updates[h.manager])
	if len(h.rival.Requests()) == 0 || h.packages() != testbed.Salt3006+" "+testbed.Salt3006 {
		h.t.Fatalf("the host's own update asked the other repository for %v, and left Salt at %s:\n%s", h.rival.Requests(), h.packages(), said)
	}
	// From here on it is only a repository that is in the way.
	h.rival.Fail(http.StatusServiceUnavailable)
}

// refuses wants an upgrade to fail before it has changed anything.
func (h *host) refuses(code string) site.Report {
	h.t.Helper()
	before, sources := site.SnapshotOfSalt(h.Host), h.sources()
	report := h.site.Run(1, apply3008).Has(h.Name, "failed "+code)
	if site.SnapshotOfSalt(h.Host) != before || h.sources() != sources || h.Exists(kept) {
		h.t.Errorf("%s changed the host from\n%s\n%s\nto\n%s\n%s", code, before, sources, site.SnapshotOfSalt(h.Host), h.sources())
	}
	return report
}

func (h *host) refuseToUpgradeWithoutRoom() {
	// This is enough to unpack the new version, but not to go back from half of it.
	h.Run(`mount --bind /opt /mnt
		mount --make-private /mnt
		mount -t tmpfs -o "size=$(($(du -sm /opt | cut -f 1) + 269))m" tmpfs /opt
		cp -a /mnt/. /opt`)
	h.refuses("disk-full").Says("/opt lacks ", " MB are free")
	h.Run("umount --lazy /opt /mnt")
}

// fussyGrain ends the minion on 3008, as a grain that uses something removed may.
const fussyGrain = `import os

import salt.version


def fussy():
    if salt.version.__saltstack_version__.major >= 3008:
        os._exit(1)
    return {}
`

func (h *host) failToUpgradeAndGoBack() {
	owners, sources := h.owners(), h.sources()
	h.WriteFile(grainsDir+"/fussy.py", fussyGrain, 0o644)

	isAsBefore := func() {
		h.t.Helper()
		h.runs(testbed.Salt3006)
		h.stillOwnedAs(owners)
		if now := h.sources(); now != sources {
			h.t.Errorf("the sources were\n%s\nand are now\n%s", sources, now)
		}
	}
	killWhen := func(what, file string) string {
		run := h.site.Start(h.site.Command(apply3008))
		run.Until(what, func() bool { return h.Exists(file) })
		run.Kill()
		h.Run("while [ -e /var/lib/saltstrap/recovery ]; do sleep 1; done")
		return h.ReadFile("/var/lib/saltstrap/recovered")
	}

	h.site.Run(1, apply3008).Has(h.Name, "failed minion-crashed").Says("went back to "+testbed.Salt3006, "and answers")
	isAsBefore()

	if did := killWhen("it fetches", "/var/lib/saltstrap/upgrade"); h.Exists("/var/lib/saltstrap/upgrade") {
		h.t.Errorf("the fetched packages are still there: %s", did)
	}
	isAsBefore()

	if testbed.Long {
		if did := killWhen("it installs", "/var/lib/saltstrap/install"); !strings.Contains(did, "went back") {
			h.t.Errorf("the host did this: %s", did)
		}
		isAsBefore()
	}
	// Salt also loads what it has compiled.
	h.Run(`rm -r "$1/fussy.py" "$1/__pycache__"`, grainsDir)
}

func (h *host) upgrade() {
	owners, key := h.owners(), h.MinionKey()

	h.site.Run(0, apply3008).Says("Python 3.14", "plain")

	h.runs(testbed.Salt3008)
	h.site.Sees(h.master, h.Name, "grains.get modules", `"plain for any, compiled for 314"`)
	h.isPinnedTo("3008")
	h.stillOwnedAs(owners)
	if h.MinionKey() != key {
		h.t.Error("the key has changed")
	}
	h.site.Run(0, apply).Has(h.Name, "unchanged")
}

// pausingChown stops Salt's package script at its worst moment: it has just given the minion's key to the wrong user.
const pausingChown = `#!/bin/sh
/root/chown "$@"
case $* in *deploy*pki/minion*) touch /root/paused; sleep 600 ;; esac
`

func (h *host) losePowerWhileDowngrading() {
	owners := h.owners()
	h.Run("mv /usr/bin/chown /root")
	h.WriteFile("/usr/bin/chown", pausingChown, 0o755)
	run := h.site.Start(h.site.Command(apply3006))
	run.Until("a script of the new package runs", func() bool { return h.Exists("/root/paused") })
	h.Run("mv /root/chown /usr/bin")
	h.Stop()
	run.Kill()
	h.Reboot()

	// The host finishes the change by itself.
	h.Run("while [ -e /var/lib/saltstrap/recovery ]; do sleep 1; done")
	h.t.Log(h.Run("cat /var/lib/saltstrap/recovered /run/saltstrap/recovery.log | grep -v ^@"))
	h.runs(testbed.Salt3006)
	h.site.Sees(h.master, h.Name, "grains.get modules", `"plain for any, compiled for 311"`)
	h.isPinnedTo("3006")
	h.stillOwnedAs(owners)
	h.site.Run(0, apply3006)
}

func (h *host) destroy() {
	h.site.Run(0, "destroy --all --purge "+site.OwnSource)

	h.site.Holds([]*testbed.Master{h.master})
	h.Reboot()
	if h.MinionPIDs() != nil || h.Exists("/usr/bin/salt-minion") || h.packages() != "" || h.sources() != "" {
		h.t.Errorf("the purge left processes %v, packages %q or sources:\n%s", h.MinionPIDs(), h.packages(), h.sources())
	}
}
