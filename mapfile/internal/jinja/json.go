package jinja

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
)

// jsonWriter writes JSON with the spacing and escapes of Python's json.dumps.
type jsonWriter struct {
	r *renderer
	strings.Builder
	sortKeys, ascii bool
	indent          int // negative for one line
}

func (c *call) indentArg(i int) int {
	if c.arg(i, nil) == nil {
		return -1
	}
	return max(c.intArg(i, 0), 0)
}

func jsonFilter(c *call) any {
	w := &jsonWriter{r: c.renderer, sortKeys: c.truth(c.arg(0, true)), indent: c.indentArg(1)}
	w.value(c.value, 0)
	return markup(w.String())
}

var htmlEscaper = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func toJSON(c *call) any {
	w := &jsonWriter{r: c.renderer, ascii: true, indent: c.indentArg(0)}
	w.value(c.value, 0)
	return c.text(htmlEscaper.Replace(w.String()))
}

func (w *jsonWriter) write(parts ...string) { w.r.write(&w.Builder, parts...) }

func (w *jsonWriter) value(value any, level int) {
	r := w.r
	r.enter()
	defer r.leave()
	switch v := value.(type) {
	case string, markup:
		w.text(r.anyText(v))
	case *list, tuple:
		w.container("[", "]", r.items(v), level, func(item any) { w.value(item, level+1) })
	case *dict:
		var keys []any
		if w.sortKeys {
			keys = r.sortedKeys(v)
		} else {
			keys = r.items(v)
		}
		w.container("{", "}", keys, level, func(key any) {
			if is[string](key) {
				w.text(r.text(key))
			} else {
				w.text(r.jsonScalar(key))
			}
			w.write(": ")
			w.value(r.mustGet(v, key), level+1)
		})
	default:
		w.write(r.jsonScalar(v))
	}
}

func (r *renderer) sortedKeys(d *dict) []any {
	return r.sorted(d, false, func(key any) any { return key }).items
}

func (r *renderer) jsonScalar(value any) string {
	if value == nil {
		return "null"
	}
	if !isNumber(value) {
		r.wrongType("plain data", value)
	}
	return strings.ToLower(r.repr(value))
}

func (w *jsonWriter) container(opener, closer string, items []any, level int, write func(any)) {
	gap := func(level int, oneLine string) string {
		if w.indent < 0 || len(items) == 0 {
			return oneLine
		}
		return "\n" + w.r.repeat(" ", w.r.multiply(level, w.indent))
	}
	w.write(opener, gap(level+1, ""))
	for i, item := range items {
		if i > 0 {
			w.write(",", gap(level+1, " "))
		}
		write(item)
	}
	w.write(gap(level, ""), closer)
}

func (w *jsonWriter) text(text string) {
	w.write(`"`, escape(text, "\"\\\n\r\t\b\f", `"\nrtbf`, func(c rune) string {
		if c >= ' ' && !w.ascii {
			return string(c)
		}
		if high, low := utf16.EncodeRune(c); c > 0xffff {
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, c)
	}), `"`)
}

func (r *renderer) loadJSON(text string) any {
	if !json.Valid([]byte(text)) {
		r.fail("the text to load is not valid JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return r.readJSON(decoder)
}

// readJSON reads token by token, since decoding into a map would lose the order of keys.
func (r *renderer) readJSON(decoder *json.Decoder) any {
	r.enter()
	defer r.leave()
	token, _ := decoder.Token() // The text is known to be valid.
	if text, ok := token.(string); ok && strings.ContainsRune(text, '\ufffd') {
		r.fail("the JSON has a broken Unicode character")
	}
	if !is[json.Delim](token) {
		return r.fromGo(token)
	}
	var items []any
	for decoder.More() {
		items = append(items, r.readJSON(decoder))
	}
	if closer, _ := decoder.Token(); closer == json.Delim(']') {
		return &list{items}
	}
	return r.dictOf(items)
}
