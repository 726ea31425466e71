package jinja

import (
	"slices"
	"strings"
)

// dictFilters are Salt's filters for nested dicts.
var dictFilters = map[string]builtin{
	"traverse":              {"key default? delimiter?", traverse},
	"set_dict_key_value":    atPath(nil, ""),
	"update_dict_key_value": atPath(func(r *renderer) any { return r.newDict() }, "update"),
	"append_dict_key_value": atPath(func(*renderer) any { return &list{} }, "append"),
	"extend_dict_key_value": atPath(func(*renderer) any { return &list{} }, "extend"),
	"to_entries": {"", func(c *call) any {
		entries := &list{}
		for i, item := range c.items(c.value) {
			key := any(i)
			if !is[*list](c.value) {
				key, item = item, c.mustGet(c.dict(c.value), item)
			}
			entries.items = append(entries.items, c.dictOf([]any{"key", key, "value", item}))
		}
		return entries
	}},
	"from_entries": {"", func(c *call) any {
		d := c.newDict()
		for _, item := range c.items(c.value) {
			key, hasKey := c.get(c.dict(item), "key")
			value, hasValue := c.get(c.dict(item), "value")
			if !hasKey || !hasValue || !c.truth(key) {
				c.refuse(`from_entries supports only items that have "key" and "value"`)
			}
			c.put(d, key, value)
		}
		return d
	}},
}

// atPath makes a filter that changes its dict at a path such as "a:b". It calls method on what is
// there, or else on a new empty value. With no method it replaces what is there.
func atPath(empty func(*renderer) any, method string) builtin {
	return builtin{"keys value delimiter?", func(c *call) any {
		d, keys := c.dict(c.value), strings.Split(c.textArg(0, ""), c.delimiter(2))
		for _, key := range keys[:len(keys)-1] {
			if inner, _ := c.get(d, key); !is[*dict](inner) {
				c.put(d, key, c.newDict())
			}
			d = c.dict(c.mustGet(d, key))
		}
		last := keys[len(keys)-1]
		if method == "" {
			c.put(d, last, c.arg(1, nil))
			return c.value
		}
		if present, _ := c.get(d, last); present == nil {
			c.put(d, last, empty(c.renderer))
		}
		member, _ := c.member(c.mustGet(d, last), method)
		change, ok := member.(function)
		if !ok {
			c.fail("cannot %s %s", method, c.describe(c.mustGet(d, last)))
		}
		change(arguments{positional: c.positional[1:2]})
		return c.value
	}}
}

func (c *call) delimiter(i int) string {
	if c.textArg(i, ":") == "" {
		c.fail("the delimiter is empty")
	}
	return c.textArg(i, ":")
}

// traverse follows a path such as "a:b" through dicts. Salt also guesses at lists and at keys that
// are not text, which is refused.
func traverse(c *call) any {
	value, delimiter := c.value, c.delimiter(2)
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
			c.refuse("traverse supports only plain text keys")
		}
		return c.arg(1, nil)
	}
	return c.usable(value)
}
