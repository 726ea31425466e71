package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

func (s *session) keysHistoryCommand() *cli.Command {
	var since time.Time
	sinceFlag := cmdline.Value("since", "", "leave out what is older than an age such as 30d, or a `TIME` such as 2026-11-02",
		&since, parseSince)
	return &cli.Command{
		Name: "history", Usage: "show who changed which key, and when", ArgsUsage: hostArgs,
		Description: `Show each key that saltstrap accepted, rejected, deleted or revoked, from the logs on
the masters, oldest first. Also show renames, rotations of the masters' key, and where
a key was changed by other means. A name may be an id that has left the map.`,
		UsageText: `saltstrap keys history -m map.yml web1
saltstrap keys history -m map.yml --since 30d
saltstrap keys history --master 192.0.2.10 'db*' --json`,
		Flags:  slices.Concat([]cli.Flag{sinceFlag, unneededYesFlag()}, s.fileFlags(), s.loginFlags(), s.outputFlags()),
		Action: func(c *cli.Context) error { return s.showHistory(c.Context, since) },
	}
}

func (s *session) showHistory(ctx context.Context, since time.Time) error {
	run, err := s.openKeys(ctx, "")
	if err != nil {
		return err
	}
	defer run.Close()
	history, err := run.KeyHistory(ctx, s.opts.masters.Value(), s.call.Names, since)
	if err := unlessInterrupted(ctx, err); err != nil {
		return err
	}
	s.hints().fitMasters(history.Masters)
	s.result = history
	s.print(historyTable(s.con.Out, history))
	if anyFailed(history.Masters) {
		return errFailed
	}
	return nil
}

func historyTable(style console.Style, history provision.KeyHistory) string {
	var b strings.Builder
	rows := [][]string{{"TIME", "ID", "ACT", "OLD", "NEW", "VERB", "BY", "MASTERS"}}
	gaps := history.Gaps
	for _, c := range history.Changes {
		for len(gaps) > 0 && precedes(gaps[0], c) {
			rows, gaps = append(rows, gapRow(gaps[0])), gaps[1:]
		}
		rows = append(rows, changeRow(c))
	}
	for _, gap := range gaps {
		rows = append(rows, gapRow(gap))
	}
	if len(rows) > 1 {
		b.WriteString(view.Table(rows) + "\n")
	}
	for _, m := range history.Masters {
		b.WriteString(masterFailure(style, m))
		for _, note := range m.Notes {
			b.WriteString(text.Printable("Master "+m.Master+": "+note) + "\n")
		}
	}
	fmt.Fprintf(&b, "%s on record", console.Count(len(history.Changes), "key change"))
	if len(history.Gaps) > 0 {
		fmt.Fprintf(&b, ", and %d by other means", len(history.Gaps))
	}
	return b.String() + ".\n"
}

// precedes keeps a gap between the lines that bound it, even within one second.
func precedes(gap provision.HistoryGap, c provision.HistoryChange) bool {
	if latest := gap.Latest(); latest.IsZero() || !latest.Equal(c.Time) {
		return !latest.IsZero() && latest.Before(c.Time)
	}
	return !gap.Before.IsZero() && gap.ID == c.ID && gap.New == c.Old
}

func changeRow(c provision.HistoryChange) []string {
	act := string(c.Act)
	if c.Generation > 0 {
		act += fmt.Sprintf(" %d", c.Generation)
	}
	if c.FormerID != "" {
		act += " from " + c.FormerID
	} else if c.New == "" && c.State != "accepted" && c.State != "" {
		act += " " + string(c.State)
	}
	by := c.Operator + "@" + c.Machine
	if c.Reason != "" {
		by += " (" + c.Reason + ")"
	}
	return []string{
		c.Time.UTC().Format(time.RFC3339), cmp.Or(c.ID, "-"), act,
		fingerprintCell(cmp.Or(c.Old, c.OldMasterKey)), fingerprintCell(cmp.Or(c.New, c.NewMasterKey)),
		c.Verb, by, strings.Join(c.Masters, ", "),
	}
}

func gapRow(gap provision.HistoryGap) []string {
	when, act := "unknown", "replace"
	if !gap.Time.IsZero() {
		when = gap.Time.UTC().Format(time.RFC3339)
	}
	if gap.Old == "" {
		act = "accept"
	} else if gap.New == "" {
		act = "delete"
	}
	return []string{
		when, gap.ID, act, fingerprintCell(gap.Old), fingerprintCell(gap.New), "-", "other means", strings.Join(gap.Masters, ", "),
	}
}

func fingerprintCell(fingerprint string) string { return cmp.Or(shortFingerprint(fingerprint), "-") }
