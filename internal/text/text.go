// Package text makes foreign text, from hosts and files, fit to show.
package text

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const maxTailLine = 500

// LastLines returns up to n printable lines from the end of text, without blank ones.
func LastLines(text string, n int) string {
	var kept []string
	for text != "" && len(kept) < n {
		start := strings.LastIndexAny(text, "\r\n")
		line := strings.TrimSpace(Printable(Plain(text[start+1:])))
		text = text[:max(start, 0)]
		if len(line) > maxTailLine {
			line = strings.ToValidUTF8(line[:maxTailLine], "") + "..."
		}
		if line != "" {
			kept = append(kept, line)
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}

// Printable makes text safe for one line of a terminal, by spelling out whatever
// could move the cursor, reorder the line or not be seen. A tab becomes a space.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\t", " ") {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

var controlSequence = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|\r$`)

// Plain is a line that a program wrote for a terminal, without its colours and cursor movements.
func Plain(line string) string {
	if !strings.ContainsAny(line, "\x1b\r") {
		return line
	}
	return controlSequence.ReplaceAllString(line, "")
}

// Masker hides secrets in a machine's output.
type Masker func(text string) string

// NewMasker hides each line of each secret, also as YAML and JSON quote it.
func NewMasker(secrets ...string) Masker {
	replacer := sync.OnceValue(func() *strings.Replacer {
		var parts, pairs []string
		for _, secret := range secrets {
			// Logs go line by line. A short line of a longer secret, such as "}", gives nothing away.
			for _, line := range strings.FieldsFunc(secret, func(r rune) bool { return r == '\n' || r == '\r' }) {
				if len(strings.TrimSpace(line)) < 4 && line != strings.TrimRight(secret, "\r\n") {
					continue
				}
				quoted := strconv.Quote(line)
				parts = append(parts, line, quoted[1:len(quoted)-1], strings.ReplaceAll(line, "'", "''"))
			}
		}
		slices.Sort(parts)
		parts = slices.Compact(parts)
		slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		for _, part := range parts {
			pairs = append(pairs, part, "***")
		}
		return strings.NewReplacer(pairs...)
	})
	return func(text string) string { return replacer().Replace(text) }
}

// Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (r *Tail) Write(p []byte) (int, error) {
	const keep = 4096
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = append(r.text, p...)
	r.text = r.text[max(0, len(r.text)-keep):]
	return len(p), nil
}

// Reset forgets what was written.
func (r *Tail) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = nil
}

func (r *Tail) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.text)
}

// LastWords turns a machine's last words into the end of a cause.
func LastWords(said string) string {
	if said = LastLines(said, 3); said == "" {
		return ""
	}
	return ": " + strings.ReplaceAll(said, "\n", "; ")
}
