package jinja

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// dict keeps its keys in the order they were added. A nil *dict reads as empty.
type dict struct {
	entries []entry
	index   map[any]int
	changes int // keys added or removed, which ends any loop over the dict
}

type entry struct{ key, value any }

type tupleKey string

const unknownOrder = "the order of these items in Salt is not known; add |sort"

func (r *renderer) newDict() *dict {
	r.spend(2 * objectSteps)
	return &dict{index: map[any]int{}}
}

func (d *dict) size() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// hash maps the keys that Python holds equal, such as 1, 1.0 and true, to one Go value.
func (r *renderer) hash(key any) any {
	switch k := key.(type) {
	case nil, int:
		return key
	case string:
		return r.text(k)
	case bool:
		return r.integer(k)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<63 {
			return int(k)
		}
		return key
	case tuple:
		r.enter()
		defer r.leave()
		var b strings.Builder
		for _, item := range k {
			part := fmt.Sprintf("%T%[1]v", r.hash(item))
			r.write(&b, fmt.Sprint(len(part)), part)
		}
		return tupleKey(b.String())
	}
	return r.wrongType("text, a number or a tuple as a key", key)
}

func (r *renderer) get(d *dict, key any) (any, bool) {
	if d != nil {
		if i, found := d.index[r.hash(key)]; found {
			return d.entries[i].value, true
		}
	}
	return nil, false
}

func (r *renderer) put(d *dict, key, value any) {
	hash := r.hash(key)
	r.spend(objectSteps)
	if i, found := d.index[hash]; found {
		d.entries[i].value = value
		return
	}
	d.index[hash] = len(d.entries)
	d.entries = append(d.entries, entry{key, value})
	d.changes++
}

func (r *renderer) remove(d *dict, key any) (any, bool) {
	value, found := r.get(d, key)
	if !found {
		return nil, false
	}
	i := d.index[r.hash(key)]
	delete(d.index, r.hash(key))
	d.entries = slices.Delete(d.entries, i, i+1)
	for ; i < len(d.entries); i++ {
		r.spend(4)
		d.index[r.hash(d.entries[i].key)] = i
	}
	d.changes++
	return value, true
}

func (r *renderer) merge(into, from *dict) {
	if from != nil {
		for _, e := range from.entries {
			r.put(into, e.key, e.value)
		}
	}
}

func (r *renderer) copyDict(d *dict) *dict {
	copied := r.newDict()
	r.merge(copied, d)
	return copied
}

// update is the work of Python's dict() and dict.update.
func (r *renderer) update(d *dict, args arguments) *dict {
	if len(args.positional) > 1 {
		r.fail("this call takes at most one argument without a name")
	}
	for _, from := range args.positional {
		if other, ok := from.(*dict); ok {
			r.merge(d, other)
			continue
		}
		for _, item := range r.items(r.defined(from)) {
			pair := r.items(item)
			if len(pair) != 2 {
				r.fail("expected a dict, or pairs of a key and a value")
			}
			r.put(d, pair[0], pair[1])
		}
	}
	r.merge(d, args.named)
	return d
}

// dictOf makes a dict of keys and values that alternate.
func (r *renderer) dictOf(items []any) *dict {
	d := r.newDict()
	for pair := range slices.Chunk(items, 2) {
		r.put(d, pair[0], pair[1])
	}
	return d
}
