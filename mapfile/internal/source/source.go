// Package source reads the operator's files: as text, as YAML, and through include.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/report"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns a file's text, whether it was saved as UTF-8 or UTF-16, with LF line ends.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadFrom(file, saltyaml.MaxBytes)
}

// ReadFrom is Read for a stream of at most limit bytes.
func ReadFrom(r io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(data) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return lineEnds.Replace(string(data)), err
}

// Cause gives the reason for a file error, without the path.
func Cause(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err.Error()
	}
	return err.Error()
}

// Parse reads YAML and reports its mistakes. The result is a mapping, or nil for an empty or
// broken file. sourceLine, which may be nil, maps lines of rendered text to the template's.
func Parse(r *report.Report, path, text string, sourceLine func(int) int) *saltyaml.Node {
	place := func(line, column int) saltyaml.Place {
		if sourceLine != nil && line > 0 {
			line = sourceLine(line)
		}
		return saltyaml.Place{File: path, Line: line, Column: column}
	}
	if reportPasteDamage(r, text, place) {
		return nil
	}
	root, mistakes := saltyaml.Parse([]byte(text), place)
	for _, mistake := range mistakes {
		if mistake.Key != "" {
			mistake.Message = strings.Replace(mistake.Message, "a key", report.Quote(mistake.Key), 1)
		}
		r.Error(mistake.Place, mistake.Message, mistake.Hint)
	}
	if !root.IsMap() {
		if !root.IsNull() {
			r.Error(root.Place, "the file is not a mapping", "each top-level line must be NAME: with its content indented below")
		}
		return nil
	}
	return root
}

const oddSpaces = "\u00a0\u2002\u2003\u2009\u200b\u202f\u3000"

var oddSpace = regexp.MustCompile(`^[ -]*(?:[\w.-]+: *)?[` + oddSpaces + `]`)

// reportPasteDamage finds what copying from a web page leaves in a file, which YAML would misread or blame on something else.
func reportPasteDamage(r *report.Report, text string, place func(line, column int) saltyaml.Place) bool {
	found, number := false, 0
	for line := range strings.Lines(text) {
		number++
		if strings.HasPrefix(line, "```") {
			r.Error(place(number, 1), "a Markdown code fence is not YAML", "remove this line")
			found = true
		} else if strings.ContainsAny(line, oddSpaces) && oddSpace.MatchString(line) {
			column := utf8.RuneCountInString(oddSpace.FindString(line))
			r.Error(place(number, column), "a non-breaking or other special space, which YAML reads as a letter",
				"type a plain space instead")
			found = true
		}
	}
	return found
}

// Home expands a leading ~ or ~user.
func Home(path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, rest, _ := strings.Cut(path[1:], "/")
	if name == "" {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	} else if owner, err := user.Lookup(name); err == nil {
		return filepath.Join(owner.HomeDir, rest)
	}
	return path
}

// Beside resolves path against dir, unless it is absolute.
func Beside(dir, path string) string {
	if path = Home(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Glob lists the files that pattern matches in dir, sorted. As in Python, * skips
// hidden files, which keeps out what editors and macOS leave behind.
func Glob(dir, pattern string) []string {
	matches, _ := filepath.Glob(Beside(escapeGlob.Replace(dir), pattern)) // A malformed pattern matches nothing.
	matches = slices.DeleteFunc(matches, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
	})
	slices.Sort(matches)
	return matches
}

// Seen remembers files, so that includes may overlap or form a cycle.
type Seen map[string]bool

// First reports whether path has not been met before under any name.
func (s Seen) First(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	first := !s[path]
	s[path] = true
	return first
}
