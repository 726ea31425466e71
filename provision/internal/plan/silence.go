package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

var (
	loggedError = regexp.MustCompile(`\[CRITICAL|^[\w.]*(Error|Exception): `)
	timedOut    = regexp.MustCompile(`(?i)time(d )?out`)
	// Salt follows each of these with "Invalid master key", though the key may be the right one.
	badSignature = regexp.MustCompile(`Received signed public-key from .*|Verification public key .*|The masters? (sent|did not send) its public-key signature.*`)
)

// quotedLines is how much of the log a failure shows.
const quotedLines = 8

// broken reports whether a line of the log shows more than a slow master.
func broken(line string) bool { return loggedError.MatchString(line) && !timedOut.MatchString(line) }

// Silence is what is known of a minion that does not answer.
type Silence struct {
	// Groups holds the groups of master machines that got no answer.
	Groups [][]string
	// PingErr is set when a group could not send its ping, so that its silence proves nothing.
	PingErr error
	model.Diagnosis
}

// RestartMayHelp is false when the fault is the network's or a master's. A restart
// would then only cost the minion the masters that it does answer.
func (d Silence) RestartMayHelp() bool {
	return !d.Running || d.PingErr == nil && len(d.Unresolved)+len(d.Closed) == 0
}

// Cause says why the minion is silent, and what to do about it.
func (d Silence) Cause(facts Facts) error {
	log := "; its log has nothing new"
	lines := strings.Split(d.Log, "\n")
	if d.Log != "" {
		log = "; its log says:\n" + strings.Join(lines[max(0, len(lines)-quotedLines):], "\n")
	}
	silence := "the minion does not answer " + describeGroups(d.Groups)
	switch versions := versionTrouble(cmp.Or(d.Version, facts.Host.Version), facts.Masters); {
	case !d.Running:
		return fault.New(fault.MinionCrashed, "the minion exits as soon as it starts%s", log).
			WithHint("mend what the log names, then run again; `salt-minion -l debug` on the host shows more")
	case d.PingErr != nil:
		return d.PingErr
	case len(d.Unresolved) > 0:
		return fault.New(fault.MasterUnresolved, "%s: the host cannot resolve the name %s", silence, strings.Join(d.Unresolved, ", ")).
			WithHint("add it to DNS or the host's /etc/hosts, or give minion.master as an address")
	case len(d.Closed) > 0:
		return fault.New(fault.PortBlocked, "%s: the host cannot connect to %s", silence, strings.Join(d.Closed, ", ")).
			WithHint("open those TCP ports from the host to the master, and check that the master listens on that address")
	case badSignature.MatchString(d.Log):
		return fault.New(fault.MasterSignature, "%s; its log says: %s", silence, badSignature.FindString(d.Log)).
			WithHint("check the master's master_sign.pem against its master_sign.pub, and try it without master_use_pubkey_signature, which some releases of Salt get wrong")
	case strings.Contains(d.Log, "Invalid master key") || strings.Contains(d.Log, "master key has changed"):
		return fault.New(fault.MasterKeyStale, "%s: the key in minion_master.pub is not the one that the master shows%s", silence, log).
			WithHint("check that the address leads to the master that saltstrap reaches, and restart a master whose key files were replaced")
	case versions != "":
		return fault.New(fault.VersionMismatch, "%s: %s", silence, versions).WithHint("choose another version with --salt-version, or upgrade the master")
	case slices.ContainsFunc(lines, broken):
		return fault.New(fault.MinionSilent, "%s%s", silence, log).WithHint("mend what the log names, then run again; `salt-minion -l debug` on the host shows more")
	}
	return fault.New(fault.MinionSilent, "%s%s", silence, log).
		WithHint("`salt-minion -l debug` on the host shows more; on a slow master, raise --ping-timeout")
}

// versionTrouble says why a minion of this version may not get on with its masters.
func versionTrouble(version string, masters []Master) string {
	return cmp.Or(tooNew(version, masters), tooOld(version, masters))
}

// tooNew says which master is older than a minion of this version, if any.
func tooNew(version string, masters []Master) string {
	for _, m := range masters {
		theirs := m.Info.Version
		switch {
		case !saltversion.Valid(version) || theirs == "":
		case saltversion.Compare(version, theirs) > 0:
			return fmt.Sprintf("minion version %s is newer than master %s (%s), which Salt does not support", version, m.Name, theirs)
		}
	}
	return ""
}

// tooOld says which master would ignore a minion of this version, if any.
func tooOld(version string, masters []Master) string {
	// Version 3 of the sign-in came with these two releases.
	first := "3007.4"
	if saltversion.Major(version) == "3006" {
		first = "3006.12"
	}
	if !saltversion.Valid(version) || saltversion.IsMajor(version) && saltversion.Compare(version, "3006") >= 0 || saltversion.Compare(version, first) >= 0 {
		return ""
	}
	for _, m := range where(masters, func(m Master) bool { return m.Info.MinimumAuthVersion >= 3 }) {
		return fmt.Sprintf("minion version %s is too old for master %s (%s), whose minimum_auth_version shuts out minions before 3006.12 and 3007.4", version, m.Name, m.Info.Version)
	}
	return ""
}
