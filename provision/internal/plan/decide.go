package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

func (a *applying) notDue() string {
	switch age := a.facts.Now.Sub(a.host.KeyDate); {
	case !a.want.Rekey || a.want.OlderThan == 0 || a.who.journal.Operation == model.Rekey:
		return ""
	case a.host.Key == "" || !a.who.used:
		return "it has no key in use, so none is older than asked"
	case age < a.want.OlderThan:
		return "its key is not old enough: it dates from " + a.host.KeyDate.Format(time.DateOnly)
	}
	return ""
}

// decide makes every decision that can end in a refusal.
func (a *applying) decide() (err error) {
	// An old key on a master that is down would get the re-keyed minion denied.
	if a.up, a.down, err = reachable(a.facts.Masters, a.want.AllowDown && !a.want.Rekey); err != nil {
		return err
	}
	if a.who.broken != nil {
		return a.who.broken
	}
	if a.keyDecision, err = a.decideKey(); err != nil {
		return err
	}
	if a.Found, a.NeedsKey = a.host.Key, a.newKey; !a.newKey {
		a.Kept = a.key
	}
	if a.facts.Record != nil {
		a.record = *a.facts.Record
	}
	journal := a.who.journal
	firstKey := a.newKey && len(journal.Masters) == 0 && (!a.who.used || a.host.Key == "")
	a.enrols = firstKey || a.who.other != "" || journal.Operation != "" && journal.HooksOwed
	if err := a.leaveOutDownMasters(); err != nil {
		return err
	}
	if a.setup, err = a.decideSetup(); err != nil {
		return err
	}
	inUse, failover := a.toBeAnswered(), isFailover(a.setup.config)
	if a.Proof.Groups, err = pingGroups(inUse, failover, a.want.AllowDown); err != nil {
		return err
	}
	if err := a.checkOffers(failover); err != nil {
		return err
	}
	if err := a.checkMatch(inUse); err != nil {
		return err
	}
	a.Proof.Endpoints = endpoints(inUse, a.setup.config)
	a.start = startAt(a.Proof.Endpoints, failover)
	if err := a.decidePackages(); err != nil {
		return err
	}
	a.noteUnknownVersion()
	if note := versionTrouble(cmp.Or(a.change.To.Pin, a.host.Version), inUse); note != "" {
		a.Notes = append(a.Notes, note)
	}
	return cmp.Or(a.checkNewVersion(inUse), a.checkSyndic(), a.checkKeyFiles())
}

// checkNewVersion refuses to install a minion that a master would ignore without a word.
func (a *applying) checkNewVersion(masters []Master) error {
	version := a.change.To.Pin
	if file := a.change.Source.Minion; file != nil {
		version = saltversion.Clean(file.Version)
	}
	if cause := tooOld(version, masters); cause != "" {
		return fault.New(fault.VersionMismatch, "%s", cause).WithHint("choose a newer version with --salt-version, or lower minimum_auth_version on the master")
	}
	return nil
}

// leaveOutDownMasters keeps a master that may hold another key for the id out of
// the minion's configuration, unless the minion is known to get on with it.
func (a *applying) leaveOutDownMasters() error {
	journal := a.who.journal
	for _, address := range a.down {
		proven := slices.Contains(journal.Masters, address) || a.host.Running() && !a.host.Blocked && !a.host.KeyReplaced
		keyStays := !a.newKey && !journal.NewKey && len(a.contested) == 0 && journal.Operation != model.Repair
		if proven && keyStays && slices.Contains(a.who.configured(), address) && !slices.Contains(journal.LeftOut, address) {
			a.Notes = append(a.Notes, fmt.Sprintf("master %s is down, so its key and ping were not checked", address))
			continue
		}
		a.leftOut = append(a.leftOut, address)
		a.Notes = append(a.Notes, fmt.Sprintf("master %s is behind: it stays out of the minion's configuration until an apply reaches it", address))
	}
	if a.masters = without(a.want.Host.Masters, a.leftOut); len(a.inUse()) == 0 {
		return where(a.facts.Masters, func(m Master) bool { return m.Down != nil })[0].Down
	}
	return nil
}

// inUse returns the readable machines that the minion is to be configured with.
func (a *applying) inUse() []Master {
	return where(a.up, func(m Master) bool { return slices.Contains(a.masters, m.Address) })
}

// toBeAnswered returns the machines that can expect an answer. Under enrol-only, a master
// gets the key first, and the user's states tell the minion about it later.
func (a *applying) toBeAnswered() []Master {
	configured := where(a.inUse(), func(m Master) bool { return slices.Contains(a.who.configured(), m.Address) })
	if a.setup.managed || len(configured) == 0 {
		return a.inUse()
	}
	for _, address := range without(a.masters, a.who.configured()) {
		a.Notes = append(a.Notes, fmt.Sprintf("master %s is not pinged: with enrol-only, it is for your states to add it to the minion's configuration", address))
	}
	return configured
}
