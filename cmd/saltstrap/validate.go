package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/mapfile"
)

func (s *session) validateCommand() *cli.Command {
	var explain bool
	return &cli.Command{
		Name: "validate", Usage: "check the files and list the hosts, connecting to nothing", ArgsUsage: hostArgs,
		Description: `Check the files and list the hosts that they describe. It connects to nothing and
needs no secrets: a missing key file or an unset variable is only a warning.`,
		UsageText: `saltstrap validate -m map.yml
saltstrap validate -m map.yml --explain web1
saltstrap validate --inventory hosts.ini @web
saltstrap validate --roster /etc/salt/roster --master 192.0.2.10 --json`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "explain", Destination: &explain,
				Usage: "show each setting of the named hosts, and the file and line that it came from"},
			unneededYesFlag(),
		}, s.hostFlags(), s.outputFlags()),
		Action: func(c *cli.Context) error { return s.validate(c.Context, explain) },
	}
}

type validHost struct {
	ID       string            `json:"id"`
	Host     string            `json:"host"`
	Port     int               `json:"port"`
	User     string            `json:"user"`
	Masters  []string          `json:"masters"`
	Settings []mapfile.Setting `json:"settings,omitempty"`
}

func (s *session) validate(ctx context.Context, explain bool) error {
	fleet, hosts, err := s.loadHosts(ctx, true)
	if err != nil {
		return err
	}
	valid := make([]validHost, len(hosts))
	for i, host := range hosts {
		valid[i] = validHost{ID: host.ID, Host: host.Login.Host, Port: cmp.Or(host.Login.Port, 22), User: host.Login.HostUser(),
			Masters: host.Masters}
		if explain {
			if valid[i].Settings, err = fleet.Explain(host.ID); err != nil {
				return err
			}
		}
	}
	if s.doc.Hosts = valid; s.opts.json {
		return nil
	}

	summary := console.Count(len(valid), "host")
	if n := len(fleet.Warnings); n > 0 {
		summary += ", " + console.Count(n, "warning")
	}
	table := hostTable
	if explain {
		table = settingTables
	}
	s.print(table(valid) + s.con.Out.Bold("Valid: ") + summary + ".\n")
	return nil
}

func hostTable(hosts []validHost) string {
	rows := [][]string{{"ID", "HOST", "PORT", "USER", "MASTERS"}}
	for _, host := range hosts {
		rows = append(rows, []string{host.ID, host.Host, strconv.Itoa(host.Port), host.User, strings.Join(host.Masters, ", ")})
	}
	return view.Table(rows) + "\n"
}

func settingTables(hosts []validHost) string {
	var b strings.Builder
	for _, host := range hosts {
		rows := [][]string{{host.ID, "VALUE", "FROM"}}
		for _, setting := range host.Settings {
			from := setting.File
			if setting.Line > 0 {
				from = fmt.Sprintf("%s:%d", from, setting.Line)
			}
			rows = append(rows, []string{"  " + setting.Name, setting.Value, strings.TrimSpace(from + " " + setting.Field)})
		}
		b.WriteString(view.Table(rows) + "\n")
	}
	return b.String()
}
