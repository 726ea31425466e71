package scriptargs

import (
	"errors"
	"strings"
)

var (
	errShell = errors.New("uses shell syntax (a pipe, a redirection, ;, & or $), and no shell runs it")
	errQuote = errors.New("has a quote or backslash that is not closed")
)

// Words splits text as a POSIX shell would, and refuses what only a shell could evaluate.
func Words(text string) ([]string, error) {
	var words []string
	for text = strings.TrimSpace(text); text != ""; {
		switch {
		case text[0] == ' ' || text[0] == '\t':
			text = text[1:]
		case strings.HasPrefix(text, "\\\n"):
			text = text[2:]
		case text[0] == '#' && !strings.Contains(text, "\n"):
			return words, nil
		default:
			word, rest, err := nextWord(text)
			if err != nil {
				return nil, err
			}
			words, text = append(words, word), rest
		}
	}
	return words, nil
}

func nextWord(text string) (word, rest string, err error) {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == 0:
			return "", "", errors.New("holds a NUL character")
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			out.WriteByte(c)
		case c == '\\':
			if i++; i == len(text) || text[i] == 0 {
				return "", "", errQuote
			}
			out.WriteString(escaped(text[i:i+1], quote != 0))
		case c == '$' || c == '`' || quote == 0 && strings.IndexByte("|&;<>()\n", c) >= 0:
			return "", "", errShell
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			return out.String(), text[i:], nil
		default:
			out.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", errQuote
	}
	return out.String(), "", nil
}

// escaped gives what a backslash followed by c stands for.
func escaped(c string, inQuotes bool) string {
	switch {
	case c == "\n":
		return ""
	case inQuotes && !strings.ContainsAny(c, "$`\"\\"):
		return `\` + c
	default:
		return c
	}
}
