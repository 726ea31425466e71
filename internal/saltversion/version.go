// Package saltversion orders Salt's versions, however a package manager spells
// them, and chooses among those that a source offers.
package saltversion

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A number after a dash is Salt's own revision only if nothing follows it:
// "3008.1-1" has one, EPEL's "3005.4-1.el9" does not.
var grammar = regexp.MustCompile(`^(?:\d+:|v)?(\d+(?:\.\d+)*)(?:[~_]?rc(\d+))?(?:-(\d+)$)?`)

const final = math.MaxInt

type parsed struct {
	release string
	// numbers is empty for text that is not a version.
	numbers   []int
	candidate int
	revision  int
}

func parse(text string) parsed {
	match := grammar.FindStringSubmatch(text)
	if match == nil {
		return parsed{}
	}
	v := parsed{release: match[1], candidate: final, revision: number(match[3])}
	for part := range strings.SplitSeq(match[1], ".") {
		v.numbers = append(v.numbers, number(part))
	}
	if match[2] != "" {
		v.candidate = number(match[2])
	}
	return v
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // No digits give 0, and too many the largest int.
	return n
}

// Valid reports whether text begins with a version.
func Valid(text string) bool { return grammar.MatchString(text) }

// Clean spells a package's version as Salt does: "1:3007.8-0" is "3007.8".
// Text that is not a version comes back as it is.
func Clean(text string) string {
	v := parse(text)
	if v.release == "" {
		return text
	}
	clean := v.release
	if v.candidate != final {
		clean += "rc" + strconv.Itoa(v.candidate)
	}
	if v.revision > 0 {
		clean += "-" + strconv.Itoa(v.revision)
	}
	return clean
}

// Major returns the "3007" of "3007.8".
func Major(text string) string {
	major, _, _ := strings.Cut(parse(text).release, ".")
	return major
}

// IsMajor reports whether text names a whole series rather than one release.
func IsMajor(text string) bool { return text != "" && Clean(text) == Major(text) }

// Compare orders two releases. Package revisions of one release are equal, and
// text that is not a version is older than any.
func Compare(a, b string) int {
	x, y := parse(a), parse(b)
	for len(x.numbers) < len(y.numbers) {
		x.numbers = append(x.numbers, 0)
	}
	for len(y.numbers) < len(x.numbers) {
		y.numbers = append(y.numbers, 0)
	}
	return cmp.Or(slices.Compare(x.numbers, y.numbers), cmp.Compare(x.candidate, y.candidate))
}

// ComparePackages is Compare with package revisions breaking ties.
func ComparePackages(a, b string) int {
	return cmp.Or(Compare(a, b), cmp.Compare(parse(a).revision, parse(b).revision))
}

// Matches reports whether a version lies within a pin: a major, a release or a revision.
func Matches(pin, text string) bool {
	switch {
	case IsMajor(pin):
		return Major(pin) == Major(text)
	case parse(pin).revision > 0:
		return ComparePackages(pin, text) == 0
	default:
		return Compare(pin, text) == 0
	}
}

// Want is a rule for choosing a version. The zero value takes the newest.
type Want struct {
	Pin string
	// Ceiling is the newest release allowed. A pin overrides it, unless that is its own line.
	Ceiling string
	// CeilingOf says in messages whose version the ceiling is, if not the master's.
	CeilingOf string
}

// Exact returns the one release that would be best, or "" if that depends on the source.
func (w Want) Exact() string {
	if best := cmp.Or(w.Pin, w.Ceiling); !IsMajor(best) {
		return Clean(best)
	}
	return ""
}

// Choose returns the newest offer that the rule allows, spelled as offered. A
// release candidate is chosen only by name.
func (w Want) Choose(offers []string) (chosen string, found bool) {
	for _, offer := range offers {
		if w.allows(offer) && (!found || ComparePackages(offer, chosen) > 0) {
			chosen, found = offer, true
		}
	}
	return chosen, found
}

func (w Want) allows(offer string) bool {
	if parse(offer).candidate != final && (!Valid(offer) || Compare(offer, w.Exact()) != 0) {
		return false
	}
	if w.Pin != "" && w.Pin != Major(w.Ceiling) {
		return Matches(w.Pin, offer)
	}
	return (w.Pin == "" || Matches(w.Pin, offer)) && (w.Ceiling == "" || Compare(offer, w.Ceiling) <= 0)
}

func (w Want) String() string {
	switch {
	case w.Pin != "" && w.Pin == Major(w.Ceiling):
		return w.Pin + " (up to the master's " + Clean(w.Ceiling) + ")"
	case w.Pin != "":
		return w.Pin
	case w.Ceiling != "":
		return Clean(w.Ceiling) + " (" + cmp.Or(w.CeilingOf, "the master") + "'s version) or older"
	default:
		return "of any version"
	}
}

// List names offers for a message, oldest first. A long series shows only its ends.
func List(offers []string) string {
	const longSeries = 4
	var clean, parts []string
	for _, offer := range offers {
		clean = append(clean, Clean(offer))
	}
	slices.SortFunc(clean, ComparePackages)
	for clean = slices.Compact(clean); len(clean) > 0; {
		n := 1
		for n < len(clean) && Major(clean[n]) == Major(clean[0]) {
			n++
		}
		if n > longSeries {
			parts = append(parts, clean[0]+" to "+clean[n-1])
		} else {
			parts = append(parts, clean[:n]...)
		}
		clean = clean[n:]
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
