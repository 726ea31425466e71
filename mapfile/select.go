package mapfile

import (
	"crypto/sha256"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

	"saltstrap/mapfile/internal/report"
)

// Select gives the hosts whose id or map name matches one of names and none of exclude, in order.
// Both hold names, globs or @GROUP, and no names means every host. One that matches no host is an
// error, a *multierror.Error of Problem values, but a group that is excluded may be empty.
func (f *Fleet) Select(names, exclude []string) ([]Host, error) {
	byName := map[string][]int{}
	if len(names)+len(exclude) > 0 {
		for i := range f.Hosts {
			for _, name := range []string{f.Hosts[i].ID, f.Hosts[i].Name} {
				byName[name] = append(byName[name], i)
			}
		}
	}
	mistakes := &multierror.Error{ErrorFormat: onePerLine}
	wanted, unwanted := f.match(names, false, byName, mistakes), f.match(exclude, true, byName, mistakes)
	if err := mistakes.ErrorOrNil(); err != nil {
		return nil, err
	}
	var hosts []Host
	if len(names) == 0 {
		hosts = make([]Host, 0, len(f.Hosts))
	}
	for i := range f.Hosts {
		if (len(names) == 0 || wanted[i]) && !unwanted[i] {
			hosts = append(hosts, f.Hosts[i])
		}
	}
	return hosts, nil
}

// Matcher is Select for ids that need not be in the map, so only an unknown group is an error.
func (f *Fleet) Matcher(names []string) (func(id string) bool, error) {
	selected := map[string]bool{}
	for _, name := range names {
		hosts, err := f.Select([]string{name}, nil)
		if err != nil && strings.HasPrefix(name, "@") {
			return nil, err
		}
		for _, host := range hosts {
			selected[host.ID] = true
		}
	}
	return func(id string) bool {
		return len(names) == 0 || selected[id] || slices.ContainsFunc(names, func(name string) bool { return matches(name, id) })
	}, nil
}

func (f *Fleet) match(patterns []string, excluding bool, byName map[string][]int, mistakes *multierror.Error) []bool {
	var searches report.Report
	matched := make([]bool, len(f.Hosts))
	for _, pattern := range patterns {
		found := byName[pattern]
		// One host's id may be another's name in the map, and then it is the id that is meant.
		if i := slices.IndexFunc(found, func(i int) bool { return f.Hosts[i].ID == pattern }); i >= 0 {
			found = found[i : i+1]
		}
		group, isGroup := strings.CutPrefix(pattern, "@")
		known := false
		if isGroup {
			found, known = f.members(group)
		} else if len(found) == 0 && strings.ContainsAny(pattern, "*?[") {
			found = f.glob(pattern)
		}
		for _, i := range found {
			matched[i] = true
		}
		if len(found) > 0 && pattern != "" || known && excluding {
			continue
		}
		problem := Problem{Message: "no host matches " + report.Quote(pattern)}
		switch {
		case strings.ContainsAny(pattern, ", "):
			problem.Hint = "give each name as an argument of its own"
		case known:
			problem.Hint = "the group is empty"
		case isGroup:
			problem.Hint = searches.Suggest(pattern, f.groupNames, "there is no such group")
		case f.groups[pattern] != nil:
			problem.Hint = "for the group, write " + report.Quote("@"+pattern)
		default:
			problem.Hint = suggestName(&searches, pattern, byName)
		}
		mistakes.Errors = append(mistakes.Errors, problem)
	}
	return matched
}

// suggestName prefers an id that is name with a domain.
func suggestName(searches *report.Report, name string, byName map[string][]int) string {
	full := ""
	hint := searches.Suggest(name, func(yield func(string) bool) {
		for known := range byName {
			if strings.HasPrefix(known, name+".") && (full == "" || known < full) {
				full = known
			}
			if !yield(known) {
				return
			}
		}
	}, "list the hosts: saltstrap validate")
	if full != "" {
		return "did you mean " + report.Quote(full) + "?"
	}
	return hint
}

func (f *Fleet) glob(pattern string) []int {
	return f.where(func(h *Host) bool { return matches(pattern, h.ID) || matches(pattern, h.Name) })
}

func matches(pattern, name string) bool {
	// Salt and the shell negate with !. A malformed pattern matches nothing.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matched
}

func (f *Fleet) where(wanted func(*Host) bool) []int {
	var found []int
	for i := range f.Hosts {
		if wanted(&f.Hosts[i]) {
			found = append(found, i)
		}
	}
	return found
}

// members gives the hosts of the groups that match pattern, and whether there is such a group.
func (f *Fleet) members(pattern string) (found []int, known bool) {
	var groups []string
	for name := range f.groups {
		if name == pattern || matches(pattern, name) {
			groups = append(groups, name)
		}
	}
	names := f.groups.Hosts(groups)
	return f.where(func(h *Host) bool { return names[h.Name] }), len(groups) > 0
}

func (f *Fleet) groupNames(yield func(string) bool) {
	for name := range f.groups {
		if !yield("@" + name) {
			return
		}
	}
}

// Shard gives part index, from 1, of hosts split into count parts. Hosts linked by requires stay
// together. A host's part follows from its id, or from the first id among those linked to it, so
// it does not change as other hosts come and go.
func Shard(hosts []Host, index, count int) []Host {
	if index < 1 || index > count {
		return nil
	}
	groups := linked{}
	for i := range hosts {
		for _, need := range hosts[i].Requires {
			groups.join(hosts[i].ID, need)
		}
	}
	var part []Host
	for i := range hosts {
		sum := sha256.Sum256([]byte(groups.first(hosts[i].ID)))
		if binary.BigEndian.Uint64(sum[:])%uint64(count) == uint64(index-1) {
			part = append(part, hosts[i])
		}
	}
	return part
}

// linked maps an id to an earlier one in its group.
type linked map[string]string

func (l linked) first(id string) string {
	first := id
	for l[first] != "" {
		first = l[first]
	}
	for id != first {
		id, l[id] = l[id], first
	}
	return first
}

func (l linked) join(a, b string) {
	if a, b = l.first(a), l.first(b); a != b {
		l[max(a, b)] = min(a, b)
	}
}
