package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// destroying plans the removal of an id from its host and its masters.
type destroying struct {
	want  Want
	facts Facts
	up    []Master
	// host is nil unless the machine answered and is this minion.
	host    *model.HostFacts
	who     identity
	journal model.Journal
	// live is set when the host has anything of a minion left.
	live bool
	Plan
}

func planDestroy(want Want, facts Facts) (Plan, error) {
	up, down, err := reachable(facts.Masters, want.AllowDown)
	if err != nil {
		return Plan{}, err
	}
	d := &destroying{want: want, facts: facts, up: up}
	for _, address := range down {
		d.Notes = append(d.Notes, fmt.Sprintf("master %s is behind: it may accept this id until destroy or keys sync reaches it", address))
	}
	if err := d.claimHost(); err != nil {
		return Plan{}, err
	}
	var orphanCheck []Step
	if want.Orphan {
		if orphanCheck, err = d.checkOrphan(); err != nil {
			return Plan{}, err
		}
	}
	d.live = d.hostIsLive()

	// No phase has a recovery: the minion is meant to go, and the next destroy finishes the work.
	d.Phases = []Phase{
		{Stage: Prepare, Open: when[op.Op](d.revokes(), cloudEvent(want, facts, "destroying", "destroying instance")), Steps: orphanCheck},
		{Stage: Switch, Steps: d.stop()},
		{Stage: Switch, Steps: d.checkID()},
		{Stage: Switch, Open: d.tellOtherMasters(), Steps: d.revoke()},
		{Stage: Finish, Steps: d.leaveFormerMasters()},
		{Stage: Finish, Steps: d.cleanHost()},
	}
	if d.revokes() {
		d.Phases = slices.Insert(d.Phases, 0, checkMasters(d.Phases))
	}
	return d.Plan, nil
}

func (d *destroying) claimHost() error {
	host, id := d.facts.Host, d.want.Host.ID
	if host == nil {
		return nil
	}
	d.who = identify(id, *host, d.up)
	switch {
	case d.who.other != "":
		d.Notes = append(d.Notes, fmt.Sprintf("the machine is in use as the minion %s, and was left alone", d.who.other))
	case host.Journal.ID == id || host.ID(d.who.config) == id:
		d.host = host
		d.journal = d.who.journal.Clone()
		d.journal.Operation, d.journal.Former = model.Destroy, formerKeys(d.want.Host, *host, d.who)
	default:
		// With its configuration unreadable, it could be anybody's.
		return d.who.broken
	}
	return nil
}

func (d *destroying) hostIsLive() bool {
	host := d.host
	if host == nil {
		return false
	}
	hasFiles := host.Key != "" || host.Setup().DropIn != ""
	return host.Running() || host.Syndic.InUse || host.Enabled || host.Blocked || host.Journal.Operation != "" ||
		hasFiles && (d.want.Host.RemoveConfigOnDestroy || !host.Journal.Retired)
}

func (d *destroying) stop() []Step {
	if !d.live {
		return nil
	}
	if d.host.Syndic.InUse {
		d.note("salt-syndic shares the minion's key, so it is stopped and disabled too, which cuts off the minions below it")
	}
	return []Step{
		newStep(Stop, stopSummary(*d.host), op.Block{Journal: d.journal, Stop: true}),
		newStep(Disable, "disable the minion at boot", op.Disable{}),
	}
}

// keptRejected returns a rejected key that must stay, since a minion that we cannot stop would come back as pending.
// So would a copy of a stolen one.
func (d *destroying) keptRejected() (key pki.PublicKey) {
	atLarge := !d.live || banOn(d.want.Host.ID, d.facts) != nil
	for _, m := range d.up {
		if m.Entry.Rejected != "" && m.Entry.Accepted == "" && atLarge && !d.want.Force {
			key = m.Entry.Rejected
		}
	}
	return key
}

// holding returns the machines that have more of the id than they are to keep.
func (d *destroying) holding() []Master {
	kept := pki.Entry{Rejected: d.keptRejected()}
	return where(d.up, func(m Master) bool { return m.Entry != pki.Entry{} && m.Entry != kept })
}

func (d *destroying) revokes() bool {
	record := d.facts.Record
	return len(d.holding()) > 0 || record != nil && record.State == model.RecordAccepted || d.liftsBan()
}

// liftsBan reports whether the registry is to stop shutting the id out, as the masters do.
func (d *destroying) liftsBan() bool {
	return d.want.Force && d.facts.Record != nil && d.facts.Record.Ban != nil
}

