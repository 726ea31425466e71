package jinja

import (
	"slices"
	"strings"
)

var sequenceFilters = map[string]builtin{
	"length": {"", func(c *call) any {
		if size, ok := c.size(c.value); ok {
			return size
		}
		return c.wrongType("something with a length", c.value)
	}},
	"list": {"", func(c *call) any {
		if isUnordered(c.value) { // It may yet be sorted.
			return &bag{collect(c.iterateAnyOrder(c.value))}
		}
		return &list{c.items(c.value)}
	}},
	"first": {"", func(c *call) any { return c.first(c.iterate(c.value)) }},
	"last":  {"", func(c *call) any { return c.first(c.reversed(c.value)) }},
	"reverse": {"", func(c *call) any {
		if text, ok := c.value.(string); ok {
			return backwards(text)
		}
		if is[*generator](c.value) {
			return c.slice(&list{c.items(c.value)}, nil, nil, -1)
		}
		next := c.reversed(c.value)
		return c.generate(func() iterator { return next })
	}},
	"items": {"", func(c *call) any {
		return c.generate(func() iterator {
			if is[undefined](c.value) {
				return c.iterate(tuple{})
			}
			return c.iterate(view{c.dict(c.value), "items"})
		})
	}},
	"join": {"d? attribute?", func(c *call) any {
		return c.join(collect(transform(c.iterate(c.value), c.getter(c.arg(1, nil), nil))), c.str(c.arg(0, "")))
	}},
	"sum": {"attribute? start?", func(c *call) any {
		total := c.arg(1, 0)
		for _, item := range collect(transform(c.iterate(c.value), c.getter(c.arg(0, nil), nil))) {
			if is[float64](item) || isText(total) { // Python 3.12 changed how decimals add up.
				c.refuse("sum is supported only for whole numbers and lists")
			}
			total = c.arithmetic("+", total, item)
		}
		return total
	}},
	"sort":       {"reverse? case_sensitive? attribute?", sortFilter},
	"dictsort":   {"case_sensitive? by? reverse?", dictsort},
	"batch":      {"linecount fill_with?", batch},
	"slice":      {"slices fill_with?", sliceFilter},
	"groupby":    {"attribute default? case_sensitive?", groupby},
	"map":        {"*", mapFilter},
	"select":     selection(true, false),
	"reject":     selection(false, false),
	"selectattr": selection(true, true),
	"rejectattr": selection(false, true),
}

func (r *renderer) first(next iterator) any {
	if item, ok := next(); ok {
		return r.usable(item)
	}
	return r.undefined("the sequence is empty", "")
}

func (r *renderer) reversed(value any) iterator {
	if is[*dict](value) || is[view](value) {
		value = tuple(r.items(value))
	}
	size, _ := r.positions(value)
	return r.indexed(func() int { return size }, func(i int) any {
		if l, ok := value.(*list); ok && len(l.items) != size {
			r.fail("a list changed its length while it was being reversed")
		}
		return r.item(value, size-1-i)
	})
}

// getter follows an attribute such as "a.b.0". A fallback other than none replaces what is missing.
func (r *renderer) getter(attribute, fallback any) func(any) any {
	var path []any
	if text, ok := attribute.(string); ok {
		for part := range strings.SplitSeq(r.ascii(text), ".") {
			if part != "" && strings.Trim(part, "0123456789") == "" {
				path = append(path, r.within(atoi(part), maxSteps))
			} else {
				path = append(path, part)
			}
		}
	} else if attribute != nil {
		path = []any{attribute}
	}
	return func(item any) any {
		r.spend(len(path))
		for _, key := range path {
			if item = r.item(item, key); fallback != nil && is[undefined](item) {
				item = fallback
			}
		}
		return item
	}
}

func (r *renderer) sortKey(value any, caseSensitive bool) any {
	if isText(value) && !caseSensitive {
		return strings.ToLower(r.simpleCase(r.anyText(value)))
	}
	return value
}

// sort is stable in both directions, like Python's.
func (r *renderer) sort(items []any, descending bool, key func(any) any) {
	entries, order := make([]entry, len(items)), make([]int, len(items))
	for i, item := range items {
		entries[i], order[i] = entry{key(item), item}, i
	}
	slices.SortFunc(order, func(i, j int) int {
		switch sign := r.order(entries[i].key, entries[j].key); {
		case sign == 0:
			return i - j
		case descending:
			return -sign
		default:
			return sign
		}
	})
	for i, from := range order {
		items[i] = entries[from].value
	}
}

