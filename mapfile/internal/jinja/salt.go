package jinja

import (
	"cmp"
	"crypto"
	_ "crypto/md5" // These imports register the hashes.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// saltFilters are Salt's own. Its unique, min, max and tojson replace Jinja's.
var saltFilters = map[string]builtin{
	"json":          {"sort_keys? indent?", jsonFilter},
	"tojson":        {"indent?", toJSON},
	"yaml":          {"flow_style?", yamlFilter},
	"yaml_encode":   {"", yamlEncode},
	"yaml_dquote":   {"", func(c *call) any { return doubleQuoted(c.str(c.value)) }},
	"yaml_squote":   {"", func(c *call) any { return singleQuoted(c.oneLine(c.str(c.value))) }},
	"load_yaml":     {"", func(c *call) any { return c.loadYAML(c.document()) }},
	"load_json":     {"", func(c *call) any { return c.loadJSON(c.document()) }},
	"load_text":     {"", func(c *call) any { return likeText(c.value, c.document()) }},
	"regex_search":  {"rgx ignorecase? multiline?", func(c *call) any { return c.matchedGroups(false) }},
	"regex_match":   {"rgx ignorecase? multiline?", func(c *call) any { return c.matchedGroups(true) }},
	"regex_replace": {"rgx val ignorecase? multiline?", regexReplace},
	"regex_escape": {"", func(c *call) any {
		const special = "()[]{}?*+-|^$\\.&~# \t\n\r\v\f"
		return escape(c.text(c.value), special, special, func(char rune) string { return string(char) })
	}},
	"quote":         {"", func(c *call) any { return c.text(shellescape.Quote(c.ascii(c.text(c.value)))) }},
	"to_bool":       {"", toBool},
	"to_num":        {"", toNumber},
	"is_list":       tests["list"],
	"flatten":       {"levels? preserve_nulls?", flatten},
	"path_join":     {"*", pathJoin},
	"md5":           digest(crypto.MD5),
	"sha1":          digest(crypto.SHA1),
	"sha256":        digest(crypto.SHA256),
	"sha512":        digest(crypto.SHA512),
	"base64_encode": {"", func(c *call) any { return c.text(base64.StdEncoding.EncodeToString([]byte(c.anyText(c.value)))) }},
	"base64_decode": {"", func(c *call) any {
		data, err := base64.StdEncoding.DecodeString(c.text(c.value))
		if err != nil || !utf8.Valid(data) {
			c.fail("this is not UTF-8 text in base64")
		}
		return string(data)
	}},
	"skip": {"", func(*call) any { return "" }},
	"sequence": {"", func(c *call) any {
		if isContainer(c.value) || is[*bag](c.value) {
			return c.value
		}
		return &list{[]any{c.value}}
	}},
	"min":                  extreme(-1),
	"max":                  extreme(1),
	"zip":                  {"*", zip},
	"unique":               {"", unique},
	"union":                setOperation(true, func(inFirst, inSecond bool) bool { return inFirst || inSecond }),
	"intersect":            setOperation(false, func(inFirst, inSecond bool) bool { return inFirst && inSecond }),
	"difference":           setOperation(false, func(inFirst, inSecond bool) bool { return inFirst && !inSecond }),
	"symmetric_difference": setOperation(true, func(inFirst, inSecond bool) bool { return inFirst != inSecond }),
}

func (c *call) document() string {
	if m, ok := c.value.(*module); ok {
		return m.text
	}
	return c.anyText(c.value)
}

func digest(algorithm crypto.Hash) builtin {
	return builtin{"", func(c *call) any {
		h := algorithm.New()
		h.Write([]byte(c.anyText(c.value)))
		return hex.EncodeToString(h.Sum(nil))
	}}
}

func toBool(c *call) any {
	switch v := c.value.(type) {
	case string:
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(v))
	case int:
		return v > 0
	case nil, float64, tuple:
		return false
	case bool, *list, *dict:
		return c.truth(v)
	}
	return c.wrongType("a plain value", c.value)
}

func toNumber(c *call) any {
	if isNumber(c.value) {
		return c.truncate(c.value)
	}
	if n, ok := c.parseInt(c.text(c.value), 10); ok {
		return n
	}
	if f, ok := c.parseFloat(c.text(c.value)); ok {
		return f
	}
	return c.value
}

