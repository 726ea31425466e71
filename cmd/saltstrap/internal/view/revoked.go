package view

import (
	"strings"

	"saltstrap/internal/text"
	"saltstrap/provision"
)

// revokedKeys names each key that is back on a master after it was revoked.
func (p *page) revokedKeys(keys []provision.RevokedKey) {
	for _, key := range keys {
		label := p.style.Yellow("A revoked key is pending:")
		hint := "do not accept it; to keep salt-key -A from doing so: saltstrap revoke --id " + key.ID
		if key.Accepted() {
			label, hint = p.style.Red("A revoked key is accepted:"), "to shut it out: saltstrap revoke --id "+key.ID
		}
		if key.Superseded {
			hint = "the id has another key by now, so delete only this one, on the masters that hold it: salt-key -d " + key.ID
		}
		p.block(label + " " + text.Printable(key.ID))
		p.text(1, "", key.Fingerprint+" on "+strings.Join(key.Masters, ", "))
		p.text(1, "", "it was "+key.Why)
		p.text(1, "hint: ", hint)
	}
}
