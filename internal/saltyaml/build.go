package saltyaml

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

const unknownTag = "a value starts with !, which YAML reads as a tag"

var tooDeep = fmt.Sprintf("values are nested deeper than the limit of %d levels", MaxDepth)

// builder turns the library's tree into Nodes, and applies aliases and merges.
type builder struct {
	place    func(line, column int) Place
	anchors  map[*yaml.Node]anchor
	mistakes []Error
	// size counts values as if every alias were written out.
	size, limit int
	deepest     int
	stopped     bool
}

type anchor struct {
	node         *Node
	size, height int
}

func (b *builder) fail(at Place, message, hint string) {
	b.mistakes = append(b.mistakes, Error{Place: at, Message: message, Hint: hint})
}

// grow accounts for more values, and reports whether the file is still within its limits.
func (b *builder) grow(at Place, size, depth int) bool {
	b.size += size
	b.deepest = max(b.deepest, depth)
	switch {
	case b.stopped:
	case depth > MaxDepth:
		b.fail(at, tooDeep, "")
		b.stopped = true
	case b.size > b.limit:
		b.fail(at, fmt.Sprintf("aliases expand the file past its limit of %d values", b.limit), "move shared settings into a profile")
		b.stopped = true
	}
	return !b.stopped
}

func (b *builder) build(source *yaml.Node, depth int) *Node {
	n := &Node{Place: b.place(source.Line, source.Column), Anchored: source.Anchor != ""}
	if source.Kind == yaml.AliasNode {
		target, ok := b.anchors[source.Alias]
		if !ok && !b.stopped {
			b.fail(n.Place, "an alias refers to the value that holds it", "")
		}
		if !ok || !b.grow(n.Place, target.size, depth+target.height) {
			return n
		}
		return target.node
	}
	sizeBefore, deepestBefore := b.size, b.deepest
	b.deepest = depth
	if b.grow(n.Place, 1+len(source.Value)/bytesPerValue, depth) {
		b.fill(n, source, depth)
	}
	if n.Anchored {
		b.anchors[source] = anchor{n, b.size - sizeBefore, b.deepest - depth}
	}
	b.deepest = max(b.deepest, deepestBefore)
	return n
}

func (b *builder) fill(n *Node, source *yaml.Node, depth int) {
	switch source.Kind {
	case yaml.SequenceNode:
		n.Kind, n.Items = List, make([]*Node, len(source.Content))
		for i, item := range source.Content {
			n.Items[i] = b.build(item, depth+1)
		}
	case yaml.MappingNode:
		n.Kind, n.Pairs = Map, b.pairs(source, depth+1)
	default:
		n.Kind, n.Text = String, source.Value
		if source.Style == 0 {
			n.Kind = PlainKind(n.Text)
		}
	}
	if source.Style&yaml.TaggedStyle != 0 {
		b.applyTag(n, source.Tag)
	}
}

var tagKinds = map[string]Kind{
	"!!str": String, "!!python/unicode": String, "!!timestamp": String,
	"!!null": Null, "!!bool": Bool, "!!int": Number, "!!float": Number, "!!seq": List, "!!map": Map,
}

func (b *builder) applyTag(n *Node, tag string) {
	want, known := tagKinds[tag]
	if known && want != String && n.Kind == String {
		n.Kind = PlainKind(n.Text)
	}
	if !known || n.Kind != want {
		b.fail(n.Place, unknownTag, quoteHint)
	}
}

func (b *builder) pairs(source *yaml.Node, depth int) []Pair {
	own := make([]Pair, 0, len(source.Content)/2)
	seen := make(map[string]*Node, len(source.Content)/2)
	var merges []*Node
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, value := b.build(source.Content[i], depth), b.build(source.Content[i+1], depth)
		switch {
		case b.stopped:
			return nil
		case key.Text == "<<" && source.Content[i].Style == 0:
			if value.Kind == List {
				merges = append(merges, value.Items...)
			} else {
				merges = append(merges, value)
			}
		case key.Kind == List || key.Kind == Map:
			b.fail(key.Place, "a key is a list or a mapping",
				"quote a value that starts with { or [; only maps and rosters are Jinja templates")
		case seen[key.Text] != nil:
			b.duplicate(key, fmt.Sprintf("a key is given twice, first on line %d", seen[key.Text].Line), "keep one, or join the two")
		default:
			seen[key.Text] = key
			own = append(own, Pair{key, value})
		}
	}
	if merges == nil {
		return own
	}
	return append(b.inherited(merges, seen), own...)
}

// inherited gives the pairs that << adds, in Salt's order. Unlike plain YAML, Salt refuses a key that two of them supply.
func (b *builder) inherited(merges []*Node, own map[string]*Node) []Pair {
	var pairs []Pair
	seen := map[string]bool{}
	for _, merge := range slices.Backward(merges) {
		if merge.Kind != Map {
			b.fail(merge.Place, "<< needs a mapping or a list of mappings", "")
		}
		for _, pair := range merge.Pairs {
			switch {
			case own[pair.Key.Text] != nil:
			case seen[pair.Key.Text]:
				b.duplicate(pair.Key, "a key comes from two mappings that << merges", "set it next to the << as well")
				return pairs
			default:
				seen[pair.Key.Text] = true
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

func (b *builder) duplicate(key *Node, message, hint string) {
	b.mistakes = append(b.mistakes, Error{Place: key.Place, Message: message, Hint: hint, Key: key.Text})
}
