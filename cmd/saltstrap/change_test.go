package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/shell"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/fault"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// scripted plays a run in which each host fares as its name says.
type scripted struct {
	runner
	opts      provision.Options
	hosts     []mapfile.Host
	planError error
	masters   []provision.MasterReport
	check     *provision.Check
	interrupt func()
	// work runs during Execute, and stderr replaces the buffer that play returns.
	work   func(provision.Options)
	stderr io.Writer
	// settings stands at the top of the map.
	settings string
	executed bool
	called   bool
}

func (r *scripted) Plan(_ context.Context, _ provision.Goal, hosts []mapfile.Host) (provision.Report, error) {
	r.hosts = hosts
	return r.report(), r.planError
}

func (r *scripted) PlanRetire(ctx context.Context, ids, _ []string) (provision.Report, error) {
	var hosts []mapfile.Host
	for _, id := range ids {
		hosts = append(hosts, mapfile.Host{ID: id})
	}
	return r.Plan(ctx, provision.Destroy, hosts)
}

func (r *scripted) PlanPrune(ctx context.Context) (provision.Report, error) {
	return r.PlanRetire(ctx, []string{"stray", "crash"}, nil)
}

func (r *scripted) Execute(context.Context) provision.Report {
	r.executed = true
	if r.opts.Log != nil {
		r.opts.Log("new", "Unpacking \x1b[2Jsalt-minion")
	}
	if r.work != nil {
		r.work(r.opts)
	}
	if r.interrupt != nil {
		r.interrupt()
	}
	return r.report()
}

func (r *scripted) Call(context.Context, []mapfile.Host, ...string) (map[string]json.RawMessage, error) {
	r.called = true
	return map[string]json.RawMessage{"good": []byte("true")}, nil
}

func (r *scripted) Unmapped(context.Context, []mapfile.Host) []provision.Orphan {
	return []provision.Orphan{{ID: "stray", Masters: []string{"m"}}}
}

func (r *scripted) Close() {}

func (r *scripted) report() provision.Report {
	report := provision.Report{Masters: r.masters, Check: r.check}
	work := []provision.Step{{Action: "start", Summary: "start the minion"}}
	for _, host := range r.hosts {
		h := provision.HostReport{ID: host.ID, Result: provision.Changed, Steps: work}
		switch kind := strings.TrimRight(host.ID, "0123456789"); {
		case kind == "good":
			h.Result = provision.Unchanged
		case kind == "new" && r.check != nil:
			h.Result, h.Status = provision.Unchanged, &provision.HostStatus{Drift: work}
		case kind == "held":
			h.Result = provision.Skipped
		case kind == "down":
			h.Result, h.Error = provision.Failed, &provision.Failure{Code: string(fault.Unreachable), Cause: "no route"}
		case kind == "crash" && r.executed:
			h.Result, h.Error = provision.Failed, &provision.Failure{Code: "minion-silent", Cause: "it \u009b2Jcrashed"}
		case kind == "late" && r.executed:
			h.Result, h.Left = provision.Skipped, work
		}
		report.Hosts = append(report.Hosts, h)
	}
	return report
}

