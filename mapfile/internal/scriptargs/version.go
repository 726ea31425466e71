package scriptargs

import (
	"regexp"
	"slices"
	"strings"
)

const firstMajor = "3006"

var (
	version    = regexp.MustCompile(`^[0-9]{4}(\.[0-9]{1,3}){0,2}(rc[0-9]{1,2})?$|^[0-9]{4}\.[0-9]{1,3}-[0-9]{1,3}$`)
	dashedForm = regexp.MustCompile(`^[0-9]{4}-[0-9]+$`)
)

// Version reads a major or a release, such as 3008, v3008.6, 3006-9 or 3008.1-1.
func Version(text string) (string, bool) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "v")
	if dashedForm.MatchString(text) {
		text = strings.Replace(text, "-", ".", 1)
	}
	if !version.MatchString(text) {
		return "", false
	}
	return text, true
}

func (a *Args) installType(words []string) {
	switch {
	case len(a.Errors) > 0 && len(words) > 0 && !slices.Contains([]string{"stable", "onedir", "git"}, words[0]):
		// These are probably the value of an unknown flag.
	case slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }):
		a.fail("has a flag after the install type", "put flags first, as in: -X stable 3008")
	case len(words) > 2:
		a.fail("has words left over after the version", "write [FLAGS] [stable [VERSION]]")
	default:
		words = append(words, "", "")
		a.typeAndVersion(words[0], words[1])
	}
}

func (a *Args) typeAndVersion(kind, wanted string) {
	const useVersion = "write stable VERSION, or pass --salt-version"
	for _, flag := range a.gitOnly {
		if kind == "git" {
			a.fail("-"+flag+" needs an install from source, and Salt is installed from packages", "remove it; "+ownScript)
			break
		}
		a.warn("-"+flag+" has no effect: nothing is installed from source", "")
	}
	parsed, ok := Version(wanted)
	switch {
	case kind == "git" && ok:
		a.Version = parsed
		a.warn("git v"+parsed+" installs version "+parsed+" from packages, not from source", "")
	case kind == "git":
		a.VersionError = &Note{"git names no release, and Salt is installed from packages", useVersion}
	case kind == "testing" || kind == "daily" || kind == "onedir_rc":
		a.VersionError = &Note{kind + " is not offered: only released packages are installed", useVersion}
	case !slices.Contains([]string{"", "stable", "onedir", "latest", "default"}, kind):
		a.fail("has an unknown install type", "write stable, or stable VERSION")
	case wanted == "" || wanted == "latest":
	case !ok:
		a.VersionError = &Note{"has a version that is neither a major nor a release", "write stable 3008, or stable 3008.6"}
	case parsed < firstMajor:
		a.VersionError = &Note{"asks for Salt " + parsed + ", and stable packages start at " + firstMajor, useVersion}
	default:
		a.Version = parsed
	}
}
