package saltyaml

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxKey is the longest key that a YAML scanner looks ahead for.
const maxKey = 1000

var (
	harmless = regexp.MustCompile(`^[A-Za-z0-9_/][A-Za-z0-9_./@+-]*$`)
	// Other YAML readers take these for dates, numbers or booleans.
	ambiguous = regexp.MustCompile(`^([0-9]{4}-[0-9]+-[0-9]+.*|[0-9][0-9_]*\.?[0-9_]*([eE][-+]?[0-9]+)?|0[oO][0-7]+|[yYnN])$`)
)

// Encode writes block YAML with sorted keys, which Salt reads back as the same values.
// It takes what Decode gives, and also Spelled, int and []string.
func Encode(settings map[string]any) ([]byte, error) {
	if len(settings) == 0 {
		return []byte("{}\n"), nil
	}
	var e encoder
	e.mapping(settings, "", "")
	if e.err != nil {
		return nil, e.err
	}
	return []byte(e.String()), nil
}

// Inline writes a value on one line, with control characters escaped.
func Inline(value any) string {
	var e encoder
	e.flow(value)
	return e.String()
}

type encoder struct {
	strings.Builder
	err error
}

// mapping starts its first line with first and the others with indent.
func (e *encoder) mapping(entries map[string]any, first, indent string) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		text := e.text(key)
		// Salt's package scripts take any line that begins with user: for the minion's user, and give it the minion's files.
		if key == "user" && indent != "" {
			text = strconv.Quote(key)
		}
		if len(text) > maxKey {
			e.err = fmt.Errorf("a key is longer than %d characters", maxKey)
		}
		e.block(entries[key], first+text+":", indent+"  ", false)
		first = indent
	}
}

// block writes value after lead, which is a key or, for an item, a dash.
func (e *encoder) block(value any, lead, indent string, item bool) {
	value = widen(value)
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	first := lead + "\n" + indent
	if item {
		first = lead + " "
	}
	switch {
	case len(entries) > 0:
		e.mapping(entries, first, indent)
	case len(items) > 0:
		for _, item := range items {
			e.block(item, first+"-", indent+"  ", true)
			first = indent
		}
	default:
		e.WriteString(lead + " ")
		e.flow(value)
		e.WriteString("\n")
	}
}

func (e *encoder) flow(value any) {
	switch value := widen(value).(type) {
	case nil:
		e.WriteString("null")
	case bool:
		e.WriteString(strconv.FormatBool(value))
	case json.Number:
		if PlainKind(numberText(value)) != Number {
			e.err = errors.New("a number is malformed")
		}
		e.WriteString(numberText(value))
	case string:
		e.WriteString(e.text(value))
	case Spelled:
		e.WriteString(e.text(string(value)))
	case []any:
		e.join("[", "]", len(value), func(i int) { e.flow(value[i]) })
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		e.join("{", "}", len(keys), func(i int) {
			e.WriteString(e.text(keys[i]) + ": ")
			e.flow(value[keys[i]])
		})
	default:
		e.err = fmt.Errorf("cannot write a %T as YAML", value)
		fmt.Fprintf(e, "<%T>", value)
	}
}

func (e *encoder) join(open, end string, count int, write func(int)) {
	e.WriteString(open)
	for i := range count {
		if i > 0 {
			e.WriteString(", ")
		}
		write(i)
	}
	e.WriteString(end)
}

func (e *encoder) text(text string) string {
	if harmless.MatchString(text) && PlainKind(text) == String && !ambiguous.MatchString(text) {
		return text
	}
	if !utf8.ValidString(text) {
		e.err = errors.New("a value is not UTF-8")
	}
	// Each escape that Go writes means the same in YAML.
	return strconv.Quote(text)
}

// widen converts the types that are handy in Go code to those that Decode gives.
func widen(value any) any {
	switch value := value.(type) {
	case int:
		return json.Number(strconv.Itoa(value))
	case []string:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = item
		}
		return items
	default:
		return value
	}
}
