// Package report collects the mistakes and warnings of one pass over the operator's files.
package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
)

// A template can repeat one mistake for every host, so lists are cut short.
const (
	maxNotes    = 1000
	maxErrors   = 50
	maxWarnings = 5
	maxQuoted   = 300
)

// Note is one mistake or warning.
type Note struct {
	saltyaml.Place
	Message, Hint string
}

// Report holds each note once, however many hosts inherit its cause.
type Report struct {
	// Lenient turns what is merely missing on this machine into warnings.
	Lenient bool
	// IgnoreMissing passes over it.
	IgnoreMissing    bool
	errors, warnings notes
	compared         int
}

// Error records a mistake.
func (r *Report) Error(at saltyaml.Place, message, hint string) {
	r.errors.add(Note{at, message, hint}, maxErrors)
}

// Warn records something that does not stop a run.
func (r *Report) Warn(at saltyaml.Place, message, hint string) {
	r.warnings.add(Note{at, message, hint}, maxWarnings)
}

// Missing records a file or variable that this machine lacks.
func (r *Report) Missing(at saltyaml.Place, message, hint string) {
	switch {
	case r.IgnoreMissing:
	case r.Lenient:
		r.Warn(at, message, hint)
	default:
		r.Error(at, message, hint)
	}
}

// Failed reports whether there is a mistake.
func (r *Report) Failed() bool { return len(r.errors.kept) > 0 }

// Count gives the number of mistakes so far.
func (r *Report) Count() int { return len(r.errors.kept) }

// Full reports whether further mistakes would not be listed.
func (r *Report) Full() bool { return len(r.errors.kept) >= maxNotes }

// Errors lists the mistakes in file order.
func (r *Report) Errors() []Note { return r.errors.list("errors") }

// Warnings lists the warnings in file order.
func (r *Report) Warnings() []Note { return r.warnings.list("warnings") }

type notes struct {
	kept    []Note
	seen    map[Note]bool
	repeats map[string]int
	dropped bool
}

func (n *notes) add(note Note, maxRepeats int) {
	if n.seen[note] {
		return
	}
	if n.seen == nil {
		n.seen, n.repeats = map[Note]bool{}, map[string]int{}
	}
	if len(n.kept) >= maxNotes || n.repeats[note.Message] >= maxRepeats {
		n.dropped = true
		return
	}
	n.seen[note] = true
	n.repeats[note.Message]++
	n.kept = append(n.kept, note)
}

func (n *notes) list(what string) []Note {
	list := slices.Clone(n.kept)
	slices.SortStableFunc(list, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	for i, note := range list {
		list[i].File, list[i].Message, list[i].Hint = text.Printable(note.File), text.Printable(note.Message), text.Printable(note.Hint)
	}
	if n.dropped {
		list = append(list, Note{Message: "more " + what + " like these are not listed"})
	}
	return list
}

// Quote shows a name. It stops at a space, since wrong indentation can join a secret to a name.
func Quote(name string) string {
	cut := min(len(name), maxQuoted)
	if space := strings.IndexAny(name[:cut], " \t\n"); space >= 0 {
		cut = space + 1
	}
	if cut < len(name) {
		return strconv.Quote(name[:cut] + "...")
	}
	return strconv.Quote(name)
}

// Word is Quote without the quotes.
func Word(name string) string {
	quoted := Quote(name)
	return quoted[1 : len(quoted)-1]
}

// Where writes a place for use inside a message.
func Where(at saltyaml.Place) string {
	if at.Line == 0 {
		return at.File
	}
	return fmt.Sprintf("%s:%d", at.File, at.Line)
}

// maxCompared counts the pairs of letters that all of a report's searches may compare.
const maxCompared = 400_000_000

// Suggest is a hint that names the likely candidate, or else is fallback. Each search
// reads every candidate, so a report that has searched a lot gives only fallbacks.
func (r *Report) Suggest(name string, candidates iter.Seq[string], fallback string) string {
	likely := text.Likely(name, func(yield func(string) bool) {
		for candidate := range candidates {
			if r.compared += (1 + len(name)) * len(candidate); r.compared > maxCompared || !yield(candidate) {
				return
			}
		}
	})
	if likely == "" || likely == name || r.compared > maxCompared {
		return fallback
	}
	return "did you mean " + Quote(likely) + "?"
}
