package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltconf"
)

// reachable splits the machines into those that could be read and the addresses of
// those that could not, or refuses.
func reachable(masters []Master, allowDown bool) (up []Master, down []string, err error) {
	for _, m := range masters {
		switch {
		case m.Down == nil:
			up = append(up, m)
		case allowDown && fault.Is(m.Down, fault.MasterUnreachable):
			down, err = union(down, []string{m.Address}), m.Down
		default:
			return nil, nil, m.Down
		}
	}
	if len(up) == 0 {
		return nil, nil, err
	}
	return up, down, nil
}

// pingGroups groups the running machines that count as one master: those behind one
// address, a cluster's peers, and in failover mode all.
func pingGroups(masters []Master, failover, allowDown bool) ([][]string, error) {
	var order []string
	first, running := map[string]string{}, map[string][]string{}
	for _, m := range masters {
		group := cmp.Or(m.Info.Cluster, m.Address)
		if failover {
			group = ""
		}
		if _, begun := first[group]; !begun {
			order, first[group] = append(order, group), m.Name
		}
		if !m.Info.Stopped {
			running[group] = append(running[group], m.Name)
		}
	}
	var all [][]string
	var stopped error
	for _, group := range order {
		if len(running[group]) > 0 {
			all = append(all, running[group])
		} else {
			stopped = fmt.Errorf("master %s: %w", first[group], master.ErrStopped)
		}
	}
	if len(all) > 0 && allowDown {
		return all, nil
	}
	return all, stopped
}

func describeGroups(groups [][]string) string {
	var parts []string
	for _, group := range groups {
		parts = append(parts, strings.Join(group, " or "))
	}
	return strings.Join(parts, ", ")
}

// isFailover reports whether the minion talks to only one of its masters at a time.
func isFailover(config saltconf.Config) bool {
	return slices.Contains([]string{"failover", "distributed"}, config.String("master_type", ""))
}

// endpoints lists where a minion with this configuration connects to, once an address.
func endpoints(masters []Master, config saltconf.Config) []model.Endpoint {
	var all []model.Endpoint
	for _, m := range masters {
		host, port := model.SplitMaster(m.Address)
		endpoint := model.Endpoint{
			Host: host, RequestPort: cmp.Or(port, config.Int("master_port", 4506)), PublishPort: config.Int("publish_port", m.Info.PublishPort),
		}
		if !m.Info.Stopped && !slices.Contains(all, endpoint) {
			all = append(all, endpoint)
		}
	}
	return all
}

// startAt says which connections show that a starting minion is ready for a ping.
func startAt(endpoints []model.Endpoint, failover bool) op.Start {
	start := op.Start{Connections: len(endpoints)}
	if failover {
		start.Connections = 1
	}
	for _, endpoint := range endpoints {
		start.PublishPorts = append(start.PublishPorts, endpoint.PublishPort)
	}
	return start
}

// checkMasters returns a phase in which the masters show that they can do their part in the given ones.
func checkMasters(phases []Phase) Phase {
	var check op.CheckMasters
	for _, phase := range phases {
		for _, do := range phase.Ops() {
			writers, publishers := demands(do)
			check.Writers = union(check.Writers, writers)
			for _, group := range publishers {
				if !slices.ContainsFunc(check.Publishers, func(known []string) bool { return slices.Equal(known, group) }) {
					check.Publishers = append(check.Publishers, group)
				}
			}
		}
	}
	return Phase{Stage: Prepare, Open: []op.Op{check}}
}

// demands returns the machines that must write keys for an op, and the groups of which one machine must take a job.
func demands(do op.Op) (writers []string, publishers [][]string) {
	switch do := do.(type) {
	case op.Revoke:
		return slices.Sorted(maps.Keys(do.Expect)), nil
	case op.Accept:
		return slices.Sorted(maps.Keys(do.Expect)), nil
	case op.AcceptPending:
		return do.Masters, nil
	case op.CheckID:
		return nil, slices.Collect(slices.Chunk(do.Masters, 1))
	case op.Prove:
		return nil, do.Groups
	}
	return nil, nil
}