func extreme(sign int) builtin {
	return builtin{"", func(c *call) any {
		items := c.items(c.value)
		if len(items) == 0 {
			c.fail("the sequence is empty")
		}
		return slices.MaxFunc(items, func(a, b any) int { return sign * c.order(a, b) })
	}}
}

func zip(c *call) any {
	sources := []iterator{c.iterate(c.value)}
	for _, other := range c.plainArgs(0) {
		sources = append(sources, c.iterate(other))
	}
	return c.generate(func() iterator {
		return func() (any, bool) {
			var row tuple
			for _, next := range sources {
				item, ok := next()
				if !ok {
					return nil, false
				}
				row = append(row, item)
			}
			return row, true
		}
	})
}

// set finds scalars by their hash, and compares other items one by one.
type set struct {
	r       *renderer
	scalars *dict
	others  list
}

// distinct returns items without repeats, and the set of them.
func (r *renderer) distinct(items []any) ([]any, *set) {
	s := &set{r: r, scalars: r.newDict()}
	return slices.DeleteFunc(items, func(item any) bool {
		if s.has(item) {
			return true
		}
		if isContainer(item) {
			s.others.items = append(s.others.items, item)
		} else {
			r.put(s.scalars, item, nil)
		}
		return false
	}), s
}

func (s *set) has(item any) bool {
	if isContainer(item) {
		return s.r.contains(&s.others, item)
	}
	return s.r.contains(s.scalars, item)
}

// unique gives a list for a list or dict, and a Python set for anything else.
func unique(c *call) any {
	if is[*list](c.value) || is[*dict](c.value) {
		items, _ := c.distinct(c.items(c.value))
		return &list{items}
	}
	seen := c.newDict()
	for _, item := range c.items(c.value) {
		c.put(seen, item, nil)
	}
	if v, ok := c.value.(view); ok && v.part != "values" {
		return &list{c.items(seen)}
	}
	return &bag{c.items(seen)}
}

// setOperation gives a list, unless neither operand can change, as with two ranges: then Salt gives
// a set. One that joins its operands with + takes only two lists for the former.
func setOperation(joins bool, wanted func(inFirst, inSecond bool) bool) builtin {
	return builtin{"lst2", func(c *call) any {
		other := c.arg(0, nil)
		if isText(c.value) || isText(other) || is[*generator](other) || is[view](c.value) && is[view](other) {
			c.refuse("this filter supports lists, tuples, ranges and dicts; add |list")
		}
		asSet := isHashable(c.value) && isHashable(other)
		if joins && !asSet {
			c.value, other = c.list(c.value), c.list(other)
		}
		a, first := c.distinct(c.items(c.value))
		b, second := c.distinct(c.items(other))
		all, _ := c.distinct(append(a, b...))
		all = slices.DeleteFunc(all, func(item any) bool { return !wanted(first.has(item), second.has(item)) })
		if asSet {
			return &bag{all}
		}
		return &list{all}
	}}
}

func isHashable(value any) bool {
	v, isView := value.(view)
	return isView && v.part == "values" || is[tuple](value) || is[numbers](value) || is[*generator](value)
}

func flatten(c *call) any {
	levels := maxDepth
	if c.arg(0, nil) != nil {
		levels = c.intArg(0, 0)
	}
	return &list{c.flatten(nil, c.value, levels, c.flag(1))}
}

func (r *renderer) flatten(flat []any, value any, levels int, keepNulls bool) []any {
	r.enter()
	defer r.leave()
	for _, item := range r.items(value) {
		switch {
		case !keepNulls && (item == nil || item == "None" || item == "null"):
		case levels < 1 || item == nil || isNumber(item) || isText(item):
			flat = append(flat, item)
		default:
			flat = r.flatten(flat, item, levels-1, keepNulls)
		}
	}
	return flat
}

// pathJoin differs from Python's join in that a later part never starts afresh from the root.
func pathJoin(c *call) any {
	joined := c.text(c.value)
	for _, arg := range c.plainArgs(0) {
		part := path.Clean(c.text(arg))
		if strings.HasPrefix(part, "..") || strings.Contains(part, `\`) || strings.HasPrefix(joined, "//") {
			c.refuse(`path_join does not support .., \ or a leading //`)
		}
		joined = cmp.Or(joined, ".") + "/" + part
		joined = path.Clean(joined)
	}
	return path.Clean(joined)
}
