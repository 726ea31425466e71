package provision

import (
	"cmp"
	"slices"

	"saltstrap/provision/internal/plan"
)

// Where a HostStatus comes from, and the outcomes of its pings.
const (
	FromMasters = plan.FromMasters
	Answered    = plan.Answered
	Silent      = plan.Silent
	NotSent     = plan.NotSent
)

// Summary counts the hosts of a status, less the skipped ones of which nothing is known. The commonest come first.
type Summary struct {
	Versions []VersionCount `json:"versions"`
	Causes   []CauseCount   `json:"causes"`
}

// VersionCount is the number of hosts with one version, which may also be "none" or "unknown".
type VersionCount struct {
	Version string `json:"version"`
	Hosts   int    `json:"hosts"`
}

// CauseCount is the number of hosts that are unhealthy for one reason.
type CauseCount struct {
	Code string `json:"code"`
	// Ping is set for hosts where the login failed, and tells those whose minions answer from the rest.
	Ping  string `json:"ping,omitempty"`
	Hosts int    `json:"hosts"`
}

// Summary counts the report of the Status goal.
func (r Report) Summary() Summary {
	versions, causes := map[string]int{}, map[CauseCount]int{}
	for _, host := range r.Hosts {
		if host.Result == Skipped && host.Status == nil {
			continue
		}
		versions[host.version()]++
		if host.Error == nil {
			continue
		}
		cause := CauseCount{Code: host.Error.Code}
		if host.Status != nil && host.Status.Source == FromMasters && r.Check != nil && !r.MastersOnly {
			cause.Ping = host.Status.Ping
		}
		causes[cause]++
	}
	summary := Summary{Versions: []VersionCount{}, Causes: []CauseCount{}}
	for version, hosts := range versions {
		summary.Versions = append(summary.Versions, VersionCount{version, hosts})
	}
	for cause, hosts := range causes {
		summary.Causes = append(summary.Causes, CauseCount{cause.Code, cause.Ping, hosts})
	}
	slices.SortFunc(summary.Versions, func(a, b VersionCount) int { return cmp.Or(b.Hosts-a.Hosts, cmp.Compare(a.Version, b.Version)) })
	slices.SortFunc(summary.Causes, func(a, b CauseCount) int {
		return cmp.Or(b.Hosts-a.Hosts, cmp.Compare(a.Code, b.Code), cmp.Compare(a.Ping, b.Ping))
	})
	return summary
}

func (h HostReport) version() string {
	switch {
	case h.Status != nil && h.Status.Version != "":
		return h.Status.Version
	case h.Status != nil && h.Status.Service == "absent":
		return "none"
	}
	return "unknown"
}
