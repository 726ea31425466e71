package provision

import (
	"context"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/mapfile"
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

// check adds the masters of these hosts to the report of their survey.
func (r *Run) check(ctx context.Context, hosts []mapfile.Host, report Report) Report {
	report.Check = r.keys().Check(ctx, keys.MastersOf(hosts))
	for _, m := range report.MasterHealth {
		if m.Up && !m.Rotating {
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
		case m.Up:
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
