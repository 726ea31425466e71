package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"saltstrap/internal/text"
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

// Lines is text.Printable for text of several lines, such as a cause that quotes a log.
func Lines(foreign string) []string {
	var lines []string
	for line := range strings.Lines(foreign) {
		lines = append(lines, text.Printable(strings.TrimRight(line, "\r\n")))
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
	var escaped strings.Builder
	for _, r := range b.String() {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String(), nil
}

// Count gives "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
