package model

import "saltstrap/internal/fault"

// Result is how a host fared. In a plan, Changed means that it would change.
type Result string

// The results.
const (
	Unchanged Result = "unchanged"
	Changed   Result = "changed"
	Failed    Result = "failed"
	Skipped   Result = "skipped"
)

// MasterReport is what a run has to say about a master itself.
type MasterReport struct {
	Master string `json:"master"`
	// Error is set when the master failed, which makes the run fail.
	Error *fault.Failure `json:"error,omitempty"`
	Notes []string       `json:"notes,omitempty"`
}
