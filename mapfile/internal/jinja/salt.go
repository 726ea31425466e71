package jinja

import (
	"crypto"
	_ "crypto/md5" // These imports register the hashes.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"net/netip"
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
	"regex_search":  {"rgx ignorecase? multiline?", func(c *call) any { return c.search(false) }},
	"regex_match":   {"rgx ignorecase? multiline?", func(c *call) any { return c.search(true) }},
	"regex_replace": {"rgx val ignorecase? multiline?", regexReplace},
	"regex_escape": {"", func(c *call) any {
		const special = "()[]{}?*+-|^$\\.&~# \t\n\r\v\f"
		return escape(c.text(c.value), special, special, func(char rune) string { return string(char) })
	}},
	"quote":         {"", func(c *call) any { return c.text(shellescape.Quote(c.ascii(c.text(c.value)))) }},
	"to_bool":       {"", toBool},
	"to_num":        {"", toNumber},
	"is_list":       tests["list"],
	"traverse":      {"key default? delimiter?", traverse},
	"network_hosts": {"", networkHosts},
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
	"union":                setOperation(func(inFirst, inSecond bool) bool { return inFirst || inSecond }),
	"intersect":            setOperation(func(inFirst, inSecond bool) bool { return inFirst && inSecond }),
	"difference":           setOperation(func(inFirst, inSecond bool) bool { return inFirst && !inSecond }),
	"symmetric_difference": setOperation(func(inFirst, inSecond bool) bool { return inFirst != inSecond }),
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

// traverse follows a path such as "a:b" through dicts. Salt also guesses at lists and at keys that
// are not text, which is refused.
func traverse(c *call) any {
	value, delimiter := c.value, c.textArg(2, ":")
	if delimiter == "" {
		c.fail("the delimiter is empty")
	}
	for key := range strings.SplitSeq(c.textArg(0, ""), delimiter) {
		if value == nil || isNumber(value) || is[string](value) {
			return c.arg(1, nil)
		}
		d := c.dict(value)
		if inner, found := c.get(d, key); found {
			value = inner
			continue
		}
		c.spend(d.size() / bytesPerStep)
		if strings.ContainsAny(key, "\"' \t\n#!&|>") || slices.ContainsFunc(d.entries, func(e entry) bool { return !is[string](e.key) }) {
			c.fail("traverse supports only plain text keys")
		}
		return c.arg(1, nil)
	}
	return c.usable(value)
}

func networkHosts(c *call) any {
	network, err := netip.ParsePrefix(c.text(c.value))
	if err != nil || !network.Addr().Is4() || network.Bits() > 30 {
		c.fail("network_hosts supports IPv4 networks up to /30, written like 192.0.2.0/24")
	}
	count := min(int64(1)<<(32-network.Bits())-2, maxSteps)
	c.spend(int(count) * objectSteps)
	hosts, address := make([]any, count), network.Masked().Addr()
	for i := range hosts {
		address = address.Next()
		hosts[i] = address.String()
	}
	return &list{hosts}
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

func setOperation(wanted func(inFirst, inSecond bool) bool) builtin {
	return builtin{"lst2", func(c *call) any {
		a, first := c.distinct(c.items(c.list(c.value)))
		b, second := c.distinct(c.items(c.list(c.arg(0, nil))))
		all, _ := c.distinct(append(a, b...))
		return &list{slices.DeleteFunc(all, func(item any) bool { return !wanted(first.has(item), second.has(item)) })}
	}}
}
