package mapfile

import (
	"math"

	"saltstrap/internal/pki"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// declared reads what the saltstrap block declares of a host's life.
func declared(s option.Reader) (renamedFrom string, generation int) {
	own := s.In(s.Lookup("saltstrap"))
	if renamedFrom = own.Word("renamed_from"); renamedFrom != "" && !pki.SafeID(renamedFrom) {
		own.Refuse("renamed_from", "is not a minion id", "give the host's former id in full, as salt-key lists it")
	}
	return renamedFrom, own.Int("generation", 0, math.MaxInt32)
}

// checkRenames refuses a former id that a host of the map has, or that two hosts claim.
func (r *resolver) checkRenames(all []resolved) {
	renamed := map[string]*resolved{}
	for i := range all {
		one := &all[i]
		former := one.host.RenamedFrom
		if other := renamed[former]; other != nil {
			both := report.Quote(other.host.ID) + " and " + report.Quote(one.host.ID)
			r.report.Error(one.entry.Name.Place, both+" are both renamed from "+report.Quote(former),
				"set renamed_from on the host, not in a profile")
		} else if former != "" {
			renamed[former] = one
		}
	}
	for _, one := range all {
		if successor := renamed[one.host.ID]; successor != nil {
			r.report.Error(successor.entry.Name.Place, "renamed_from names "+report.Quote(one.host.ID)+", which is still in the map",
				"remove that host's entry; or, if the rename is done and the id is in use again, remove renamed_from")
		}
	}
}
