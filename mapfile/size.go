package mapfile

import (
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/inventory"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
)

// maxValues bounds what is built for all hosts together: a small map can copy a large profile for each.
const maxValues = 20_000_000

// ownValues counts the values that were built for one host, and that it shares with no other.
func (r *resolver) ownValues(h *Host, entry inventory.Entry, s option.Reader) int {
	const bytesPerValue = 32
	count := len(h.Minion) + len(layer.Items(s.Lookup("requires")))
	if entry.Settings != nil {
		for _, pair := range entry.Settings.Pairs {
			count += copied(s.Lookup(pair.Key.Text), pair.Value)
		}
	}
	if entry.Settings.Get("grains") != nil || entry.Settings.Get("minion").Get("grains") != nil {
		count += len(h.Grains)
	}
	if h.Install.Script != nil && r.findScript(s).templated {
		count += len(h.Install.Script.Text) / bytesPerValue
	}
	return count
}

// copied counts the entries of the mappings that merging over had to copy.
func copied(merged, over *saltyaml.Node) int {
	if merged == over || !merged.IsMap() {
		return 0
	}
	count, byKey := len(merged.Pairs), layer.Index(over)
	for _, pair := range merged.Pairs {
		if own := byKey[pair.Key.Text]; own != nil {
			count += copied(pair.Value, own)
		}
	}
	return count
}
