package plan

import (
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

// destroying plans the removal of an id from its host and its masters.
type destroying struct {
	want Want
	seen Seen
	up   []Master
	// host is nil unless the machine answered and is this minion.
	host *model.HostFacts
	who  identity
	Plan
}

func planDestroy(want Want, seen Seen) (Plan, error) {
	up, down, err := reachable(seen.Masters, want.AllowDown)
	if err != nil {
		return Plan{}, err
	}
	d := &destroying{want: want, seen: seen, up: up}
	for _, address := range down {
		d.Notes = append(d.Notes, fmt.Sprintf("master %s is behind: it may accept this id until destroy or keys sync reaches it", address))
	}
	if err := d.claimHost(); err != nil {
		return Plan{}, err
	}

	live := d.hostIsLive()
	if live {
		d.add(Stop, "stop the minion and block its starts")
		d.add(Disable, "disable the minion at boot")
	}
	d.revoke(live)
	if d.host != nil {
		d.leave(d.Journal.Former, seen, func(address string) string {
			return fmt.Sprintf("to remove it: saltstrap destroy --id %s --master %s", want.Host.ID, address)
		})
		d.cleanHost(live)
	}
	return d.Plan, nil
}

func (d *destroying) claimHost() error {
	host, id := d.seen.Host, d.want.Host.ID
	if host == nil {
		return nil
	}
	d.who = identify(id, *host, d.up)
	switch {
	case d.who.other != "":
		d.Notes = append(d.Notes, fmt.Sprintf("the machine is in use as the minion %s, and was left alone", d.who.other))
	case host.Journal.ID == id || host.ID(d.who.config) == id:
		d.host = host
		d.Journal = d.who.journal.Clone()
		d.Journal.Operation, d.Journal.Former = model.Destroy, formerKeys(d.want.Host, *host, d.who)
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
	return host.Running() || host.Enabled || host.Blocked || host.Journal.Operation != "" ||
		hasFiles && (d.want.Host.RemoveConfigOnDestroy || !host.Journal.Retired)
}

// revoke deletes the id's files. A minion that we cannot stop would come back as
// pending, so its key is left as rejected.
func (d *destroying) revoke(hostStopped bool) {
	holding := where(d.up, func(m Master) bool { return m.Entry != pki.Entry{} })
	var reject pki.PublicKey
	for _, m := range holding {
		if m.Entry.Rejected != "" && m.Entry.Accepted == "" && !hostStopped && !d.want.Force {
			reject = m.Entry.Rejected
		}
	}
	if reject != "" {
		holding = where(holding, func(m Master) bool { return m.Entry != pki.Entry{Rejected: reject} })
		d.Notes = append(d.Notes, "its key stays rejected, in case the minion still runs; destroy --force deletes it")
	} else if pingable := d.pingable(holding); len(pingable) > 0 && !d.want.Force {
		d.add(CheckID, "check that nothing answers under this id, or else leave its key as rejected").Masters = names(pingable)
	}

	record := d.seen.Record
	switch {
	case len(holding) > 0 && reject != "":
		d.add(Revoke, "reject the id on "+strings.Join(names(holding), ", ")).onMasters(holding, "").Reject = reject
	case len(holding) > 0:
		d.add(Revoke, "delete the id on "+strings.Join(names(holding), ", ")).onMasters(holding, "")
	case record != nil && record.State == registry.Accepted:
		d.add(Revoke, "revoke the id in the registry")
	}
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
		d.add(Clean, "remove the minion's keys and "+model.DropInFile)
	}
	purge := d.want.Purge && (live || d.host.Version != "" || d.Journal.RepositoryAdded)
	switch {
	case purge && d.Journal.RepositoryAdded:
		d.add(Purge, "remove the Salt packages and the repository that saltstrap added")
	case purge:
		d.add(Purge, "remove the Salt packages")
	}
	switch {
	case live && d.want.Host.ShutdownOnDestroy:
		d.add(Shutdown, "lift the block and shut the host down")
	case live || purge:
		d.add(Retire, "lift the block and mark the host as retired")
	}
}
