package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
)

// Style is true where colour is wanted. Its methods take text that is already clean.
type Style bool

func styleFor(stream io.Writer) Style {
	_, ok := terminal(stream)
	return Style(ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// Bold marks names and headings.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks what matters less.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red marks failures and removals.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks successes and additions.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks warnings and pending changes.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

func (s Style) paint(code, text string) string {
	if !s || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Clean makes foreign text safe for one line of a terminal, by spelling out
// whatever could move the cursor or reorder the line.
func Clean(text string) string {
	return escape(strings.ReplaceAll(text, "\t", " "), func(r rune) string {
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

// Lines is Clean for text of several lines, such as a cause that quotes a log.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, Clean(strings.TrimRight(line, "\r\n")))
	}
	return lines
}

// JSON renders one indented document. Unlike encoding/json alone, it escapes
// every character that a terminal would act on.
func JSON(document any) (string, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return "", err
	}
	return escape(b.String(), func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	}), nil
}

func escape(text string, spell func(rune) string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Count gives "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
