package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/planfile"
)

// SavedPlan is a plan in a file: Run.SavedPlan makes one, and Options.Saved has a later run keep to it.
type SavedPlan = planfile.File

// ReadPlan refuses a file that is damaged, or of a newer format.
func ReadPlan(path string) (*SavedPlan, error) { return planfile.Read(path) }

// ClearPlan removes the plan at path, if there is one, and refuses any other file.
func ClearPlan(path string) error { return planfile.Clear(path) }

// SavedPlan returns the last plan, which must have been made with Options.Save. Its Flags and Program are the caller's to set.
func (r *Run) SavedPlan(report Report) *SavedPlan {
	who := r.shared.Masters.By
	saved := &SavedPlan{
		Header: planfile.Header{Verb: string(r.goal), Made: time.Now().UTC().Truncate(time.Second), By: who.Operator + "@" + who.Machine},
		Hosts:  make([]planfile.Host, len(r.hosts)),
	}
	for i, h := range r.hosts {
		want, shown := h.Want.Host, report.Hosts[i]
		host := planfile.Host{
			ID: want.ID, Address: want.Login.Host, Port: want.Login.Port, HostKey: r.world.hostKey(want.ID), Masters: want.Masters,
			Result: shown.Result, Wave: shown.Wave, Notes: shown.Notes,
		}
		if shown.Error != nil {
			host.Error = new(*shown.Error)
			host.Error.Cause, _, _ = strings.Cut(shown.Error.Cause, "\n") // Further lines quote the host's logs.
		}
		if shown.Result == Changed || shown.Result == Unchanged && h.Saved != nil && h.Saved.Adopt {
			host.Saved = *h.Saved
		}
		host.First = h.First()
		saved.Hosts[i] = host
	}
	return saved
}

// keepToSavedPlan returns the hosts that the saved plan has, and those of them that are to be looked at.
// The others get the result that they had in the plan, and nothing connects to them.
func (r *Run) keepToSavedPlan(ctx context.Context, hosts []*hostrun.Host) (planned, changing []*hostrun.Host) {
	for _, h := range hosts {
		saved := r.opts.Saved.Find(h.ID())
		if saved == nil {
			continue
		}
		planned = append(planned, h)
		outcome := hostrun.Outcome{Result: saved.Result, Notes: saved.Notes}
		switch h.FailedBefore = saved.First; {
		case saved.Error != nil:
			outcome.Err = fault.New(fault.Code(saved.Error.Code), "when the plan was made: %s", saved.Error.Cause).
				WithHint("%s", saved.Error.Hint)
		case saved.Result == Changed:
			outcome.Notes, outcome.Err = nil, checkUnmoved(*saved, h)
		case saved.Adopt:
			h.SavedAdoption = &saved.Saved
		}
		if outcome.Result == Changed && outcome.Err == nil {
			h.Want.Saved, changing = &saved.Saved, append(changing, h)
		} else {
			h.Settle(ctx, outcome)
		}
	}
	return planned, changing
}

// checkUnmoved fails a host that the map now puts elsewhere, before a password can be sent there.
func checkUnmoved(saved planfile.Host, h *hostrun.Host) error {
	want := h.Want.Host
	address := func(host string, port int) string { return machineName(model.Login{Host: host, Port: port}) }
	switch now, then := address(want.Login.Host, want.Login.Port), address(saved.Address, saved.Port); {
	case now == "" && then != "":
		return plan.Changed("the host has left the map since the plan was made")
	case now != then:
		return plan.Changed(fmt.Sprintf("its address is %s, and was %s when the plan was made", now, then))
	// An orphan's masters are those that still hold its key.
	case !h.Want.Orphan && !slices.Equal(want.Masters, saved.Masters):
		return plan.Changed(fmt.Sprintf("its masters are %s, and were %s when the plan was made",
			strings.Join(want.Masters, ", "), strings.Join(saved.Masters, ", ")))
	}
	return nil
}

// releasePatience keeps a machine with no route to the repository from holding up the plan.
const releasePatience = 20 * time.Second

// askedOnce asks each repository once for each kind of host, however many hosts there are.
func askedOnce(ask func(context.Context, model.PackageChange, string) (string, error)) *hostrun.Saving {
	type question struct {
		repository saltrepo.Repository
		format     model.PackageFormat
		want       saltversion.Want
		arch       string
	}
	var mu sync.Mutex
	answers := map[question]func() (string, error){}
	return &hostrun.Saving{Release: func(ctx context.Context, change model.PackageChange, arch string) (string, error) {
		asked := question{change.Source.Repository, change.Source.Format, change.To, arch}
		mu.Lock()
		if answers[asked] == nil {
			answers[asked] = sync.OnceValues(func() (string, error) {
				ctx, cancel := context.WithTimeout(ctx, releasePatience)
				defer cancel()
				return ask(ctx, change, arch)
			})
		}
		answer := answers[asked]
		mu.Unlock()
		return answer()
	}}
}
