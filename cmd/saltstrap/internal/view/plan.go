package view

import (
	"fmt"
	"maps"
	"slices"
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
	p.waves(With(plan, provision.Changed))
	p.orphans(plan.Unmapped)
	p.troubles(plan)
	p.totals("Plan: ", plan, "to change", "unchanged", "failed")
	return p.String()
}

// work describes a host's steps but for their keys and settings, which hosts seldom share.
func work(host *provision.HostReport) []string {
	var b strings.Builder
	for _, step := range host.Steps {
		b.WriteString(text.Printable(step.Summary) + "\n")
	}
	return []string{b.String()}
}

func (p *page) steps(same fold) {
	for step, summary := range console.Lines(same.text) {
		p.line(1, summary)
		for _, host := range same.hosts {
			owner := ""
			if len(same.hosts) > 1 {
				owner = host.ID + ": "
			}
			p.keys(owner, host.Steps[step].Keys)
		}
		p.keyAges(same.hosts, step)
		p.settings(same.hosts, step)
	}
}

// settings shows the changes that all hosts share, and then the others under their hosts' names.
func (p *page) settings(hosts []*provision.HostReport, step int) {
	own := map[string]string{}
	for _, same := range foldBy(hosts, func(h *provision.HostReport) []string { return settingDiffs(h.Steps[step].Settings) }) {
		if len(same.hosts) == len(hosts) {
			p.diffs(2, same.text)
			continue
		}
		for _, host := range same.hosts {
			own[host.ID] += same.text
		}
	}
	for _, same := range foldBy(hosts, func(h *provision.HostReport) []string { return []string{own[h.ID]} }) {
		if same.text != "" {
			for _, line := range Names(IDs(same.hosts), 4, 4) {
				p.line(2, line)
			}
			p.diffs(3, same.text)
		}
	}
}

// settingDiffs gives the "-" and "+" lines of each setting.
func settingDiffs(settings []provision.SettingChange) []string {
	diffs := make([]string, len(settings))
	for i, setting := range settings {
		if setting.From != "" {
			diffs[i] += "- " + text.Printable(setting.Name+": "+setting.From) + "\n"
		}
		if setting.To != "" {
			diffs[i] += "+ " + text.Printable(setting.Name+": "+setting.To) + "\n"
		}
	}
	return diffs
}

// waves lists the hosts in the order in which they change, if they do not all go at once.
func (p *page) waves(hosts []*provision.HostReport) {
	ids := map[int][]string{}
	for _, host := range hosts {
		ids[host.Wave] = append(ids[host.Wave], host.ID)
	}
	if len(ids) < 2 {
		return
	}
	p.block("Waves:")
	for _, wave := range slices.Sorted(maps.Keys(ids)) {
		label := fmt.Sprintf("%d: ", wave)
		p.text(1, label, strings.Join(Names(ids[wave], 2+len(label), 4), "\n"))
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
		p.diffs(2, text.Printable(fmt.Sprintf("%s %s%s key on %s: %s", mark, owner, change.State, strings.Join(masters[change], ", "),
			change.Fingerprint)))
	}
}

func (p *page) diffs(depth int, lines string) {
	for _, line := range console.Lines(lines) {
		if strings.HasPrefix(line, "-") {
			p.line(depth, p.style.Red(line))
		} else {
			p.line(depth, p.style.Green(line))
		}
	}
}
