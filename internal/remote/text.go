package remote

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const maxTailLine = 500

// Tail returns the last n lines that the script printed, stderr after stdout,
// without secrets, blank lines and control characters.
func (r Result) Tail(n int) string {
	text := r.Stdout + "\n" + r.Stderr
	if r.mask != nil {
		text = (*r.mask)(text)
	}
	return lastLines(text, n)
}

// ErrTail is Tail for stderr alone.
func (r Result) ErrTail(n int) string {
	r.Stdout = ""
	return r.Tail(n)
}

func lastLines(text string, n int) string {
	var kept []string
	for text != "" && len(kept) < n {
		start := strings.LastIndexAny(text, "\r\n")
		line := strings.TrimSpace(printable(text[start+1:]))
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

var terminalEscape = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]`)

// printable keeps a machine's output from steering the operator's terminal.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, terminalEscape.ReplaceAllString(line, ""))
}

// masker hides secrets in a machine's output. It is a second line of defence:
// nothing that this package sends is ever logged.
type masker func(text string) string

func newMasker(secrets ...string) masker {
	replacer := sync.OnceValue(func() *strings.Replacer {
		var parts, pairs []string
		for _, secret := range secrets {
			// Logs go line by line.
			parts = append(parts, strings.FieldsFunc(secret, func(r rune) bool { return r == '\n' || r == '\r' })...)
		}
		slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		for _, part := range parts {
			pairs = append(pairs, part, "***")
		}
		return strings.NewReplacer(pairs...)
	})
	return func(text string) string { return replacer().Replace(text) }
}

// withoutComments shrinks an embedded script before it is sent.
func withoutComments(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	return code.String()
}
