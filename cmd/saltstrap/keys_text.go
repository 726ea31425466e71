package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

// shortFingerprint keeps six bytes; --json has them all.
func shortFingerprint(fingerprint string) string {
	return fingerprint[:min(len(fingerprint), len("00:11:22:33:44:55"))]
}

func keyTable(style console.Style, table provision.KeyTable) string {
	recorded := slices.ContainsFunc(table.Keys, func(row provision.KeyRow) bool { return row.Record != nil })
	head := []string{"ID"}
	for _, m := range table.Masters {
		head = append(head, m.Master)
	}
	if recorded {
		head = append(head, "REGISTRY")
	}
	rows, disagreements := [][]string{append(head, "NOTES")}, 0
	for _, row := range table.Keys {
		cells := []string{row.ID}
		for _, m := range table.Masters {
			cells = append(cells, keyCell(row, m))
		}
		if row.Record != nil {
			cells = append(cells, row.Record.State+" "+shortFingerprint(row.Record.Fingerprint))
		} else if recorded {
			cells = append(cells, "-")
		}
		if row.Disagree {
			disagreements++
		}
		rows = append(rows, append(cells, keyMarks(row)))
	}
	text, read := view.Table(rows)+"\n", 0
	for _, m := range table.Masters {
		if text += masterFailure(style, m); m.Error == nil {
			read++
		}
	}
	return text + fmt.Sprintf("%s on %s, %s.\n", console.Count(len(table.Keys), "id"), console.Count(read, "master"),
		console.Count(disagreements, "disagreement"))
}

func keyCell(row provision.KeyRow, m provision.MasterReport) string {
	if m.Error != nil {
		return "?"
	}
	var files []string
	for _, file := range row.Files {
		if file.Master == m.Master {
			files = append(files, file.State+" "+shortFingerprint(file.Fingerprint))
		}
	}
	return cmp.Or(strings.Join(files, ", "), "-")
}

func keyMarks(row provision.KeyRow) string {
	var marks []string
	if row.Disagree {
		marks = append(marks, "DISAGREE")
	}
	for _, key := range row.Revoked {
		mark := "the pending key was "
		if key.Accepted() {
			mark = "REVOKED: the accepted key was "
		}
		marks = append(marks, mark+key.Why)
	}
	if row.SameKeyAs != "" {
		marks = append(marks, "same key as "+row.SameKeyAs)
	}
	if row.Unmapped {
		marks = append(marks, "not in the map")
	}
	return strings.Join(marks, ", ")
}

func masterFailure(style console.Style, m provision.MasterReport) string {
	if m.Error == nil {
		return ""
	}
	return strings.TrimSuffix(view.Error(style, m.Error.Cause, m.Error.Hint), "\n") + "\n"
}

func countKeyChanges(r provision.KeySyncReport) (count int) {
	for _, m := range r.Masters {
		for _, step := range m.Keys {
			if step.Changes() {
				count++
			}
		}
	}
	return count
}

// syncPlan names every key that would change.
func syncPlan(style console.Style, plan provision.KeySyncReport) string {
	return syncText(style, plan, true) + fmt.Sprintf("%s%s to match %s.\n", style.Bold("Plan: "),
		console.Count(countKeyChanges(plan), "key change"), text.Printable(plan.From))
}

// syncOutcome names only the keys that still differ.
func syncOutcome(style console.Style, outcome provision.KeySyncReport) string {
	return syncText(style, outcome, false) + fmt.Sprintf("%s made to match %s.\n", console.Count(countKeyChanges(outcome), "key change"),
		text.Printable(outcome.From))
}

func syncText(style console.Style, r provision.KeySyncReport, withChanges bool) string {
	var b strings.Builder
	for _, m := range r.Masters {
		b.WriteString(masterFailure(style, m.MasterReport))
		if m.Error != nil && len(m.Keys) == 0 {
			continue
		}
		fmt.Fprintf(&b, "%s: %s\n", style.Bold(text.Printable(m.Master)), syncTally(m.Keys))
		var rows [][]string
		for _, step := range m.Keys {
			if withChanges || !step.Changes() {
				rows = append(rows, []string{"  " + step.Action, step.ID, keyStepDetail(step)})
			}
		}
		b.WriteString(view.Table(rows))
		for _, note := range m.Notes {
			fmt.Fprintf(&b, "  %s\n", text.Printable(note))
		}
	}
	return b.String()
}

func syncTally(steps []provision.KeyStep) string {
	counts := map[string]int{}
	for _, step := range steps {
		counts[step.Action]++
	}
	var parts []string
	for _, action := range []string{"add", "replace", "prune", "reject", "tidy", "keep", "refuse"} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%s %d", action, counts[action]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "in step")
}

func keyStepDetail(step provision.KeyStep) string {
	switch {
	case step.Error != nil:
		return step.Error.Cause + "; " + step.Error.Hint
	case step.Note != "":
		return step.Note
	case step.Action == "reject":
		return cmp.Or(shortFingerprint(step.Old), "as the source does")
	case step.Old == step.New:
		return "drop the pending file beside its key"
	case step.Old != "" && step.New != "":
		return shortFingerprint(step.Old) + " -> " + shortFingerprint(step.New)
	}
	return shortFingerprint(step.Old + step.New)
}
