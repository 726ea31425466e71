package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// str is Python's str.
func (r *renderer) str(value any) string {
	switch v := value.(type) {
	case string, markup:
		return r.anyText(v)
	case *module:
		return r.text(v.text)
	}
	if r.isBlank(value) {
		return ""
	}
	return r.repr(value)
}

func (r *renderer) join(values []any, separator string) string {
	var b strings.Builder
	for i, value := range values {
		if i > 0 {
			r.write(&b, separator)
		}
		r.write(&b, r.str(value))
	}
	return b.String()
}

// repr is Python's repr.
func (r *renderer) repr(value any) string {
	switch v := value.(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int:
		return strconv.Itoa(v)
	case float64:
		return formatFloat(v)
	case string:
		return quote(v)
	case *list:
		return "[" + r.reprAll(v.items) + "]"
	case tuple:
		if len(v) == 1 {
			return "(" + r.reprAll(v) + ",)"
		}
		return "(" + r.reprAll(v) + ")"
	case entry:
		return r.repr(v.key) + ": " + r.repr(v.value)
	case *dict:
		entries := make([]any, v.size())
		for i, e := range v.entries {
			entries[i] = e
		}
		return "{" + r.reprAll(entries) + "}"
	}
	r.wrongType("something that can be printed", value)
	return ""
}

func (r *renderer) reprAll(values []any) string {
	r.enter()
	defer r.leave()
	var b strings.Builder
	for i, value := range values {
		if i > 0 {
			r.write(&b, ", ")
		}
		r.write(&b, r.repr(value))
	}
	return b.String()
}

func formatFloat(f float64) string {
	if size := math.Abs(f); size >= 1e16 || size < 1e-4 && size > 0 {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func quote(text string) string {
	mark := "'"
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = `"`
	}
	return mark + escape(text, mark+"\\\n\r\t", mark+`\nrt`, func(c rune) string {
		if unicode.IsPrint(c) {
			return string(c)
		}
		return hexEscape(c, "x")
	}) + mark
}

// escape writes each of special as a backslash and the letter in its place, and the rest with other.
func escape(text, special, letters string, other func(rune) string) string {
	var b strings.Builder
	for _, c := range text {
		if i := strings.IndexRune(special, c); i >= 0 {
			b.WriteString(`\` + letters[i:i+1])
		} else if c >= ' ' && c <= '~' {
			b.WriteRune(c)
		} else {
			b.WriteString(other(c))
		}
	}
	return b.String()
}

func hexEscape(c rune, verb string) string {
	switch {
	case c <= 0xff:
		return fmt.Sprintf(`\x%02`+verb, c)
	case c <= 0xffff:
		return fmt.Sprintf(`\u%04`+verb, c)
	}
	return fmt.Sprintf(`\U%08`+verb, c)
}
