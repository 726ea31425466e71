package view

import (
	"fmt"
	"slices"
	"strings"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

// differences shows where the fleet is not as the map says.
func (p *page) differences(status provision.Report) {
	var drifted []*provision.HostReport
	for _, host := range status.Hosts {
		if host.Drifted() {
			host.Steps = host.Status.Drift
			drifted = append(drifted, &host)
		}
	}
	for _, same := range foldBy(drifted, work) {
		p.hostBlock(p.style.Yellow, "Drifted:", same.hosts)
		p.steps(same)
	}
	if status.Check == nil {
		return
	}
	p.orphans(status.Orphans)
	if len(status.Disagreements) > 0 {
		p.idBlock("Masters disagree on:", status.Disagreements)
		p.line(1, "hint: see the keys: saltstrap keys list")
	}
	p.revokedKeys(status.RevokedKeys)
	if failure := status.RegistryError; failure != nil {
		p.block(p.style.Red("Failed ("+text.Printable(failure.Code)+"):") + " comparing the masters with the registry")
		p.text(1, "", failure.Cause)
		p.text(1, "hint: ", failure.Hint)
	}
}

func (p *page) orphans(orphans []provision.Orphan) {
	var places []string
	ids := map[string][]string{}
	for _, orphan := range orphans {
		place := strings.Join(orphan.Masters, ", ")
		if ids[place] = append(ids[place], orphan.ID); !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	for _, place := range places {
		p.idBlock("Orphans:", ids[place])
		p.line(1, "in no map, but accepted on "+text.Printable(place))
	}
	if len(orphans) > 0 {
		p.line(1, "hint: add them to the map or to saltstrap.unmanaged, or delete them: saltstrap destroy --orphans")
	}
}

func (p *page) idBlock(label string, ids []string) {
	hosts := make([]*provision.HostReport, len(ids))
	for i, id := range ids {
		hosts[i] = &provision.HostReport{ID: id}
	}
	p.hostBlock(p.style.Yellow, label, hosts)
}

// findings gives the counts that only a status has, but for those that are zero.
func (p *page) findings(totals provision.Totals) (parts []string) {
	add := func(n int, paint func(string) string, words string) {
		if n > 0 {
			parts = append(parts, paint(words))
		}
	}
	add(totals.Drifted, p.style.Yellow, fmt.Sprintf("%d drifted", totals.Drifted))
	add(totals.Orphans, p.style.Yellow, console.Count(totals.Orphans, "orphan"))
	add(totals.Disagreements, p.style.Yellow, console.Count(totals.Disagreements, "disagreement"))
	add(totals.RevokedKeys, p.style.Red, console.Count(totals.RevokedKeys, "revoked key"))
	add(totals.MastersDown, p.style.Red, console.Count(totals.MastersDown, "master")+" down")
	return parts
}
