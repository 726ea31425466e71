package view

import (
	"fmt"
	"strings"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

// Plan shows what would be done, with hosts that need the same work folded together.
func Plan(style console.Style, plan provision.Report) string {
	p := &page{style: style}
	p.notes(plan, provision.Report{})
	for _, same := range foldBy(With(plan, provision.Changed), work) {
		p.hostBlock(style.Yellow, "~", same.hosts)
		p.steps(same)
	}
	p.troubles(plan)
	p.totals("Plan: ", plan, "to change", "unchanged", "failed")
	return p.String()
}

// work describes a host's steps but for their keys, which no two hosts share.
// Each line starts with a mark: "*" for a step, "-" and "+" for a setting.
func work(host provision.HostReport) []string {
	var b strings.Builder
	for _, step := range host.Steps {
		fmt.Fprintf(&b, "* %s\n", text.Printable(step.Summary))
		for _, setting := range step.Settings {
			if setting.From != "" {
				fmt.Fprintf(&b, "- %s\n", text.Printable(setting.Name+": "+setting.From))
			}
			if setting.To != "" {
				fmt.Fprintf(&b, "+ %s\n", text.Printable(setting.Name+": "+setting.To))
			}
		}
	}
	return []string{b.String()}
}

func (p *page) steps(same fold) {
	step := 0
	for _, line := range console.Lines(same.text) {
		summary, isStep := strings.CutPrefix(line, "* ")
		if !isStep {
			p.diff(line)
			continue
		}
		p.line(1, summary)
		for _, host := range same.hosts {
			owner := ""
			if len(same.hosts) > 1 {
				owner = host.ID + ": "
			}
			p.keys(owner, host.Steps[step].Keys)
		}
		step++
	}
}

// keys gives one line to a key that is in the same state on several masters.
func (p *page) keys(owner string, changes []provision.KeyChange) {
	var order []provision.KeyChange
	masters := map[provision.KeyChange][]string{}
	for _, change := range changes {
		master := change.Master
		change.Master = ""
		if masters[change] == nil {
			order = append(order, change)
		}
		masters[change] = append(masters[change], master)
	}
	for _, change := range order {
		mark := "+"
		if change.Removed {
			mark = "-"
		}
		p.diff(text.Printable(fmt.Sprintf("%s %s%s key on %s: %s", mark, owner, change.State, strings.Join(masters[change], ", "), change.Fingerprint)))
	}
}

func (p *page) diff(line string) {
	if strings.HasPrefix(line, "-") {
		p.line(2, p.style.Red(line))
	} else {
		p.line(2, p.style.Green(line))
	}
}
