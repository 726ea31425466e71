package jinja

import (
	"slices"
	"strings"
)

// What Python's dicts, text and numbers have beyond our methods. These must not pass as undefined.
var (
	otherDictMethods = strings.Fields("clear fromkeys popitem")
	otherAttributes  = strings.Fields(`as_integer_ratio bit_count bit_length casefold conjugate denominator encode
		expandtabs format_map from_bytes fromhex hex imag is_integer isascii isdecimal isidentifier isnumeric
		isprintable istitle maketrans numerator real swapcase to_bytes translate`)
)

// defined fails on any undefined value, strict or not.
func (r *renderer) defined(value any) any {
	if u, ok := value.(undefined); ok {
		u.fail()
	}
	return value
}

// attribute is a.name, which prefers a method to an item of the same name.
func (r *renderer) attribute(owner any, name string) any {
	value, found := r.member(r.defined(owner), name)
	if !found {
		value, found = r.element(owner, name)
	}
	return r.found(value, found, name)
}

// item is a[key], which prefers an item to a method.
func (r *renderer) item(owner, key any) any {
	value, found := r.element(r.defined(owner), key)
	if name, isName := key.(string); isName && !found {
		value, found = r.member(owner, name)
	}
	return r.found(value, found, key)
}

func (r *renderer) found(value any, found bool, key any) any {
	switch {
	case found:
		return r.usable(value)
	case is[int](key) || is[string](key) && key != "":
		return r.undefined("there is no key, attribute or index %s", r.str(key))
	}
	return r.undefined(noSuchKey, "")
}

const noSuchKey = "this key does not exist"

func (r *renderer) member(owner any, name string) (any, bool) {
	if strings.HasPrefix(name, "_") && (strings.HasPrefix(name, "__") || !is[*dict](owner)) {
		return nil, false // Jinja's sandbox hides these.
	}
	var methods map[string]builtin
	switch v := r.usable(owner).(type) {
	case *dict:
		methods = dictMethods
	case *list:
		methods = listMethods
	case tuple:
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && len(v) == 2 && r.groups[&v[0]] {
			return v[i], true
		}
		methods = tupleMethods
	case string:
		methods = textMethods
	case namespace:
		return r.get(v.dict, name)
	case *module:
		return v.export(name)
	case *loop:
		return r.loopAttribute(v, name)
	case saltFunctions:
		return r.saltFunction(v, name), true
	case nil, bool, int, float64:
	default:
		r.wrongType("a value with attributes", owner)
	}
	if method, ok := methods[name]; ok {
		return r.bound(method, owner), true
	}
	if is[*dict](owner) && slices.Contains(otherDictMethods, name) ||
		(isNumber(owner) || is[string](owner)) && slices.Contains(otherAttributes, name) {
		r.refuse("the attribute %q is not supported", name)
	}
	return nil, false
}

func (r *renderer) element(owner, key any) (any, bool) {
	if d, ok := owner.(*dict); ok {
		return r.get(d, key)
	}
	if is[string](key) || owner == nil {
		return nil, false
	}
	size, at := r.positions(owner)
	i := r.integer(key)
	if i < 0 {
		i += size
	}
	if i < 0 || i >= size {
		return nil, false
	}
	return at(i), true
}

// positions returns the length of a sequence and a way to reach its items.
func (r *renderer) positions(value any) (int, func(int) any) {
	switch v := value.(type) {
	case string:
		r.spend(len(v) / 2)
		chars := []rune(v)
		return len(chars), func(i int) any { return string(chars[i]) }
	case numbers:
		return v.count, func(i int) any { return v.start + i*v.step }
	}
	items, ok := elements(value)
	if !ok {
		r.wrongType("a list or text", value)
	}
	return len(items), func(i int) any { return items[i] }
}

func (r *renderer) slice(value, from, to, by any) any {
	size, at := r.positions(value)
	step := 1
	if by != nil {
		step = max(min(r.integer(by), size+1), -size-1)
	}
	if step == 0 {
		r.fail("the step of a slice cannot be zero")
	}
	low, high := 0, size
	first, last := low, high
	if step < 0 {
		low, high = -1, size-1
		first, last = high, low
	}
	clamp := func(bound any, fallback int) int {
		if bound == nil {
			return fallback
		}
		i := r.integer(bound)
		if i < 0 {
			i += size
		}
		return min(max(i, low), high)
	}
	picked := span(clamp(from, first), clamp(to, last), step)
	if n, ok := value.(numbers); ok {
		return numbers{n.start + picked.start*n.step, r.multiply(n.step, step), picked.count}
	}
	items := collect(r.indexed(func() int { return picked.count }, func(i int) any { return at(picked.start + i*step) }))
	if is[string](value) {
		return r.join(items, "")
	}
	return sameKind(value, items)
}

// sameKind makes a tuple if model is one, and otherwise a list.
func sameKind(model any, items []any) any {
	if is[tuple](model) {
		return tuple(items)
	}
	return &list{items}
}

func span(start, stop, step int) numbers {
	if step > 0 {
		return numbers{start, step, max(0, (stop-start+step-1)/step)}
	}
	return numbers{start, step, max(0, (stop-start+step+1)/step)}
}
