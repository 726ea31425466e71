package plan

import (
	"fmt"
	"strings"

	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// revokeFormerID takes the key that a renamed host gives up off its former id. It comes
// after the host has answered under the new id, when any answer under the old one is a
// twin's. An id that is in the map belongs to the machine that this one was cloned from.
func (a *applying) revokeFormerID() {
	id := a.host.ID(a.who.config)
	holding := where(a.up, func(m Master) bool { return id != "" && m.SharedWith == id })
	if !a.rekeying || !a.newKey || a.facts.TwinClaimed || len(holding) == 0 {
		return
	}
	if stopped := where(holding, func(m Master) bool { return m.Info.Stopped }); len(stopped) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("the former id %s stays accepted, since master %s is stopped and cannot ask whether it is in use", id, stopped[0].Name))
		return
	}
	summary := fmt.Sprintf("revoke the former id %s on %s, unless another machine answers under it", id, strings.Join(names(holding), ", "))
	step := a.add(RevokeID, summary, op.RevokeID{ID: id, Key: a.host.Key, Masters: names(holding)})
	for _, m := range holding {
		step.Keys = append(step.Keys, KeyChange{m.Name, string(pki.Accepted), a.host.Key.Fingerprint(), true})
	}
}
