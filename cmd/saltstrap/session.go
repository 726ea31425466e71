package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/progress"
	"saltstrap/cmd/saltstrap/internal/view"
	"saltstrap/internal/actor"
	"saltstrap/internal/text"
	"saltstrap/internal/wholefile"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// runner is the part of a provision.Run that the tests of carryOut replace.
type runner interface {
	Plan(ctx context.Context, goal provision.Goal, hosts []mapfile.Host) (provision.Report, error)
	PlanRetire(ctx context.Context, ids, masters []string) (provision.Report, error)
	PlanPrune(ctx context.Context) (provision.Report, error)
	Unmapped(ctx context.Context, hosts []mapfile.Host) []provision.Orphan
	SavedPlan(report provision.Report) *provision.SavedPlan
	PlanRevoke(ctx context.Context, hosts []mapfile.Host, reason string) provision.Report
	Execute(ctx context.Context) provision.Report
	PlanRotation(ctx context.Context, job provision.RotationJob) (provision.RotationReport, error)
	ExecuteRotation(ctx context.Context) (provision.RotationReport, error)
	PlanKeySync(ctx context.Context, job provision.KeySync) (provision.KeySyncReport, error)
	SyncKeys(ctx context.Context, job provision.KeySync, plan provision.KeySyncReport) (provision.KeySyncReport, error)
	Call(ctx context.Context, hosts []mapfile.Host, function ...string) (map[string]json.RawMessage, error)
	Close()
}

// session is one invocation of the program.
type session struct {
	con  *console.Console
	app  *cli.App
	open func(*mapfile.Fleet, provision.Options) runner

	verb cmdline.Verb
	call cmdline.Call
	opts options
	// loaded is true once the files have been found sound.
	loaded bool

	// doc is printed under --json, unless the verb sets a result of another shape.
	doc    document
	result any
	// encode, when set, prints the result whether or not --json was given.
	encode func(result any) (string, error)

	started time.Time
	// report is the last one that was shown, for the metrics.
	report  *provision.Report
	metrics wholefile.File
	// planFile is where --out saves the plan.
	planFile wholefile.File

	logFile *os.File
	logLost atomic.Pointer[error]
	tracker atomic.Pointer[progress.Tracker]
}

func newSession(con *console.Console) *session {
	s := &session{
		con: con, started: time.Now(),
		doc: document{Hosts: []struct{}{}},
		open: func(fleet *mapfile.Fleet, opts provision.Options) runner {
			fleet.DropSources()
			return provision.Open(fleet, opts)
		},
	}
	s.app = s.newApp()
	return s
}

// load reads the operator's files and shows their warnings.
func (s *session) load(ctx context.Context, lenient bool) (*mapfile.Fleet, error) {
	if err := s.prepareMetrics(); err != nil {
		return nil, err
	}
	files := s.opts.files
	files.Masters, files.Lenient = s.opts.masters.Value(), lenient
	files.Inventories, files.Columns, files.Stdin = s.opts.inventories.Value(), s.opts.columns.Value(), s.con.Piped()
	if files.SecretsFor == nil {
		files.SecretsFor = func(fleet *mapfile.Fleet) []mapfile.Host {
			hosts, _ := s.selectHosts(fleet) // The verb selects again, and reports a name that matches nothing.
			if saved := s.opts.run.Saved; saved != nil {
				return slices.DeleteFunc(hosts, func(host mapfile.Host) bool { return saved.Find(host.ID).Result != provision.Changed })
			}
			return hosts
		}
	}
	fleet, err := mapfile.LoadContext(ctx, files)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if s.loaded = err == nil; fleet != nil {
		s.doc.Warnings = fleet.Warnings
		for _, warning := range fleet.Warnings {
			s.con.Say(view.Warning(s.con.Err, warning))
		}
	}
	return fleet, err
}

// loadForMasters is load for the verbs that log in to no host, and so need no host's secrets.
func (s *session) loadForMasters(ctx context.Context) (*mapfile.Fleet, error) {
	s.opts.files.SecretsFor = func(*mapfile.Fleet) []mapfile.Host { return nil }
	s.opts.files.MastersOnly = true
	return s.load(ctx, false)
}

// loadHosts is load for the verbs that work on a selection of hosts.
func (s *session) loadHosts(ctx context.Context, lenient bool) (*mapfile.Fleet, []mapfile.Host, error) {
	fleet, err := s.load(ctx, lenient)
	if err != nil {
		return nil, nil, err
	}
	hosts, err := s.selectHosts(fleet)
	return fleet, hosts, err
}

func (s *session) selectHosts(fleet *mapfile.Fleet) ([]mapfile.Host, error) {
	if s.lacksMap(fleet) {
		return nil, s.missingMap()
	}
	if s.opts.run.Saved != nil {
		fleet = plannedFleet(fleet, s.opts.run.Saved)
	}
	hosts, err := fleet.Select(s.call.Names, s.opts.exclude.Value())
	if err != nil || s.opts.shard.count == 0 {
		return hosts, err
	}
	// The split is of the whole map, so that leaving a host out moves no other into this part.
	inShard := map[string]bool{}
	for _, host := range mapfile.Shard(fleet.Hosts, s.opts.shard.index, s.opts.shard.count) {
		inShard[host.ID] = true
	}
	return slices.DeleteFunc(hosts, func(host mapfile.Host) bool { return !inShard[host.ID] }), nil
}

