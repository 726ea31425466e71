package saltconf

import (
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
)

// CommentMark starts each line that CommentOut has turned into a comment.
const CommentMark = "# taken over by saltstrap: "

// CommentOut turns the lines of one setting of a file into comments, and gives their numbers. keys leads to the
// setting, as in "grains", "rack". A mapping that would be left empty goes too, since Salt would read it as null.
// ok is false if the file lacks the setting, or if its lines cannot go without changing another one.
func CommentOut(text string, keys ...string) (changed string, numbers []int, ok bool) {
	root, mistakes := saltyaml.Parse([]byte(text), func(line, column int) saltyaml.Place {
		return saltyaml.Place{Line: line, Column: column}
	})
	if len(mistakes) > 0 {
		return "", nil, false
	}
	key, depth := keyToRemove(root, keys)
	lines := strings.SplitAfter(text, "\n")
	if key == nil || key.Line > len(lines) {
		return "", nil, false
	}
	for i, end := key.Line-1, endOfEntry(lines, key); i < end; i++ {
		if !isBlankOrComment(lines[i]) {
			numbers = append(numbers, i+1)
		}
	}
	for _, number := range numbers {
		line, hadMark := strings.CutPrefix(lines[number-1], byteOrderMark)
		if lines[number-1] = CommentMark + line; hadMark {
			lines[number-1] = byteOrderMark + lines[number-1]
		}
	}
	changed = strings.Join(lines, "")
	if !lacksOnly(changed, text, keys[:depth]) {
		return "", nil, false
	}
	return changed, numbers, true
}

const byteOrderMark = "\ufeff"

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
