package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/provision"
)

var digitRun = regexp.MustCompile(`[0-9]+`)

// nameList names every host, in counting order, with runs written as "web1..web40".
func nameList(hosts []provision.HostReport) []string {
	const shortestRun = 5
	ids := countingOrder(hosts)
	var words []string
	for len(ids) > 0 {
		n := runLength(ids)
		if n < shortestRun {
			n = 1
			words = append(words, console.Clean(ids[0])+",")
		} else {
			words = append(words, console.Clean(ids[0]+".."+ids[n-1])+",")
		}
		ids = ids[n:]
	}
	if last := len(words) - 1; last >= 0 {
		words[last] = strings.TrimSuffix(words[last], ",")
	}
	return console.Wrap(words, width-4)
}

// countingOrder puts web2 before web10.
func countingOrder(hosts []provision.HostReport) []string {
	const digits = 20
	ids, padded := make([]string, len(hosts)), make(map[string]string, len(hosts))
	for i, host := range hosts {
		ids[i] = host.ID
		padded[host.ID] = digitRun.ReplaceAllStringFunc(host.ID, func(n string) string {
			return strings.Repeat("0", max(digits-len(n), 0)) + n
		})
	}
	slices.SortStableFunc(ids, func(a, b string) int { return strings.Compare(padded[a], padded[b]) })
	return ids
}

// runLength counts the ids at the start in which one number goes up by one.
func runLength(ids []string) int {
	first, longest := ids[0], 1
	for _, span := range digitRun.FindAllStringIndex(first, -1) {
		digits := first[span[0]:span[1]]
		start, err := strconv.Atoi(digits)
		n := 1
		for ; err == nil && n < len(ids); n++ {
			next := strconv.Itoa(start + n)
			if ids[n] != first[:span[0]]+strings.Repeat("0", max(len(digits)-len(next), 0))+next+first[span[1]:] {
				break
			}
		}
		longest = max(longest, n)
	}
	return longest
}

// A fold is a text and the hosts of which it is true.
type fold struct {
	text  string
	hosts []provision.HostReport
}

// foldBy groups hosts whose texts differ only by their own id and address, which
// then read NAME and ADDRESS. Folds are in the order of their first hosts.
func foldBy(hosts []provision.HostReport, texts func(provision.HostReport) []string) []fold {
	var folds []fold
	index := map[string]int{}
	for _, host := range hosts {
		for _, text := range texts(host) {
			general := replaceWord(replaceWord(text, host.ID, "NAME"), host.Host, "ADDRESS")
			i, seen := index[general]
			if !seen {
				i, index[general] = len(folds), len(folds)
				folds = append(folds, fold{text: text})
			}
			if folds[i].text != text {
				folds[i].text = general
			}
			folds[i].hosts = append(folds[i].hosts, host)
		}
	}
	return folds
}

// replaceWord leaves word alone where it is part of a longer name or address.
func replaceWord(text, word, with string) string {
	if word == "" {
		return text
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		written, following := b.String(), strings.TrimPrefix(after, ".")
		if written != "" && inName(written[len(written)-1]) || following != "" && inName(following[0]) {
			b.WriteString(word)
		} else {
			b.WriteString(with)
		}
		text = after
	}
}

func inName(c byte) bool {
	return c == '-' || c == '_' || c == '.' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
