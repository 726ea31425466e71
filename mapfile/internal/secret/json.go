package secret

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"saltstrap/internal/saltyaml"
)

// FromJSON converts what a decoder with UseNumber has read.
func FromJSON(value any) *saltyaml.Node {
	n := &saltyaml.Node{Text: "null"}
	switch value := value.(type) {
	case string:
		n.Kind, n.Text = saltyaml.String, value
	case bool:
		n.Kind, n.Text = saltyaml.Bool, strconv.FormatBool(value)
	case json.Number:
		n.Kind, n.Text = saltyaml.PlainKind(string(value)), string(value)
	case []any:
		n.Kind, n.Text = saltyaml.List, ""
		for _, item := range value {
			n.Items = append(n.Items, FromJSON(item))
		}
	case map[string]any:
		n.Kind, n.Text = saltyaml.Map, ""
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.Pairs = append(n.Pairs, saltyaml.Pair{Key: FromJSON(key), Value: FromJSON(value[key])})
		}
	}
	return n
}
