package view

import (
	"cmp"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/provision"
)

// RotationPlan shows the masters' steps, and then the hosts'.
func RotationPlan(style console.Style, plan provision.RotationReport) string {
	p := &page{style: style}
	heading := "the masters' key"
	if plan.Rotation.Resumed {
		heading += ", whose rotation an earlier run began"
	}
	p.block(style.Yellow("~") + " " + style.Bold(heading))
	p.diffs(2, "- "+plan.Rotation.From+"\n+ "+cmp.Or(plan.Rotation.To, "a key that is made once you confirm"))
	p.masterSteps(plan.Rotation.Steps)
	p.stranded("Would be stranded:", plan.Rotation.Stranded)
	return p.String() + "\n" + Plan(style, plan.Report)
}

// RotationOutcome is Outcome with what became of the masters' key.
func RotationOutcome(style console.Style, outcome provision.RotationReport, shown provision.Report) string {
	p := &page{style: style}
	rotation := outcome.Rotation
	switch rotation.InUse {
	case "":
		p.block(style.Yellow("The masters do not all serve one key, or not all could be asked."))
	case rotation.To:
		p.block(style.Bold("The masters' new key: ") + rotation.InUse)
	default:
		p.block(style.Bold("The masters' key is still: ") + rotation.InUse)
	}
	if len(rotation.Left) > 0 {
		p.block(style.Yellow("Left to do on") + " " + style.Bold("the masters"))
		p.masterSteps(rotation.Left)
	}
	for _, note := range rotation.Notes {
		p.text(1, "note: ", note)
	}
	if rotation.To != "" && rotation.InUse != rotation.From {
		p.stranded("Stranded until an apply reaches them:", rotation.Stranded)
	}
	return p.String() + "\n" + Outcome(style, outcome.Report, shown)
}

func (p *page) masterSteps(steps []provision.MasterStep) {
	for _, step := range steps {
		p.text(1, "", step.Summary)
	}
}

func (p *page) stranded(label string, minions []provision.Stranded) {
	if len(minions) == 0 {
		return
	}
	hosts := make([]*provision.HostReport, len(minions))
	for i, minion := range minions {
		hosts[i] = &provision.HostReport{ID: minion.ID, Notes: []string{minion.Reason}}
	}
	p.block(p.style.Red(label))
	p.folds(foldBy(hosts, func(h *provision.HostReport) []string { return h.Notes }))
}
