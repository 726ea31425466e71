package mapfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
)

const sshPort = 22

type machine struct {
	host, gateway string
	port          int
}

func machineOf(l model.Login) machine {
	m := machine{host: strings.ToLower(l.Host), port: cmp.Or(l.Port, sshPort)}
	if l.Gateway != nil {
		m.gateway = fmt.Sprint(machineOf(*l.Gateway))
	}
	m.gateway += strings.Join(l.Options, " ")
	return m
}

// checkDistinct refuses a name or id that is used twice, and warns of two ids on one machine.
func (r *resolver) checkDistinct(all []resolved) {
	names, ids := make(map[string]*resolved, len(all)), make(map[string]*resolved, len(all))
	machines := make(map[machine]*resolved, len(all))
	for i := range all {
		one := &all[i]
		h, at, m := one.host, one.entry.Name.Place, machineOf(one.host.Login)
		switch {
		case h.ID == "":
			continue
		case names[h.Name] != nil:
			r.report.Error(at, "host "+report.Quote(h.Name)+" is listed twice, first at "+report.Where(names[h.Name].entry.Name.Place),
				"keep one")
			continue
		case ids[h.ID] != nil:
			both := report.Quote(ids[h.ID].host.Name) + " and " + report.Quote(h.Name)
			r.report.Error(at, both+" both have the id "+report.Quote(h.ID),
				"set minion.id for each host, not in a profile")
		case machines[m] != nil && m.host != "":
			r.report.Warn(at, fmt.Sprintf("%s has the same address and port as %s", report.Quote(h.ID), report.Quote(machines[m].host.ID)),
				"a machine can have only one id: check ssh_host")
		default:
			machines[m] = one
		}
		names[h.Name], ids[h.ID] = one, one
	}
}

// linkRequires turns the names in requires into ids, and refuses cycles.
func (r *resolver) linkRequires(all []resolved, skipped map[string]bool) {
	if !slices.ContainsFunc(all, func(one resolved) bool { return one.requires != nil }) {
		return
	}
	index := make(map[string]int, len(all))
	for i, one := range all {
		index[one.host.ID] = i
	}
	for i, one := range all {
		index[one.host.Name] = i
	}
	needs := make([][]int, len(all))
	for i, one := range all {
		needs[i] = r.needs(one, index, skipped)
		for _, need := range needs[i] {
			one.host.Requires = append(one.host.Requires, all[need].host.ID)
		}
	}
	r.checkCycles(all, needs)
}

func (r *resolver) needs(one resolved, index map[string]int, skipped map[string]bool) []int {
	var needs []int
	for _, item := range layer.Items(one.requires) {
		name := strings.TrimSpace(r.read.Scalar("each item of requires", item))
		switch need, ok := index[name]; {
		case name == "":
		case ok:
			needs = append(needs, need)
		case skipped[name]:
			r.report.Warn(item.Place, "requires names "+report.Quote(name)+", which is skipped, so nothing waits for it", "")
		default:
			hint := once(r, "host", name, func() string { return r.report.Suggest(name, maps.Keys(index), "") })
			r.report.Error(item.Place, "requires names "+report.Quote(name)+", which is not in the map", hint)
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

func (r *resolver) checkCycles(all []resolved, needs [][]int) {
	const onPath, done = 1, 2
	state := make([]uint8, len(all))
	var visit func(int)
	visit = func(i int) {
		state[i] = onPath
		for _, need := range needs[i] {
			switch from, to := all[i].host.Name, all[need].host.Name; {
			case need == i:
				r.report.Error(all[i].requires.Place, report.Quote(from)+" requires itself",
					"if it inherits requires, give it requires: []")
			case state[need] == onPath:
				r.report.Error(all[i].requires.Place, report.Quote(from)+" requires "+report.Quote(to)+", which in turn waits for it",
					"remove one link of the cycle")
			case state[need] != done:
				visit(need)
			}
		}
		state[i] = done
	}
	for i := range all {
		if state[i] != done {
			visit(i)
		}
	}
}
