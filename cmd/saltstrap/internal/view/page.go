// Package view renders plans, outcomes and the operator's files for people.
// It does no I/O, and cleans every string that it is given.
package view

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

const width = 80

// A page is a series of blocks with an empty line between them.
type page struct {
	strings.Builder
	style console.Style
}

func (p *page) block(heading string) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	p.line(0, heading)
}

func (p *page) line(depth int, text string) {
	p.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

// text writes foreign text after a label, with further lines indented below it.
func (p *page) text(depth int, label, text string) {
	for i, line := range console.Lines(text) {
		if i == 0 {
			p.line(depth, label+line)
		} else {
			p.line(depth+1, line)
		}
	}
}

// hostBlock starts a block with a label and every name, and their number unless it is plain to see.
func (p *page) hostBlock(paint func(string) string, label string, hosts []*provision.HostReport) {
	const countable, indent = 3, 2
	lines := Names(IDs(hosts), len(label)+1, 2*indent)
	for i := range lines {
		lines[i] = p.style.Bold(lines[i])
	}
	if len(hosts) > countable {
		lines[len(lines)-1] += fmt.Sprintf(" (%d hosts)", len(hosts))
	}
	p.block(paint(label) + " " + lines[0])
	for _, line := range lines[1:] {
		p.line(indent, line)
	}
}

// IDs gives the ids of hosts.
func IDs(hosts []*provision.HostReport) []string {
	ids := make([]string, len(hosts))
	for i, host := range hosts {
		ids[i] = host.ID
	}
	return ids
}

// Table aligns rows in columns.
func Table(rows [][]string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Printable(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // A Builder never fails.
	}
	_ = table.Flush()
	return b.String()
}

// With selects the hosts that have the given result.
func With(r provision.Report, result provision.Result) []*provision.HostReport {
	return slices.DeleteFunc(all(r), func(host *provision.HostReport) bool { return host.Result != result })
}

// all gives pointers, since a page groups a big fleet's hosts many times over.
func all(r provision.Report) []*provision.HostReport {
	hosts := make([]*provision.HostReport, len(r.Hosts))
	for i := range r.Hosts {
		hosts[i] = &r.Hosts[i]
	}
	return hosts
}
