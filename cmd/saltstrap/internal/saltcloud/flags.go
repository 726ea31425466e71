// Package saltcloud holds salt-cloud's flags and the shapes of its output, so that
// a script written for it works with the program's name swapped. It does no I/O.
package saltcloud

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/fault"
)

// Verb may be left out: a command line without a verb is salt-cloud's.
const Verb = "salt-cloud"

// Task is what a command line asks for, named after the flag that asks for it.
type Task string

// The tasks. Deploy is what remains when no flag asks for another.
const (
	Deploy        Task = ""
	Destroy       Task = "destroy"
	Action        Task = "action"
	Query         Task = "query"
	FullQuery     Task = "full-query"
	SelectQuery   Task = "select-query"
	ListProfiles  Task = "list-profiles"
	ListProviders Task = "list-providers"
)

// Reboot is the one action that changes something; the other is show_instance.
const Reboot = "reboot"

// Request holds the values of salt-cloud's flags.
type Request struct {
	Profile, ScriptArgs string
	Action, Provider    string
	LogLevel, Out       string
}

// Flags includes those that are known only so that they can be refused by name.
func (r *Request) Flags() []cli.Flag {
	action := cmdline.Choice(string(Action), "", "have the named minions `reboot|show_instance`", &r.Action)
	level := cmdline.Choice("log-level", "",
		"debug and above act as -v: `quiet|critical|error|warning|info|profile|debug|trace|garbage|all`", &r.LogLevel)
	out := cmdline.Choice("out", "", "print the result in salt-cloud's shape, as `json|yaml|nested`", &r.Out)
	action.Aliases, level.Aliases, out.Aliases = []string{"a"}, []string{"l"}, []string{"output"}
	flags := []cli.Flag{
		&cli.StringFlag{Name: "profile", Aliases: []string{"p"}, Destination: &r.Profile,
			Usage: "apply this `PROFILE` to the named hosts, without a map and without asking"},
		&cli.BoolFlag{Name: string(Destroy), Aliases: []string{"d"},
			Usage: "destroy the named hosts, or with -m and no names the whole map"},
		&cli.BoolFlag{Name: string(Query), Aliases: []string{"Q"}, Usage: "list the minions that answer"},
		&cli.BoolFlag{Name: string(FullQuery), Aliases: []string{"F"}, Usage: "the same, with their grains"},
		&cli.BoolFlag{Name: string(SelectQuery), Aliases: []string{"S"}, Usage: "the same, with the fields in query.selection"},
		action,
		&cli.StringFlag{Name: string(ListProfiles), Destination: &r.Provider, Usage: "list the profiles of this `PROVIDER`, or of all"},
		&cli.BoolFlag{Name: string(ListProviders), Usage: "list the providers"},
		&cli.BoolFlag{Name: "parallel", Aliases: []string{"P"}, Usage: "accepted; hosts are always worked on in parallel"},
		&cli.StringFlag{Name: "script-args", Destination: &r.ScriptArgs, Usage: "use these `ARGS` where the files set no script_args"},
		level,
		out,
	}
	for _, flag := range refused {
		names := strings.Fields(flag.names)
		if flag.takesValue {
			flags = append(flags, &cli.StringFlag{Name: names[0], Aliases: names[1:], Hidden: true})
		} else {
			flags = append(flags, &cli.BoolFlag{Name: names[0], Aliases: names[1:], Hidden: true})
		}
	}
	return flags
}

const nothingInSaltify = "it has no meaning for machines that already exist"

var refused = []struct {
	names      string
	takesValue bool
	hint       string
}{
	{"hard H", false, "find the ids that are in no map with keys list, and remove them with destroy --id"},
	{"keep-tmp k", false, "no temporary files are left on hosts; -v shows what happens there"},
	{"no-deploy", false, "set deploy: false in the files, or use plan"},
	{"show-deploy-args", false, "validate --explain NAME shows every setting, with secrets masked"},
	{"update-bootstrap u", false, "Salt is installed from packages, so there is no script to update"},
	{"bootstrap b", true, "put the host in a map, or use -p PROFILE NAME"},
	{"function f", true, "the saltify driver has no functions"},
	{"set-password", true, "read passwords from the environment through sdb://, or use --ask-pass"},
	{"location L", true, nothingInSaltify},
	{"list-locations", true, nothingInSaltify},
	{"list-sizes", true, nothingInSaltify},
	{"list-images", true, "use --list-profiles"},
	{"out-file output-file", true, "redirect stdout"},
	{"out-file-append output-file-append", false, "redirect stdout"},
	{"out-indent output-indent", true, "leave it out"},
	{"force-color force-colour", false, "colour is used on terminals only"},
	{"log-file-level", true, "--log-file always gets everything"},
	{"saltfile", true, "give the flags on the command line"},
	{"versions-report V", false, "use --version"},
}

// TaskOf checks a command line and says what it asks for.
func TaskOf(call cmdline.Call) (Task, error) {
	for _, flag := range refused {
		if name := strings.Fields(flag.names)[0]; call.Has(name) {
			return "", refuse(flag.hint, "salt-cloud's --%s is not supported", name)
		}
	}
	tasks := slices.DeleteFunc([]Task{Destroy, Action, Query, FullQuery, SelectQuery, ListProfiles, ListProviders},
		func(task Task) bool { return !call.Has(string(task)) })
	task, named := append(tasks, Deploy)[0], len(call.Names) > 0
	switch {
	case len(tasks) > 1:
		return "", refuse("run one command for each", "--%s and --%s do not go together", tasks[0], tasks[1])
	case call.Has("out") && call.Has("json"):
		return "", refuse("--out json gives salt-cloud's shape, and --json ours", "--out and --json do not go together")
	case call.Has("profile") && call.Has("map", "roster", "inventory"):
		return "", refuse("a map names the profile of each of its hosts", "--profile does not go with a map")
	case task != Deploy && task != Destroy && call.Has("dry-run", "max-changes", "batch", "pause", "max-failures", "job-wait", "metrics"):
		return "", refuse("they are for a run that deploys or destroys",
			"--%s takes none of --dry-run, --max-changes, --batch, --pause, --max-failures, --job-wait and --metrics", task)
	case call.Has("out") && call.Has("dry-run"):
		return "", refuse("use --json to get the plan as data", "salt-cloud's output has no shape for a plan")
	case call.Has("profile") && !named:
		return "", refuse("write -p PROFILE NAME ...", "--profile needs host names")
	case (task == Destroy || task == Action) && !named && !call.Has("map", "roster", "inventory"):
		return "", refuse("give their names, or -m MAP for a whole map", "--%s needs to be told which hosts", task)
	}
	return task, nil
}

func refuse(hint, format string, args ...any) error {
	return fault.New(fault.BadUsage, format, args...).WithHint("%s", hint)
}

// Verbose reports whether the log level asks for remote output.
func (r *Request) Verbose() bool {
	return slices.Contains([]string{"debug", "trace", "garbage", "all"}, r.LogLevel)
}
