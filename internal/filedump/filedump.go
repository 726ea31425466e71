// Package filedump carries text files and name=value facts out of a shell script.
package filedump

import (
	_ "embed"
	"strings"
	"time"
)

// Functions defines dump_files and dump_config for the script that follows it.
//
//go:embed dump.sh
var Functions string

// Dump is what a script printed.
type Dump struct {
	// Files maps paths to content, with a newline after every line.
	Files map[string]string
	Facts map[string]string
}

// Parse reads a script's output. Content lines carry a prefix, so no file can
// pose as a fact or as another file.
func Parse(output string) Dump {
	dump := Dump{Files: map[string]string{}, Facts: map[string]string{}}
	var path string
	var content []byte
	endFile := func() {
		if path != "" {
			dump.Files[path] = string(content)
		}
	}
	for line := range strings.SplitSeq(output, "\n") {
		if text, ok := strings.CutPrefix(line, "|"); ok && path != "" {
			content = append(append(content, text...), '\n')
		} else if next, ok := strings.CutPrefix(line, "file "); ok {
			endFile()
			path, content = strings.Clone(next), content[:0]
		} else if name, value, ok := strings.Cut(line, "="); ok {
			dump.Facts[name] = strings.Clone(value)
		}
	}
	endFile()
	return dump
}

// Literal escapes a path for use as a pattern of dump_files.
func Literal(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(path)
}

// Time reads what stat -c %y prints under TZ=UTC. It is zero for anything else.
func Time(stamp string) time.Time {
	at, _ := time.Parse(time.DateTime, strings.TrimSuffix(stamp, " +0000"))
	return at
}
