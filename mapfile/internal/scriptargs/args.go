// Package scriptargs reads the arguments meant for bootstrap-salt.sh, which is never run.
package scriptargs

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	officialBase = "packages.broadcom.com/artifactory"
	takeValue    = "AcgHiJjkpRsTVx"
	ownScript    = "to run an installer of your own, name it in script"
)

// Args is what script_args asks for.
type Args struct {
	Version, Master, Mirror, Proxy, MinionJSON string
	Packages                                   []string

	Force, ConfigureOnly, NoStart, HostSources, Insecure, Upgrade bool

	// Errors and Warnings each continue a sentence that starts "script_args".
	Errors, Warnings []Note
	// VersionError says why no version could be taken. --salt-version makes it moot.
	VersionError *Note

	plainHTTP bool
	gitOnly   []string
}

// Note is a mistake or a warning. It never repeats the value of a flag.
type Note struct{ Message, Hint string }

var (
	packageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9+._:=~@-]*$`)

	refused = map[string]string{
		"M": "installs a master", "S": "installs a syndic", "W": "installs salt-api", "L": "installs salt-cloud",
		"N": "leaves out the minion", "J": "configures a master", "k": "gives keys to a new master",
		"Q": "installs a master", "h": "only prints help", "v": "only prints a version",
	}
	ignored = map[string]string{
		"i": "the id comes from the map", "c": "keys and configuration come from the map",
		"P": "pip is never used", "x": "Salt's packages bring their own Python", "G": "it is obsolete",
		"D": "use -l debug", "n": "nothing is coloured", "d": "the service is always enabled", "s": "nothing sleeps",
		"K": "temporary files are always removed", "T": "use tmp_dir",
		"f": "nothing is cloned", "q": "nothing is cloned",
	}
)

func (a *Args) fail(message, hint string) { a.Errors = append(a.Errors, Note{message, hint}) }

// Parse follows getopts: flags first, in clusters or with attached values, then [TYPE [VERSION]].
func Parse(text string) Args {
	var a Args
	words, err := Words(text)
	if err != nil {
		a.fail(err.Error(), ownScript)
		return a
	}
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' && len(a.Errors) < len(refused) {
		cluster := words[0][1:]
		if words = words[1:]; cluster == "-" {
			break
		}
		words = a.cluster(cluster, words)
	}
	a.installType(words)
	a.finish()
	return a
}

// cluster applies one word of flags, and returns the words that are left.
func (a *Args) cluster(flags string, words []string) []string {
	for i := range len(flags) {
		flag := flags[i : i+1]
		if !strings.Contains(takeValue, flag) {
			if !a.flag(flag, "") {
				break
			}
			continue
		}
		value := flags[i+1:]
		if value == "" && len(words) > 0 {
			value, words = words[0], words[1:]
		}
		if value == "" {
			a.fail("gives no value for -"+flag, "")
		} else {
			a.flag(flag, value)
		}
		break
	}
	return words
}

// flag applies one flag, and reports whether it is known.
func (a *Args) flag(flag, value string) bool {
	switches := map[string]*bool{
		"F": &a.Force, "C": &a.ConfigureOnly, "X": &a.NoStart, "r": &a.HostSources, "b": &a.HostSources,
		"I": &a.Insecure, "l": &a.plainHTTP, "U": &a.Upgrade,
	}
	values := map[string]*string{"A": &a.Master, "R": &a.Mirror, "H": &a.Proxy, "j": &a.MinionJSON}
	switch {
	case switches[flag] != nil:
		*switches[flag] = true
	case values[flag] != nil:
		*values[flag] = value
	case flag == "p":
		a.Packages = append(a.Packages, strings.Fields(value)...)
	case flag == "g" || flag == "V" || flag == "a":
		a.gitOnly = append(a.gitOnly, flag)
	case refused[flag] != "":
		a.fail("-"+flag+" "+refused[flag]+", and saltstrap installs minions only", "remove it")
	case ignored[flag] != "":
		a.warn("-"+flag+" has no effect: "+ignored[flag], "")
	default:
		a.fail("has an unknown flag, -"+strings.ToValidUTF8(flag, "?"), "docs/migrating.md lists the flags")
		return false
	}
	return true
}

func (a *Args) warn(message, hint string) {
	if note := (Note{message, hint}); !slices.Contains(a.Warnings, note) {
		a.Warnings = append(a.Warnings, note)
	}
}

func (a *Args) finish() {
	a.Force = a.Force || a.ConfigureOnly
	if slices.ContainsFunc(a.Packages, func(name string) bool { return !packageName.MatchString(name) }) {
		a.fail("-p is not a package name", "")
	}
	if slices.ContainsFunc(a.Packages, serverPackage.MatchString) {
		a.fail("-p names a Salt server package, and saltstrap installs minions only", "remove it")
	}
	if a.Proxy != "" {
		var ok bool
		if a.Proxy, ok = ProxyURL(a.Proxy); !ok {
			a.fail("-H is not the URL of a proxy", "write -H http://HOST:PORT")
		}
	}
	if a.Insecure {
		a.warn("-I turns off TLS checks: anyone on the path can replace Salt's signing key and packages", "remove it")
	}
	if a.HostSources && a.Mirror != "" {
		a.fail("asks both for the host's own sources (-r or -b) and for a mirror (-R)", "remove one")
	}
	if !a.HostSources && (a.Mirror != "" || a.plainHTTP) {
		a.mirror()
	}
}

var serverPackage = regexp.MustCompile(`^salt-(master|syndic|api|cloud)($|[=:]|-[0-9])`)

func (a *Args) mirror() {
	if a.Mirror == "" {
		a.Mirror = officialBase
	}
	scheme := "https://"
	if a.plainHTTP {
		scheme = "http://"
	}
	if !strings.Contains(a.Mirror, "://") {
		a.Mirror = scheme + a.Mirror
	}
	a.Mirror = strings.TrimRight(a.Mirror, "/")
	switch parsed, ok := webURL(a.Mirror); {
	case !ok || strings.ContainsAny(a.Mirror, "?#"):
		a.fail("-R is not the address of a mirror", "write -R HOST/PATH")
	case parsed.User != nil:
		a.fail("-R holds a login, which would end up in a file that everyone on the host can read",
			"give the host's package manager the login, and use -r")
	case parsed.Scheme == "http":
		a.warn("fetches over plain HTTP: anyone on the path can replace Salt's signing key and packages", "use HTTPS")
	}
}

// ProxyURL checks the address of a proxy, and adds http:// if it has no scheme.
func ProxyURL(text string) (string, bool) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	_, ok := webURL(text)
	return text, ok
}

func webURL(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "" &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' })
}
