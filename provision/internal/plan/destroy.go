package plan

import (
	"cmp"
	"fmt"
	"slices"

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
	if want.Orphan {
		if err := d.askAfterOrphan(); err != nil {
			return Plan{}, err
		}
	}

	live := d.hostIsLive()
	if live {
		d.add(Stop, stopSummary(*d.host), op.Block{Journal: d.journal, Stop: true})
		d.add(Disable, "disable the minion at boot", op.Disable{})
		if d.host.Syndic.InUse {
			d.Notes = append(d.Notes, "salt-syndic shares the minion's key, so it is stopped and disabled too, which cuts off the minions below it")
		}
	}
	d.revoke(live)
	if d.host != nil {
		d.leave(d.journal.Former, facts, op.Leave{}, func(address string) string {
			return fmt.Sprintf("to remove it: saltstrap destroy --id %s --master %s", want.Host.ID, address)
		})
		d.cleanHost(live)
	}
	if d.has(Revoke) {
		d.Steps[0].Before = []op.Op{cloudEvent(want, facts, "destroying", "destroying instance")}
		d.checkMastersFirst()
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

// revoke deletes the id's files. A minion that we cannot stop would come back as
// pending, so its key is left as rejected.
func (d *destroying) revoke(hostStopped bool) {
	holding := where(d.up, func(m Master) bool { return m.Entry != pki.Entry{} })
	var revoke op.Revoke
	for _, m := range holding {
		if m.Entry.Rejected != "" && m.Entry.Accepted == "" && !hostStopped && !d.want.Force {
			revoke.Reject = m.Entry.Rejected
		}
	}
	summary := "delete the id on"
	if revoke.Reject != "" {
		summary, holding = "reject the id on", where(holding, func(m Master) bool { return m.Entry != pki.Entry{Rejected: revoke.Reject} })
		d.Notes = append(d.Notes, "its key stays rejected, in case the minion still runs; destroy --force deletes it")
	} else if pingable := d.pingable(holding); len(pingable) > 0 && !d.want.Force && !d.want.Orphan {
		d.add(CheckID, "check that nothing answers under this id, or else leave its key as rejected", op.CheckID{Masters: names(pingable), Tolerate: true})
		revoke.RejectIfAnswered = pingable[0].Entry.Accepted
	}

	record := d.facts.Record
	revoke.Expect, revoke.Record = expected(holding), revocation(record, holding, d.want.Host.Masters)
	destroyed := []op.Op{cloudEvent(d.want, d.facts, "destroyed", "destroyed instance")}
	if len(holding) > 0 {
		d.addKeyStep(Revoke, summary, holding, "", revoke).After = destroyed
	} else if record != nil && record.State == model.RecordAccepted {
		d.add(Revoke, "revoke the id in the registry", revoke).After = destroyed
	}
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

// pingable returns the machines from which to ask after a minion that we have not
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

func (d *destroying) cleanHost(live bool) {
	if live && d.want.Host.RemoveConfigOnDestroy {
		d.add(Clean, "remove the minion's keys and "+d.host.Layout.DropIn, op.Clean{})
	}
	// The journal stays to mark a key that is left as revoked, and to tell a later --purge what we added.
	left := &model.Journal{ID: d.want.Host.ID, Retired: true, RepositoryAdded: d.journal.RepositoryAdded}
	purge := d.want.Purge && (live || d.host.Version != "" || left.RepositoryAdded)
	if purge {
		summary := "remove the Salt packages"
		if left.RepositoryAdded {
			summary += " and the repository that saltstrap added"
		}
		d.add(Purge, summary, op.Purge{Repository: left.RepositoryAdded})
		if left.RepositoryAdded = false; d.want.Host.RemoveConfigOnDestroy {
			left = nil
		}
	}
	switch {
	case live && d.want.Host.ShutdownOnDestroy:
		d.add(Shutdown, "lift the block and shut the host down", op.Retire{Journal: left, Shutdown: true})
	case live || purge:
		d.add(Retire, "lift the block and mark the host as retired", op.Retire{Journal: left})
	}
}
