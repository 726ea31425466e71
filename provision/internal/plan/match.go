package plan

import (
	"fmt"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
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
	}
	// Whether SHA-1 is refused is up to the OpenSSL that Salt uses, which we cannot ask.
	if cause, remedy := fipsTrouble(p.host.FIPS, config, masters); cause != "" && (untried || p.facts.Silent) {
		p.note("%s; %s", cause, remedy)
	}
	return nil
}

const sha224ForMinion = "set encryption_algorithm: OAEP-SHA224 and signing_algorithm: PKCS1v15-SHA224 under minion"

// fipsTrouble says which use of SHA-1, Salt's default, a machine in FIPS mode rules out.
func fipsTrouble(hostInFIPS bool, config saltconf.Config, masters []Master) (cause, remedy string) {
	usesSHA1 := strings.HasSuffix(config.String("encryption_algorithm", "OAEP-SHA1"), "SHA1") ||
		strings.HasSuffix(config.String("signing_algorithm", "PKCS1v15-SHA1"), "SHA1")
	if hostInFIPS && usesSHA1 {
		return "the host is in FIPS mode, which rules out the minion's SHA-1 algorithms", sha224ForMinion
	}
	for _, m := range masters {
		if m.Info.FIPS && usesSHA1 {
			return "master " + m.Name + " is in FIPS mode, which rules out the minion's SHA-1 algorithms", sha224ForMinion
		}
		if hostInFIPS && strings.HasSuffix(m.Info.SigningAlgorithm, "SHA1") {
			return "the host is in FIPS mode, which rules out the SHA-1 signatures of master " + m.Name,
				"set publish_signing_algorithm: PKCS1v15-SHA224 on the master"
		}
	}
	return "", ""
}

func (p *planner) noteStartupDelay() {
	if delay := model.StartupDelay(p.setup.config); delay > 0 && p.starts() {
		p.note("random_startup_delay keeps the minion silent for up to %s after its start; the run waits for that, "+
			"unless --ping-timeout is given", delay)
	}
}