// sorted sorts what is in value. If its order is not known, no two keys may be equal.
func (r *renderer) sorted(value any, descending bool, key func(any) any) *list {
	items := collect(r.iterateAnyOrder(value))
	r.sort(items, descending, key)
	for i := 1; i < len(items) && isUnordered(value); i++ {
		if r.equal(key(items[i-1]), key(items[i])) {
			r.refuse("items in no known order sort as equal; sort them with case_sensitive=true")
		}
	}
	return &list{items}
}

func sortFilter(c *call) any {
	getters := []func(any) any{c.getter(c.arg(2, nil), nil)}
	if attributes, ok := c.arg(2, nil).(string); ok {
		getters = nil
		for attribute := range strings.SplitSeq(attributes, ",") {
			getters = append(getters, c.getter(attribute, nil))
		}
	}
	return c.sorted(c.value, c.intArg(0, 0) != 0, func(item any) any {
		if len(getters) == 1 {
			return c.sortKey(getters[0](item), c.flag(1))
		}
		var key tuple
		for _, get := range getters {
			key = append(key, c.sortKey(get(item), c.flag(1)))
		}
		return key
	})
}

func dictsort(c *call) any {
	part := slices.Index([]string{"key", "value"}, c.textArg(1, "key"))
	if part < 0 {
		c.fail(`dictsort sorts by "key" or by "value"`)
	}
	return c.sorted(view{c.dict(c.value), "items"}, c.intArg(2, 0) != 0, func(pair any) any {
		return c.sortKey(c.item(pair, part), c.flag(0))
	})
}

func batch(c *call) any {
	size, fill := c.intArg(0, 0), c.arg(1, nil)
	if size < 1 {
		c.fail("a batch needs at least one item")
	}
	return c.generate(func() iterator {
		source := &loop{source: c.iterate(c.value)}
		return func() (any, bool) {
			var items []any
			for source.hasNext() && len(items) < size {
				source.advance()
				items = append(items, source.current)
			}
			for len(items) > 0 && len(items) < size && fill != nil {
				c.spend(itemSteps)
				items = append(items, fill)
			}
			return &list{items}, len(items) > 0
		}
	})
}

func sliceFilter(c *call) any {
	count := c.intArg(0, 0)
	if count < 1 {
		c.fail("there must be at least one slice")
	}
	return c.generate(func() iterator {
		rest := c.items(c.value)
		size, longer := len(rest)/count, len(rest)%count
		return c.indexed(func() int { return count }, func(i int) any {
			n := size
			if i < longer {
				n++
			}
			part := slices.Clone(rest[:n])
			if rest = rest[n:]; i >= longer && c.arg(1, nil) != nil {
				part = append(part, c.arg(1, nil))
			}
			return &list{part}
		})
	})
}

func groupby(c *call) any {
	get := c.getter(c.arg(0, nil), c.arg(1, nil))
	key := func(item any) any { return c.sortKey(c.defined(get(item)), c.flag(2)) }
	var groups []any
	var members *list
	for _, item := range c.sorted(c.value, false, key).items {
		if members == nil || !c.equal(key(members.items[0]), key(item)) {
			members = &list{}
			group := tuple{get(item), members}
			groups, c.groups[&group[0]] = append(groups, group), true
		}
		members.items = append(members.items, item)
	}
	return &list{groups}
}

// each makes the generator of map or select, which take a false value, such as none, as empty.
func (c *call) each(process func(iterator) iterator) *generator {
	return c.generate(func() iterator {
		if !c.truth(c.value) {
			return c.iterate(tuple{})
		}
		return process(c.iterate(c.value))
	})
}

// delegate returns the filter or test that args[0] names, with the other arguments applied.
func (c *call) delegate(kind string, table map[string]builtin, args []any) func(any) any {
	b := findBuiltin(c.at, kind, table, c.text(args[0]))
	return func(item any) any {
		c.enter()
		defer c.leave()
		return c.invoke(b, item, arguments{args[1:], c.named})
	}
}

func mapFilter(c *call) any {
	var apply func(any) any
	if len(c.positional) > 0 {
		apply = c.delegate("filter", filters, c.positional)
	} else {
		c.positional = c.bind([]string{"attribute", "default?"}, c.arguments)
		apply = c.getter(c.arg(0, nil), c.arg(1, nil))
	}
	return c.each(func(next iterator) iterator { return transform(next, apply) })
}

func selection(wanted, byAttribute bool) builtin {
	return builtin{"*", func(c *call) any {
		args, get := c.positional, c.getter(nil, nil)
		if byAttribute {
			if len(args) == 0 {
				c.fail("this filter needs the name of an attribute")
			}
			args, get = args[1:], c.getter(args[0], nil)
		}
		test := func(item any) any { return item }
		if len(args) > 0 {
			test = c.delegate("test", tests, args)
		}
		return c.each(func(next iterator) iterator {
			return keep(next, func(item any) bool { return c.truth(test(get(item))) == wanted })
		})
	}}
}