// checkID finds out whether a minion that we have not stopped uses the id.
func (d *destroying) checkID() []Step {
	pingable := d.pingable(d.holding())
	if len(pingable) == 0 || d.keptRejected() != "" || d.want.Force || d.want.Orphan {
		return nil
	}
	check := op.CheckID{Masters: names(pingable), Tolerate: true}
	return []Step{newStep(CheckID, "check that nothing answers under this id, or else leave its key as rejected", check)}
}

func (d *destroying) revoke() []Step {
	holding := d.holding()
	revoke := op.Revoke{
		Expect: expected(holding), Record: revocation(d.facts.Record, holding, d.want.Host.Masters),
		Reject: d.keptRejected(), Causes: d.causesOnDestroy(),
	}
	if record := revoke.Record; record != nil {
		record.To.Cleaned = revoke.Causes.Of(record.To.PublicKey) == model.Cleaned
	}
	if d.liftsBan() {
		revoke.Record = &op.Record{Expect: *d.facts.Record, To: *d.facts.Record}
		revoke.Record.To.Ban = nil
	}
	summary := "delete the id on"
	if revoke.Reject != "" {
		summary = "reject the id on"
		d.note("its key stays rejected, in case the minion still runs; destroy --force deletes it")
	} else if d.facts.Findings.IDAnswers {
		revoke.Reject = d.pingable(holding)[0].Entry.Accepted
		d.note("a minion that we cannot stop still answers under this id, so its key is left as rejected; destroy --force deletes it")
	}
	step := newKeyStep(Revoke, summary, holding, "", revoke)
	if len(holding) == 0 {
		step.Summary = "revoke the id in the registry"
	}
	step.After = []op.Op{cloudEvent(d.want, d.facts, "destroyed", "destroyed instance")}
	return when(d.revokes(), step)
}

func (d *destroying) leaveFormerMasters() []Step {
	return d.leave(d.journal.Former, d.facts, d.causesOnDestroy(), func(address string) string {
		return fmt.Sprintf("to remove it: saltstrap destroy --id %s --master %s", d.want.Host.ID, address)
	})
}

// revocation returns what the registry is to be told when the machines lose the id, or nil.
func revocation(record *model.KeyRecord, holding []Master, addresses []string) *op.Record {
	if record == nil || record.State == model.RecordRevoked {
		return nil
	}
	key := record.PublicKey
	for _, m := range holding {
		key = cmp.Or(key, m.Entry.Accepted)
	}
	if !model.OnlyPublicKey(key) {
		key = ""
	}
	masters := slices.Sorted(slices.Values(union(record.Masters, addresses)))
	return &op.Record{Expect: *record, To: model.KeyRecord{State: model.RecordRevoked, PublicKey: key, Masters: masters}}
}

// pingable returns the machines from which to ping a minion that we have not
// stopped, such as an unreachable host or a clone.
// If the masters hold several keys for the id, a ping could get one of them denied.
func (d *destroying) pingable(holding []Master) []Master {
	var keys []pki.PublicKey
	for _, m := range holding {
		for _, file := range m.Entry.Files() {
			if file.State != pki.Denied && !slices.Contains(keys, file.Key) {
				keys = append(keys, file.Key)
			}
		}
	}
	if len(keys) != 1 {
		return nil
	}
	return where(holding, func(m Master) bool { return m.Entry.Accepted != "" && !m.Info.Stopped })
}

func (d *destroying) cleanHost() []Step {
	if d.host == nil {
		return nil
	}
	want := d.want.Host
	steps := when(d.live && want.RemoveConfigOnDestroy, newStep(Clean, "remove the minion's keys and "+d.host.Layout.DropIn, op.Clean{}))
	// The journal stays to mark a key that is left as revoked, and to tell a later --purge what we added.
	left := &model.Journal{
		ID:              want.ID,
		Retired:         true,
		RetiredAt:       d.facts.Now.UTC().Truncate(time.Second),
		RepositoryAdded: d.journal.RepositoryAdded,
	}
	purge := d.want.Purge && (d.live || d.host.Version != "" || left.RepositoryAdded)
	if purge {
		summary := "remove the Salt packages"
		if left.RepositoryAdded {
			summary += " and the repository that saltstrap added"
		}
		steps = append(steps, newStep(Purge, summary, op.Purge{Repository: left.RepositoryAdded}))
		left.RepositoryAdded = false
		if want.RemoveConfigOnDestroy {
			left = nil
		}
	}
	switch {
	case d.live && want.ShutdownOnDestroy:
		steps = append(steps, newStep(Shutdown, "lift the block and shut the host down", op.Retire{Journal: left, Shutdown: true}))
	case d.live || purge:
		steps = append(steps, newStep(Retire, "lift the block and mark the host as retired", op.Retire{Journal: left}))
	}
	return steps
}
