package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A value is nil, bool, int, float64, string, *dict, function, *module, *loop or one of these.
type (
	list  struct{ items []any }
	tuple []any
	// markup is what the json and yaml filters give. Jinja HTML-escapes text that is combined with
	// it, so it can be printed and little else.
	markup string
	// numbers is a range().
	numbers struct{ start, step, count int }
	// view is the live result of a dict's keys, values or items method.
	view struct {
		of   *dict
		part string
	}
	// bag holds items whose order in Salt is not known, such as a Python set.
	bag struct{ items []any }
	// generator is the lazy result of filters such as map. It can be read once.
	generator struct{ next iterator }
	namespace struct{ *dict }
	undefined struct {
		at      position
		why     string
		name    string // if set, fills the %s of why
		lenient bool
	}
)

func (r *renderer) undefined(why, name string) undefined {
	return undefined{r.at, why, name, r.AllowUndefined}
}

func (u undefined) fail() {
	if u.name != "" {
		u.why = u.at.named(u.why, u.name)
	}
	u.at.fail("%s", u.why)
}

func (r *renderer) usable(value any) any {
	if why, ok := value.(Refusal); ok {
		r.refuse("%s", why)
	}
	return value
}

// isBlank tells whether value is an undefined that may pass as empty, and fails if it is a strict one.
func (r *renderer) isBlank(value any) bool {
	u, ok := r.usable(value).(undefined)
	if ok && !u.lenient {
		u.fail()
	}
	return ok
}

func (r *renderer) describe(value any) string {
	switch v := r.usable(value).(type) {
	case undefined:
		v.fail()
	case unsetVariable:
		r.misuse(v)
	case nil:
		return "none"
	case bool:
		return "a boolean"
	case int:
		return "a whole number"
	case float64:
		return "a decimal number"
	case string:
		return "text"
	case *list:
		return "a list"
	case tuple:
		return "a tuple"
	case *dict:
		return "a dict"
	case markup:
		return "the result of json, yaml or safe (join it to other text with ~)"
	case *bag:
		return "a set (add |sort)"
	case numbers, view, *generator:
		return "a lazy sequence (add |list)"
	case function:
		return "a function (call it with brackets)"
	}
	return "an object"
}

func (r *renderer) wrongType(wanted string, value any) any {
	return r.fail("expected %s, found %s", wanted, r.describe(value))
}

func (r *renderer) text(value any) string {
	text, ok := value.(string)
	if !ok {
		r.wrongType("text", value)
	}
	r.spendText(len(text))
	return text
}

// anyText is text for the few places where markup behaves like any other string.
func (r *renderer) anyText(value any) string {
	if m, ok := value.(markup); ok {
		value = string(m)
	}
	return r.text(value)
}

func (r *renderer) dict(value any) *dict {
	d, ok := value.(*dict)
	if !ok {
		r.wrongType("a dict", value)
	}
	return d
}

func (r *renderer) list(value any) *list {
	l, ok := value.(*list)
	if !ok {
		r.wrongType("a list", value)
	}
	return l
}

// elements returns the items of a list or tuple, without copying them.
func elements(value any) ([]any, bool) {
	if l, ok := value.(*list); ok {
		return l.items, true
	}
	t, ok := value.(tuple)
	return t, ok
}

// size is Python's len, for the values that have one.
func (r *renderer) size(value any) (int, bool) {
	switch v := value.(type) {
	case string, markup:
		return utf8.RuneCountInString(r.anyText(v)), true
	case *dict:
		return v.size(), true
	case view:
		return v.of.size(), true
	case *bag:
		return len(v.items), true
	case numbers:
		return v.count, true
	}
	items, ok := elements(value)
	return len(items), ok || r.isBlank(value)
}

func (r *renderer) truth(value any) bool {
	switch v := value.(type) {
	case nil, unsetVariable:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case saltFunctions:
		r.refuse(onlyEnviron)
	}
	size, ok := r.size(value)
	return !ok || size > 0
}

func (r *renderer) equal(a, b any) bool {
	r.enter()
	defer r.leave()
	if is[unsetVariable](a) {
		return is[unsetVariable](b) || b == ""
	}
	if is[unsetVariable](b) {
		return a == ""
	}
	if blankA, blankB := r.isBlank(a), r.isBlank(b); blankA || blankB {
		return blankA && blankB
	}
	if !isData(a) || !isData(b) {
		if a == nil || b == nil {
			return false
		}
		r.fail("cannot compare %s with %s", r.describe(a), r.describe(b))
	}
	switch x := a.(type) {
	case nil:
		return b == nil
	case string, markup:
		return isText(b) && r.anyText(a) == r.anyText(b)
	case *list:
		y, ok := b.(*list)
		return ok && slices.EqualFunc(x.items, y.items, r.equal)
	case tuple:
		y, ok := b.(tuple)
		return ok && slices.EqualFunc(x, y, r.equal)
	case *dict:
		y, ok := b.(*dict)
		return ok && x.size() == y.size() && !slices.ContainsFunc(x.entries, func(e entry) bool {
			other, found := r.get(y, e.key)
			return !found || !r.equal(e.value, other)
		})
	}
	return isNumber(b) && r.order(a, b) == 0
}

func isData(value any) bool {
	return value == nil || isNumber(value) || isText(value) || isContainer(value)
}

func isContainer(value any) bool { return is[*list](value) || is[tuple](value) || is[*dict](value) }
func isText(value any) bool      { return is[string](value) || is[markup](value) }
func isNumber(value any) bool    { return is[int](value) || is[bool](value) || is[float64](value) }

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// order compares two values as Python's < does.
func (r *renderer) order(a, b any) int {
	r.enter()
	defer r.leave()
	x, isSequence := elements(a)
	y, _ := elements(b)
	switch {
	case is[int](a) && is[int](b):
		return cmp.Compare(r.integer(a), r.integer(b))
	case isNumber(a) && isNumber(b):
		return cmp.Compare(r.float(a), r.float(b))
	case isText(a) && isText(b):
		return strings.Compare(r.anyText(a), r.anyText(b))
	case !isSequence || is[tuple](a) != is[tuple](b) || is[*list](a) != is[*list](b):
		r.fail("cannot order %s and %s", r.describe(a), r.describe(b))
	}
	for i := range min(len(x), len(y)) {
		if !r.equal(x[i], y[i]) {
			return r.order(x[i], y[i])
		}
	}
	return cmp.Compare(len(x), len(y))
}

func (r *renderer) compare(op string, a, b any) bool {
	switch op {
	case "==", "!=":
		return r.equal(a, b) == (op == "==")
	case "in", "not in":
		return r.contains(b, a) == (op == "in")
	case "<":
		return r.order(a, b) < 0
	case "<=":
		return r.order(a, b) <= 0
	case ">":
		return r.order(a, b) > 0
	}
	return r.order(a, b) >= 0
}

func (r *renderer) contains(container, item any) bool {
	switch c := container.(type) {
	case string, markup:
		return strings.Contains(r.anyText(c), r.anyText(item))
	case *dict:
		_, found := r.get(c, item)
		return found
	case view:
		if c.part == "keys" {
			return r.contains(c.of, item)
		}
	case numbers:
		if n, ok := item.(int); ok {
			return (n-c.start)%c.step == 0 && (n-c.start)/c.step >= 0 && (n-c.start)/c.step < c.count
		}
	}
	_, found := keep(r.iterateAnyOrder(container), func(other any) bool { return r.equal(other, item) })()
	return found
}
