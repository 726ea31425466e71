package jinja

import (
	"strings"
)

// renderer is the state of one call of Render.
type renderer struct {
	Template
	at                  position // what is being worked on, for errors
	out                 *output
	steps, depth, calls int
	context             map[string]any
	files               map[string]*parsedFile
	modules             map[string]*module
	patterns            map[string]*pattern
	groups              map[*any]bool // the tuples that groupby made, by their first item
	reported            map[spot]bool // calls of environ.get that earlier attempts have reported
	misused             *Error        // the one that ended this attempt
}

func newRenderer(t Template, reported map[spot]bool) *renderer {
	return &renderer{
		Template: t,
		reported: reported,
		groups:   map[*any]bool{},
		files:    map[string]*parsedFile{},
		modules:  map[string]*module{},
		patterns: map[string]*pattern{},
	}
}

// output collects text. The top template's output also notes the source of each line.
type output struct {
	strings.Builder
	lines   []int
	settled bool // the last line has more than blanks, so its source is known
}

// emit writes text that comes from a line of the template. Literal text moves on through the lines.
func (r *renderer) emit(text string, line int, literal bool) {
	o := r.out
	r.write(&o.Builder, text)
	if o.lines == nil {
		return
	}
	for part := range strings.Lines(text) {
		if !o.settled {
			o.lines[len(o.lines)-1] = line
			o.settled = strings.TrimLeft(part, " \t") != ""
		}
		if strings.HasSuffix(part, "\n") {
			r.spend(itemSteps)
			if literal {
				line++
			}
			o.lines, o.settled = append(o.lines, line), false
		}
	}
}

// capture runs body and returns its text.
func (r *renderer) capture(body block, s *scope) string {
	outer, at := r.out, r.at
	r.out = &output{}
	body.run(s)
	text := r.out.String()
	r.out, r.at = outer, at
	return text
}

// captureCall is capture for a macro or another file, which may recurse.
func (r *renderer) captureCall(body block, s *scope) string {
	if r.calls++; r.calls > maxCalls {
		r.fail("macros, includes and imports are nested more than %d deep; does one call itself for ever?", maxCalls)
	}
	text := r.capture(body, s)
	r.calls--
	return text
}
