package jinja

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"saltstrap/internal/saltyaml"
)

func (r *renderer) loadYAML(text string) any {
	r.spend(500 + len(text))
	for _, mark := range []string{",", ": ", "- ", "["} { // Each stands for a node, which is what takes time.
		r.spend(2 * objectSteps * strings.Count(text, mark))
	}
	node, problems := saltyaml.Parse([]byte(text), func(line, column int) saltyaml.Place {
		return saltyaml.Place{Line: line, Column: column}
	})
	if len(problems) > 0 {
		r.fail("line %d of the YAML to load: %s", problems[0].Line, problems[0].Message)
	}
	return r.fromYAML(node)
}

// fromYAML converts a node. Each alias becomes a copy, as in Salt.
func (r *renderer) fromYAML(node *saltyaml.Node) any {
	if node == nil {
		return nil
	}
	r.spend(objectSteps)
	var value any
	var items []any
	switch node.Kind {
	case saltyaml.List:
		for _, item := range node.Items {
			items = append(items, r.fromYAML(item))
		}
		value = &list{items}
	case saltyaml.Map:
		for _, pair := range node.Pairs {
			items = append(items, r.fromYAML(pair.Key), r.fromYAML(pair.Value))
		}
		if value = r.dictOf(items); r.dict(value).size() < len(node.Pairs) {
			r.fail("line %d of the YAML to load: two keys of this mapping are equal, as 1 and true are", node.Line)
		}
	case saltyaml.Number:
		return r.fromGo(node.KeepSpelling())
	default:
		return r.fromGo(node.Value())
	}
	return value
}

func yamlEncode(c *call) any {
	if is[string](c.value) {
		return doubleQuoted(c.text(c.value))
	}
	return c.yamlScalar(c.value)
}

