package provision

import (
	"context"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/keys"
)

type (
	// Check is what the Status goal adds to a Report.
	Check = keys.Check
	// MasterHealth is one master machine in a Check.
	MasterHealth = keys.MasterHealth
	// Orphan is an accepted id that is in no map.
	Orphan = keys.Orphan
)

// hostsNotChecked is what only a login to a host can show.
const hostsNotChecked = "the hosts themselves: their services, drift from the map, unfinished runs, and why a minion is silent"

// status looks at the hosts, unless Options.MastersOnly forbids it, and asks the masters about those that it has not seen.
func (r *Run) status(ctx context.Context, hosts []mapfile.Host) (Report, error) {
	if all := r.begin(Status, hosts); r.opts.MastersOnly {
		r.goal, r.hosts = Status, all
		r.shared.LeaveToMasters(ctx, all)
	} else if _, err := r.survey(ctx, Status, all); err != nil {
		return Report{}, err
	}
	// The check reads the keys afresh, and a big fleet has no room for them twice.
	r.shared.Masters.DropSnapshots()
	masters := keys.MastersOf(hosts)
	unseen := slices.DeleteFunc(slices.Clone(r.hosts), func(h *hostrun.Host) bool { return !h.Unseen(masters) })
	wanted := make([]*mapfile.Host, len(unseen))
	for i, h := range unseen {
		wanted[i] = &h.Want.Host
	}
	check, sightings := r.keys().Check(ctx, masters, wanted)
	for i, h := range unseen {
		h.Sighted(ctx, sightings[i])
	}
	if check.MastersOnly = r.opts.MastersOnly; check.MastersOnly {
		check.NotChecked = slices.Insert(check.NotChecked, 0, hostsNotChecked)
	}
	report := r.report()
	report.Check = check
	return r.withMasterTroubles(report), nil
}

func (r *Run) withMasterTroubles(report Report) Report {
	for _, m := range report.MasterHealth {
		if m.Err == nil && !m.Rotating {
			continue
		}
		at, listed := slices.BinarySearchFunc(report.Masters, m.Master, func(entry MasterReport, name string) int {
			return strings.Compare(entry.Master, name)
		})
		if !listed {
			report.Masters = slices.Insert(report.Masters, at, MasterReport{Master: m.Master})
		}
		entry := &report.Masters[at]
		switch {
		case m.Err == nil:
		case m.Standby || r.opts.AllowDownMasters && fault.Is(m.Err, fault.MasterStopped, fault.MasterUnreachable):
			entry.Notes = []string{m.Err.Error()}
		default:
			entry.Error = fault.Report(m.Err)
		}
		if m.Rotating {
			entry.Notes = append(entry.Notes,
				"a rotation of its key is open, so it holds two pairs; to finish it: saltstrap keys rotate-master")
		}
	}
	return report
}

// PlanPrune plans a Destroy of the orphans: the accepted ids that are in no map and are not
// somebody else's. Without Options.Force it refuses an empty map and a mass deletion, and
// fails each id that answers or cannot be asked.
func (r *Run) PlanPrune(ctx context.Context) (Report, error) {
	orphans, err := r.keys().ToPrune(ctx, keys.Prune{Masters: r.opts.Masters, Force: r.opts.Force, AllowDown: r.opts.AllowDownMasters})
	if err != nil {
		return Report{}, err
	}
	hosts := r.begin(Destroy, orphans)
	for _, h := range hosts {
		h.Want.Orphan, h.Absent, h.Port, h.User = true, true, 0, ""
	}
	return r.survey(ctx, Destroy, hosts)
}
