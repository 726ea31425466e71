package main

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"saltstrap/bootstrap"
	"saltstrap/internal/text"
)

func (s *session) bundleCommand() *cli.Command {
	var opts bootstrap.BundleOptions
	var formats, arches cli.StringSlice
	return &cli.Command{
		Name: "bundle", Usage: "download Salt's packages for hosts that have no route out", ArgsUsage: "DIR",
		Description: `Download and verify Salt's minion packages into DIR, for --packages DIR to push.
One directory can serve a mixed fleet.`,
		UsageText: `saltstrap bundle --salt-version 3008.6 packages
saltstrap bundle --salt-version 3008.6 --format deb --arch amd64 packages`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "salt-version", Destination: &opts.Version,
				Usage: "the `VERSION` to download, such as 3008.6; it should not be newer than your masters (default: the newest)"},
			&cli.StringSliceFlag{Name: "format", Destination: &formats, Usage: "only download `deb|rpm|onedir`; repeatable"},
			&cli.StringSliceFlag{Name: "arch", Destination: &arches, Usage: "only download for `amd64|arm64`; repeatable"},
			&cli.StringFlag{Name: "mirror", Destination: &opts.Mirror, Usage: "download from this `URL` in place of Salt's repository"},
			s.jsonFlag(),
		},
		Before: func(*cli.Context) error {
			if len(s.call.Names) != 1 {
				return usageError("bundle needs one directory").WithHint("for example: saltstrap bundle --salt-version 3008.6 packages")
			}
			return nil
		},
		Action: func(c *cli.Context) error {
			opts.Dir, opts.Formats, opts.Arches = s.call.Names[0], formats.Value(), arches.Value()
			opts.Progress = func(line string) { s.con.Say(text.Printable(line)) }
			if err := bootstrap.Bundle(c.Context, opts); err != nil {
				return err
			}
			s.print(fmt.Sprintf("Done. To install from it, add to apply: --packages %s\n", text.Printable(shellescape.Quote(opts.Dir))))
			return nil
		},
	}
}
