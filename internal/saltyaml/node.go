// Package saltyaml reads and writes the YAML dialect of Salt: YAML 1.1 as PyYAML
// resolves it, with decimal leading zeros, dates as text and no duplicate keys.
package saltyaml

import (
	"encoding/json"
	"fmt"
)

// Kind is the type that Salt gives a value.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// Node is a value with its spelling and its place. An alias shares the node of its anchor.
type Node struct {
	Kind Kind
	// Anchored is set when the value carries an &anchor.
	Anchored bool
	// Opaque is set for a value that is filled in late, and so is never merged with another.
	Opaque bool
	Place
	// Text is a scalar as it was spelled, without quotes.
	Text string
	// Field is what a roster or an inventory calls the value, where that differs from its key.
	Field string
	Items []*Node
	// Pairs is in file order, with << merges applied.
	Pairs []Pair
}

// Place is where a value was written. Line and Column count from 1, and are 0 when unknown.
type Place struct {
	File         string
	Line, Column int
}

// Pair is one entry of a mapping. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// Get returns the value of key, or nil. It is safe on a nil node.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, pair := range n.Pairs {
		if pair.Key.Text == key {
			return pair.Value
		}
	}
	return nil
}

// IsNull reports whether the value is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// IsMap reports whether the value is present and a mapping.
func (n *Node) IsMap() bool { return n != nil && n.Kind == Map }

// IsScalar reports whether the value is text, a number or a boolean.
func (n *Node) IsScalar() bool { return n != nil && n.Kind != Null && n.Kind != List && n.Kind != Map }

// Value converts the node as Salt would, to nil, bool, string, json.Number, []any or map[string]any.
func (n *Node) Value() any {
	switch n.Kind {
	case Bool:
		return booleans[n.Text]
	case Number:
		return canonical(n.Text)
	case String:
		return n.Text
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case Map:
		entries := make(map[string]any, len(n.Pairs))
		for _, pair := range n.Pairs {
			entries[pair.Key.Text] = pair.Value.Value()
		}
		return entries
	default:
		return nil
	}
}

// Error is a mistake in a file. Its text never repeats the file's content.
type Error struct {
	Place
	Message, Hint string
	// Key is the key that was given twice, for callers that may show it.
	Key string
}

func (e Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Decode reads a configuration file as Salt would. An empty file gives an empty map.
// Values are as in Node.Value, and every key is text.
func Decode(data []byte) (map[string]any, error) {
	root, mistakes := Parse(data, func(line, column int) Place { return Place{Line: line, Column: column} })
	if len(mistakes) > 0 {
		return nil, mistakes[0]
	}
	switch value := root.Value().(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		if id, ok := value["id"].(json.Number); ok {
			value["id"] = string(id) // Salt does this for the id alone.
		}
		return value, nil
	default:
		return nil, Error{Place: root.Place, Message: "the file is not a mapping of settings"}
	}
}
