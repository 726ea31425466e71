package provision

import (
	"context"

	"saltstrap/internal/actor"
	"saltstrap/mapfile"
	"saltstrap/provision/internal/hostrun"
	"saltstrap/provision/internal/plan"
	"saltstrap/provision/internal/plan/masterkey"
	"saltstrap/provision/internal/rotation"
)

type (
	// RotationJob is what PlanRotation takes.
	RotationJob = rotation.Job
	// MasterRotation is the masters' side of a rotation.
	MasterRotation = rotation.Report
	// MasterStep is one thing that a rotation does on the masters.
	MasterStep = masterkey.Line
	// Stranded is a minion that a rotation would leave with the former key.
	Stranded = masterkey.Stranded
)

// RotationReport is a plan to replace the masters' key pair, or the outcome of one.
type RotationReport struct {
	Report
	// Rotation is nil if the masters were refused before any host was looked at.
	Rotation *MasterRotation `json:"rotation,omitempty"`
}

// PlanRotation looks at the masters and their hosts, and changes nothing. The error is a
// refusal. If that is because minions would be stranded, the report says who and why.
func (r *Run) PlanRotation(ctx context.Context, job RotationJob) (_ RotationReport, err error) {
	r.shared.Masters.By = actor.For(plan.RotateVerb)
	r.rotation = &rotation.Run{Job: job, Shared: &r.shared, Fleet: r.fleet.Hosts}
	r.hosts, err = r.rotation.Plan(ctx, func(wanted []mapfile.Host) []*hostrun.Host { return r.begin(Apply, wanted) })
	return r.rotationReport(), err
}

// ExecuteRotation carries out the last PlanRotation, which must not have refused. The error is the masters';
// a host's own is in the report. Once a master has been restarted, the end of ctx no longer stops it.
func (r *Run) ExecuteRotation(ctx context.Context) (RotationReport, error) {
	err := r.rotation.Execute(ctx)
	return r.rotationReport(), err
}

func (r *Run) rotationReport() RotationReport {
	report := RotationReport{Report: r.report()}
	if r.rotation.Report.From != "" {
		report.Rotation = new(r.rotation.Report)
	}
	return report
}
