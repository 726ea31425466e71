package plan

import (
	"fmt"
	"strings"

	"saltstrap/internal/fault"
)

// checkMatch names the settings of a master that the minion's would not match. Salt gives
// no error for these: the minion only stays silent.
func (p *planner) checkMatch(masters []Master) error {
	config := p.setup.config
	// A master's files may be ahead of its process, so a minion that stays as it is gets only a note.
	untried := !p.host.Running() || p.enrols || p.setup.changed()
	for _, m := range masters {
		if mine, theirs := config.String("transport", "zeromq"), m.Info.Transport; theirs != "" && mine != theirs && mine != "detect" {
			cause := fmt.Sprintf("master %s has transport: %s, and the minion %s", m.Name, theirs, mine)
			if untried {
				return fault.New(fault.TransportMismatch, "%s", cause).WithHint("set transport: %s under minion", theirs)
			}
			p.Notes = append(p.Notes, cause)
		}
		usesSHA1 := strings.HasSuffix(config.String("encryption_algorithm", "OAEP-SHA1"), "SHA1") ||
			strings.HasSuffix(config.String("signing_algorithm", "PKCS1v15-SHA1"), "SHA1")
		// Whether the master refuses SHA-1 is up to its OpenSSL, which we cannot ask.
		if m.Info.FIPS && usesSHA1 && (untried || p.facts.Silent) {
			p.Notes = append(p.Notes, fmt.Sprintf("master %s is in FIPS mode, which rules out the minion's SHA-1 algorithms; "+
				"set encryption_algorithm: OAEP-SHA224 and signing_algorithm: PKCS1v15-SHA224 under minion", m.Name))
		}
	}
	return nil
}
