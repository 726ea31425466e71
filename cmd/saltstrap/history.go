package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

func (s *session) keysHistoryCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "show who changed which key, and when", ArgsUsage: hostArgs,
		Description: `Show each key that saltstrap accepted, rejected, deleted or revoked, from the logs on
the masters, oldest first. A name may be an id that has left the map.`,
		UsageText: `saltstrap keys history -m map.yml web1
saltstrap keys history --master 192.0.2.10 'db*' --json`,
		Flags:  slices.Concat([]cli.Flag{unneededYesFlag()}, s.fileFlags(), s.loginFlags(), s.outputFlags()),
		Action: func(c *cli.Context) error { return s.showHistory(c.Context) },
	}
}

func (s *session) showHistory(ctx context.Context) error {
	run, err := s.openKeys(ctx, "")
	if err != nil {
		return err
	}
	defer run.Close()
	history, err := run.KeyHistory(ctx, s.opts.masters.Value(), s.call.Names)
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
	for _, c := range history.Changes {
		act := string(c.Act)
		if c.New == "" && c.State != "accepted" {
			act += " " + string(c.State)
		}
		by := c.Operator + "@" + c.Machine
		if c.Reason != "" {
			by += " (" + c.Reason + ")"
		}
		rows = append(rows, []string{
			c.Time.UTC().Format(time.RFC3339), c.ID, act, cmp.Or(shortFingerprint(c.Old), "-"), cmp.Or(shortFingerprint(c.New), "-"),
			c.Verb, by, strings.Join(c.Masters, ", "),
		})
	}
	if len(history.Changes) > 0 {
		b.WriteString(view.Table(rows) + "\n")
	}
	for _, m := range history.Masters {
		b.WriteString(masterFailure(style, m))
		for _, note := range m.Notes {
			b.WriteString(text.Printable("Master "+m.Master+": "+note) + "\n")
		}
	}
	fmt.Fprintf(&b, "%s on record.\n", console.Count(len(history.Changes), "key change"))
	return b.String()
}