func (r *renderer) yamlScalar(value any) string {
	text := r.jsonScalar(value)
	if is[float64](value) && !strings.Contains(text, ".") {
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}

func doubleQuoted(text string) string {
	return `"` + escape(text, "\"\\\x00\a\b\t\n\v\f\r\x1b", `"\0abtnvfre`, func(c rune) string {
		if letter, ok := map[rune]string{0x85: "N", 0xa0: "_", 0x2028: "L", 0x2029: "P"}[c]; ok {
			return `\` + letter
		}
		return hexEscape(c, "X")
	}) + `"`
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (r *renderer) oneLine(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) || c > 0xffff }) {
		r.refuse("this filter supports only printable text on one line; use yaml_dquote or json")
	}
	return text
}

// These say which strings PyYAML quotes: those it would read as another type, and those with syntax in them.
var (
	typedScalar = regexp.MustCompile(`^(?:|~|null|Null|NULL|<<|=|yes|Yes|YES|no|No|NO` +
		`|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF` +
		`|[-+]?(?:0b[01_]+|0[0-7_]*|0x[\da-fA-F_]+|[1-9][\d_]*(?::[0-5]?\d)*` +
		`|\d[\d_]*\.[\d_]*(?:[eE][-+]\d+)?|\d[\d_]*(?::[0-5]?\d)+\.[\d_]*|\.(?:inf|Inf|INF))` +
		`|\.\d[\d_]*(?:[eE][-+]\d+)?|\.(?:nan|NaN|NAN)|\d{4}-\d\d-\d\d` +
		`|\d{4}-\d\d?-\d\d?(?:[Tt]| +)\d\d?:\d\d:\d\d(?:\.\d*)?(?: *(?:Z|[-+]\d\d?(?::\d\d)?))?)$`)
	yamlSyntax = regexp.MustCompile("^(?:---|\\.\\.\\.|[ #,\\[\\]{}&*!|>'\"%@`]|[-?](?: |$))|:(?: |$)| #| $")
)

const (
	yamlWidth  = 80
	maxYAMLKey = 120 // PyYAML lays out longer keys in another way.
)

// yamlWriter lays out YAML as Salt's yaml filter does, down to where it breaks lines.
type yamlWriter struct {
	r *renderer
	strings.Builder
	column int
	flow   bool
	seen   map[any]bool
}

func yamlFilter(c *call) any {
	if !is[bool](c.arg(0, true)) {
		c.wrongType("true or false", c.arg(0, nil))
	}
	w := &yamlWriter{r: c.renderer, flow: c.truth(c.arg(0, true)), seen: map[any]bool{}}
	w.value(c.value, -1, false)
	return markup(w.String())
}

func (w *yamlWriter) write(text string) {
	w.r.write(&w.Builder, text)
	w.column += utf8.RuneCountInString(text)
}

func (w *yamlWriter) newLine(indent int) {
	w.write("\n" + strings.Repeat(" ", indent))
	w.column = indent
}

// value writes a value whose parent has the given indent, or -1. afterKey says that "key:" precedes it.
func (w *yamlWriter) value(value any, indent int, afterKey bool) {
	r := w.r
	r.enter()
	defer r.leave()
	items := w.children(value)
	if isContainer(value) && len(items) > 0 && !w.flow {
		w.block(value, items, indent, afterKey)
		return
	}
	if afterKey {
		w.write(" ")
	}
	inner := max(indent, 0) + 2
	switch value.(type) {
	case *dict:
		w.flowItems("{", "}", items, inner, func(key any) { w.pair(value, key, inner) })
	case *list, tuple:
		w.flowItems("[", "]", items, inner, func(item any) { w.value(item, inner, false) })
	default:
		w.fold(w.scalar(value, w.flow && indent >= 0), inner)
	}
}

// children returns the items of a list or the sorted keys of a dict.
func (w *yamlWriter) children(value any) []any {
	items, _ := elements(value)
	identity := value
	switch v := value.(type) {
	case *list:
	case *dict:
		items = w.r.sortedKeys(v)
	case tuple:
		if len(v) == 0 {
			return nil
		}
		identity = &v[0]
	default:
		return nil
	}
	if w.seen[identity] {
		w.r.refuse("the yaml filter does not support data that holds the same list or dict twice; use json")
	}
	w.seen[identity] = true
	return items
}

func (w *yamlWriter) block(value any, items []any, indent int, afterKey bool) {
	if indent < 0 {
		indent = 0
	} else if is[*dict](value) || !afterKey {
		indent += 2
	}
	for i, item := range items {
		if i > 0 || afterKey {
			w.newLine(indent)
		}
		if is[*dict](value) {
			w.pair(value, item, indent)
		} else {
			w.write("- ")
			w.value(item, indent, false)
		}
	}
}

func (w *yamlWriter) flowItems(opener, closer string, items []any, indent int, write func(any)) {
	w.write(opener)
	for i, item := range items {
		if i > 0 {
			w.write(",")
		}
		if w.column > yamlWidth {
			w.newLine(indent)
		} else if i > 0 {
			w.write(" ")
		}
		write(item)
	}
	w.write(closer)
}

func (w *yamlWriter) pair(owner, key any, indent int) {
	text := w.scalar(key, w.flow)
	if key == "" || len(text) > maxYAMLKey {
		w.r.refuse("the yaml filter supports keys of 1 to %d bytes; use json", maxYAMLKey)
	}
	w.write(text + ":")
	w.value(w.r.mustGet(w.r.dict(owner), key), indent, true)
}

func (w *yamlWriter) scalar(value any, inFlow bool) string {
	text, ok := value.(string)
	if !ok {
		return w.r.yamlScalar(value)
	}
	if typedScalar.MatchString(w.r.oneLine(text)) || yamlSyntax.MatchString(text) || inFlow && strings.ContainsAny(text, ",?[]{}:") {
		return singleQuoted(text)
	}
	return text
}

// fold writes a scalar, breaking it at single spaces past the width.
func (w *yamlWriter) fold(text string, indent int) {
	words := strings.Split(text, " ")
	for i, word := range words {
		if i > 0 {
			atQuote := text[0] == '\'' && (i == 1 && words[0] == "'" || i == len(words)-1 && word == "'")
			if w.column > yamlWidth && word != "" && words[i-1] != "" && !atQuote {
				w.newLine(indent)
			} else {
				w.write(" ")
			}
		}
		w.write(word)
	}
}
