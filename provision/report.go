package provision

import (
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/text"
	"saltstrap/provision/internal/plan"
)

// Result is how a host fared. In a plan, Changed means that it would change.
type Result = model.Result

// The results.
const (
	Unchanged = model.Unchanged
	Changed   = model.Changed
	Failed    = model.Failed
	Skipped   = model.Skipped
)

// Report is a plan, or the outcome of carrying one out.
type Report struct {
	// Hosts is sorted by ID.
	Hosts []HostReport `json:"hosts"`
	// Masters lists the masters that failed, are behind, or rotated their AES key.
	Masters []MasterReport `json:"masters,omitempty"`
	// Unmapped is for the caller to set in a plan, from Run.Unmapped.
	Unmapped []Orphan `json:"-"`
	// Check is set for the Status goal.
	*Check
}

// HostReport is one host's part of a Report.
type HostReport struct {
	ID      string   `json:"id"`
	Host    string   `json:"host"`
	Port    int      `json:"port"`
	User    string   `json:"user"`
	Masters []string `json:"masters"`

	Result Result `json:"result"`
	// Wave counts from 1. It is 0 if all hosts go at once, and for a host with nothing to do.
	Wave int `json:"wave,omitempty"`
	// Steps holds the planned steps in a plan, and afterwards those carried out. Never nil.
	Steps []Step `json:"steps"`
	// Left holds the planned steps that a failed or skipped host did not get to.
	Left  []Step   `json:"left,omitempty"`
	Error *Failure `json:"error,omitempty"`
	// Notes are things that the operator should know, such as why a host was skipped.
	Notes []string `json:"notes,omitempty"`
	// Status is set for the Status goal, where an unhealthy host is Failed.
	Status *HostStatus `json:"status,omitempty"`
	// Seconds is the time spent on the host, less its waits for a turn.
	Seconds float64 `json:"duration_seconds"`
}

type (
	// Step is one thing done to a host or, for it, to its masters.
	Step = plan.Line
	// KeyChange is a key file that a Step adds or removes.
	KeyChange = plan.KeyChange
	// SettingChange is a minion setting that a Step changes.
	SettingChange = plan.SettingChange
	// HostStatus is a host's state, for the Status goal.
	HostStatus = plan.HostStatus
	// MasterStatus is a host's key and ping on one master.
	MasterStatus = plan.MasterStatus
	// MasterReport is a master's failure and notes.
	MasterReport = model.MasterReport
	// Failure is an error with its code, cause and hint.
	Failure = fault.Failure
)

func (r *Run) report() Report {
	report := Report{Hosts: make([]HostReport, len(r.hosts))}
	waveOf := map[string]int{}
	if len(r.opts.Waves) > 0 || len(r.waves) > 1 {
		for i, wave := range r.waves {
			for _, h := range wave {
				waveOf[h.ID()] = i + 1
			}
		}
	}
	for i, h := range r.hosts {
		report.Hosts[i] = HostReport{
			ID: h.ID(), Host: h.Want.Host.Login.Host, Port: h.Port, User: h.User, Masters: h.Want.Host.Masters,
			Result: h.Result, Wave: waveOf[h.ID()], Steps: append([]Step{}, h.Steps...), Left: h.Left, Error: fault.Report(h.Err),
			Notes: h.Notes, Status: h.Status,
			Seconds: float64(h.Took.Milliseconds()) / 1000,
		}
		if failure := report.Hosts[i].Error; failure != nil { // It may quote what a minion logged or returned.
			failure.Cause = text.NewMasker(h.Want.Host.Secrets()...)(failure.Cause)
		}
	}
	for _, m := range r.shared.Masters.Opened() {
		entry := MasterReport{Master: m.Name, Error: fault.Report(m.Failure), Notes: m.Notes}
		if r.opts.AllowDownMasters && fault.Is(m.Err, fault.MasterUnreachable) {
			entry.Notes = append(entry.Notes, "it is down, and behind on any change made by this run")
		}
		if entry.Error != nil || len(entry.Notes) > 0 {
			report.Masters = append(report.Masters, entry)
		}
	}
	report.Masters = r.withCarried(report.Masters)
	return report
}
