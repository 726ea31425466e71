// Package metrics writes the result of a run in Prometheus's text format.
package metrics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

// maxOrphans bounds the series of a run that was given the wrong map.
const maxOrphans = 1000

// Run is one command and how it ended.
type Run struct {
	// Verb and Shard label every series, so that the files of several jobs can lie side by side.
	Verb, Shard       string
	Started, Finished time.Time
	ExitCode          int
	// DryRun labels every series too, so that planned changes are not counted as made.
	DryRun bool
	// MastersOnly does so as well, so that a monitor's file can lie beside that of a full status.
	MastersOnly bool
	// Report is nil if the command ended before it had one.
	Report *provision.Report
}

// Text gives the whole file.
func (r Run) Text() string {
	p := &page{common: []string{"verb", r.Verb}}
	if r.Shard != "" {
		p.common = append(p.common, "shard", r.Shard)
	}
	if r.DryRun {
		p.common = append(p.common, "dry_run", "true")
	}
	if r.MastersOnly {
		p.common = append(p.common, "masters_only", "true")
	}
	p.gauge("run_timestamp_seconds", "When the run ended.")(float64(r.Finished.Unix()))
	p.gauge("run_duration_seconds", "How long the run took.")(r.Finished.Sub(r.Started).Round(time.Millisecond).Seconds())
	p.gauge("run_exit_code", "The run's exit code.")(float64(r.ExitCode))
	if r.Report != nil {
		p.results(*r.Report)
	}
	if r.Report != nil && r.Report.Check != nil {
		p.health(r.Report.Hosts, r.Finished)
		p.masters(*r.Report.Check, r.Finished)
	}
	return p.String()
}

func (p *page) results(report provision.Report) {
	totals, hosts := report.Totals(), p.gauge("hosts", "The selected hosts, by result.")
	hosts(float64(totals.Changed), "result", string(provision.Changed))
	hosts(float64(totals.Unchanged), "result", string(provision.Unchanged))
	hosts(float64(totals.Failed), "result", string(provision.Failed))
	hosts(float64(totals.Skipped), "result", string(provision.Skipped))
	failed := p.gauge("host_failed", "1 for each host that failed or is unhealthy, with its error code.")
	for _, host := range report.Hosts {
		if host.Error != nil {
			failed(1, "id", host.ID, "code", host.Error.Code)
		}
	}
}

func (p *page) health(hosts []provision.HostReport, now time.Time) {
	var (
		healthy = p.gauge("host_healthy", "Whether the minion runs, has its key accepted, and answers.")
		drifted = p.gauge("host_drifted", "Whether the host differs from the map.")
		info    = p.gauge("host_info", "The version of the host's minion.")
		keyAge  = p.gauge("host_key_age_seconds", "The age of the host's key when the run ended.")
		answers = p.gauge("host_answers", "Whether the minion answers any master, even if the login to its host fails.")
		heard   = p.gauge("host_last_heard_timestamp_seconds", "When a master last heard from a minion that does not answer.")
	)
	for _, host := range hosts {
		if host.Result != provision.Skipped {
			healthy(truth(host.Result != provision.Failed), "id", host.ID)
		}
		seen := host.Status
		if seen == nil {
			continue
		}
		if seen.Source != provision.FromMasters {
			drifted(truth(host.Drifted()), "id", host.ID)
		}
		if seen.Ping == provision.Answered || seen.Ping == provision.Silent {
			answers(truth(seen.Ping == provision.Answered), "id", host.ID)
		}
		if !seen.LastHeard.IsZero() {
			heard(float64(seen.LastHeard.Unix()), "id", host.ID)
		}
		if seen.Version != "" {
			info(1, "id", host.ID, "version", seen.Version)
		}
		if !seen.KeyDate.IsZero() {
			keyAge(secondsSince(seen.KeyDate, now), "id", host.ID)
		}
	}
}

func (p *page) masters(check provision.Check, now time.Time) {
	up, info := p.gauge("master_up", "Whether the master can be read and takes jobs."), p.gauge("master_info", "The master's version.")
	keyAge := p.gauge("master_key_age_seconds", "The age of the master's own key when the run ended.")
	failed := p.gauge("master_failed", "1 for each master that has a fault, with its error code.")
	for _, m := range check.MasterHealth {
		if m.Err != nil && !m.Standby {
			failed(1, "master", m.Master, "code", fault.Report(m.Err).Code)
		}
		if !m.KeyDate.IsZero() {
			keyAge(secondsSince(m.KeyDate, now), "master", m.Master)
		}
		if !m.Standby {
			up(truth(m.Up), "master", m.Master)
		}
		if m.Version != "" {
			info(1, "master", m.Master, "version", m.Version)
		}
	}
	p.gauge("key_disagreements", "The ids for which the masters do not trust the same key.")(float64(len(check.Disagreements)))
	revoked, inState := p.gauge("revoked_keys", "The revoked keys that a master holds all the same."), map[pki.State]int{}
	for _, key := range check.RevokedKeys {
		inState[key.State]++
	}
	for _, state := range []pki.State{pki.Accepted, pki.Pending} {
		revoked(float64(inState[state]), "state", string(state))
	}
	p.gauge("orphans", "The accepted ids that are in no map.")(float64(len(check.Orphans)))
	named := p.gauge("orphan_info", "1 for each of the first 1000 orphans.")
	for _, orphan := range check.Orphans[:min(len(check.Orphans), maxOrphans)] {
		named(1, "id", orphan.ID)
	}
}

func secondsSince(date, now time.Time) float64 { return float64(max(now.Unix()-date.Unix(), 0)) }

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// A page keeps each metric's samples together, as the format demands.
type page struct {
	// common holds label names and values in turn.
	common   []string
	families []*strings.Builder
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// gauge declares a metric, and returns the function that adds a sample to it.
func (p *page) gauge(name, help string) func(value float64, labels ...string) {
	family := &strings.Builder{}
	p.families = append(p.families, family)
	fmt.Fprintf(family, "# HELP saltstrap_%s %s\n# TYPE saltstrap_%[1]s gauge\n", name, help)
	return func(value float64, labels ...string) {
		var pairs []string
		for pair := range slices.Chunk(slices.Concat(p.common, labels), 2) {
			pairs = append(pairs, pair[0]+`="`+escaper.Replace(text.Printable(pair[1]))+`"`)
		}
		fmt.Fprintf(family, "saltstrap_%s{%s} %s\n", name, strings.Join(pairs, ","), strconv.FormatFloat(value, 'f', -1, 64))
	}
}

func (p *page) String() string {
	var all strings.Builder
	for _, family := range p.families {
		all.WriteString(family.String())
	}
	return all.String()
}
