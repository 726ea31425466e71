package main

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// maxReason bounds --reason, which every master reads out at the start of every run.
const maxReason = 500

func (s *session) revokeCommand() *cli.Command {
	var reason string
	return &cli.Command{
		Name: "revoke", Usage: "shut out a host that is stolen or broken into", ArgsUsage: hostArgs,
		Description: `Revoke the host's key for good, leave its id rejected on every master, and have the
AES key rotated. It talks only to masters and the registry, never to the host. It does
every master that it can reach, and fails naming the rest. Only rekey --force brings
the host back, with a new key. It needs names or --id.`,
		UsageText: `saltstrap revoke -m map.yml web1 --reason 'stolen from rack 4'
saltstrap revoke -m map.yml --id old-db1 --reason 'ticket 4711' --yes
saltstrap revoke --id old-db1 --master 192.0.2.10 --master 192.0.2.20`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "reason", Destination: &reason, Usage: "say why, in `TEXT` that the masters keep and apply shows"},
			&cli.StringSliceFlag{Name: "id", Destination: &s.opts.retire,
				Usage: "revoke an `ID` that need not be in the map, on each --master or else on all masters of the files; repeatable"},
			s.yesFlag(), s.dryRunFlag(), s.maxChangesFlag(),
		}, s.fileFlags(), s.loginFlags(), s.outputFlags()),
		Before: func(*cli.Context) error { return s.checkRevoke(reason) },
		Action: func(c *cli.Context) error { return s.revoke(c.Context, strings.TrimSpace(reason)) },
	}
}

func (s *session) checkRevoke(reason string) error {
	switch named, ids := len(s.call.Names) > 0, s.call.Has("id"); {
	case named && ids:
		return usageError("--id does not go with names").WithHint("give every id with --id, or revoke the others in a command of their own")
	case !named && !ids:
		return usageError("revoke needs to be told which hosts").WithHint("give their names, or --id for one that has left the map")
	case utf8.RuneCountInString(reason) > maxReason:
		return usageError("--reason is longer than %d characters", maxReason).WithHint("shorten it, or name a ticket")
	}
	return checkIDs(s.opts.retire.Value())
}

func (s *session) revoke(ctx context.Context, reason string) error {
	fleet, hosts, err := s.hostsToRevoke(ctx)
	if err != nil {
		return err
	}
	return s.carryOut(ctx, job{fleet: fleet, plan: func(ctx context.Context, run runner) (proposal, error) {
		proposed := s.propose(run, provision.Revoke, fleet, run.PlanRevoke(ctx, hosts, reason))
		if n := len(proposed.changing.IDs); n > 0 {
			proposed.question = "Revoke " + console.Count(n, "host") + " for good?"
		}
		proposed.changing.Title, proposed.changing.Brief, proposed.onInterrupt = "Revoking", true, "Finishing the revocation."
		return proposed, nil
	}})
}

func (s *session) hostsToRevoke(ctx context.Context) (*mapfile.Fleet, []mapfile.Host, error) {
	if !s.call.Has("id") {
		fleet, err := s.loadForMasters(ctx)
		if err != nil {
			return nil, nil, err
		}
		hosts, err := s.selectHosts(fleet)
		return fleet, hosts, err
	}
	fleet, err := s.loadForKeys(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	var hosts []mapfile.Host
	for _, id := range s.opts.retire.Value() {
		hosts = append(hosts, mapfile.Host{ID: id, Masters: s.opts.masters.Value()})
	}
	return fleet, hosts, nil
}
