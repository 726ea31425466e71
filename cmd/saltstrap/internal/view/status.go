package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

// Status is a table of the hosts and one of the masters, then what is wrong, and a summary.
func Status(style console.Style, status provision.Report, now time.Time) string {
	p := &page{style: style}
	p.WriteString(hostTable(status.Hosts, now))
	if status.Check != nil && len(status.MasterHealth) > 0 {
		p.WriteString("\n" + masterTable(status.MasterHealth, now))
	}
	p.notes(status, provision.Report{})
	if status.Check != nil && len(status.NotChecked) > 0 {
		p.block("Not checked:")
		for _, what := range status.NotChecked {
			p.text(1, "", what)
		}
	}
	p.differences(status)
	p.troubles(status)
	p.summary(status.Summary())
	p.totals("Status: ", status, "", "healthy", "unhealthy")
	return p.String()
}

// hostTable has a row for each host and master.
func hostTable(hosts []provision.HostReport, now time.Time) string {
	rows, anyHeard := [][]string{{"ID", "VERSION", "SERVICE", "MASTER", "KEY", "PING", "KEY AGE", "LAST HEARD"}}, false
	for _, host := range hosts {
		seen := cmp.Or(host.Status, &provision.HostStatus{})
		masters := seen.Masters
		if len(masters) == 0 {
			masters = []provision.MasterStatus{{Master: "-", Key: "-", Ping: "-"}}
		}
		for _, m := range masters {
			if m.Denied {
				m.Key += "+denied"
			}
			heard := "-"
			if !m.LastHeard.IsZero() {
				heard, anyHeard = m.LastHeard.UTC().Format(time.RFC3339), true
			}
			rows = append(rows, []string{
				host.ID, cmp.Or(seen.Version, "-"), cmp.Or(seen.Service, "unknown"), m.Master, m.Key, m.Ping,
				ageAt(now, seen.KeyDate), heard,
			})
		}
	}
	if !anyHeard {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return Table(rows)
}

func masterTable(masters []provision.MasterHealth, now time.Time) string {
	rows := [][]string{{"MASTER", "VERSION", "STATE", "KEY AGE"}}
	for _, m := range masters {
		state := "down"
		if m.Up {
			state = "up"
		} else if m.Standby {
			state = "standby"
		}
		rows = append(rows, []string{m.Master, cmp.Or(m.Version, "-"), state, ageAt(now, m.KeyDate)})
	}
	return Table(rows)
}

func ageAt(now, date time.Time) string {
	if date.IsZero() {
		return "-"
	}
	return age(now.Sub(date))
}

// age is rounded down, and spelt as --older-than takes it.
func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day:
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dm", max(d, 0)/time.Minute)
}

var pingWords = map[string]string{provision.Answered: " but the minion answers", provision.Silent: " and silent too"}

func (p *page) summary(summary provision.Summary) {
	var versions, causes []string
	for _, count := range summary.Versions {
		versions = append(versions, fmt.Sprintf("%s (%d)", count.Version, count.Hosts))
	}
	for _, count := range summary.Causes {
		causes = append(causes, fmt.Sprintf("%s%s (%d)", count.Code, pingWords[count.Ping], count.Hosts))
	}
	if len(versions) > 0 {
		p.block("Versions: " + text.Printable(strings.Join(versions, ", ")))
	}
	if len(causes) > 0 {
		p.line(0, "Causes: "+text.Printable(strings.Join(causes, ", ")))
	}
}

// keyAges shows how old the keys are that a step replaces, the oldest first.
func (p *page) keyAges(hosts []*provision.HostReport, step int) {
	oldest := slices.SortedStableFunc(slices.Values(hosts), func(a, b *provision.HostReport) int {
		return cmp.Compare(b.Steps[step].KeyAgeSeconds, a.Steps[step].KeyAgeSeconds)
	})
	for _, same := range foldBy(oldest, func(h *provision.HostReport) []string {
		if seconds := h.Steps[step].KeyAgeSeconds; seconds > 0 {
			return []string{age(time.Duration(seconds) * time.Second)}
		}
		return nil
	}) {
		label := "key age " + same.text + ": "
		p.text(2, label, strings.Join(Names(IDs(same.hosts), 4+len(label), 6), "\n"))
	}
}
