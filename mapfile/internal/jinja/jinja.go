// Package jinja renders the Jinja templates that Salt accepts in map files.
//
// A template renders as it does in Jinja 3.1 with Salt's settings and filters, or it is refused.
// That rule is why no library is used: gonja computes other results without an error
// ("web%02d" % 3, -7//2, the order of items()) and can bound neither time nor stack, and
// ardanlabs/jinja is built for chat prompts.
//
// The parser turns a template straight into closures. As in text/template, a failure unwinds by
// panic and becomes an error again in Render.
package jinja

import (
	"fmt"
	"strings"
)

// Template is a source text with everything it may refer to.
type Template struct {
	Name, Source string
	// Vars holds nil, bool, string, json.Number, int, []any, Dict and Refusal.
	Vars map[string]any
	// Read returns a file to include or import. A name that starts with ./ or ../ is relative to the
	// top template. The text of the error is shown, and "ignore missing" looks for fs.ErrNotExist in it.
	Read func(name string) (string, error)
	// Environ backs salt['environ.get'].
	Environ func(string) (string, bool)

	TrimBlocks, LstripBlocks, KeepTrailingNewline, AllowUndefined bool
}

// Dict is a mapping for Template.Vars that keeps the order of its keys.
type Dict []Pair

// Pair is one entry of a Dict.
type Pair struct {
	Key   string
	Value any
}

// Output is a rendered template.
type Output struct {
	Text string
	// SourceLine gives the line of the top template that produced a line of Text. Both count from 1.
	SourceLine func(outputLine int) int
	// Unset holds each call of environ.get that found no variable, had no default, and whose
	// empty result was then used for more than a test. It is filled even if Render fails.
	Unset []*Error
}

// Refusal stands in Vars for something that exists in Salt but not here. Using it fails with this text.
type Refusal string

// Error says where and why a template was refused. It may show a name that the template uses, but
// no value and nothing that looks like a piece of a password.
type Error struct {
	File         string
	Line, Column int
	Message      string
	Kind         Kind
}

// Kind says what would mend an Error.
type Kind int

// The kinds of Error.
const (
	// Mistake fails in Salt too.
	Mistake Kind = iota
	// Unsupported may well render in Salt.
	Unsupported
	// StrayTag is a mistake in what was probably meant as plain text.
	StrayTag
)

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// Render renders t. Its error is always an *Error.
func Render(t Template) (out Output, err error) {
	if start, _ := nextTag(t.Source); start < 0 {
		return Output{Text: unixLines(t.Source), SourceLine: func(line int) int { return line }}, nil
	}
	// Whether an unset variable is a mistake shows only where it is used. Each such call is noted,
	// and the template is rendered again with empty text in its place, as in Salt.
	var unset []*Error
	for reported := (map[spot]bool{}); ; {
		r := newRenderer(t, reported)
		if out, err = r.render(); r.misused == nil {
			out.Unset = unset
			return out, err
		}
		unset = append(unset, r.misused)
	}
}

func (r *renderer) render() (out Output, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	top := r.parse(r.Name, r.Source)
	r.at.offset = 0
	r.out = &output{lines: []int{1}}
	top.body.run(&scope{frame: top.frame, context: r.globals()})
	if strings.HasSuffix(r.Source, "\n") { // Jinja drops the last newline and Salt puts it back.
		r.out.WriteByte('\n')
	}
	lines := r.out.lines
	return Output{Text: r.out.String(), SourceLine: func(line int) int {
		return lines[min(max(line, 1), len(lines))-1]
	}}, nil
}

func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
