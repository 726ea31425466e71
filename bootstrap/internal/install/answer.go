package install

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

// lockMessages is what apt, dpkg, dnf, yum, rpm, zypper and apk say of a lock
// that is held. The scripts give it to grep -E.
const lockMessages = `Could not get lock|Unable to acquire the dpkg|(lock was|is) locked by|already locked by|` +
	`holding the yum lock|create transaction lock|Failed to obtain .*lock|Unable to lock database`

const outageStatus = `(401|403|429|5\d\d)`

// zypperStatuses adds the statuses that zypper gives only in words.
var zypperStatuses = strings.NewReplacer(
	"Permission to access '", "HTTP Error 403: no permission to access '",
	"' is temporarily unaccessible", "' is unavailable: HTTP Error 503",
)

var notFoundMessage = regexp.MustCompile(`(?i)error:? 404|404 +(File )?not found`)

// diagnoses is in order of precedence: a full disk also breaks signature checks,
// and a source that cannot be reached also leaves dependencies unmet.
var diagnoses = []diagnosis{
	{
		fault.DiskFull, anyOf(`lacks \d+ MB: `),
		"the host has too little room for this change, so it was not begun", "free that much space, then run again",
	},
	{
		fault.DiskFull, anyOf(`No space left on device|enough free space|Disk quota exceeded|more space (needed )?on the|` +
			`needs \d+.B on the|not enough (disk )?space`),
		"the host's disk is full", "free space in /opt and /var, then run again",
	},
	{
		fault.NoWayBack, anyOf(`former packages are gone:`),
		"the source lacks the installed version, so the change could not be undone",
		"bring both versions with --packages, or run again: the plan then says that there is no way back",
	},
	{
		fault.ModulesLost, anyOf(`were compiled for Python|to install them for Python|cannot be imported by Python`),
		"modules from salt-pip do not fit the Python of the new version",
		"on the host, install them for the new Python or delete them from the extras directory; then run again",
	},
	{
		fault.PackageLock, anyOf(lockMessages),
		"another program kept the package manager locked", "let it finish, then run again; do not delete the lock",
	},
	{
		fault.PackageHeld, anyOf(`Held packages were changed|filtered out by exclude|excluded by versionlock|matches only excluded|` +
			`remove lock to allow`),
		"Salt's packages are held on the host", "release the hold (apt-mark unhold, versionlock, removelock), or drop the version pin",
	},
	{
		fault.ProxyRefused, anyOf(`407 +Proxy|Proxy Authentication Required|(error|code|response):? 407`),
		"the proxy refused the login", "check the user and password in -H",
	},
	{
		fault.SourceUntrusted, anyOf(`certificate verif|SSL certificate problem|certificate is NOT trusted|cannot verify .*certificate|` +
			`No system certificates`),
		"the host does not trust the source's TLS certificate", "install ca-certificates or the mirror's CA on the host, and check its clock",
	},
	{
		// Of a repository that answers so, apt also says that it is not signed.
		fault.SourceUnreachable, anyOf(`(?m)(^|\s)` + outageStatus + `  \w|` +
			`(Status code|HTTP response|returned error|HTTP Error|ERROR):? ` + outageStatus + `\b`),
		"the source is down or refuses the host", "try again later; or use a mirror (-R), or saltstrap bundle and --packages",
	},
	{
		fault.BadSignature, anyOf(`NO_PUBKEY|BADSIG|EXPKEYSIG|is not signed|signatures? (were|was) invalid|Signature verification failed|` +
			`GPG check FAILED|Public key for .* is not installed|Hash Sum mismatch|unexpected size|checksum (mismatch|doesn't match)|` +
			`does not match intended|Digest verification failed|wrong checksum|(UNTRUSTED|BAD) signature|Clearsigned file isn't valid`),
		"the packages failed verification", upstream.UntrustedHint,
	},
	{
		// dnf5 says "Failed to resolve the transaction" of every problem with packages.
		fault.SourceUnreachable, anyOf(`Could(n't| not) (resolve|connect)|failure resolving|` +
			`(Unable|Failed) to (connect|fetch|download|resolve host)|Cannot initiate the connection|Network is unreachable|` +
			`Connection (refused|timed out|failed)|does not have a Release file|Cannot download|Curl error|curl: \(\d+\)|` +
			`urlopen error|HTTP Error|wget: |ERROR \d{3}|Valid metadata not found|temporary error`),
		"the host cannot download packages",
		"check its DNS, route and proxy (-H); for a host with no route out, use saltstrap bundle and --packages",
	},
	{
		fault.MissingDependency, anyOf(`Depends: |Unable to locate package|no installation candidate|nothing provides|is needed by|` +
			`No match for argument|No provider of|No package .* available|no such package`),
		"a package that is needed is in none of the host's sources",
		"give the host its distribution's repositories, or bring the package with --packages",
	},
}

// A diagnosis is a failure that the package tools describe in known words.
type diagnosis struct {
	code     fault.Code
	messages *regexp.Regexp
	cause    string
	hint     string
}

func anyOf(messages string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + messages) }

// answer is the output of a step: values for saltstrap, and text for people.
type answer struct {
	values map[string][]string
	text   string
}

func parseAnswer(output string, proxy model.Secret) answer {
	a := answer{values: map[string][]string{}}
	var text strings.Builder
	for line := range strings.Lines(output) {
		if name, value, found := strings.Cut(line, "="); found && name != "" && name[0] == '@' {
			a.values[name[1:]] = append(a.values[name[1:]], strings.TrimRight(value, "\r\n"))
			// What was said while looking for a version does not explain a failure to install it.
			if name == "@chosen" {
				text.Reset()
			}
		} else {
			text.WriteString(line)
		}
	}
	a.text = zypperStatuses.Replace(text.String())
	if proxy, err := url.Parse(string(proxy)); err == nil {
		if password, _ := proxy.User.Password(); password != "" {
			_, escaped, _ := strings.Cut(proxy.User.String(), ":")
			a.text = strings.NewReplacer(escaped, "********", password, "********").Replace(a.text)
		}
	}
	return a
}

// all returns the values of one name. Only a document's blank lines mean anything.
func (a answer) all(name string) []string {
	if values := a.values[name]; strings.Join(values, "") != "" {
		return values
	}
	return nil
}

// known returns the failure that the text describes, if it is one with a known cure.
func (a answer) known() error {
	for _, d := range diagnoses {
		if d.messages.MatchString(a.text) {
			evidence := a.lines(d.messages)
			if d.code == fault.SourceUnreachable {
				evidence = append(a.lines(diagnoses[len(diagnoses)-1].messages), evidence...)
			}
			const shown = 3
			evidence = slices.Compact(evidence)
			return fault.New(d.code, "%s: %s", d.cause, strings.Join(evidence[:min(shown, len(evidence))], "; ")).WithHint("%s", d.hint)
		}
	}
	return nil
}

func (a answer) failure(status int) error {
	if err := a.known(); err != nil {
		return err
	}
	const shown = 8
	lines := a.lines(anyOf(`\S`))
	lines = lines[max(0, len(lines)-shown):]
	return fault.New(fault.InstallFailed, "the package work ended with status %d: %s", status, strings.Join(lines, "; ")).
		WithHint("mend what it reports on the host, then run again")
}

// lines returns the matching lines, fit for a terminal.
func (a answer) lines(pattern *regexp.Regexp) []string {
	var matching []string
	for line := range strings.Lines(a.text) {
		if pattern.MatchString(line) {
			words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
			matching = append(matching, strings.Join(words, " "))
		}
	}
	return matching
}
