package site

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"saltstrap/provision"
)

// Report is what a verb printed.
type Report struct {
	provision.Report
	// Output is stderr and stdout.
	Output string

	t *testing.T
}

func parseReport(t *testing.T, stdout, stderr string) Report {
	t.Helper()
	report := Report{t: t, Output: stderr + stdout}
	if err := json.Unmarshal([]byte(stdout), &report.Report); err != nil {
		t.Fatalf("%v\n%s", err, stdout)
	}
	return report
}

// Host returns one host's part.
func (r Report) Host(id string) provision.HostReport {
	r.t.Helper()
	i := slices.IndexFunc(r.Hosts, func(h provision.HostReport) bool { return h.ID == id })
	if i < 0 {
		r.t.Fatalf("the report has no host %s", id)
	}
	return r.Hosts[i]
}

// Has wants a host's outcome: "unchanged", "skipped", "failed CODE", or "changed" and
// the actions of its steps. A failure must come with a cause and a hint.
func (r Report) Has(id, want string) Report {
	r.t.Helper()
	host := r.Host(id)
	got := string(host.Result)
	if host.Error != nil {
		got += " " + host.Error.Code
		if host.Error.Cause == "" || host.Error.Hint == "" {
			r.t.Errorf("%s failed without a cause or a hint: %+v", id, host.Error)
		}
	} else {
		for _, step := range host.Steps {
			got += " " + step.Action
		}
	}
	if got != want {
		r.t.Errorf("%s: %s, want %s\n%+v", id, got, want, host.Error)
	}
	return r
}

// Says wants the output to contain each text.
func (r Report) Says(texts ...string) Report {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Output, text) {
			r.t.Errorf("the output lacks %q:\n%s", text, r.Output)
		}
	}
	return r
}
