package mapfile

import (
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
)

// quantities holds the last words of the names of minion settings that are numbers.
var quantities = strings.Fields(`port interval timeout time delay tries retries dns seconds minutes hours days splay start end
	max min size keysize count umask limit threads workers ttl hwm backlog bytes cnt idle intvl expiration default
	memory maxrunning percent every files backoff uid gid pull pub buffer event jobs
	queue timer niceness body`)

// quantity reports whether the minion setting called name needs a number, however that is spelled.
func quantity(name string) bool {
	return slices.Contains(quantities, name[strings.LastIndexAny(name, "_.")+1:])
}

// value converts a minion setting or a grain. An unquoted 0123 keeps its spelling unless it must be a number.
func (r *resolver) value(n *saltyaml.Node, number, inMinion bool) any {
	switch n.Kind {
	case saltyaml.Null:
		r.config.SDB.Usable(n, r.report)
		return nil
	case saltyaml.Number:
		if number {
			return n.Value()
		}
		return n.KeepSpelling()
	case saltyaml.Map:
		return once(r, "mapping", nodeUse{n, false, inMinion}, func() any { return r.mapping(n, inMinion) })
	case saltyaml.List:
		return once(r, "list", nodeUse{n, number, inMinion}, func() any {
			items := make([]any, len(n.Items))
			for i, item := range n.Items {
				items[i] = r.value(item, number, inMinion)
			}
			return items
		})
	default:
		return n.Value()
	}
}

// fromSDB reports whether any part of a value came from sdb://.
func (r *resolver) fromSDB(n *saltyaml.Node) bool {
	if fetched := r.config.SDB.Origin(n) != ""; fetched || len(n.Items)+len(n.Pairs) == 0 {
		return fetched
	}
	return once(r, "from sdb", n, func() bool {
		return slices.ContainsFunc(n.Items, r.fromSDB) ||
			slices.ContainsFunc(n.Pairs, func(pair saltyaml.Pair) bool { return r.fromSDB(pair.Value) })
	})
}

type nodeUse struct {
	node             *saltyaml.Node
	number, inMinion bool
}

func (r *resolver) mapping(n *saltyaml.Node, inMinion bool) map[string]any {
	entries := make(map[string]any, len(n.Pairs))
	for _, pair := range n.Pairs {
		r.checkKey(pair.Key)
		entries[pair.Key.Text] = r.value(pair.Value, inMinion && quantity(pair.Key.Text), inMinion)
	}
	return entries
}

// checkKey keeps a key short enough for YAML to read back, however much of it has to be escaped.
func (r *resolver) checkKey(key *saltyaml.Node) {
	const maxKey = 240
	if len(key.Text) > maxKey {
		r.report.Error(key.Place, fmt.Sprintf("the name of a setting or grain is longer than the limit of %d bytes", maxKey), "")
	}
}
