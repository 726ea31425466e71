// Package layer merges settings in the ways that Salt does. A merge changes
// neither side, and shares every value that it does not have to rebuild.
package layer

import (
	"slices"

	"saltstrap/internal/saltyaml"
)

type node = saltyaml.Node

// Deep merges mappings at every level. Lists, scalars and null replace.
func Deep(under, over *node) *node { return Merge(under, over, Deep) }

// Shallow merges the top level of two mappings.
func Shallow(under, over *node) *node {
	return Merge(under, over, func(_, over *node) *node { return over })
}

// Join merges drop-ins with each other: like Deep, but lists are joined without repeats.
func Join(under, over *node) *node {
	if under == nil || over == nil || under.Kind != saltyaml.List || over.Kind != saltyaml.List {
		return Merge(under, over, Join)
	}
	seen := map[string]bool{}
	for _, item := range under.Items {
		seen[saltyaml.Inline(item.Value())] = true
	}
	joined := &node{Kind: saltyaml.List, Place: over.Place, Items: slices.Clone(under.Items)}
	for _, item := range over.Items {
		if !seen[saltyaml.Inline(item.Value())] {
			joined.Items = append(joined.Items, item)
		}
	}
	return joined
}

// JoinAll is Join over many files, in halves so that thousands of them stay cheap.
func JoinAll(files []*node) *node {
	switch len(files) {
	case 0:
		return nil
	case 1:
		return files[0]
	default:
		return Join(JoinAll(files[:len(files)/2]), JoinAll(files[len(files)/2:]))
	}
}

// Merge lays over on under, and asks both for the value of a key that both have. Either may be nil.
func Merge(under, over *node, both func(under, over *node) *node) *node {
	switch {
	case over == nil:
		return under
	case !under.IsMap() || !over.IsMap() || len(under.Pairs) == 0 || under.Opaque || over.Opaque:
		return over
	}
	position := make(map[string]int, len(under.Pairs))
	for i, pair := range under.Pairs {
		position[pair.Key.Text] = i
	}
	pairs := append(make([]saltyaml.Pair, 0, len(under.Pairs)+len(over.Pairs)), under.Pairs...)
	for _, pair := range over.Pairs {
		if i, ok := position[pair.Key.Text]; ok {
			pairs[i] = saltyaml.Pair{Key: pair.Key, Value: both(pairs[i].Value, pair.Value)}
		} else {
			pairs = append(pairs, pair)
		}
	}
	return &node{Kind: saltyaml.Map, Place: over.Place, Pairs: pairs}
}

// Filter copies a mapping with only the keys that keep accepts.
func Filter(n *node, keep func(key string) bool) *node {
	if !n.IsMap() {
		return n
	}
	pairs := slices.DeleteFunc(slices.Clone(n.Pairs), func(pair saltyaml.Pair) bool { return !keep(pair.Key.Text) })
	return &node{Kind: saltyaml.Map, Place: n.Place, Pairs: pairs}
}

// Without copies a mapping, leaving out the given keys.
func Without(n *node, keys ...string) *node {
	return Filter(n, func(key string) bool { return !slices.Contains(keys, key) })
}

// With copies a mapping, which may be nil, with one key set.
func With(n *node, key string, value *node) *node {
	pair := saltyaml.Pair{Key: Text(key, value.Place), Value: value}
	return Shallow(n, &node{Kind: saltyaml.Map, Place: value.Place, Pairs: []saltyaml.Pair{pair}})
}

// Text makes a string value.
func Text(text string, at saltyaml.Place) *node {
	return &node{Kind: saltyaml.String, Text: text, Place: at}
}

// Index gives the entries of a mapping, which may be nil, by key.
func Index(n *node) map[string]*node {
	index := map[string]*node{}
	if n != nil {
		for _, pair := range n.Pairs {
			index[pair.Key.Text] = pair.Value
		}
	}
	return index
}

// Items treats a lone value as a list of one, and null as an empty list.
func Items(n *node) []*node {
	switch {
	case n.IsNull():
		return nil
	case n.Kind == saltyaml.List:
		return n.Items
	default:
		return []*node{n}
	}
}
