// Package rotation replaces the key pair that a fleet's masters share. execute.go lists its phases.
package rotation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/master"
	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/internal/text"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/plan/masterkey"
)

// Job is what the operator asked for.
type Job struct {
	// Hosts are those to carry along. Any other minion of the masters is stranded.
	Hosts []model.Host
	// PairOf is the address of a master whose pair is meant. It may be empty if the fleet's masters share one.
	PairOf string
	// Force goes on although minions would be stranded.
	Force bool
	// Say is told what happens on the masters. It may be nil.
	Say func(doing string)
}

// Report is the masters' side of a plan or an outcome.
type Report struct {
	// From and To are fingerprints. To is empty until the new pair is made.
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// InUse is the fingerprint of the key that the masters serve after Execute.
	// It is empty if they differ, or one could not be read.
	InUse string `json:"in_use,omitempty"`
	// Resumed means that an earlier run began this rotation.
	Resumed bool `json:"resumed"`
	// Steps holds the planned steps in a plan, and afterwards those carried out. Never nil.
	Steps []masterkey.Line `json:"steps"`
	// Left holds the planned steps that the run did not get to.
	Left     []masterkey.Line     `json:"left,omitempty"`
	Stranded []masterkey.Stranded `json:"stranded,omitempty"`
	Notes    []string             `json:"notes,omitempty"`
}

// Run is one run of a Job. A rotation may take several.
type Run struct {
	Job
	Shared *hostrun.Shared
	// Fleet is every host of the map, and says which masters there are.
	Fleet []model.Host

	// Report is up to date after Plan and after Execute.
	Report Report

	masters   []masterkey.Master
	machines  map[string]*pool.Machine
	confirmed masterkey.Plan
	// enrolled holds the hosts that the masters accept.
	enrolled []*hostrun.Host

	// plan is the one that is carried out, made under the masters' locks.
	plan masterkey.Plan
	// changing holds the enrolled hosts that have steps, and stagingBegan is when the first of them was given the new key.
	changing     []*changingHost
	stagingBegan time.Time
	// goAhead holds the ops that go right before the first restart.
	goAhead []op.OnPair
}

// Plan looks at the masters and at their hosts, which begin makes, and changes nothing. If it
// refuses because minions would be stranded, the hosts and Report say who and why.
func (r *Run) Plan(ctx context.Context, begin func([]model.Host) []*hostrun.Host) ([]*hostrun.Host, error) {
	var addresses []string
	for _, host := range r.Fleet {
		if !host.LoginOnly {
			addresses = append(addresses, host.Masters...)
		}
	}
	masters, wanted, err := masterkey.Choose(r.observe(ctx, addresses), r.Fleet, r.PairOf)
	if err != nil {
		return nil, err
	}
	if r.confirmed, err = masterkey.For(masters, pki.Pair{}, r.Shared.Masters.By); err != nil {
		return nil, err
	}
	r.masters = masters

	selected := map[string]bool{}
	for _, host := range r.Hosts {
		selected[host.ID] = true
	}
	hosts := begin(slices.DeleteFunc(wanted, func(host model.Host) bool { return !selected[host.ID] }))
	accepted, part := masterkey.Accepted(masters), plan.WholeTrust
	if len(r.confirmed.Restarts) == 0 {
		part = plan.RestOfTrust
	}
	for _, h := range hosts {
		h.Want.Trust = &plan.Trust{Rotation: r.confirmed.Rotation, Part: part}
		if _, found := slices.BinarySearch(accepted, h.ID()); found {
			r.enrolled = append(r.enrolled, h)
		} else {
			h.Skip(ctx, nil, "the masters do not accept it, so it has nothing to lose")
		}
	}
	r.Shared.Masters.Expect(len(r.enrolled))
	r.Shared.Survey(ctx, r.enrolled)
	r.describe(r.confirmed)
	return hosts, r.confirmed.RefuseStranding(r.Report.Stranded, r.Force)
}

// observe reads the machines behind the addresses afresh.
func (r *Run) observe(ctx context.Context, addresses []string) []masterkey.Master {
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	masters := slices.Concat(parallel.Map(addresses, func(address string) []masterkey.Master {
		return parallel.Map(r.Shared.Masters.Behind(ctx, address), func(m *pool.Machine) masterkey.Master {
			seen, err := inspect(ctx, m)
			seen.Address, seen.Name, seen.Down = address, m.Name, err
			return seen
		})
	})...)
	r.machines = map[string]*pool.Machine{}
	for _, m := range r.Shared.Masters.Opened() {
		r.machines[m.Name] = m
	}
	return masters
}

func inspect(ctx context.Context, m *pool.Machine) (masterkey.Master, error) {
	if m.Err != nil {
		return masterkey.Master{}, m.Err
	}
	seen := masterkey.Master{Info: m.Info()}
	store, able := m.Master.(master.PairStore)
	if !able {
		return seen, nil
	}
	pair, err := store.InspectPair(ctx)
	if err != nil {
		return masterkey.Master{}, pool.Blame(m.Name, err)
	}
	keys, err := m.Keys(ctx)
	for id, entry := range keys {
		if entry.Accepted != "" {
			seen.Accepted = append(seen.Accepted, id)
		}
	}
	seen.Pair = &pair
	return seen, pool.Blame(m.Name, err)
}

// store is for a master that the planner has not refused.
func (r *Run) store(name string) master.PairStore {
	return r.machines[name].Master.(master.PairStore)
}

func (r *Run) describe(p masterkey.Plan) {
	r.Report = Report{
		From: p.From.Fingerprint(), To: p.To.Fingerprint(), Resumed: p.Source != "", Steps: p.Lines(), Stranded: r.stranded(),
	}
}

func (r *Run) stranded() []masterkey.Stranded {
	troubles := map[string]string{}
	for _, h := range r.enrolled {
		troubles[h.ID()] = trouble(h)
	}
	return masterkey.FindStranded(r.masters, troubles)
}

// trouble says why a host cannot take the new key, or has not answered with it.
func trouble(h *hostrun.Host) string {
	switch h.Result {
	case model.Failed:
		return text.NewMasker(h.Want.Host.Secrets()...)(h.Err.Error()) // It may quote what a minion logged.
	case model.Skipped:
		return cmp.Or(strings.Join(h.Notes, "; "), "skipped")
	}
	return ""
}

func (r *Run) say(doing string) {
	if r.Say != nil {
		r.Say(doing)
	}
}

func (r *Run) note(text string) { r.Report.Notes = append(r.Report.Notes, text) }
