package plan

import (
	"cmp"
	"fmt"
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltversion"
	"saltstrap/provision/internal/plan/packages"
)

// planner holds the decisions about one host, from which apply and rekey build their phases.
type planner struct {
	want  Want
	facts Facts
	host  model.HostFacts
	who   identity
	// up holds the machines that could be read, and down the addresses of the rest.
	up   []Master
	down []string
	// masters are the addresses that the minion is to use, and behind those that are down and must wait.
	masters, behind []string

	// renames is set when the map declares that this machine, which is another minion, is to become this one.
	renames bool
	keyDecision
	setup setupDecision
	// change is the package work that touches the minion, and tidy any that does not.
	change, tidy model.PackageChange
	start        op.Start

	// opening is the journal with which the operation begins.
	opening model.Journal
	// journal and record are the host's journal and the registry's record after the phases built so far.
	journal model.Journal
	record  model.KeyRecord
	Plan
}

func newPlanner(want Want, facts Facts) *planner {
	p := &planner{want: want, facts: facts, host: *facts.Host, who: identify(want.Host.ID, *facts.Host, facts.Masters)}
	if facts.Record != nil {
		p.record = *facts.Record
	}
	return p
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// decideIdentity decides which key the host is to have, on which masters.
func (p *planner) decideIdentity() (err error) {
	// An old key on a master that is down would get the re-keyed minion denied.
	if p.up, p.down, err = reachable(p.facts.Masters, p.want.AllowDown && !p.want.Rekey); err != nil {
		return err
	}
	if p.who.broken != nil {
		return p.who.broken
	}
	if p.keyDecision, err = p.decideKey(); err != nil {
		return err
	}
	p.noteRevocations()
	p.Found, p.NeedsKey, p.revocations = p.host.Key, p.newKey, model.Runs(p.againstHostKey())
	if !p.newKey {
		p.Kept = p.key
	}
	journal := p.who.journal
	firstKey := p.newKey && len(journal.Masters) == 0 && (!p.who.used || p.host.Key == "")
	p.enrols = firstKey || p.who.other != "" || journal.Operation != "" && journal.HooksOwed
	p.InService = p.who.used && (p.host.Running() && !p.host.Blocked || journal.WasRunning)
	return p.decideMastersBehind()
}

// decideProof decides how the minion, with the configuration that it is to have, shows that it works.
func (p *planner) decideProof() (err error) {
	inUse, failover := p.toBeAnswered(), isFailover(p.setup.config)
	if p.setup.leftToStates && len(inUse) < len(p.inUse()) {
		for _, address := range without(p.masters, p.who.configured()) {
			p.note("master %s is not pinged: with enrol-only, it is for your states to add it to the minion's configuration", address)
		}
	}
	if p.Proof.Groups, err = pingGroups(inUse, failover, p.want.AllowDown); err != nil {
		return err
	}
	if err := p.checkOffers(failover); err != nil {
		return err
	}
	p.Proof.Endpoints = endpoints(inUse, p.setup.config)
	p.start = startAt(p.Proof.Endpoints, failover)
	p.start.Connections = max(0, p.start.Connections-len(p.awaited()))
	return p.checkMatch(inUse)
}

func (p *planner) decidePackages() error {
	switch install := p.want.Host.Install; {
	case install.ConfigureOnly && p.host.Version == "":
		return fault.New(fault.NotInstalled, "script_args has -C, which only configures, but no minion is installed").WithHint("remove -C")
	case install.ConfigureOnly || install.Script != nil:
		if install.FollowMaster || install.Version != "" && !install.VersionFromArgs && !saltversion.Matches(install.Version, p.host.Version) {
			p.note("the version that you ask for is not applied: with a script of your own, or -C, saltstrap installs no packages")
		}
		return nil
	}
	want := packages.Want{
		Install: p.want.Host.Install, Directory: p.facts.Packages,
		InUse: !p.enrols, Unfinished: p.who.journal.Operation != "", AllowNewer: p.want.AllowNewer,
	}
	for _, m := range p.up {
		if version := m.Info.Version; version != "" && (want.MasterVersion == "" || saltversion.Compare(version, want.MasterVersion) < 0) {
			want.MasterVersion = version
		}
	}
	if want.FollowMaster && p.host.Version != "" && slices.ContainsFunc(p.facts.Masters, func(m Master) bool { return m.Info.Version == "" }) {
		want.MasterVersion = "" // That master may be the oldest.
	}
	change, err := packages.PlanRelease(want, p.host.Packages, p.want.Release)
	p.Notes = append(p.Notes, change.Notes...)
	if change.Needed() && !change.TouchesMinion {
		p.tidy = change
	} else {
		p.change = change
	}
	return err
}

// checkOutcome refuses decisions that would together leave a minion that cannot work.
func (p *planner) checkOutcome() error {
	p.noteUnknownVersion()
	p.noteStartupDelay()
	if note := versionTrouble(cmp.Or(p.change.To.Pin, p.host.Version), p.toBeAnswered()); note != "" {
		p.Notes = append(p.Notes, note)
	}
	if err := p.checkNewVersion(p.toBeAnswered()); err != nil {
		return err
	}
	if err := p.checkSyndic(); err != nil {
		return err
	}
	return p.checkKeyFiles()
}

// checkNewVersion refuses to install a minion that a master would ignore without a word, or that Salt does not support under it.
func (p *planner) checkNewVersion(masters []Master) error {
	version := p.change.To.Pin
	if file := p.change.Source.Minion; file != nil {
		version = saltversion.Clean(file.Version)
	}
	raises := p.change.Source.Name != "" && saltversion.Compare(version, p.change.From) > 0
	if cause := tooNew(version, masters); cause != "" && raises && !p.want.AllowNewer {
		return fault.New(fault.VersionMismatch, "%s", cause).
			WithHint("upgrade the masters first, or ask for their version with --salt-version master; --allow-newer-minions overrules this")
	}
	if cause := tooOld(version, masters); cause != "" {
		return fault.New(fault.VersionMismatch, "%s", cause).
			WithHint("choose a newer version with --salt-version, or lower minimum_auth_version on the master")
	}
	return nil
}

// decideMastersBehind keeps a master that may hold another key for the id out of
// the minion's configuration, unless the minion is known to get on with it.
func (p *planner) decideMastersBehind() error {
	journal := p.who.journal
	for _, address := range p.down {
		proven := slices.Contains(journal.Masters, address) || p.host.Running() && !p.host.Blocked && !p.host.KeyReplaced
		keyStays := !p.newKey && !journal.NewKey && len(p.contested) == 0 && journal.Operation != model.Repair
		if proven && keyStays && slices.Contains(p.who.configured(), address) && !slices.Contains(journal.Behind, address) {
			p.Notes = append(p.Notes, fmt.Sprintf("master %s is down, so its key and ping were not checked", address))
			continue
		}
		p.behind = append(p.behind, address)
		p.note("master %s is behind: it stays out of the minion's configuration until an apply reaches it", address)
	}
	if p.masters = without(p.want.Host.Masters, p.behind); len(p.inUse()) == 0 {
		return where(p.facts.Masters, func(m Master) bool { return m.Down != nil })[0].Down
	}
	return nil
}

// inUse returns the readable machines that the minion is to be configured with.
func (p *planner) inUse() []Master {
	return where(p.up, func(m Master) bool { return slices.Contains(p.masters, m.Address) })
}

// toBeAnswered returns the machines that can expect an answer. Under enrol-only, a master
// gets the key first, and the user's states tell the minion about it later.
func (p *planner) toBeAnswered() []Master {
	configured := where(p.inUse(), func(m Master) bool { return slices.Contains(p.who.configured(), m.Address) })
	if p.setup.managed || len(configured) == 0 {
		return p.inUse()
	}
	return configured
}
