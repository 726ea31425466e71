package provision

// Totals counts what a Report holds.
type Totals struct {
	Hosts     int `json:"hosts"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
	Skipped   int `json:"skipped"`

	// The rest is counted only for the Status goal.

	Drifted       int `json:"drifted"`
	Orphans       int `json:"orphans"`
	Disagreements int `json:"disagreements"`
	RevokedKeys   int `json:"revoked_keys"`
	MastersDown   int `json:"masters_down"`
}

// Totals counts the report.
func (r Report) Totals() Totals {
	totals, results := Totals{Hosts: len(r.Hosts)}, map[Result]int{}
	for _, host := range r.Hosts {
		results[host.Result]++
		if host.Drifted() {
			totals.Drifted++
		}
	}
	totals.Changed, totals.Unchanged = results[Changed], results[Unchanged]
	totals.Failed, totals.Skipped = results[Failed], results[Skipped]
	if r.Check == nil {
		return totals
	}
	totals.Orphans, totals.Disagreements, totals.RevokedKeys = len(r.Orphans), len(r.Disagreements), len(r.RevokedKeys)
	for _, m := range r.MasterHealth {
		if !m.Up && !m.Standby {
			totals.MastersDown++
		}
	}
	return totals
}

// Drifted reports whether the Status goal found the host to differ from the map.
func (h HostReport) Drifted() bool { return h.Status != nil && len(h.Status.Drift) > 0 }
