package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

// Outcome is the closing summary of a run. It leaves out the notes of the plan that was shown.
func Outcome(style console.Style, outcome, shown provision.Report) string {
	p := &page{style: style}
	p.notes(outcome, shown)
	if changed := With(outcome, provision.Changed); len(changed) > 0 {
		p.hostBlock(style.Green, "Changed:", changed)
	}
	p.troubles(outcome)
	for _, same := range foldBy(all(outcome), left) {
		p.hostBlock(style.Yellow, "Left to do on", same.hosts)
		for _, line := range console.Lines(same.text) {
			p.line(1, line)
		}
	}
	p.totals("Result: ", outcome, "changed", "unchanged", "failed")
	return p.String()
}

func left(host *provision.HostReport) []string {
	if len(host.Left) == 0 {
		return nil
	}
	var b strings.Builder
	for _, step := range host.Left {
		b.WriteString(text.Printable(step.Summary) + "\n")
	}
	return []string{b.String()}
}

// notes comes early on a page, since a new fleet has one for every host key.
func (p *page) notes(r, seen provision.Report) {
	known := map[string][]string{}
	for _, host := range seen.Hosts {
		known[host.ID] = host.Notes
	}
	folds := foldBy(all(r), func(h *provision.HostReport) []string {
		return slices.DeleteFunc(slices.Clone(h.Notes), func(note string) bool {
			return h.Result == provision.Skipped || slices.Contains(known[h.ID], note)
		})
	})
	if len(folds) > 0 {
		p.block("Notes:")
		p.folds(folds)
	}
}

// troubles lists skipped hosts and failures, the worst last, since the end is read first.
func (p *page) troubles(r provision.Report) {
	for _, same := range foldBy(With(r, provision.Skipped), func(h *provision.HostReport) []string {
		return []string{strings.Join(h.Notes, "\n")}
	}) {
		p.hostBlock(p.style.Yellow, "Skipped:", same.hosts)
		p.text(1, "", same.text)
	}
	for _, master := range r.Masters {
		p.master(master)
	}
	p.failures(With(r, provision.Failed))
}

func (p *page) master(master provision.MasterReport) {
	name := p.style.Bold(text.Printable(master.Master))
	if master.Error == nil {
		p.block("Master " + name + ":")
	} else {
		p.block(p.style.Red("Failed ("+text.Printable(master.Error.Code)+"):") + " master " + name)
		p.text(1, "", master.Error.Cause)
		p.text(1, "hint: ", master.Error.Hint)
	}
	for _, note := range master.Notes {
		p.text(1, "", note)
	}
}

// failures makes one block of the hosts that share a code and a remedy, even
// where the details of their causes differ.
func (p *page) failures(failed []*provision.HostReport) {
	failure := func(h *provision.HostReport) *provision.Failure { return cmp.Or(h.Error, &provision.Failure{}) }
	for _, same := range foldBy(failed, func(h *provision.HostReport) []string {
		return []string{failure(h).Code + "\n" + failure(h).Hint}
	}) {
		code, hint, _ := strings.Cut(same.text, "\n")
		p.hostBlock(p.style.Red, "Failed ("+text.Printable(code)+"):", same.hosts)
		causes := foldBy(same.hosts, func(h *provision.HostReport) []string { return []string{failure(h).Cause} })
		if len(causes) == 1 {
			p.text(1, "", causes[0].text)
		} else {
			p.folds(causes)
		}
		p.text(1, "hint: ", hint)
	}
}

func (p *page) folds(folds []fold) {
	for _, same := range folds {
		names := Names(IDs(same.hosts), 2, 2)
		last := len(names) - 1
		for _, line := range names[:last] {
			p.line(1, line)
		}
		p.text(1, names[last]+": ", same.text)
	}
}

// totals ends the page. An empty word for changed leaves that count out.
func (p *page) totals(label string, r provision.Report, changed, unchanged, failed string) {
	count := func(result provision.Result, word string) string {
		return fmt.Sprintf("%d %s", len(With(r, result)), word)
	}
	var parts []string
	if changed != "" {
		parts = append(parts, count(provision.Changed, changed))
	}
	parts = append(parts, count(provision.Unchanged, unchanged))
	if len(With(r, provision.Skipped)) > 0 {
		parts = append(parts, p.style.Yellow(count(provision.Skipped, "skipped")))
	}
	if len(With(r, provision.Failed)) > 0 {
		parts = append(parts, p.style.Red(count(provision.Failed, failed)))
	}
	parts = append(parts, p.findings(r.Totals())...)
	p.block(p.style.Bold(label) + strings.Join(parts, ", ") + ".")
}
