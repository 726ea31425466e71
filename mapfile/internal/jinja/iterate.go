package jinja

import "unicode/utf8"

// iterator gives the next item, or false at the end.
type iterator func() (any, bool)

// iterate walks value as Python would: a list that grows is seen to grow.
func (r *renderer) iterate(value any) iterator {
	if isUnordered(value) {
		r.refuse(unknownOrder)
	}
	return r.iterateAnyOrder(value)
}

func isUnordered(value any) bool {
	set, ok := value.(*bag)
	return ok && len(set.items) > 1
}

func (r *renderer) iterateAnyOrder(value any) iterator {
	switch v := value.(type) {
	case *list:
		return r.indexed(func() int { return len(v.items) }, func(i int) any { return v.items[i] })
	case tuple:
		return r.iterate(&list{v})
	case *bag:
		return r.iterate(&list{v.items})
	case numbers:
		return r.indexed(func() int { return v.count }, func(i int) any { return v.start + i*v.step })
	case *dict:
		return r.iterateView(view{v, "keys"})
	case view:
		return r.iterateView(v)
	case *generator:
		return v.next
	case string:
		count := utf8.RuneCountInString(r.text(v))
		return r.indexed(func() int { return count }, func(int) any {
			_, size := utf8.DecodeRuneInString(v)
			char := v[:size]
			v = v[size:]
			return char
		})
	}
	if !r.isBlank(value) {
		r.wrongType("a list or something else to loop over", value)
	}
	return r.iterate(tuple{})
}

func (r *renderer) indexed(count func() int, item func(int) any) iterator {
	i, done := -1, false
	return func() (any, bool) {
		r.spend(itemSteps)
		if i++; done || i >= count() {
			done = true
			return nil, false
		}
		return item(i), true
	}
}

func (r *renderer) iterateView(v view) iterator {
	changes := v.of.changes
	return r.indexed(func() int {
		if v.of.changes != changes {
			r.fail("a dict gained or lost keys during a loop over it; loop over a copy made with |list")
		}
		return v.of.size()
	}, func(i int) any {
		switch e := v.of.entries[i]; v.part {
		case "keys":
			return e.key
		case "values":
			return e.value
		default:
			return tuple{e.key, e.value}
		}
	})
}

func collect(next iterator) (items []any) {
	for item, ok := next(); ok; item, ok = next() {
		items = append(items, item)
	}
	return items
}

// items returns a new slice of everything in value.
func (r *renderer) items(value any) []any { return collect(r.iterate(value)) }

func keep(next iterator, wanted func(any) bool) iterator {
	return func() (any, bool) {
		for {
			if item, ok := next(); !ok || wanted(item) {
				return item, ok
			}
		}
	}
}

func transform(next iterator, change func(any) any) iterator {
	return func() (any, bool) {
		item, ok := next()
		if ok {
			item = change(item)
		}
		return item, ok
	}
}

// generate makes a generator that calls start when it is first read.
func (r *renderer) generate(start func() iterator) *generator {
	r.spend(4 * objectSteps)
	var next iterator
	return &generator{func() (any, bool) {
		r.enter()
		defer r.leave()
		if next == nil {
			next = start()
		}
		return next()
	}}
}