func (s *session) lacksMap(fleet *mapfile.Fleet) bool {
	return len(fleet.Hosts) == 0 && !s.call.Has("map", "roster", "inventory")
}

// missingMap shows the command that was probably meant, if a likely file is at hand.
func (s *session) missingMap() error {
	mistake := usageError("no map was given")
	for _, path := range append(slices.Clone(s.call.Names), defaultMap) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			meant, file := s.call, cmdline.Option{Name: "map", Value: path}
			if slices.Contains([]string{".csv", ".tsv", ".ini"}, filepath.Ext(path)) {
				file.Name = "inventory"
			}
			meant.Options = append([]cmdline.Option{file}, meant.Options...)
			meant.Names = slices.DeleteFunc(slices.Clone(meant.Names), func(name string) bool { return name == path })
			return mistake.WithHint("run: %s", commandLine(meant))
		}
	}
	return mistake.WithHint("name one with -m FILE or --inventory FILE; " +
		"saltstrap init writes a first one, and saltstrap help lists the verbs")
}

// openRun connects to nothing yet.
func (s *session) openRun(ctx context.Context, fleet *mapfile.Fleet, hosts int) (runner, error) {
	opts, err := s.runOptions(ctx, fleet, hosts)
	if err != nil {
		return nil, err
	}
	return s.open(fleet, opts), nil
}

// runOptions completes the flags' options for a run on that many hosts. It may ask for passwords.
func (s *session) runOptions(ctx context.Context, fleet *mapfile.Fleet, hosts int) (provision.Options, error) {
	opts := s.opts.run
	opts.Masters, opts.Names = s.opts.masters.Value(), s.call.Names
	opts.ForReview = s.opts.dryRun && s.verb.Name != "status"
	if err := s.setPace(&opts, fleet, hosts); err != nil {
		return opts, err
	}
	if names := s.opts.replaceHostKey.Value(); len(names) > 0 {
		replaced, err := fleet.Select(names, nil)
		if err != nil {
			return opts, err
		}
		opts.ReplaceHostKey = idsOf(replaced)
	}
	if err := s.openLog(); err != nil {
		return opts, err
	}
	if s.opts.verbose || s.logFile != nil {
		opts.Log = s.logRemote
	}
	opts.Progress = s.observe
	if s.con.CanAsk() {
		opts.AskPassphrase = func(keyFile string) (string, error) { return s.con.Secret(ctx, "Passphrase for "+keyFile) }
	}
	var err error
	if opts.Password, err = s.askPassword(ctx, s.opts.askPass, "ask-pass", "SSH password"); err != nil {
		return opts, err
	}
	opts.SudoPassword, err = s.askPassword(ctx, s.opts.askSudoPass, "ask-sudo-pass", "sudo password")
	return opts, err
}

func (s *session) askPassword(ctx context.Context, wanted bool, flag, prompt string) (string, error) {
	switch {
	case !wanted:
		return "", nil
	case !s.con.CanAsk():
		return "", usageError("--%s needs a terminal on stdin", flag).
			WithHint("in a script, have the map read the password from the environment: {{ salt['environ.get']('NAME') }}")
	}
	return s.con.Secret(ctx, prompt)
}

// forPeople is false when stdout is kept for a document.
func (s *session) forPeople() bool { return !s.opts.json && s.encode == nil }

func (s *session) print(text string) {
	if s.forPeople() {
		s.con.Print(text)
	}
}

// track shows progress until the returned function is called.
func (s *session) track(phase progress.Phase) (stop func()) {
	if s.opts.quiet || len(phase.IDs) == 0 {
		return func() {}
	}
	tracker := progress.Start(s.con, s.con.Err, phase)
	s.tracker.Store(tracker)
	return func() { s.tracker.Swap(nil).Stop() }
}

func (s *session) observe(event provision.Event) {
	if tracker := s.tracker.Load(); tracker != nil {
		tracker.Observe(event)
	}
	if event.Doing != "" {
		s.log(event.ID + ": " + event.Doing)
	}
}

func (s *session) logRemote(machine, line string) {
	line = text.Printable(machine + " | " + line)
	if s.opts.verbose {
		s.con.Trace(s.con.Err.Dim(line))
	}
	s.log(line)
}

func (s *session) openLog() error {
	if s.opts.logFile == "" {
		return nil
	}
	file, err := os.OpenFile(s.opts.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return usageError("--log-file: %w", err)
	}
	s.logFile = file
	who := actor.For("")
	dir, _ := os.Getwd()
	s.log(text.Printable(fmt.Sprintf("run %s: %s@%s ran, with version %s in %s: %s",
		who.Run, who.Operator, who.Machine, s.app.Version, dir, commandLine(s.call))))
	return nil
}

func (s *session) log(text string) {
	if s.logFile == nil {
		return
	}
	stamp := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	for _, line := range console.Lines(text) {
		if _, err := fmt.Fprintln(s.logFile, stamp, line); err != nil {
			s.logLost.Store(&err)
		}
	}
}

func (s *session) closeLog() error {
	if s.logFile == nil {
		return nil
	}
	err := s.logFile.Close()
	if lost := s.logLost.Load(); lost != nil {
		return fmt.Errorf("the log is incomplete: %w", *lost)
	}
	return err
}

func idsOf(hosts []mapfile.Host) []string {
	ids := make([]string, len(hosts))
	for i, host := range hosts {
		ids[i] = host.ID
	}
	return ids
}
