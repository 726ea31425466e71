package rollout

import (
	"slices"

	"saltstrap/internal/model"
	"saltstrap/provision/internal/hostrun"
)

// Waves splits the hosts that are to change into the groups that go together, each host
// after those that it requires. The last size repeats; with none, there is one wave.
// Hosts on which the change has failed before go first, in waves of their own.
// With a nil fleet, requires is ignored.
func Waves(hosts []*hostrun.Host, sizes []int, fleet []model.Host) [][]*hostrun.Host {
	order := slices.DeleteFunc(slices.Clone(hosts), func(h *hostrun.Host) bool { return h.Result != model.Changed })
	chains := chains{requires: map[string][]string{}, depths: map[string]int{}}
	if fleet != nil {
		for _, host := range fleet {
			chains.requires[host.ID] = host.Requires
		}
		for _, h := range hosts {
			chains.requires[h.ID()] = h.Want.Host.Requires
		}
		slices.SortStableFunc(order, func(a, b *hostrun.Host) int { return chains.depth(a.ID()) - chains.depth(b.ID()) })
	}
	first := map[string]bool{}
	for _, h := range order {
		if h.First() {
			chains.mark(h.ID(), first)
		}
	}
	retried := slices.DeleteFunc(slices.Clone(order), func(h *hostrun.Host) bool { return !first[h.ID()] })
	others := split(slices.DeleteFunc(order, func(h *hostrun.Host) bool { return first[h.ID()] }), sizes)
	return append(split(retried, sizes), others...)
}

func split(order []*hostrun.Host, sizes []int) (waves [][]*hostrun.Host) {
	for len(order) > 0 {
		size := len(order)
		if len(sizes) > 0 {
			size = min(size, max(sizes[min(len(waves), len(sizes)-1)], 1))
		}
		waves, order = append(waves, order[:size]), order[size:]
	}
	return waves
}

type chains struct {
	requires map[string][]string
	depths   map[string]int
}

// depth is the length of the longest chain of hosts that id waits for. The map reader refuses cycles.
func (c chains) depth(id string) int {
	depth, known := c.depths[id]
	if known {
		return depth
	}
	for _, required := range c.requires[id] {
		depth = max(depth, 1+c.depth(required))
	}
	c.depths[id] = depth
	return depth
}

// mark adds id, and all hosts that it waits for.
func (c chains) mark(id string, marked map[string]bool) {
	if marked[id] {
		return
	}
	marked[id] = true
	for _, required := range c.requires[id] {
		c.mark(required, marked)
	}
}
