package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/pki"
	"saltstrap/provision"
)

const hostile = "a\"b\\c\nd\xff"

// troubled has one of everything that an alert is for. It ends at the time zero of promtool's tests.
func troubled() Run {
	end := time.Unix(0, 0)
	return Run{Verb: "status", Started: end.Add(-1500 * time.Millisecond), Finished: end, ExitCode: 1, Report: &provision.Report{
		Hosts: []provision.HostReport{
			{ID: "drifted", Result: provision.Unchanged,
				Status: &provision.HostStatus{Version: "3008.6", Drift: []provision.Step{{}}, KeyDate: end.AddDate(0, 0, -101)}},
			{ID: "gone", Result: provision.Failed, Error: &provision.Failure{Code: "unreachable"}},
			{ID: "held", Result: provision.Skipped},
			{ID: "well", Result: provision.Unchanged, Status: &provision.HostStatus{Version: hostile, KeyDate: end.Add(-time.Hour)}},
		},
		Check: &provision.Check{
			MasterHealth: []provision.MasterHealth{{Master: "m1", Up: true, Version: "3008.6"}, {Master: "m2"},
				{Master: "m3", Standby: true}},
			Orphans: []provision.Orphan{{ID: hostile}}, Disagreements: []string{"gone"},
			RevokedKeys: []provision.RevokedKey{{ID: "back", State: pki.Accepted}},
		},
	}}
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool is not installed; scripts/setup.sh installs it")
	}
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s\n%s", args, err, out, stdin)
	}
}

func TestPromtoolReadsTheText(t *testing.T) {
	run := troubled()
	run.Shard = "2/4"
	text := run.Text()
	for _, line := range []string{
		`saltstrap_run_duration_seconds{verb="status",shard="2/4"} 1.5`,
		`saltstrap_hosts{verb="status",shard="2/4",result="unchanged"} 2`,
		`saltstrap_host_healthy{verb="status",shard="2/4",id="gone"} 0`,
		`saltstrap_host_key_age_seconds{verb="status",shard="2/4",id="well"} 3600`,
		`saltstrap_orphan_info{verb="status",shard="2/4",id="a\"b\\c\\nd` + "\ufffd" + `"} 1`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("no %s in:\n%s", line, text)
		}
	}
	promtool(t, text, "check", "metrics")
}

// TestAlerts feeds the example rules with what runs really write.
func TestAlerts(t *testing.T) {
	rules, err := filepath.Abs("../../../../docs/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", rules)

	well := troubled()
	well.ExitCode, well.Report = 0, &provision.Report{Hosts: well.Report.Hosts[2:],
		Check: &provision.Check{MasterHealth: well.Report.MasterHealth[:1]}}
	early := Run{Verb: "status", Finished: time.Unix(0, 0), ExitCode: 1}
	tests := []string{
		alertTest(well.Text(), "25h"),
		alertTest("", "2h", "SaltstrapCheckMissing"),
		alertTest(early.Text(), "2h", "SaltstrapCheckIncomplete"),
		alertTest(troubled().Text(), "27h", "SaltstrapCheckOverdue", "SaltMasterDown", "SaltMinionUnhealthy", "SaltMinionDrifted",
			"SaltRevokedKeyAccepted", "SaltOrphanKeys", "SaltMastersDisagree", "SaltMinionKeyOld"),
	}
	file := filepath.Join(t.TempDir(), "test.yml")
	if err := os.WriteFile(file, fmt.Appendf(nil, "{rule_files: [%q], evaluation_interval: 30m, tests: [%s]}", rules,
		strings.Join(tests, ",\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "test", "rules", file)
}

// alertTest wants exactly these alerts to fire, once each, after a file has been scraped for a while.
func alertTest(text, after string, firing ...string) string {
	var series, alerts []string
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "} "); ok {
			quoted, _ := json.Marshal(strings.ReplaceAll(name, "\ufffd", "?") + "}") // A scrape may hold that character, but not PromQL.
			series = append(series, fmt.Sprintf("{series: %s, values: %s+0x60}", quoted, value))
		}
	}
	for _, name := range firing {
		alerts = append(alerts, fmt.Sprintf(`{labels: '{alertname=%q}', value: 1}`, name))
	}
	return fmt.Sprintf(`{interval: 30m, input_series: [%s], promql_expr_test: [`+
		`{expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: %s, exp_samples: [%s]}]}`,
		strings.Join(series, ", "), after, strings.Join(alerts, ", "))
}