// play runs a command line, in a directory with a map of every kind of host.
func (r *scripted) play(t *testing.T, line string) (code int, stdout, stderr string) {
	t.Helper()
	t.Chdir(t.TempDir())
	text := r.settings + "servers:\n"
	for _, id := range strings.Fields("good good2 new new2 held down down2 crash late") {
		text += "  - " + id + ": {ssh_host: " + id + ".invalid, minion: {master: master.invalid}}\n"
	}
	if err := os.WriteFile("my map", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	args, err := shell.Fields(line+" -c . -m 'my map'", nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if r.interrupt != nil {
		r.interrupt = cancel
	}
	var out, errOut strings.Builder
	s := newSession(console.New(strings.NewReader(""), &out, cmp.Or[io.Writer](r.stderr, &errOut)))
	s.open = func(_ *mapfile.Fleet, opts provision.Options) runner {
		r.opts = opts
		return r
	}
	code = s.run(ctx, args)
	return code, out.String(), errOut.String()
}

func TestExitCodes(t *testing.T) {
	failedMaster := []provision.MasterReport{{Master: "m", Error: &provision.Failure{Code: "master-down"}}}
	for _, c := range []struct {
		line     string
		run      scripted
		code     int
		executed bool
	}{
		{line: "plan new"},
		{line: "plan good held --detailed-exitcode"},
		{line: "plan new --detailed-exitcode", code: 2},
		{line: "plan new down --detailed-exitcode", code: 1},
		{line: "plan new down --detailed-exitcode --tolerate-unreachable 1", code: 2},
		{line: "status good"},
		{line: "status good down", code: 1},
		{line: "status good --detailed-exitcode", run: scripted{check: &provision.Check{}}},
		{line: "status new", run: scripted{check: &provision.Check{Orphans: []provision.Orphan{{ID: "\x1b[2J"}}}}},
		{line: "status new --detailed-exitcode", run: scripted{check: &provision.Check{}}, code: 2},
		{line: "status good --detailed-exitcode", run: scripted{check: &provision.Check{Orphans: []provision.Orphan{{ID: "old"}}}},
			code: 2},
		{line: "status good --detailed-exitcode", run: scripted{check: &provision.Check{Disagreements: []string{"new"}}}, code: 2},
		{line: "status new down --detailed-exitcode", run: scripted{check: &provision.Check{}}, code: 1},
		{line: "status new --detailed-exitcode", run: scripted{check: &provision.Check{}, masters: failedMaster}, code: 1},
		{line: "status good", run: scripted{check: &provision.Check{RegistryError: &provision.Failure{Code: "registry-format"}}}, code: 1},
		{line: "apply -y new --metrics absent/saltstrap.prom", code: 64},
		{line: "apply -y new --metrics .", code: 64},
		{line: "destroy --orphans --dry-run"},
		{line: "destroy --orphans -y --max-changes 1", code: 64},
		{line: "destroy --orphans -y good", code: 64},
		{line: "destroy --orphans -y --shard 1/2", code: 64},
		{line: "rekey new --dry-run -y"},
		{line: "destroy --all --dry-run", code: 1},
		{line: "apply -y good", executed: true},
		{line: "apply -y new held", executed: true},
		{line: "apply -y new crash", code: 1, executed: true},
		{line: "apply -y late", code: 1, executed: true},
		{line: "apply -y new", run: scripted{masters: failedMaster}, code: 1, executed: true},
		{line: "apply -y 'new*' --max-changes 2", executed: true},
		{line: "apply -y 'new*' --max-changes 1", code: 64},
		{line: "apply -y new --max-changes 0", code: 64},
		{line: "apply -y new --pause 1m", code: 64},
		{line: "apply -y 'new*' 'down*' --tolerate-unreachable 50%", executed: true},
		{line: "apply -y 'new*' 'down*' --tolerate-unreachable 49%", code: 1, executed: true},
		{line: "apply -y crash --tolerate-unreachable 100%", code: 1, executed: true},
		{line: "apply -y new", run: scripted{planError: fault.New(fault.BadPackages, "no debs")}, code: 64},
		{line: "apply -y new", run: scripted{planError: fault.New(fault.RegistryUnreachable, "down")}, code: 1},
		{line: "apply -y new late", run: scripted{interrupt: func() {}}, code: 130, executed: true},
	} {
		for _, format := range []string{"", " --json"} {
			t.Run(c.line+format, func(t *testing.T) {
				run := c.run
				code, stdout, stderr := run.play(t, c.line+format)
				if code != c.code || run.executed != c.executed {
					t.Errorf("exit %d, executed %v; want %d, %v\n%s%s", code, run.executed, c.code, c.executed, stdout, stderr)
				}
				if strings.ContainsAny(stdout+stderr, "\x1b\u009b") {
					t.Errorf("control characters in %q", stdout+stderr)
				}
				var doc struct{ Hosts []provision.HostReport }
				if err := json.Unmarshal([]byte(stdout), &doc); format != "" && (err != nil || doc.Hosts == nil) {
					t.Errorf("not one document: %v\n%s", err, stdout)
				}
			})
		}
	}
}

func TestAPlanOfTheWholeMapNamesTheOrphans(t *testing.T) {
	_, page, _ := new(scripted).play(t, "plan")
	_, document, _ := new(scripted).play(t, "plan --json")
	if !strings.Contains(page, "Orphans: stray") || !strings.Contains(page, "saltstrap destroy --config-dir . --map 'my map' --orphans") ||
		!strings.Contains(document, `"id": "stray"`) {
		t.Errorf("%s%s", page, document)
	}
}

func TestMetricsTellADryRunFromARealOne(t *testing.T) {
	for line, labels := range map[string]string{
		"apply -y new":          `verb="apply"`,
		"apply new --dry-run":   `verb="apply",dry_run="true"`,
		"destroy new --dry-run": `verb="destroy",dry_run="true"`,
		"plan new":              `verb="plan"`,
		"status new":            `verb="status"`,
	} {
		new(scripted).play(t, line+" --metrics run.prom")
		if got, err := os.ReadFile("run.prom"); !strings.Contains(string(got), "saltstrap_run_exit_code{"+labels+"} 0\n") {
			t.Errorf("%s: want the labels %s, got %v:\n%s", line, labels, err, got)
		}
	}
}

func TestRetryCommand(t *testing.T) {
	const files = " --config-dir . --map 'my map'"
	for line, want := range map[string]string{
		"apply -y new held":                         "",
		"apply -y --exclude 'down*' --repair":       "saltstrap apply --yes --repair" + files + " crash late",
		"rekey -y --all --shard 1/1 --batch 10%":    "saltstrap rekey --yes --batch 10%" + files + " crash down down2 late",
		"destroy -y --orphans":                      "saltstrap destroy --yes --orphans" + files,
		"apply -y 'down*'":                          "saltstrap apply --yes" + files + " 'down*'",
		"destroy -y --id new --id crash --master m": "saltstrap destroy --yes --master m" + files + " --id crash",
		"-y --script-args '-H http://u:secret@proxy' new crash": `saltstrap salt-cloud --yes --script-args "$SCRIPT_ARGS"` +
			files + " crash",
	} {
		_, stdout, stderr := new(scripted).play(t, line)
		if _, got, _ := strings.Cut(stdout, "To retry:"); strings.TrimSpace(got) != want {
			t.Errorf("%s\n got %s\nwant %s\n%s", line, strings.TrimSpace(got), want, stderr)
		}
	}
}

func TestAConflictOfKeysGetsItsRemedyAndNoRetry(t *testing.T) {
	s := quietSession()
	if err := s.arrange(strings.Fields("apply -y -m m --batch 1")); err != nil {
		t.Fatal(err)
	}
	var outcome provision.Report
	for i, code := range []string{"revoked", "reinstalled-host", "key-mismatch", "unreachable"} {
		outcome.Hosts = append(outcome.Hosts, provision.HostReport{ID: fmt.Sprint("web", i), Result: provision.Failed,
			Error: &provision.Failure{Code: code}})
	}
	fleet := &mapfile.Fleet{}
	got := append(s.remedyCommands(outcome), s.retryCommand(provision.Apply, fleet, outcome))
	want := []string{"saltstrap apply --repair --map m web0 web2", "saltstrap rekey --map m web1",
		"saltstrap apply --yes --map m --batch 1 web3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFlagsReachTheRun(t *testing.T) {
	none := 0
	for line, want := range map[string]provision.Options{
		"apply -y --repair --batch 25% --max-failures 0 --parallel 010 --packages debs": {Repair: true, Waves: []int{2}, MaxFailures: &none,
			Parallel: 10, Packages: "debs"},
		"rekey -y new --force --older-than 1.5d --batch 1% --replace-host-key 'new*'": {Force: true, OlderThan: 36 * time.Hour,
			Names: []string{"new"}, Waves: []int{1}, ReplaceHostKey: []string{"new", "new2"}},
		"destroy -y new --purge --allow-down-masters --host-key-policy strict": {Purge: true, AllowDownMasters: true,
			Names: []string{"new"}, HostKeyPolicy: "strict"},
		"apply -y --batch '1, 25%,50%' --pause 2m --max-failures 12%": {Waves: []int{1, 2, 4}, Pause: 2 * time.Minute,
			MaxFailures: new(1)},
		"status --wait 10m --ping-timeout 5s": {Wait: 10 * time.Minute,
			PingTimeout: 5 * time.Second},
	} {
		var run scripted
		run.play(t, line)
		if run.opts.Progress = nil; !reflect.DeepEqual(run.opts, want) {
			t.Errorf("%s\n got %+v\nwant %+v", line, run.opts, want)
		}
	}
}

func TestTheFilesSetThePaceUnlessAFlagDoes(t *testing.T) {
	const settings = "saltstrap: {batch: [1, 50%], pause: 5m, max_failures: 25%}\n"
	for line, want := range map[string]provision.Options{
		"apply -y":        {Waves: []int{1, 4}, Pause: 5 * time.Minute, MaxFailures: new(2)},
		"rekey -y 'new*'": {Names: []string{"new*"}, Waves: []int{1, 1}, Pause: 5 * time.Minute, MaxFailures: new(0)},
		"apply -y --batch 100% --pause 0s --max-failures 0": {Waves: []int{9}, MaxFailures: new(0)},
	} {
		run := scripted{settings: settings}
		run.play(t, line)
		if run.opts.Progress = nil; !reflect.DeepEqual(run.opts, want) {
			t.Errorf("%s\n got %+v\nwant %+v", line, run.opts, want)
		}
	}
	for settings, says := range map[string]string{
		"batch: 0":          "a batch cannot be empty",
		"batch: []":         "whole number",
		"batch: {first: 1}": "batch",
		"pause: 300":        "with its unit",
		"max_failures: all": "whole number",
		"max_failure: 1":    "max_failures",
	} {
		run := scripted{settings: "saltstrap: {" + settings + "}\n"}
		if code, _, stderr := run.play(t, "apply -y"); code != exitUsage || !strings.Contains(stderr, "my map:1:") ||
			!strings.Contains(stderr, says) {
			t.Errorf("%s: exit %d\n%s", settings, code, stderr)
		}
	}
}

func TestRemoteOutputIsCleanAndOffStdout(t *testing.T) {
	t.Setenv("SALTSTRAP_OPERATOR", "ann")
	const line = `new | Unpacking \x1b[2Jsalt-minion`
	_, stdout, stderr := new(scripted).play(t, "apply -y new -v --log-file run.log")
	log, err := os.ReadFile("run.log")
	if err != nil || !strings.Contains(string(log), line) || !strings.Contains(string(log), "Result: 1 changed") {
		t.Errorf("log: %v\n%s", err, log)
	}
	if first, _, _ := strings.Cut(string(log), "\n"); !strings.Contains(first, " ann@") ||
		!strings.HasSuffix(first, ": saltstrap apply --yes --verbose --log-file run.log --config-dir . --map 'my map' new") {
		t.Errorf("the log starts with %s", first)
	}
	if !strings.Contains(stderr, line) || strings.Contains(stdout, "Unpacking") {
		t.Errorf("stdout:\n%s\nstderr:\n%s", stdout, stderr)
	}
}

func TestRetryOfManyHostsNeverRekeysTheRest(t *testing.T) {
	s, outcome := quietSession(), provision.Report{Hosts: []provision.HostReport{{ID: "done", Result: provision.Changed}}}
	s.call = cmdline.Call{Path: []string{"verb"}, Options: []cmdline.Option{{Name: "all"}}}
	for i := range 100 {
		outcome.Hosts = append(outcome.Hosts, provision.HostReport{ID: fmt.Sprint("web", i), Result: provision.Failed})
	}
	if got := s.retryCommand(provision.Destroy, &mapfile.Fleet{}, outcome); got != "saltstrap verb --all" {
		t.Errorf("destroy: %s", got)
	}
	got := strings.Fields(s.retryCommand(provision.Rekey, &mapfile.Fleet{}, outcome))
	if len(got) != 102 || slices.Contains(got, "--all") || slices.Contains(got, "done") {
		t.Errorf("rekey: %s", got)
	}
}

func TestEmptySelectionRebootsNothing(t *testing.T) {
	var run scripted
	if code, _, stderr := run.play(t, "-y -a reboot --exclude '*'"); run.called {
		t.Errorf("the masters were called; exit %d\n%s", code, stderr)
	}
}

func TestUnansweredActionFails(t *testing.T) {
	code, stdout, _ := new(scripted).play(t, "-y -a reboot good down --out json")
	var doc struct {
		Missing []string `json:"Not Found"`
	}
	if err := json.Unmarshal([]byte(stdout), &doc); err != nil || code != 1 || !slices.Equal(doc.Missing, []string{"down"}) {
		t.Errorf("exit %d, %v\n%s", code, err, stdout)
	}
}

func TestBlockedStderrStallsNoHost(t *testing.T) {
	const lines = 20000
	pager, stderr := io.Pipe()
	shown := make(chan []byte)
	run := scripted{stderr: stderr, work: func(opts provision.Options) {
		for range lines {
			opts.Log("new", strings.Repeat("x", 1000))
		}
		opts.Progress(provision.Event{ID: "new", Result: provision.Changed})
		go func() { // Nobody has read until now.
			all, _ := io.ReadAll(pager)
			shown <- all
		}()
	}}
	code, _, _ := run.play(t, "apply -y new -v --log-file run.log")
	_ = stderr.Close()
	said := string(<-shown)
	if code != 0 || !strings.Contains(said, "new: changed") || !strings.Contains(said, "lines of output left out") {
		t.Errorf("exit %d, and stderr ends in %q", code, said[max(0, len(said)-300):])
	}
	if log, _ := os.ReadFile("run.log"); strings.Count(string(log), "x\n") != lines {
		t.Error("the log lacks lines")
	}
}
