package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

var (
	loggedError = regexp.MustCompile(`\[CRITICAL|^[\w.]*(Error|Exception): `)
	timedOut    = regexp.MustCompile(`(?i)time(d )?out`)
	refusesSHA1 = regexp.MustCompile(`(Unsupported algorithm: |Algorithm )\S+-SHA1\b`)
	// Salt follows each of these with "Invalid master key", though the key may be the right one.
	badSignature = regexp.MustCompile(
		`Received signed public-key from .*|Verification public key .*|The masters? (sent|did not send) its public-key signature.*`)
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

// MaySleep is how much longer random_startup_delay can keep the minion from connecting.
func (d Silence) MaySleep() time.Duration {
	if delay := model.StartupDelay(d.Config); d.Running && delay > 0 && d.reachesMasters() {
		return max(delay-d.Age, 0)
	}
	return 0
}

func (d Silence) reachesMasters() bool {
	return d.PingErr == nil && len(d.Unresolved)+len(d.Closed) == 0
}

// RestartMayHelp is false when the fault is the network's, a master's or the disk's, or the minion has yet
// to wake. A restart would then only cost the minion the masters that it does answer.
func (d Silence) RestartMayHelp() bool {
	return !d.Running || d.reachesMasters() && len(d.Full) == 0 && d.MaySleep() == 0
}

// Cause says why the minion is silent, and what to do about it. What was seen on the host
// comes first, then what the minion has logged, and last what its settings and version make likely.
func (d Silence) Cause(facts Facts) error {
	const mendLogged = "mend what the log names, then run again; `salt-minion -l debug` on the host shows more"
	log := "; its log has nothing new"
	lines := strings.Split(d.Log, "\n")
	if d.Log != "" {
		log = "; its log says:\n" + strings.Join(lines[max(0, len(lines)-quotedLines):], "\n")
	}
	silence, version := "the minion does not answer "+describeGroups(d.Groups), cmp.Or(d.Version, facts.Host.Version)
	fips, fipsRemedy := fipsTrouble(facts.Host.FIPS || refusesSHA1.MatchString(d.Log), d.Config, facts.Masters)
	mismatch := func(cause string) error {
		return fault.New(fault.VersionMismatch, "%s: %s", silence, cause).
			WithHint("choose another version with --salt-version, or upgrade the master")
	}
	switch {
	case !d.Running && d.Started:
		return fault.New(fault.MinionCrashed, "the minion exits as soon as it starts%s", log).WithHint(mendLogged)
	case !d.Running:
		return fault.New(fault.MinionCrashed, "the minion has exited%s", log).WithHint(mendLogged)
	case d.PingErr != nil:
		return d.PingErr
	case len(d.Unresolved) > 0:
		return fault.New(fault.MasterUnresolved, "%s: the host cannot resolve the name %s", silence, strings.Join(d.Unresolved, ", ")).
			WithHint("add it to DNS or the host's /etc/hosts, or give minion.master as an address")
	case len(d.Closed) > 0:
		return fault.New(fault.PortBlocked, "%s: the host cannot connect to %s", silence, strings.Join(d.Closed, ", ")).
			WithHint("open those TCP ports from the host to the master, and check that the master listens on that address")
	case len(d.Full) > 0:
		return fault.New(fault.DiskFull, "%s: the file system of %s has no space or no inodes left", silence, d.Full[0]).
			WithHint("free some on the host; a minion writes a file for each job before it runs it")
	case fips != "" && refusesSHA1.MatchString(d.Log):
		return fault.New(fault.FIPSMismatch, "%s: %s%s", silence, fips, log).WithHint("%s", fipsRemedy)
	case badSignature.MatchString(d.Log):
		return fault.New(fault.MasterSignature, "%s; its log says: %s", silence, badSignature.FindString(d.Log)).
			WithHint("check the master's master_sign.pem against its master_sign.pub, and try it without " +
				"master_use_pubkey_signature, which some releases of Salt get wrong")
	case strings.Contains(d.Log, "Invalid master key") || strings.Contains(d.Log, "master key has changed"):
		return fault.New(fault.MasterKeyStale, "%s: the key in minion_master.pub is not the one that the master shows%s", silence, log).
			WithHint("check that the address leads to the master that saltstrap reaches, " +
				"and restart a master whose key files were replaced")
	case tooOld(version, facts.Masters) != "":
		return mismatch(tooOld(version, facts.Masters))
	case slices.ContainsFunc(lines, broken):
		return fault.New(fault.MinionSilent, "%s%s", silence, log).WithHint(mendLogged)
	case d.MaySleep() > 0:
		return fault.New(fault.MinionSilent, "%s: random_startup_delay lets it sleep for up to %s after its start",
			silence, model.StartupDelay(d.Config)).
			WithHint("wait for that, or lower random_startup_delay under minion")
	case fips != "":
		return fault.New(fault.FIPSMismatch, "%s, probably since %s%s", silence, fips, log).WithHint("%s", fipsRemedy)
	case tooNew(version, facts.Masters) != "":
		return mismatch(tooNew(version, facts.Masters))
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
	if !saltversion.Valid(version) || saltversion.IsMajor(version) && saltversion.Compare(version, "3006") >= 0 ||
		saltversion.Compare(version, first) >= 0 {
		return ""
	}
	for _, m := range where(masters, func(m Master) bool { return m.Info.MinimumAuthVersion >= 3 }) {
		return fmt.Sprintf("minion version %s is too old for master %s (%s), "+
			"whose minimum_auth_version shuts out minions before 3006.12 and 3007.4", version, m.Name, m.Info.Version)
	}
	return ""
}
