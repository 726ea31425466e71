package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/pace"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// options holds the values of the flags that several verbs share. Every flag that a
// verb reads has a Destination, here or in a variable of the verb's own.
type options struct {
	files mapfile.Options
	run   provision.Options

	inventories, columns                     cli.StringSlice
	masters, exclude, replaceHostKey, retire cli.StringSlice

	shard                 shard
	pace                  pace.Pace
	tolerate              pace.Share
	maxChanges            *int
	yes, dryRun, detailed bool
	json, verbose, quiet  bool
	all, orphans, noColor bool
	askPass, askSudoPass  bool
	// out and plan are the paths of saved plans.
	out, plan        string
	logFile, metrics string
}

func (s *session) fileFlags() []cli.Flag {
	const category = "Files"
	return []cli.Flag{
		&cli.StringFlag{Name: "map", Aliases: []string{"m"}, Category: category, Destination: &s.opts.files.Map,
			Usage: "read the hosts from this salt-cloud map `FILE`, or from stdin for -"},
		&cli.StringFlag{Name: "roster", Category: category, Destination: &s.opts.files.Roster,
			Usage: "read the hosts from this salt-ssh roster `FILE`"},
		&cli.StringSliceFlag{Name: "inventory", Category: category, Destination: &s.opts.inventories,
			Usage: "read the hosts from this Ansible inventory or CSV `FILE`, or from stdin for -; repeatable"},
		&cli.StringSliceFlag{Name: "column", Category: category, Destination: &s.opts.columns,
			Usage: "read a CSV column as a setting: `HEADING=SETTING`, such as 'Service IP=ssh_host' or 1=name; repeatable"},
		&cli.StringFlag{Name: "config-dir", Aliases: []string{"c"}, Category: category, Destination: &s.opts.files.ConfigDir,
			Usage: "read cloud, providers and profiles from `DIR` (default: $SALT_CONFIG_DIR, or /etc/salt)"},
		&cli.StringSliceFlag{Name: "master", Category: category, Destination: &s.opts.masters,
			Usage: "use the master at `ADDRESS` in place of those in the files; repeatable"},
	}
}

// hostFlags serve every verb that selects hosts, so that a script can pass one set to all.
func (s *session) hostFlags() []cli.Flag {
	const category = "Hosts"
	return slices.Concat(s.fileFlags(), []cli.Flag{
		&cli.StringSliceFlag{Name: "exclude", Category: category, Destination: &s.opts.exclude,
			Usage: "leave out hosts by `NAME`, glob or @group; repeatable"},
		cmdline.Value("shard", category, "work on part `I/N` of a stable split of the map, such as 2/4", &s.opts.shard, parseShard),
		&cli.StringFlag{Name: "salt-version", Category: category, Destination: &s.opts.files.SaltVersion,
			Usage: "install this `VERSION`: a line, a release such as 3008.5, master or keep (default: the master's, on new hosts)"},
		&cli.BoolFlag{Name: "allow-newer-minions", Category: category, Destination: &s.opts.run.AllowNewer,
			Usage: "install a newer Salt than the masters have, which Salt does not support"},
		&cli.StringFlag{Name: "health-check", Category: category, Destination: &s.opts.files.HealthCheck,
			Usage: "undo a change of version or settings unless this Salt `FUNCTION`, with its arguments, then succeeds"},
		&cli.StringFlag{Name: "packages", Category: category, Destination: &s.opts.run.Packages,
			Usage: "push Salt's packages from this local `DIR`"},
		cmdline.Value("parallel", category, "work on `N` hosts at once (default: pool_size, or 50)", &s.opts.run.Parallel, parsePositive),
	})
}

const connecting = "Connecting"

func (s *session) loginFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "ask-pass", Category: connecting, Destination: &s.opts.askPass,
			Usage: "ask once for the SSH password of hosts whose files give none"},
		&cli.BoolFlag{Name: "ask-sudo-pass", Category: connecting, Destination: &s.opts.askSudoPass,
			Usage: "likewise for the sudo password"},
		s.hostKeyPolicyFlag(),
	}
}

func (s *session) hostKeyPolicyFlag() cli.Flag {
	return cmdline.Choice("host-key-policy", connecting, "which SSH host keys to trust: `strict|accept-new|off` (default accept-new)",
		&s.opts.run.HostKeyPolicy)
}

