package saltconf

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
)

// CommentMark starts each line that CommentOut has turned into a comment.
const CommentMark = "# taken over by saltstrap: "

// CommentOut turns the lines with these numbers into comments, unless it has done so before.
func CommentOut(text string, numbers []int) string {
	return editLines(text, numbers, func(line string) string { return CommentMark + strings.TrimPrefix(line, CommentMark) })
}

// Restore undoes CommentOut.
func Restore(text string, numbers []int) string {
	return editLines(text, numbers, func(line string) string { return strings.TrimPrefix(line, CommentMark) })
}

// Digest is the SHA-256 of a file's numbered lines, without those that are empty or start with #. A host does not send those.
func Digest(text string) string {
	var numbered []byte
	for i, line := range strings.Split(text, "\n") {
		if line != "" && line[0] != '#' {
			numbered = fmt.Appendln(numbered, i+1, line)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(numbered))
}

func editLines(text string, numbers []int, edit func(string) string) string {
	lines := slices.Collect(strings.Lines(text))
	for _, number := range numbers {
		if number >= 1 && number <= len(lines) {
			lines[number-1] = edit(lines[number-1])
		}
	}
	return strings.Join(lines, "")
}

// LinesOf gives the numbers of the lines that hold one setting of a file. keys leads to the setting, as in
// "grains", "rack". A mapping that would be left empty is included, since Salt would read it as null. The
// result is nil if the file lacks the setting, or if its lines cannot be commented out without changing another.
func LinesOf(text string, keys ...string) []int {
	root, mistakes := saltyaml.Parse([]byte(text), func(line, column int) saltyaml.Place {
		return saltyaml.Place{Line: line, Column: column}
	})
	if len(mistakes) > 0 {
		return nil
	}
	key, depth := keyToRemove(root, keys)
	lines := slices.Collect(strings.Lines(text))
	if key == nil || key.Line > len(lines) {
		return nil
	}
	var numbers []int
	for i, end := key.Line-1, endOfEntry(lines, key); i < end; i++ {
		if !isBlankOrComment(lines[i]) {
			numbers = append(numbers, i+1)
		}
	}
	if !lacksOnly(CommentOut(text, numbers), text, keys[:depth]) {
		return nil
	}
	return numbers
}

// keyToRemove gives the outermost key that holds nothing but the setting, and how many of keys lead to it.
func keyToRemove(n *saltyaml.Node, keys []string) (key *saltyaml.Node, depth int) {
	for i, name := range keys {
		at := slices.IndexFunc(n.Pairs, func(pair saltyaml.Pair) bool { return pair.Key.Text == name })
		if at < 0 {
			return nil, 0
		}
		if key == nil || len(n.Pairs) > 1 {
			key, depth = n.Pairs[at].Key, i+1
		}
		n = n.Pairs[at].Value
	}
	return key, depth
}

// endOfEntry gives the number of the last line that is indented below key, or is an item of its list.
func endOfEntry(lines []string, key *saltyaml.Node) int {
	end := key.Line
	for i := key.Line; i < len(lines); i++ {
		rest := strings.TrimLeft(lines[i], " ")
		indent := len(lines[i]) - len(rest)
		isItem := strings.HasPrefix(rest, "- ") || strings.TrimSpace(rest) == "-"
		closes := strings.HasPrefix(rest, "]") || strings.HasPrefix(rest, "}")
		switch {
		case isBlankOrComment(lines[i]):
		case indent >= key.Column, indent == key.Column-1 && (isItem || closes):
			end = i + 1
		default:
			return end
		}
	}
	return end
}

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// lacksOnly reports whether changed has the settings of original, but for the one that keys lead to.
func lacksOnly(changed, original string, keys []string) bool {
	got, err := saltyaml.Decode([]byte(changed))
	if err != nil {
		return false
	}
	want, err := saltyaml.Decode([]byte(original))
	if err != nil {
		return false
	}
	parent := want
	for _, name := range keys[:len(keys)-1] {
		parent, _ = parent[name].(map[string]any)
	}
	delete(parent, keys[len(keys)-1])
	return saltyaml.Equal(got, want)
}
