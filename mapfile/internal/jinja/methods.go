package jinja

import "slices"

var tupleMethods = map[string]builtin{
	"index": {"/value", indexOf},
	"count": {"/value", func(c *call) any {
		return len(collect(keep(c.iterate(c.value), func(item any) bool { return c.equal(item, c.arg(0, nil)) })))
	}},
}

var listMethods = map[string]builtin{
	"index":  tupleMethods["index"],
	"count":  tupleMethods["count"],
	"copy":   {"", func(c *call) any { return &list{c.items(c.value)} }},
	"append": change("/value", func(c *call, items []any) []any { return append(items, c.arg(0, nil)) }),
	"extend": change("/iterable", func(c *call, items []any) []any {
		if is[*generator](c.arg(0, nil)) { // It may be reading this very list.
			c.wrongType("a list", c.arg(0, nil))
		}
		return append(items, c.items(c.arg(0, nil))...)
	}),
	"clear": change("", func(*call, []any) []any { return nil }),
	"insert": change("/index value", func(c *call, items []any) []any {
		i := c.intArg(0, 0)
		if i < 0 {
			i = max(i+len(items), 0)
		}
		c.spend(len(items) / bytesPerStep)
		return slices.Insert(items, min(i, len(items)), c.arg(1, nil))
	}),
	"remove": change("/value", func(c *call, items []any) []any { return c.without(items, c.integer(indexOf(c))) }),
	"reverse": change("", func(c *call, items []any) []any {
		c.spend(len(items))
		slices.Reverse(items)
		return items
	}),
	"sort": {"*", func(c *call) any {
		if len(c.positional) > 0 {
			c.fail("sort takes only reverse=true; the sort filter does more")
		}
		c.positional = c.bind([]string{"reverse?"}, c.arguments)
		c.sort(c.list(c.value).items, c.intArg(0, 0) != 0, func(item any) any { return item })
		return nil
	}},
	"pop": {"/index?", func(c *call) any {
		l, i := c.list(c.value), c.intArg(0, -1)
		item, found := c.element(l, i)
		if !found {
			c.fail("the list has no item at this index")
		}
		l.items = c.without(l.items, (i+len(l.items))%len(l.items))
		return item
	}},
}

var dictMethods = map[string]builtin{
	"keys":   viewOf("keys"),
	"values": viewOf("values"),
	"items":  viewOf("items"),
	"copy":   {"", func(c *call) any { return c.copyDict(c.dict(c.value)) }},
	"update": {"*", func(c *call) any {
		c.update(c.dict(c.value), c.arguments)
		return nil
	}},
	"get": {"/key default?", func(c *call) any {
		if value, found := c.get(c.dict(c.value), c.arg(0, nil)); found {
			return c.usable(value)
		}
		return c.arg(1, nil)
	}},
	"setdefault": {"/key default?", func(c *call) any {
		if !c.contains(c.value, c.arg(0, nil)) {
			c.put(c.dict(c.value), c.arg(0, nil), c.arg(1, nil))
		}
		return c.mustGet(c.dict(c.value), c.arg(0, nil))
	}},
	"pop": {"/key default?", func(c *call) any {
		if value, found := c.remove(c.dict(c.value), c.arg(0, nil)); found {
			return value
		}
		if is[omitted](c.positional[1]) {
			c.fail("the dict does not have this key")
		}
		return c.arg(1, nil)
	}},
}

// change makes a method that alters its list and returns none.
func change(params string, alter func(*call, []any) []any) builtin {
	return builtin{params, func(c *call) any {
		l := c.list(c.value)
		l.items = alter(c, l.items)
		return nil
	}}
}

func (r *renderer) without(items []any, i int) []any {
	r.spend((len(items) - i) / bytesPerStep)
	return slices.Delete(items, i, i+1)
}

func indexOf(c *call) any {
	items, _ := elements(c.value)
	i := slices.IndexFunc(items, func(item any) bool { return c.equal(item, c.arg(0, nil)) })
	if i < 0 {
		c.fail("the list does not have this item")
	}
	return i
}

func viewOf(part string) builtin {
	return builtin{"", func(c *call) any { return view{c.dict(c.value), part} }}
}
