package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/provision"
)

// frame draws the phase in at most height lines. It gives a line to every host
// if they fit, else to every running host, else to every step under way.
func (t *Tracker) frame(height int, style console.Style) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	var running []*host
	var failed []string
	done := 0
	for _, h := range t.hosts {
		switch {
		case h.running():
			running = append(running, h)
		case h.result == provision.Failed:
			failed = append(failed, h.id)
			done++
		case h.result != "":
			done++
		}
	}

	lines := []string{fmt.Sprintf("%s: %d done, %d running, %d waiting (%s)",
		style.Bold(t.title()), done, len(running), len(t.hosts)-done-len(running), clock(now.Sub(t.began)))}
	if len(t.hosts) < height {
		return append(lines, hostRows(t.hosts, now, style, t.phase.Brief)...)
	}
	if len(failed) > 0 {
		lines = append(lines, "  "+style.Red(fmt.Sprintf("%d failed", len(failed)))+": "+firstFew(failed))
	}
	if len(lines)+len(running) <= height {
		return append(lines, hostRows(running, now, style, t.phase.Brief)...)
	}
	lines = append(lines, stepRows(running, now, style)...)
	return lines[:min(len(lines), max(height, 0))]
}

func hostRows(hosts []*host, now time.Time, style console.Style, looking bool) []string {
	width := 0
	for _, h := range hosts {
		width = max(width, len(h.id))
	}
	var rows []string
	for _, h := range hosts {
		state, took := h.doing, clock(h.elapsed(now))
		switch {
		case h.running():
		case h.result == "":
			state, took = style.Dim("waiting"), ""
		case h.result == provision.Failed:
			state = style.Red(string(h.result))
		case looking:
			state = style.Green("done") // "changed" would alarm: nothing has been yet.
		default:
			state = style.Green(string(h.result))
		}
		rows = append(rows, fmt.Sprintf("  %-*s %6s  %s", width, h.id, took, state))
	}
	return rows
}

// stepRows puts the step with the slowest host first, so that a stuck one is never cut off.
func stepRows(running []*host, now time.Time, style console.Style) []string {
	slices.SortStableFunc(running, func(a, b *host) int { return cmp.Compare(b.elapsed(now), a.elapsed(now)) })
	var slowest []*host
	counts := map[string]int{}
	for _, h := range running {
		if counts[h.doing]++; counts[h.doing] == 1 {
			slowest = append(slowest, h)
		}
	}
	var rows []string
	for _, h := range slowest {
		longest := fmt.Sprintf("(longest: %s, %s)", h.id, clock(h.elapsed(now)))
		rows = append(rows, fmt.Sprintf("  %4d %s %s", counts[h.doing], h.doing, style.Dim(longest)))
	}
	return rows
}

func firstFew(ids []string) string {
	const few = 2
	if len(ids) <= few {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:few], ", "), len(ids)-few)
}