// reachFlags serve the verbs that log in to hosts.
func (s *session) reachFlags() []cli.Flag {
	return slices.Concat(s.loginFlags(), []cli.Flag{
		&cli.StringSliceFlag{Name: "replace-host-key", Category: connecting, Destination: &s.opts.replaceHostKey,
			Usage: "accept a changed SSH host key from the reinstalled host `NAME`; repeatable"},
		cmdline.Value("wait", connecting, "keep trying hosts that are still booting for this `TIME`, such as 10m", &s.opts.run.Wait,
			pace.ParseDuration),
		cmdline.Value("ping-timeout", connecting, "give a minion this `TIME` to answer (default 60s)", &s.opts.run.PingTimeout,
			pace.ParseDuration),
		cmdline.Value("tolerate-unreachable", connecting, "do not fail for up to `N|N%` hosts that do not answer SSH", &s.opts.tolerate,
			pace.ParseShare),
		&cli.BoolFlag{Name: "allow-down-masters", Category: connecting, Destination: &s.opts.run.AllowDownMasters,
			Usage: "go on without the masters that cannot be reached"},
	})
}

const changing = "Changing"

func (s *session) yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y", "assume-yes"}, Category: changing, Destination: &s.opts.yes,
		Usage: "do not ask before changing things"}
}

func (s *session) dryRunFlag() cli.Flag {
	return &cli.BoolFlag{Name: "dry-run", Category: changing, Destination: &s.opts.dryRun, Usage: "show the plan and stop"}
}

func (s *session) maxChangesFlag() cli.Flag {
	return cmdline.Value("max-changes", changing, "refuse a plan that changes more than `N` hosts", &s.opts.maxChanges,
		pace.Given(parseLimit))
}

func (s *session) paceFlags() []cli.Flag {
	return []cli.Flag{
		cmdline.Value("batch", changing, "change `N|N%` hosts at a time; a list such as 1,10%,50% gives waves, which a failure ends",
			&s.opts.pace.Batch, pace.ParseBatch),
		cmdline.Value("pause", changing, "wait this `TIME` between batches", &s.opts.pace.Pause, pace.Given(pace.ParseDuration)),
		cmdline.Value("max-failures", changing,
			"start no more hosts once over `N|N%` have failed (default: once a working minion has failed a change)",
			&s.opts.pace.MaxFailures, pace.Given(pace.ParseShare)),
	}
}

func (s *session) rollingFlags() []cli.Flag {
	jobWait := cmdline.Value("job-wait", changing, "give running jobs this `TIME` before a minion is stopped (default 60s)",
		&s.opts.run.JobWait, pace.ParseDuration)
	return slices.Concat([]cli.Flag{s.yesFlag(), s.dryRunFlag(), s.maxChangesFlag()}, s.paceFlags(), []cli.Flag{jobWait})
}

const output = "Output"

func (s *session) jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Category: output, Destination: &s.opts.json, Usage: "print one JSON document on stdout"}
}

func (s *session) outputFlags() []cli.Flag {
	return []cli.Flag{
		s.jsonFlag(),
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Category: output, Destination: &s.opts.verbose,
			Usage: "show the output of hosts and masters"},
		&cli.StringFlag{Name: "log-file", Category: output, Destination: &s.opts.logFile,
			Usage: "append that output, the steps and the result to `FILE`"},
		&cli.BoolFlag{Name: "no-color", Category: output, Destination: &s.opts.noColor, Usage: "use no colour, as does setting NO_COLOR"},
	}
}

// lookingFlags are all the shared flags of a verb that changes nothing.
func (s *session) lookingFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, s.hostFlags(), s.reachFlags(), s.outputFlags(), []cli.Flag{s.metricsFlag(), unneededYesFlag()})
}

// changingFlags are all the shared flags of apply, rekey and destroy.
func (s *session) changingFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, s.hostFlags(), s.rollingFlags(), s.reachFlags(), s.outputFlags(), []cli.Flag{s.metricsFlag()})
}

// unneededYesFlag lets a script pass --yes to every verb.
func unneededYesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Hidden: true}
}
