// Package report renders plans, outcomes and the operator's files for people.
// It does no I/O, and cleans every string that it is given.
package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"saltstrap/cmd/saltstrap/internal/console"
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

// hosts writes label and then every name, with their number unless it is plain to see.
func (p *page) hosts(depth int, label string, hosts []provision.HostReport) {
	const countable = 3
	lines := nameList(hosts)
	for i, line := range lines {
		line = p.style.Bold(line)
		if i == len(lines)-1 && len(hosts) > countable {
			line += fmt.Sprintf(" (%d hosts)", len(hosts))
		}
		if i == 0 {
			p.line(depth, label+line)
		} else {
			p.line(depth, "  "+line)
		}
	}
}

// hostBlock starts a block that is about the hosts.
func (p *page) hostBlock(label string, hosts []provision.HostReport) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	p.hosts(0, label+" ", hosts)
}

// Table aligns rows in columns.
func Table(rows [][]string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = console.Clean(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // A Builder never fails.
	}
	_ = table.Flush()
	return b.String()
}

// With selects the hosts that have the given result.
func With(r provision.Report, result provision.Result) []provision.HostReport {
	var hosts []provision.HostReport
	for _, host := range r.Hosts {
		if host.Result == result {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
