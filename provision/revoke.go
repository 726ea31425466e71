package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/actor"
	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/keys"
	"saltstrap/provision/internal/plan"
)

// Revoke is the goal of PlanRevoke.
const Revoke Goal = "revoke"

// PlanRevoke plans to give the hosts' keys up for stolen, and to leave their ids rejected. It talks
// only to masters and the registry, so a host needs only its ID. With no Masters, all of the fleet are meant.
func (r *Run) PlanRevoke(ctx context.Context, hosts []mapfile.Host, reason string) Report {
	hosts = slices.SortedFunc(slices.Values(hosts), func(a, b mapfile.Host) int { return strings.Compare(a.ID, b.ID) })
	hosts = slices.CompactFunc(hosts, func(a, b mapfile.Host) bool { return a.ID == b.ID })
	r.goal, r.revoke = Revoke, keys.Revoke{Hosts: hosts, Reason: reason, By: actor.For(string(Revoke))}
	return r.revokeReport(r.keys().PlanRevoke(ctx, r.revoke), false)
}

// executeRevoke outlasts an interrupt: it takes moments, and half a revocation is worth little.
func (r *Run) executeRevoke(ctx context.Context) Report {
	ctx = context.WithoutCancel(ctx)
	outcomes := r.keys().Revoke(ctx, r.revoke)
	r.shared.Masters.Finish(ctx)
	return r.revokeReport(outcomes, true)
}

func (r *Run) revokeReport(ids []keys.Revoked, done bool) Report {
	report := r.report()
	for i, id := range ids {
		host := HostReport{
			ID: id.ID, Host: r.revoke.Hosts[i].Login.Host, Masters: id.Masters, Result: Unchanged, Steps: revokeSteps(id), Notes: id.Notes,
		}
		if len(host.Steps) > 0 {
			host.Result = Changed
		}
		switch {
		case len(id.Missed) == 0:
		case done || len(host.Steps) == 0:
			host.Result, host.Error = Failed, fault.Report(missed(id, done))
		default: // The plan goes ahead with the others.
			for _, err := range id.Missed {
				host.Notes = append(host.Notes, fmt.Sprintf("this will be left out, and the command will fail: %v", err))
			}
		}
		report.Hosts = append(report.Hosts, host)
	}
	return report
}

func revokeSteps(id keys.Revoked) []Step {
	steps := []Step{}
	if len(id.Rejections) > 0 {
		step := Step{Action: plan.Revoke}
		var names []string
		for _, rejection := range id.Rejections {
			names, step.Keys = append(names, rejection.Master), append(step.Keys, keyChanges(rejection)...)
		}
		step.Summary = "revoke the key for good, and leave the id rejected on " + strings.Join(names, ", ")
		steps = append(steps, step)
	}
	if id.Recorded {
		steps = append(steps, Step{Action: plan.Record, Summary: "revoke the id in the registry"})
	}
	return steps
}

func keyChanges(rejection keys.Rejection) (changes []KeyChange) {
	note := func(files, unless []pki.Filed, removed bool) {
		for _, file := range files {
			if !slices.Contains(unless, file) {
				changes = append(changes, KeyChange{
					Master: rejection.Master, State: string(file.State), Fingerprint: file.Key.Fingerprint(), Removed: removed,
				})
			}
		}
	}
	note(rejection.From.Files(), rejection.To.Files(), true)
	note(rejection.To.Files(), rejection.From.Files(), false)
	return changes
}

// missed names every master that may still accept the id, under the code of the first.
func missed(id keys.Revoked, done bool) error {
	var reached []string
	for _, rejection := range id.Rejections {
		reached = append(reached, rejection.Master)
	}
	outcome := "not revoked everywhere"
	if done && len(reached) > 0 {
		outcome = "revoked on " + strings.Join(reached, ", ") + ", but not everywhere"
	}
	hint := "mend that and run this again; the next apply or keys sync also carries it over from a master that has it"
	if id.KeyUnknown {
		hint = "mend that and run this again: no master that was reached knows the key, so only the id is shut out, and only there"
	}
	return fault.New(fault.CodeOf(id.Missed[0]), "%s:\n%w", outcome, errors.Join(id.Missed...)).WithHint("%s", hint)
}

// carryBans lets an apply tell its masters of the revocations that they missed.
func (r *Run) carryBans(ctx context.Context, dryRun bool) {
	if r.goal != Apply {
		return
	}
	hosts := make([]mapfile.Host, len(r.hosts))
	// The look at a host that has neither failed nor been skipped has found no ban in its record.
	var suspects []string
	for i, h := range r.hosts {
		if hosts[i] = h.Want.Host; h.Want.Host.Hold != "" || h.Err != nil {
			suspects = append(suspects, h.ID())
		}
	}
	own := keys.MastersOf(hosts)
	// The look at the hosts has also asked the masters that they are leaving.
	former := slices.DeleteFunc(r.shared.Masters.Asked(), func(address string) bool { return slices.Contains(own, address) })
	r.carried = r.keys().CarryBans(ctx, own, former, suspects, r.shared.Masters.By, dryRun)
}

// withCarried adds what carryBans has to say to the masters' entries.
func (r *Run) withCarried(masters []MasterReport) []MasterReport {
	for _, news := range r.carried {
		at := slices.IndexFunc(masters, func(m MasterReport) bool { return m.Master == news.Master })
		if at < 0 {
			masters = append(masters, news)
			continue
		}
		if masters[at].Notes = slices.Concat(news.Notes, masters[at].Notes); news.Error != nil {
			masters[at].Error = news.Error
		}
	}
	slices.SortFunc(masters, func(a, b MasterReport) int { return strings.Compare(a.Master, b.Master) })
	return masters
}
