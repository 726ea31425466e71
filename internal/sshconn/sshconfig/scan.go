package sshconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxIncludeDepth is OpenSSH's own limit.
const maxIncludeDepth = 16

// keywords are those that can change a Settings.
var keywords = []string{
	"hostname", "port", "user", "identityfile", "certificatefile", "identitiesonly", "identityagent",
	"proxyjump", "proxycommand", "userknownhostsfile", "globalknownhostsfile", "hostkeyalias",
	"stricthostkeychecking", "connecttimeout", "canonicalizehostname", "knownhostscommand", "revokedhostkeys",
}

var (
	configLine = regexp.MustCompile(`^\s*"?(\w+)"?[\s=]+(.*)`)
	configWord = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
)

// scanner finds the hosts for which a configuration could matter. It errs
// towards more of them, and leaves all interpretation to ssh.
type scanner struct {
	home string
	// blocks are the patterns of each Host or Match block that has one of the keywords.
	blocks [][]string
}

// scan reads one file. Relative includes are in base.
func (s *scanner) scan(path, base string, patterns []string, depth int) {
	text, err := os.ReadFile(path)
	if err != nil || depth > maxIncludeDepth {
		if !os.IsNotExist(err) {
			s.blocks = append(s.blocks, patterns) // ssh will say what is wrong
		}
		return
	}
	for line := range strings.Lines(string(text)) {
		parts := configLine.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		switch keyword := strings.ToLower(parts[1]); {
		case keyword == "host":
			patterns = words(parts[2])
		case keyword == "match":
			patterns = []string{"*"}
		case keyword == "include":
			for _, included := range s.includes(words(parts[2]), base) {
				s.scan(included, base, patterns, depth+1)
			}
		case slices.Contains(keywords, keyword):
			if len(s.blocks) == 0 || !slices.Equal(s.blocks[len(s.blocks)-1], patterns) {
				s.blocks = append(s.blocks, patterns)
			}
		}
	}
}

func (s *scanner) includes(globs []string, base string) []string {
	var paths []string
	for _, glob := range globs {
		if strings.ContainsAny(glob, `%$\`) { // only ssh knows what these become
			s.blocks = append(s.blocks, []string{"*"})
		}
		if glob = expandHome(glob, s.home); !filepath.IsAbs(glob) {
			glob = filepath.Join(base, glob)
		}
		matches, _ := filepath.Glob(glob)
		paths = append(paths, matches...)
	}
	return paths
}

func words(text string) []string {
	var found []string
	for _, word := range configWord.FindAllString(text, -1) {
		if strings.HasPrefix(word, "#") {
			break
		}
		found = append(found, strings.Trim(word, `"'`))
	}
	return found
}

func expandHome(path, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}

// Matches applies OpenSSH's host patterns: * and ? are wildcards, and a match of
// a pattern that starts with ! overrules all others.
func Matches(patterns []string, name string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if wildcardMatch(strings.ToLower(pattern), strings.ToLower(name)) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// literal escapes what filepath.Match knows beyond OpenSSH's two wildcards.
var literal = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

func wildcardMatch(pattern, name string) bool {
	matched, _ := filepath.Match(literal.Replace(pattern), name)
	return matched
}
